"""Keep tutee's writes to Label Studio away from people's Submits.

On SQLite, Label Studio fails a Submit if anything else writes while it deletes that task's draft. So while someone has
a fresh draft, tutee waits for their Submit, whose webhook starts the next round.
"""

import time

from tutee.projects.runtime import JobContext
from tutee.store import queue

_PATIENCE_SECONDS = 10.0  # The longest wait: a large team never has a moment without drafts.
_FRESH_SECONDS = 30.0  # An older draft is of a long task or a postponed one, and no sign of a Submit.
_LOOK_SECONDS = 0.25  # Between looks for new drafts.


class WriteLater(Exception):
    """The remaining writes are left to a round after so many seconds."""

    def __init__(self, delay: float) -> None:
        self.delay = delay


class Pacer:
    """Paces one round's writes. `urgent` ones never wait."""

    def __init__(self, job: JobContext, urgent: bool) -> None:
        self._job = job
        self._urgent = urgent
        self._looked_at = 0.0
        with job.runtime.store.session() as db:
            self._waiting_since = queue.queue_state(db, job.project_id).waiting_since
            entries = queue.all_entries(db, job.project_id)
        fresh_after = time.time() - _FRESH_SECONDS
        self._watched = {entry.task_id for entry in entries if entry.taken_at is None or entry.taken_at > fresh_after}

    def before_write(self) -> None:
        """Raise WriteLater if someone may be about to submit, and LeaseLost if another worker has taken over."""
        self._job.lease.check()
        waiting_since = self._waiting_since or time.time()
        patience = waiting_since + _PATIENCE_SECONDS - time.time()
        if self._urgent or patience <= 0 or time.monotonic() - self._looked_at < _LOOK_SECONDS:
            return
        self._looked_at = time.monotonic()
        if self._job.runtime.label_studio.drafted(self._job.project_id) & self._watched:
            self._save(waiting_since)
            raise WriteLater(patience)

    def finish(self) -> None:
        """Note that everything is written, so that the next writes wait afresh."""
        if self._waiting_since:
            self._save(None)

    def _save(self, waiting_since: float | None) -> None:
        with self._job.lease.session() as db:
            queue.set_waiting_since(db, self._job.project_id, waiting_since)
