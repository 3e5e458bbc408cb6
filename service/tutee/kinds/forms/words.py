"""The words of a question: the shared tokens, except that 1.5, 40,000, c++ and c# stay whole."""

from functools import lru_cache

import regex

from tutee.core.data import Document, Offsets
from tutee.core.errors import Unusable
from tutee.text.tokens import split

MAX_WORDS = 200
_MAX_CHARACTERS = 50 * MAX_WORDS
_GLUED = regex.compile(r"(?<=\d)[.,](\d)|(?<=\p{L}[+#]?)[+#](?!\w)")


@lru_cache(maxsize=20_000)
def word_offsets(document: Document) -> tuple[Offsets, ...]:
    """Locate a question's words. Raises Unusable for a text that is too long to be a question."""
    if len(document.text) <= _MAX_CHARACTERS:
        offsets = split_words(document.text) if document.tokens is None else document.tokens
        if len(offsets) <= MAX_WORDS:
            return offsets
    raise Unusable(f"It is longer than a question may be ({MAX_WORDS} words). Give each question a task of its own.")


def question_words(document: Document) -> tuple[str, ...]:
    return tuple([document.text[start:end] for start, end in word_offsets(document)])


def span_text(document: Document, start: int, end: int) -> str:
    """Words `start` to `end` (exclusive) as they were typed, but with single spaces."""
    offsets = word_offsets(document)
    return " ".join(document.text[offsets[start][0] : offsets[end - 1][1]].split())


def split_words(text: str) -> tuple[Offsets, ...]:
    glued = {at for match in _GLUED.finditer(text) for at in range(*match.span())}
    words: list[Offsets] = []
    for start, end in split(text):
        if start in glued and words:
            start, _ = words.pop()
        words.append((start, end))
    return tuple(words)


def name_key(name: str) -> tuple[str, ...]:
    """A name's words without case, so that `new_york` and 'New York' are both found in a question."""
    name = name.replace("_", " ").casefold()
    return tuple([name[start:end] for start, end in split_words(name)])
