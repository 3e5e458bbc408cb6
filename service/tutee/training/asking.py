"""Ask a teacher about a wave of texts, and keep account of its failures. The library and a live project share this."""

import logging
import random
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from traceback import format_tb

from tutee.core.data import Document
from tutee.core.errors import Unusable
from tutee.core.teacher import Demonstration, Teacher, TeacherDown, TeacherRefuses, TeacherTimedOut, as_evidence

log = logging.getLogger(__name__)

LONGEST_PAUSE = 600.0  # In seconds, unless the teacher asks for a longer one.
_NONSENSE_IN_A_ROW = 10  # So many unusable answers show that the teacher, and not the texts, is at fault.
_MOST_TRIES = 3  # Of one text, while the teacher answers others.

Outcome = str | Unusable | TeacherDown  # A teacher's answer as evidence, or why there is none.
Wave = dict[Document, Outcome]


def ask_wave(
    teacher: Teacher, documents: Sequence[Document], demonstrations: Callable[[Document], Sequence[Demonstration]]
) -> Wave:
    """Ask about these texts all at once."""

    def ask(document: Document) -> Outcome:
        try:
            return as_evidence(teacher.answer(document, demonstrations(document)))
        except (Unusable, TeacherDown) as error:
            return error
        except Exception as error:  # A teacher stops nothing. The message is left out, as it could quote the key.
            log.warning("The teacher crashed here:\n%s", "".join(format_tb(error.__traceback__)))
            return TeacherDown(f"The teacher crashed ({type(error).__name__}).")

    with ThreadPoolExecutor(len(documents)) as threads:
        return dict(zip(documents, threads.map(ask, documents), strict=True))


def cost_of(wave: Wave) -> int:
    """The texts that the teacher worked on, which count against the budget."""
    return sum(not isinstance(one, TeacherDown) or isinstance(one, TeacherTimedOut) for one in wave.values())


@dataclass
class Health:
    """How asking a teacher has been going."""

    error: str | None = None  # Why the last wave calls for a pause,
    pause: float = 0.0  # and its length in seconds.
    failures: int = 0  # Such waves in a row that brought no answer.
    nonsense: int = 0  # Unusable answers in a row.
    tries: dict[str, int] = field(default_factory=dict)  # By a text's id: how often the teacher failed on it alone.

    def settle(self, wave: Wave) -> dict[Document, str | None]:
        """Take in a wave. Returns the texts that are not to be sent again, each with its answer if it has one."""
        settled: dict[Document, str | None] = {}
        failures: list[TeacherDown] = []
        for document, outcome in wave.items():
            if isinstance(outcome, TeacherDown):
                failures.append(outcome)
                if not self._gives_up_on(document, outcome):
                    continue
            else:
                self.nonsense = self.nonsense + 1 if isinstance(outcome, Unusable) else 0
                if self.nonsense >= _NONSENSE_IN_A_ROW:
                    failures.append(TeacherRefuses(f"The teacher's last answers made no sense. {outcome}"))
            self.tries.pop(document.id, None)
            settled[document] = outcome if isinstance(outcome, str) else None
        self.failures = self.failures + 1 if failures and not any(settled.values()) else 0
        pauses = [(self._pause_after(failure), str(failure)) for failure in failures]
        self.pause, self.error = max(pauses) if pauses else (0.0, None)
        return settled

    def _gives_up_on(self, document: Document, failure: TeacherDown) -> bool:
        """A failure is held against a text only if the teacher was well until then, and named no cause of its own."""
        if not (self.failures or failure.wait or isinstance(failure, TeacherRefuses)):
            self.tries[document.id] = self.tries.get(document.id, 0) + 1
        return self.tries.get(document.id, 0) >= _MOST_TRIES

    def _pause_after(self, failure: TeacherDown) -> float:
        """As long as the teacher said, or else a time that doubles with each failure, with jitter."""
        if isinstance(failure, TeacherRefuses):
            return LONGEST_PAUSE
        return failure.wait or min(LONGEST_PAUSE, 2.0 ** min(self.failures - 1, 10)) * random.uniform(0.75, 1)
