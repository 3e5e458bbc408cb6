"""The ML backend and the webhook through which Label Studio calls tutee, and the project settings that tutee needs.

Both are found anew among the project's own each time. Their ids are not kept, because a Label Studio that was restored
from a backup gives the same ids to other things.
"""

from collections.abc import Collection

from tutee.core.data import Json
from tutee.kinds.notice import NOTICE
from tutee.label_studio.errors import BackendRefuses, BackendUnreachable, LabelStudioError, is_loopback
from tutee.label_studio.names import PROJECT_HEADER, QUEUE, RESERVE, TITLE
from tutee.label_studio.protocol import Backend, BackendSettings, BackendState, LabelStudio, ProjectFields, Webhook

PROJECT_SETTINGS = ProjectFields(
    sampling="Uncertainty sampling",
    skip_queue="IGNORE_SKIPPED",  # Otherwise the next person gets a skipped task before a round can withdraw it.
    expert_instruction=NOTICE,  # For a team's own config, which lacks the notice and which tutee never changes.
    show_collab_predictions=True,
    evaluate_predictions_automatically=False,  # With it on, listing tasks would ask for a prediction of each.
)


def settings_to_make(remote: Json, made: Collection[str]) -> Json:
    """The project settings that tutee has not `made` yet. A team's own instructions stay."""
    kept = ["expert_instruction"] if remote["expert_instruction"] else []
    return {name: value for name, value in PROJECT_SETTINGS.items() if name not in [*made, *kept]}


def find_backend(studio: LabelStudio, project_id: int, url: str) -> Backend | None:
    """tutee's backend, under whatever address and title someone gave it."""
    return next(
        (each for each in studio.backends(project_id) if each.url == url or each.model_version == RESERVE), None
    )


def find_webhooks(studio: LabelStudio, project_id: int, *urls: str) -> dict[int, Webhook]:
    """The webhooks that tutee has set up, and those that Label Studio made for a backend at one of the addresses."""
    own_urls = {f"{url}/webhook" for url in urls}
    hooks = studio.webhooks(project_id).items()
    return {id_: hook for id_, hook in hooks if hook.url in own_urls or PROJECT_HEADER in hook.headers}


def wire(
    studio: LabelStudio, project_id: int, backend: Backend | None, url: str, token: str, interactive: bool
) -> None:
    """Create or repair the backend and its one webhook."""
    # A backend with the name of a version would be asked for a prediction while the annotator waits.
    title = backend.title if backend and backend.title not in (QUEUE, RESERVE) else TITLE
    settings = BackendSettings(url, title, token, interactive)
    try:
        if backend:
            studio.update_backend(project_id, backend.id, settings)
        backend_id = backend.id if backend else studio.create_backend(project_id, settings)
    except LabelStudioError as error:
        raise _backend_advice(error, url) from None
    existing = list(find_webhooks(studio, project_id, url, backend.url if backend else url))
    webhook = _webhook(project_id, url, token)
    try:
        if existing:
            studio.update_webhook(existing[0], webhook)
        else:
            studio.create_webhook(project_id, webhook)
    except LabelStudioError as error:
        if backend is None:
            studio.delete_backend(backend_id)  # A connection that fails leaves nothing behind.
        raise _webhook_advice(error, url) from None
    for surplus in existing[1:]:
        studio.delete_webhook(surplus)


def unwire(studio: LabelStudio, project_id: int, url: str) -> None:
    """Remove the backend and the webhook."""
    for webhook_id in find_webhooks(studio, project_id, url):
        studio.delete_webhook(webhook_id)
    if backend := find_backend(studio, project_id, url):
        studio.delete_backend(backend.id)


def is_wired(studio: LabelStudio, project_id: int, backend: Backend, token: str) -> bool:
    """Whether the backend answers, and its webhook is as `wire` left it."""
    hooks = list(find_webhooks(studio, project_id, backend.url).values())
    return backend.state is BackendState.CONNECTED and hooks == [_webhook(project_id, backend.url, token)]


def check_wiring(studio: LabelStudio, project_id: int, url: str, token: str) -> None:
    """Raise unless Label Studio reaches the backend, and the webhook is on and holds the token."""
    backend = find_backend(studio, project_id, url)
    if backend and backend.state is BackendState.UNREACHABLE:
        raise _backend_advice(LabelStudioError("health check failed"), backend.url)
    if not backend or not is_wired(studio, project_id, backend, token):
        raise LabelStudioError(
            f"tutee's backend or webhook is missing, off, or holds an old token. Run `tutee connect {project_id}`."
        )


def try_address(studio: LabelStudio, project_id: int, url: str) -> None:
    """Have Label Studio call tutee with a wrong password, so that it says how far it got and saves nothing."""
    try:
        stranger = studio.create_backend(project_id, BackendSettings(url, TITLE, "only a test"))
    except LabelStudioError as error:
        if "valid ml backend" not in str(error).lower() or "401" not in str(error):
            raise _backend_advice(error, url) from None
    else:
        studio.delete_backend(stranger)
        raise LabelStudioError(f"What answers at {url} is not tutee. Check TUTEE_URL.")
    try:
        webhook_id = studio.create_webhook(project_id, Webhook(f"{url}/webhook", active=False))
    except LabelStudioError as error:
        raise _webhook_advice(error, url) from None
    studio.delete_webhook(webhook_id)


def _webhook(project_id: int, url: str, token: str) -> Webhook:
    return Webhook(f"{url}/webhook", {"Authorization": f"Bearer {token}", PROJECT_HEADER: str(project_id)})


def _webhook_advice(error: LabelStudioError, url: str) -> LabelStudioError:
    if error.status not in (400, 403):
        return error
    if "valid URL" in str(error):
        return LabelStudioError(
            f"Label Studio sends no webhooks to {url}: a host's name needs a dot, as in tutee.internal. "
            "Set TUTEE_URL to such a name or to an IP address, or connect with --poll-only."
        )
    return LabelStudioError(
        f"Label Studio refuses to send webhooks to {url}, a private address. Start it with "
        "SSRF_PROTECTION_ENABLED=false, or connect with --poll-only."
    )


def _backend_advice(error: LabelStudioError, url: str) -> LabelStudioError:
    said = str(error).lower()
    if "health check failed" in said:
        fix = "Start `tutee up`, and set TUTEE_URL to tutee's address as Label Studio sees it."
        if is_loopback(url):
            fix += (
                " If Label Studio is in a container, localhost is that container: use `tutee up --host 0.0.0.0` and "
                "http://host.docker.internal:9090, and on Linux start the container with "
                "--add-host=host.docker.internal:host-gateway."
            )
        else:
            fix += (
                " By default tutee listens on loopback alone: use `tutee up --host 0.0.0.0`, "
                "or LISTEN=0.0.0.0 with Compose."
            )
        return BackendUnreachable(f"Label Studio cannot reach tutee at {url}. {fix} Or connect with --poll-only.")
    if "valid ml backend" in said or "authentication parameters" in said:
        return BackendRefuses(
            f"What answers at {url} does not accept this tutee's token. Give every tutee process the same TUTEE_HOME, "
            "TUTEE_DATABASE_URL and TUTEE_SECRET, and check TUTEE_URL."
        )
    if error.status in (400, 403) and "url" in said:
        return LabelStudioError(
            f"Label Studio refuses the address {url}. If it is local or private, start Label Studio with "
            "ML_BLOCK_LOCAL_IP=false and SSRF_PROTECTION_ENABLED=false, or connect with --poll-only."
        )
    return error
