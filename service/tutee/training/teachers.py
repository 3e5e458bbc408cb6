"""Choosing a teacher, and the examples to show it. The library and a live project share this."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from heapq import nlargest
from math import log, sqrt
from typing import Any

from tutee.core.data import Document, Example
from tutee.core.environment import setting
from tutee.core.errors import TuteeError
from tutee.core.teacher import TEACHERS, Assignment, Demonstration, Teacher
from tutee.kinds.base import BaseKind
from tutee.text.tokens import letters_key

PREDICTIONS, NONE = "predictions", "none"
DEFAULT_BUDGET = 2000
ENOUGH_LABELS = 400  # With a teacher's answers, to learn how far to trust it.

_OPENAI_PATH = re.compile(r"://[^/]*(/.*)?/(v\d\w*|openai|chat/completions)(/|$)")
_VARIABLE = re.compile(r"[A-Z_][A-Z0-9_]*")
_DEMONSTRATIONS = 4
_LONGEST_DEMONSTRATION = 2000  # Characters.
_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class TeacherChoice:
    """The user's `--teacher`, with its options. Equal choices are the same teacher."""

    source: str = PREDICTIONS
    model: str | None = None
    key_env: str | None = field(default=None, compare=False)  # The variable that holds the key, if one is to be sent.
    budget: int = field(default=DEFAULT_BUDGET, compare=False)  # The most texts to ask about.

    @property
    def reads_predictions(self) -> bool:
        return self.source.partition(":")[0] == PREDICTIONS

    @property
    def is_asked(self) -> bool:
        """Whether it has to be asked, as opposed to having answered already."""
        return self.source != NONE and not self.reads_predictions

    @property
    def version(self) -> str | None:
        """The one version of a project's predictions that counts, if the user named one."""
        return None if self.is_asked else self.source.partition(":")[2] or None

    def check(self, kind: BaseKind[Any]) -> None:
        if not kind.takes_teacher and (self.is_asked or self.version):
            raise TuteeError(f"Teachers serve spans and choices, so {kind.name} cannot have one. Leave out --teacher.")
        if self.budget < 1:
            raise TuteeError(f"The teacher's budget must be 1 text or more, not {self.budget}.")
        if self.key_env and not _VARIABLE.fullmatch(self.key_env):
            raise TuteeError("--teacher-key-env takes the name of a variable, such as OPENAI_API_KEY, not the key.")

    def key(self) -> str | None:
        if self.key_env and not setting(self.key_env):
            raise TuteeError(f"The variable {self.key_env}, which is to hold the teacher's key, is not set.")
        return setting(self.key_env) if self.key_env else None

    def open(self, assignment: Assignment) -> Teacher:
        """The teacher, to which nothing is sent yet. A bare address is OpenAI's if it has a path such as /v1."""
        name, _, argument = self.source.partition(":")
        if name.lower() in ("http", "https"):
            name, argument = "openai" if _OPENAI_PATH.search(self.source) else "ml", self.source
        return TEACHERS.load(name)(argument, replace(assignment, model=self.model))


class Demonstrations:
    """Finds the labelled texts that are nearest to a text, by the rare words that they share."""

    def __init__(self, kind: BaseKind[Any], examples: Iterable[Example[Any]]) -> None:
        self._kind = kind
        self._examples = [
            (example, letters_key(example.document.text), _vocabulary(example.document))
            for example in examples
            if len(example.document.text) <= _LONGEST_DEMONSTRATION and example.known_labels is None
        ]
        texts_with = Counter(word for *_, words in self._examples for word in words)
        self._rarity = {word: log(1 + len(self._examples) / count) for word, count in texts_with.items()}

    def __call__(self, document: Document) -> list[Demonstration]:
        """The nearest last. Never a near-copy of the text, or the teacher would look better on labels than it is."""
        key, words = letters_key(document.text), _vocabulary(document)
        likeness = (
            (sum(self._rarity[word] for word in sorted(words & theirs)) / sqrt(len(theirs) + 1), example)
            for example, its_key, theirs in self._examples
            if its_key != key
        )
        nearest = [example for _, example in nlargest(_DEMONSTRATIONS, likeness, key=lambda pair: pair[0])]
        return [Demonstration(one.document.text, self._kind.to_row(one.document, one.value)) for one in nearest[::-1]]


def _vocabulary(document: Document) -> frozenset[str]:
    return frozenset(_WORD.findall(document.text.casefold()))
