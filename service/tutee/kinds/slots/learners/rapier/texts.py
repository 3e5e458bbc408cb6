"""Texts as rules see them: lower-case words and line breaks, with tags and word lists where those are wanted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from tutee.core.data import Document
from tutee.core.errors import TuteeError
from tutee.kinds.slots.learners.rapier.patterns import LINE_BREAK, Element, number_of
from tutee.kinds.slots.learners.word_lists import WordLists
from tutee.text.tokens import offsets_of

MAX_WORD_LISTS = 63
TEXTS_KEPT = 5_000
WORD, TAG, CLASSES, START, END = range(5)  # A word's number, its tag's, its word lists and its offsets.

Integers = NDArray[np.int64]


@dataclass(frozen=True)
class Lexicon:
    """What rules may ask of a token besides its word."""

    use_tags: bool
    names: tuple[str, ...]
    phrases: tuple[tuple[str, ...], ...]  # Of each name.

    @classmethod
    def of(cls, word_lists: Mapping[str, Sequence[str]], use_tags: bool) -> Lexicon:
        if len(word_lists) > MAX_WORD_LISTS:
            raise TuteeError(
                f"rapier takes at most {MAX_WORD_LISTS} word lists, and got {len(word_lists)}. Merge or drop some."
            )
        names = tuple(sorted(word_lists))
        return _shared(cls(use_tags, names, tuple(tuple(word_lists[name]) for name in names)))

    def __hash__(self) -> int:
        return hash((self.use_tags, self.names))  # Not the phrases, which can be many.

    def classes_of(self, words: Sequence[str]) -> list[int]:
        """For each word, the lists that hold a phrase which it is part of here."""
        classes = [0] * len(words)
        for first, last, name in self._finder.find([words]):
            for position in range(first, last + 1):
                classes[position] |= 1 << self.names.index(name)
        return classes

    @cached_property
    def _finder(self) -> WordLists:
        return WordLists(dict(zip(self.names, self.phrases, strict=True)))


@lru_cache(maxsize=8)
def _shared(lexicon: Lexicon) -> Lexicon:
    """Intern a lexicon, so that the table of equal ones is built once and comparing them is free."""
    return lexicon


@dataclass(frozen=True, eq=False)
class Text:
    key: str  # Equal for texts with the same tokens.
    source: str
    tags: tuple[str, ...] | None  # Of each row.
    rows: Integers  # For each token or line break, the columns WORD to END.

    def item(self, position: int) -> Element:
        """The most specific element that matches the token."""
        _, _, classes, start, end = self.rows[position].tolist()
        word = LINE_BREAK if start < 0 else self.source[start:end].casefold()
        return _item(word, self.tags[position] if self.tags else "", classes)


@lru_cache(maxsize=TEXTS_KEPT)
def read(document: Document, lexicon: Lexicon) -> Text:
    source, offsets = document.text, offsets_of(document)
    given_tags = document.tags if lexicon.use_tags else None
    words = [source[start:end].casefold() for start, end in offsets]
    line_break = (LINE_BREAK, "", 0, -1, -1)
    tokens, reached = [line_break], len(source)
    for word, tag, classes, (start, end) in zip(
        words, given_tags or [""] * len(words), lexicon.classes_of(words), offsets, strict=True
    ):
        if LINE_BREAK in source[reached:start]:
            tokens.append(line_break)
        tokens.append((word, tag, classes, start, end))
        reached = end
    row_words, tags, *numbers = zip(*tokens, line_break, strict=True)
    rows = np.array([list(map(number_of, row_words)), list(map(number_of, tags)), *numbers], np.int64).T.copy()
    key = blake2b(rows[:, :START].tobytes(), digest_size=8).hexdigest()
    return Text(key, source, tags if given_tags else None, rows)


@lru_cache(maxsize=50_000)
def _item(word: str, tag: str, classes: int) -> Element:
    return Element(frozenset([word]), frozenset([tag] if tag else []), classes)
