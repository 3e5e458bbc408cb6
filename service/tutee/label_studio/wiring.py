"""The ML backend and the webhook through which Label Studio calls tutee, and the project settings that tutee needs."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tutee.core.data import Json
from tutee.label_studio.errors import LabelStudioError, is_loopback
from tutee.label_studio.names import PROJECT_HEADER, QUEUE, RESERVE, TITLE

if TYPE_CHECKING:
    from tutee.label_studio.client import Client

# With the last one on, listing tasks would ask for a prediction of each.
PROJECT_SETTINGS: Json = {
    "sampling": "Uncertainty sampling",
    "show_collab_predictions": True,
    "evaluate_predictions_automatically": False,
}


def find_backend(client: Client, project_id: int, url: str) -> Json | None:
    """tutee's backend, under whatever address and title someone gave it."""
    backends = client.attached("ml", project_id)
    return next((b for b in backends if b["url"].rstrip("/") == url or b["model_version"] == RESERVE), None)


def reaches_tutee(backend: Json) -> bool:
    """As Label Studio found when it last listed the backend."""
    return bool(backend["state"] != "DI")


def wire(
    client: Client, project_id: int, backend: Json | None, url: str, token: str, interactive: bool
) -> tuple[int, int]:
    """Create or repair the backend and its webhook. Returns their ids."""
    hooks = {f"{address.rstrip('/')}/webhook" for address in (url, backend["url"] if backend else url)}
    fields = {"url": url, "project": project_id, "is_interactive": interactive, "title": TITLE}
    if backend and backend["title"] not in (QUEUE, RESERVE):
        fields["title"] = backend["title"]
    try:
        saved = client.save("ml", backend["id"] if backend else None, **fields, **_basic_auth(token))
    except LabelStudioError as error:
        raise _backend_advice(error, url) from None
    hook = next((h for h in client.attached("webhooks", project_id) if h["url"] in hooks), None)
    wanted: Json = {
        "url": f"{url}/webhook",
        "headers": {"Authorization": f"Bearer {token}", PROJECT_HEADER: str(project_id)},
        "send_payload": False,  # It would hold the project's own secrets.
        "send_for_all_actions": True,
        "is_active": True,
    }
    try:
        hook = client.save(
            "webhooks", hook["id"] if hook else None, **wanted, **({} if hook else {"project": project_id})
        )
    except LabelStudioError as error:
        if backend is None:
            client.detach("ml", saved["id"])  # A connection that fails leaves nothing behind.
        raise _webhook_advice(error, url) from None
    return saved["id"], hook["id"]


def check_wiring(client: Client, project_id: int, backend_id: int, webhook_id: int, token: str) -> None:
    """Listing the backends makes Label Studio call each of them."""
    backend = next((b for b in client.attached("ml", project_id) if b["id"] == backend_id), None)
    hook = next((h for h in client.attached("webhooks", project_id) if h["id"] == webhook_id), None)
    if backend and not reaches_tutee(backend):
        raise _backend_advice(LabelStudioError("health check failed"), backend["url"])
    hook_works = hook and hook["is_active"] and token in str(hook["headers"])
    if not backend or backend["state"] == "ER" or not hook_works:
        raise LabelStudioError(
            f"tutee's backend or webhook is missing, off, or holds an old token. Run `tutee connect {project_id}`."
        )


def try_address(client: Client, project_id: int, url: str) -> None:
    """Have Label Studio call tutee with a wrong password, so that it says how far it got and saves nothing."""
    try:
        stranger = client.save("ml", None, url=url, project=project_id, title=TITLE, **_basic_auth("only a test"))
    except LabelStudioError as error:
        if "valid ml backend" not in str(error).lower() or "401" not in str(error):
            raise _backend_advice(error, url) from None
    else:
        client.detach("ml", stranger["id"])
        raise LabelStudioError(f"What answers at {url} is not tutee. Check TUTEE_URL.")
    try:
        hook = client.save("webhooks", None, url=f"{url}/webhook", project=project_id, is_active=False)
    except LabelStudioError as error:
        raise _webhook_advice(error, url) from None
    client.detach("webhooks", hook["id"])


def unwire(client: Client, backend_id: int, webhook_id: int) -> None:
    client.detach("webhooks", webhook_id)
    client.detach("ml", backend_id)


def _basic_auth(password: str) -> Json:
    return {"auth_method": "BASIC_AUTH", "basic_auth_user": TITLE, "basic_auth_pass": password}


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
                " If Label Studio is in a container, localhost is that container: "
                "use `tutee up --host 0.0.0.0` and http://host.docker.internal:9090."
            )
        return LabelStudioError(f"Label Studio cannot reach tutee at {url}. {fix} Or connect with --poll-only.")
    if "valid ml backend" in said or "authentication parameters" in said:
        return LabelStudioError(
            f"What answers at {url} does not accept this tutee's token. Give every tutee process the same TUTEE_HOME, "
            "TUTEE_DATABASE_URL and TUTEE_SECRET, and check TUTEE_URL."
        )
    if error.status in (400, 403) and "url" in said:
        return LabelStudioError(
            f"Label Studio refuses the address {url}. If it is local or private, start Label Studio with "
            "ML_BLOCK_LOCAL_IP=false and SSRF_PROTECTION_ENABLED=false, or connect with --poll-only."
        )
    return error
