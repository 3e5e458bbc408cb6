"""What tutee asks of Label Studio. `client.py` answers over HTTP, and `fake.py` from memory.

No method changes an annotation, or deletes a task or a prediction. Every failure is a `LabelStudioError`.

Projects, tasks and predictions are dictionaries with the keys of Label Studio's API. A task has `id`, `data`,
`created_at`, `updated_at`, `draft_exists`, `annotations` and `predictions`. Times are by Label Studio's clock.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple, Protocol, TypedDict, Unpack

from tutee.core.data import Json

PAGE_SIZE = 2000


class Page(NamedTuple):
    """Tasks in order of id. It can be shorter than was asked for, so go on until none remain."""

    tasks: list[Json]
    remaining: int  # Matching tasks after `last_id`.
    unreadable: Sequence[int] = ()  # Tasks within the page's range that exist, but that Label Studio fails to send.

    @property
    def last_id(self) -> int:
        """The `after` of the next page."""
        return max([*self.unreadable, *(task["id"] for task in self.tasks)], default=0)


class ProjectFields(TypedDict, total=False):
    description: str
    label_config: str
    sampling: str
    model_version: str
    show_collab_predictions: bool
    evaluate_predictions_automatically: bool
    skip_queue: str
    expert_instruction: str


class PredictionFields(TypedDict, total=False):
    result: list[Json]
    score: float
    model_version: str


class BackendState(StrEnum):
    CONNECTED = "CO"
    UNREACHABLE = "DI"
    REFUSED = "ER"  # It answers, but its /setup fails.


@dataclass(frozen=True)
class Backend:
    """An entry on a project's Model page."""

    id: int
    url: str
    title: str
    state: BackendState
    model_version: str  # What its /setup last reported.
    interactive: bool  # Whether the editor asks it about what an annotator types.


@dataclass(frozen=True)
class BackendSettings:
    url: str
    title: str
    password: str = field(repr=False)
    interactive: bool = False


@dataclass(frozen=True)
class Webhook:
    """A webhook for all events, without their payload, which would hold the project's own secrets."""

    url: str
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    active: bool = True


class LabelStudio(Protocol):
    def user_email(self) -> str:
        """The address of the account whose token tutee has."""

    def project(self, project_id: int) -> Json:
        """A project's settings, with the counts `task_number` and `total_annotations_number`."""

    def create_project(self, title: str, label_config: str) -> int:
        """Make one project, and return its id."""

    def change_project(self, project_id: int, **fields: Unpack[ProjectFields]) -> None:
        """Change the given settings. A `model_version` needs a prediction or a backend of that name."""

    def import_tasks(self, project_id: int, data: Sequence[Json]) -> None:
        """Add a task for each item of data, and return once they are all there."""

    def last_change(self, project_id: int) -> float | None:
        """The newest `updated_at` of any task, or None if the project has none."""

    def page(
        self,
        project_id: int,
        after: int = 0,
        *,
        since: float | None = None,
        annotated: bool = False,
        size: int = PAGE_SIZE,
    ) -> Page:
        """The tasks with an id above `after`; if asked, only those updated after `since`, or with an annotation."""

    def tasks(self, project_id: int, ids: Sequence[int]) -> list[Json]:
        """Those of the given tasks that still exist and can be read."""

    def drafted(self, project_id: int) -> set[int]:
        """The tasks on which anyone has saved a draft, as editing or postponing a task does."""

    def count_members(self, organization_id: int) -> int:
        """How many accounts can label in the projects of an `organization`."""

    def member_names(self, organization_id: int) -> dict[int, str]:
        """By id, each account's full name, or else its address."""

    def set_overlap(self, task_id: int, overlap: int, is_labelled: bool) -> None:
        """Set how many people are to label a task, and whether so many have, which Label Studio does not work out."""

    def import_predictions(self, project_id: int, by_task: Mapping[int, PredictionFields]) -> None:
        """Add predictions in one write, which moves no task's time. Those that do not fit the config can be dropped."""

    def create_prediction(self, task_id: int, **fields: Unpack[PredictionFields]) -> float:
        """Add a prediction to a task, and return the time of the write."""

    def update_prediction(self, prediction_id: int, **fields: Unpack[PredictionFields]) -> float:
        """Change the given fields of a prediction, and return the time of the write."""

    def backends(self, project_id: int) -> list[Backend]:
        """A project's backends. Label Studio calls each one's /health and /setup to find its state."""

    def create_backend(self, project_id: int, settings: BackendSettings) -> int:
        """Add a backend, which must answer, and return its id. Label Studio gives it a webhook with no headers."""

    def update_backend(self, project_id: int, backend_id: int, settings: BackendSettings) -> None:
        """Change a backend, which must answer at its new address."""

    def delete_backend(self, backend_id: int) -> None:
        """Delete a backend, if it still exists. Its webhook stays."""

    def webhooks(self, project_id: int) -> dict[int, Webhook]:
        """A project's webhooks, by id."""

    def create_webhook(self, project_id: int, webhook: Webhook) -> int:
        """Add a webhook, and return its id."""

    def update_webhook(self, webhook_id: int, webhook: Webhook) -> None:
        """Replace a webhook's address, headers and events."""

    def delete_webhook(self, webhook_id: int) -> None:
        """Delete a webhook, if it still exists."""


def all_tasks(studio: LabelStudio, project_id: int) -> Iterator[Json]:
    page = studio.page(project_id)
    yield from page.tasks
    while page.remaining:
        page = studio.page(project_id, page.last_id)
        yield from page.tasks


def timestamp(moment: str | datetime) -> float:
    """One of Label Studio's times, in seconds since 1970."""
    return (datetime.fromisoformat(moment) if isinstance(moment, str) else moment).timestamp()
