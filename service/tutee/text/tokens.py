"""Fine-grained tokens, so that nearly any span that a person marks starts and ends on a token's edge.

A token is a run of letters, a run of digits, or one other visible character. Scripts without spaces go by character.
A character here is a grapheme: combining marks and joined emoji stay whole.
"""

import re
from collections.abc import Sequence
from hashlib import blake2b
from sys import intern
from threading import Lock

import regex
from cachetools import LRUCache, cached

from tutee.core.data import Document, Offsets

_WORDS_KEPT = 2_000_000  # About 30 MB, with their texts.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ー"
_LETTER = rf"[\p{{L}}--[{_UNSPACED}]]"
_TOKEN = regex.compile(rf"{_LETTER}[{_LETTER}\p{{M}}]*|\d+(?!\p{{M}})|(?![\s\p{{Cc}}\p{{Cf}}])\X", regex.V1)
_ASCII_TOKEN = re.compile(r"[A-Za-z]+|[0-9]+|[!-~]")  # The same on ASCII, and several times as fast.
_UNSPACED_RUN = regex.compile(rf"[{_UNSPACED}]+")
_NOT_LETTERS = regex.compile(r"[^\p{L}\p{M}]+")


def split(text: str) -> tuple[Offsets, ...]:
    """The offsets of a text's tokens."""
    return tuple([match.span() for match in (_ASCII_TOKEN if text.isascii() else _TOKEN).finditer(text)])


def words_in(text: str) -> list[str]:
    """The tokens that `split` finds."""
    return (_ASCII_TOKEN if text.isascii() else _TOKEN).findall(text)


def offsets_of(document: Document) -> tuple[Offsets, ...]:
    """The offsets of the document's own tokens, or else of those that `split` finds."""
    return split(document.text) if document.tokens is None else document.tokens


@cached(LRUCache(_WORDS_KEPT, getsizeof=lambda words: len(words) + 20), lock=Lock())  # An entry costs 20 words.
def words_of(document: Document) -> tuple[str, ...]:
    """The text of each token."""
    if document.tokens is None:
        return tuple(map(intern, words_in(document.text)))
    return tuple([intern(document.text[start:end]) for start, end in document.tokens])


def are_unspaced(texts: Sequence[str]) -> bool:
    """Whether a tenth or more of the texts' letters are of scripts without spaces."""
    letters = _NOT_LETTERS.sub("", sample_of(texts))
    return len(_UNSPACED_RUN.sub("", letters)) < 0.9 * len(letters)


def sample_of(texts: Sequence[str]) -> str:
    """Enough of a pool to tell its language by."""
    return " ".join(text[:2000] for text in texts[:: len(texts) // 500 + 1])


def letters_key(text: str) -> str:
    """A key that is equal for texts that differ only in numbers, punctuation, spacing or letter case."""
    letters = _NOT_LETTERS.sub("", text.casefold()) or text
    return blake2b(letters.encode(errors="replace"), digest_size=12).hexdigest()
