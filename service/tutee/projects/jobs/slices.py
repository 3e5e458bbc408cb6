"""Cross-fitting in the background: a few folds at a time, so that other jobs get their turn, and then a rest."""

import time
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from tutee.evaluation.crossfit import Fold, Predicted
from tutee.store.database import Transaction
from tutee.store.state import read_state, write_state
from tutee.store.work import Job, enqueue
from tutee.training.trainer import Trainer

SLICE_SECONDS = 5.0


@dataclass(frozen=True)
class Effort:
    """The processor time of a job's run under way, or else of its last. Keyed by the job's name."""

    NAME: ClassVar[str] = "effort"
    VERSION: ClassVar[int] = 1
    seconds: float = 0.0
    finished_at: float | None = 0.0  # None while the run is under way.


class Slice:
    """One turn of a job whose run may take several. A slice that dies loses only its own folds."""

    def __init__(self, db: Transaction, job: Job) -> None:
        self._job = job
        self._effort = read_state(db, job.project_id, Effort, job.name) or Effort()
        self._began = time.thread_time()
        self._deadline: float | None = None
        self.cut_short = False

    def rest_left(self, times_the_work: float) -> float:
        """Seconds until a new run may begin."""
        if self._effort.finished_at is None:
            return 0.0
        return self._effort.finished_at + times_the_work * self._effort.seconds - time.time()

    def predict(self, trainer: Trainer[Any], folds: Sequence[Fold], done: Container[str]) -> Iterator[Predicted]:
        """Run the folds that hold a text whose id is not `done`, until the slice is over. At least one is run."""
        for fold in folds:
            if all(label.document.id in done for label in fold.held_out):
                continue
            if self._deadline is None:
                self._deadline = time.monotonic() + SLICE_SECONDS
            elif time.monotonic() > self._deadline:
                self.cut_short = True
                return
            yield from fold.predict(trainer)

    def end(self, db: Transaction) -> None:
        """Record the effort, and have the job run again: for its next slice, or for whatever came up meanwhile."""
        self.record(db)
        enqueue(db, self._job)

    def record(self, db: Transaction) -> None:
        """Record the effort, from which the next rest is reckoned."""
        earlier = self._effort.seconds if self._effort.finished_at is None else 0.0
        effort = Effort(earlier + time.thread_time() - self._began, None if self.cut_short else time.time())
        write_state(db, self._job.project_id, effort, self._job.name)
