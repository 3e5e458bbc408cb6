"""The teacher of one call of the library: which texts it is asked about, waiting for it, and going on without it."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from hashlib import blake2b
from itertools import batched
from time import sleep
from typing import Any

from tutee.core.data import Document, Example
from tutee.core.errors import TuteeError, Unusable
from tutee.core.home import cache_folder
from tutee.core.kind import PoolItem
from tutee.core.label_config import LabelConfig
from tutee.core.teacher import TEACHER_KEY, Assignment, Identified, Teacher, TeacherDown, TeacherRefuses
from tutee.library.monitor import Monitor
from tutee.training.predicting import fault_of
from tutee.training.teachers import (
    ENOUGH_LABELS,
    MOST_TRIES,
    NONE,
    NONSENSE_IN_A_ROW,
    Demonstrations,
    TeacherChoice,
    ask_in_waves,
    is_charged,
    pause_after,
)
from tutee.training.trainer import Trainer

_OPTIONS = {"teacher": "source", "teacher_model": "model", "teacher_key_env": "key_env", "teacher_budget": "budget"}
_FAILURES_IN_A_ROW = 6  # After half a minute of pauses, the call goes on without the teacher.
_ITEMS_AT_ONCE = 2000
_LONGEST_PAUSE = 120.0


class Consultant:
    """Gives texts the answers of the teacher that a call's options name. By default they keep those of their rows."""

    def __init__(self, options: dict[str, Any], monitor: Monitor) -> None:
        """Take the teacher's options out of `options`."""
        given = {field: value for name, field in _OPTIONS.items() if (value := options.pop(name, None)) is not None}
        self.choice = TeacherChoice(**given)
        self._monitor = monitor
        self._teacher: Teacher | None = None
        self._answers: dict[str, str | None] = {}  # By text. None where it had no usable one.
        self._spent = 0
        self._has_stopped = False

    def open(self, trainer: Trainer[Any], labels: Sequence[str]) -> None:
        """Check the choice, and say what is to be labelled. `labels` are those of all parts, as a model lists them."""
        kind, schema = trainer.kind, trainer.resources.schema
        self.choice.check(kind)
        self._kind = kind
        if self.choice.is_asked:
            of_spans = [label for label in labels if label not in schema.labels] if schema.spans else []
            if not (of_spans or schema.questions):
                raise TuteeError("A teacher has to be told what to label. Name the labels, as in --labels title,city.")
            config = kind.new_config(of_spans, False, schema)
            targets = kind.editor.targets(LabelConfig.parse(config))
            self._teacher = self.choice.open(Assignment(targets, config, key=self.choice.key()))

    def documents(self, documents: Sequence[Document], shown: Sequence[Example[Any]] = ()) -> list[Document]:
        """The texts with the teacher's answers, as far as it gives them. It may be shown the examples `shown`."""
        if self._teacher and not self._has_stopped:
            new = {
                one.text: one for one in documents if one.text not in self._answers and not fault_of(self._kind, one)
            }
            self._ask(self._teacher, list(new.values()), Demonstrations(self._kind, shown))
        return list(map(self.as_answered, documents))

    def as_answered(self, document: Document) -> Document:
        """A text with the answer that the teacher has given it so far. Nothing is asked."""
        is_replaced = self.choice.is_asked or self.choice.source == NONE
        return document._replace(teacher=self._answers.get(document.text)) if is_replaced else document

    def examples(self, examples: Sequence[Example[Any]], shown: Sequence[Example[Any]] = ()) -> list[Example[Any]]:
        documents = self.documents([example.document for example in examples], shown)
        return [replace(example, document=document) for example, document in zip(examples, documents, strict=True)]

    def for_training(self, examples: Sequence[Example[Any]]) -> list[Example[Any]]:
        """The examples, with answers to enough of them to learn how far to trust the teacher."""
        self.documents([example.document for example in examples[:: len(examples) // ENOUGH_LABELS + 1]], examples)
        return [replace(example, document=self.as_answered(example.document)) for example in examples]

    def items(self, items: Iterable[PoolItem], shown: Sequence[Example[Any]] = ()) -> Iterator[PoolItem]:
        """As `documents`, a batch at a time. A new answer also becomes a column, so that written rows keep it."""
        for batch in batched(items, _ITEMS_AT_ONCE if self._teacher else 1, strict=False):
            documents = self.documents([item.document for item in batch], shown)
            for document, (_, columns) in zip(documents, batch, strict=True):
                answer = {TEACHER_KEY: json.loads(document.teacher)} if document.teacher and self._teacher else {}
                yield PoolItem(document, columns | answer)

    def _ask(self, teacher: Teacher, documents: list[Document], demonstrations: Demonstrations) -> None:
        with _remembered(teacher) as memory:
            self._answers |= {one.text: answer for one in documents if (answer := memory.get(one.text))}
            waiting = [one for one in documents if one.text not in self._answers]
            total, tries = min(len(waiting), self.choice.budget - self._spent), Counter[str]()
            failures = nonsense = 0
            with self._monitor.progress("Asking the teacher") as progress:
                began_with = self._spent
                while waiting and self._spent < self.choice.budget and not self._has_stopped:
                    size = min(teacher.at_once, self.choice.budget - self._spent)
                    [wave], waiting = ask_in_waves(teacher, waiting[:size], demonstrations), waiting[size:]
                    down = None
                    for document, outcome in wave:
                        self._spent += is_charged(outcome)
                        if isinstance(outcome, TeacherDown):
                            down = max(down or outcome, outcome, key=lambda failure: failure.wait or 0)
                            tries[document.text] += not (failures or outcome.wait)
                            waiting += [document] if tries[document.text] < MOST_TRIES else []
                        elif isinstance(outcome, Unusable):
                            self._answers[document.text], nonsense = None, nonsense + 1
                            self._monitor.warn(f"Text {document.id}: {outcome} It goes on without a teacher.")
                        else:
                            self._answers[document.text], nonsense = memory.put(document.text, outcome), 0
                    progress(min(total, self._spent - began_with), total)
                    is_all_down = all(isinstance(outcome, TeacherDown) for _, outcome in wave)
                    failures = failures + 1 if is_all_down else 0
                    if nonsense >= NONSENSE_IN_A_ROW:
                        self._stop(f"The teacher's last {nonsense} answers made no sense.")
                    elif down:
                        self._wait(down, failures)
        if waiting and not self._has_stopped:
            self._stop(f"The teacher's budget of {self.choice.budget:,} texts is spent; --teacher-budget raises it.")

    def _wait(self, failure: TeacherDown, in_a_row: int) -> None:
        pause = pause_after(failure, in_a_row, _LONGEST_PAUSE)
        if isinstance(failure, TeacherRefuses) or in_a_row >= _FAILURES_IN_A_ROW or pause > _LONGEST_PAUSE:
            self._stop(str(failure))
        else:
            sleep(pause)

    def _stop(self, cause: str) -> None:
        self._has_stopped = True
        self._monitor.warn(f"{cause} The other texts go on without a teacher.")


class _Memory:
    """A teacher's earlier answers, each under a hash of the teacher and the text."""

    def __init__(self, database: sqlite3.Connection, identity: str) -> None:
        self._database, self._identity = database, identity
        database.execute("CREATE TABLE IF NOT EXISTS answers (key BLOB PRIMARY KEY, answer TEXT)")

    def get(self, text: str) -> str | None:
        found = self._database.execute("SELECT answer FROM answers WHERE key = ?", [self._key(text)]).fetchone()
        return str(found[0]) if found else None

    def put(self, text: str, answer: str) -> str:
        self._database.execute("INSERT OR REPLACE INTO answers VALUES (?, ?)", [self._key(text), answer])
        return answer

    def _key(self, text: str) -> bytes:
        return blake2b(json.dumps([self._identity, text]).encode(), digest_size=16).digest()


@contextmanager
def _remembered(teacher: Teacher) -> Iterator[_Memory]:
    """The memory of a teacher. It is on disk if the teacher can say who it is."""
    identity = ""
    with suppress(TeacherDown):  # Its first answer will fail in the same way, which is then dealt with.
        identity = teacher.identity() if isinstance(teacher, Identified) else ""
    with closing(sqlite3.connect(cache_folder() / "teachers.db" if identity else "", autocommit=True)) as database:
        yield _Memory(database, identity)
