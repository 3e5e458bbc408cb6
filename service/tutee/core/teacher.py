"""What a teacher must do. A teacher is another model, whose answers are evidence and never labels."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, runtime_checkable

from tutee.core.data import Document, Json
from tutee.core.errors import TuteeError
from tutee.core.label_config import Targets
from tutee.core.plugins import Registry

TEACHER_KEY = "teacher"  # In a row of a file, and in a task's data.


class TeacherDown(TuteeError):
    """A teacher can answer nothing for now. `wait` is the seconds after which it said to ask again, if it did."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class TeacherTimedOut(TeacherDown):
    """It was sent a text and gave no answer in time. That counts against the budget, since it may be charged for."""


class TeacherRefuses(TeacherDown):
    """Asking again at once cannot help: the key, the model's name or the address is wrong, or the account is spent."""


class Demonstration(NamedTuple):
    """A labelled text that a teacher may be shown."""

    text: str
    row: Json


@dataclass(frozen=True)
class Assignment:
    """What a teacher is asked to do, and how to reach it."""

    targets: Targets  # The labels of spans and the questions, with their hints.
    label_config: str  # Label Studio's, which has those targets.
    instructions: str = ""
    project: str = "1.0"  # As Label Studio names it to a backend: its id, a dot and the time that it was made.
    model: str | None = None
    key: str | None = field(default=None, repr=False)


class Teacher(Protocol):
    at_once: int  # How many texts it may be asked about at the same time, on as many threads.

    def answer(self, document: Document, demonstrations: Sequence[Demonstration]) -> Json:
        """Its answer as a row's `spans` and `choices`, in its own labels.

        Raises Unusable if it makes no sense of this text, which is then not sent again, and TeacherDown.
        """


@runtime_checkable
class Identified(Protocol):
    """A teacher whose answers cost enough to be kept on disk between runs of the file commands."""

    def identity(self) -> str:
        """A text that changes whenever its answers would."""


# A plug-in is called with what follows `NAME:` in `--teacher`. It must not load or send anything yet.
TEACHERS: Registry[Callable[[str, Assignment], Teacher]] = Registry(
    "tutee.teachers", "teacher", keywords=("predictions", "none")
)


def as_evidence(row: Json) -> str:
    """An answer as a document holds it."""
    return json.dumps(row, sort_keys=True, separators=(",", ":"))


def teacher_in(fields: Json) -> str | None:
    """The answer in a row's or a task's own fields, if they have one."""
    row = fields.get(TEACHER_KEY)
    return as_evidence(row) if isinstance(row, dict) and row else None
