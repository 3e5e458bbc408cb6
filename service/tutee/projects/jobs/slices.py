"""Cross-fitting in the background: a few folds at a time, so that other jobs get their turn, and then a rest."""

import time
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import asdict, dataclass, field
from typing import Any

from sqlalchemy.orm import Session

from tutee.core.data import Example, Json, Prediction
from tutee.evaluation.crossfit import Fold
from tutee.store.notes import read_note, write_note
from tutee.store.work import Job, enqueue
from tutee.training.trainer import Trainer

SLICE_SECONDS = 5.0

Keep = Callable[[Example[Any], Prediction[Any]], Any]  # What to keep of a held-out text's prediction, as JSON.


@dataclass
class SlicedRun:
    """How far a job has come. A slice that dies loses only its own folds."""

    job: Job
    subject: Any = None  # What is being worked on; None between two runs.
    results: Json = field(default_factory=dict)  # By stage, then by the id of a held-out text.
    seconds: float = 0.0  # Of the processor, in the run under way, or else in the last.
    finished_at: float = 0.0

    def __post_init__(self) -> None:
        self._began, self._deadline = time.thread_time(), 0.0

    @classmethod
    def load(cls, db: Session, job: Job) -> "SlicedRun":
        saved: Json = deepcopy(read_note(db, job.project_id, f"{job.name} progress")) | {"job": job}
        return cls(**saved)

    def rest_left(self, times_the_work: float) -> float:
        return self.finished_at + times_the_work * self.seconds - time.time()

    def begin(self, subject: Any) -> None:
        """Unless it is under way already."""
        if subject != self.subject:
            self.subject, self.results, self.seconds = subject, {}, 0.0

    def advance(self, trainer: Trainer[Any], folds: Sequence[Fold], keep: Keep, stage: str) -> bool:
        """Works until the slice is over, and says whether every held-out text now has a result in that stage."""
        results = self.results.setdefault(stage, {})
        for fold in folds:
            if any(label.document.id not in results for label in fold.held_out):
                if self._deadline and time.monotonic() > self._deadline:
                    return False
                self._deadline = self._deadline or time.monotonic() + SLICE_SECONDS
                predictions = fold.predict(trainer)
                results |= {label.document.id: keep(label, predictions[label.document.id]) for label in fold.held_out}
        return True

    def save(self, db: Session, finished: bool) -> None:
        """The job runs again either way: its next slice, or a look at whatever came up meanwhile."""
        self.seconds += time.thread_time() - self._began
        if finished:
            self.subject, self.results, self.finished_at = None, {}, time.time()
        write_note(db, self.job.project_id, f"{self.job.name} progress", asdict(self))
        enqueue(db, self.job)
