"""The teacher of one call of the library: which texts it is asked about, waiting for it, and going on without it."""

import json
import sqlite3
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from hashlib import blake2b
from itertools import batched
from time import sleep
from typing import Any

from tutee.core.data import Document, Example
from tutee.core.errors import TuteeError
from tutee.core.home import cache_folder
from tutee.core.kind import PoolItem
from tutee.core.label_config import LabelConfig
from tutee.core.teacher import TEACHER_KEY, Assignment, Identified, Teacher, TeacherDown
from tutee.library.monitor import Monitor
from tutee.training.asking import Health, ask_wave, cost_of
from tutee.training.predicting import fault_of
from tutee.training.teachers import ENOUGH_LABELS, NONE, Demonstrations, TeacherChoice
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
        self._health = Health()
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
        with _remembered(teacher) as memory, self._monitor.progress("Asking the teacher") as progress:
            self._answers |= {one.text: answer for one in documents if (answer := memory.get(one.text))}
            waiting = deque(one for one in documents if one.text not in self._answers)
            total = len(waiting)
            while waiting and not self._has_stopped:
                size = min(teacher.at_once, len(waiting), self.choice.budget - self._spent)
                if not size:
                    self._stop(f"The teacher's budget of {self._spent:,} texts is spent; --teacher-budget raises it.")
                    return
                wave = ask_wave(teacher, [waiting.popleft() for _ in range(size)], demonstrations)
                self._spent += cost_of(wave)
                settled = self._health.settle(wave)
                waiting += [document for document in wave if document not in settled]
                for document, answer in settled.items():
                    self._answers[document.text] = answer and memory.put(document.text, answer)
                    if not answer:
                        self._monitor.warn(f"Text {document.id}: {wave[document]} It goes on without a teacher.")
                progress(total - len(waiting), total)
                self._pause()

    def _pause(self) -> None:
        health = self._health
        if health.error and (health.failures >= _FAILURES_IN_A_ROW or health.pause > _LONGEST_PAUSE):
            self._stop(health.error)
        elif health.error:
            sleep(health.pause)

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
