"""RAPIER's rule language, its size measure, and the two ways of writing it: for people and for the matcher."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

LINE_BREAK = "\n"  # The word that stands between lines, and at both ends of a text.
WIDEST = 62  # The most tokens that one pattern may match: the matcher holds its positions in one integer.

# An element's code is this header, then the numbers of its words, then those of its tags.
LENGTH, LEAST, MOST, CLASSES, WORDS, FILTER, HEADER = range(7)
_END = bytes(8)  # A length of 0 ends a pattern.


class Element(NamedTuple):
    """An item, which matches one token, or a list, which matches none to `most`.

    Each token must meet every constraint. An empty constraint allows anything.
    """

    words: frozenset[str] = frozenset()  # One of these, in lower case.
    tags: frozenset[str] = frozenset()  # One of these.
    classes: int = 0  # In all of these word lists, one bit for each.
    least: int = 1  # 1 for an item, 0 for a list.
    most: int = 1

    @property
    def constrained(self) -> bool:
        return bool(self.words or self.tags or self.classes)


Elements = tuple[Element, ...]


class Pattern(NamedTuple):
    """Elements, with what the search asks of them worked out once."""

    elements: Elements
    code: bytes
    size: int
    width: int

    @classmethod
    def of(cls, elements: Iterable[Element]) -> Pattern:
        elements = tuple(elements)
        code = b"".join(map(_code, elements))
        return cls(elements, code, sum(map(_size, elements)), sum(element.most for element in elements))

    def then(self, other: Pattern) -> Pattern:
        return Pattern(
            self.elements + other.elements, self.code + other.code, self.size + other.size, self.width + other.width
        )


EMPTY = Pattern((), b"", 0, 0)

# Pre-filler, filler and post-filler. Both contexts run outward from the filler, so the pre-filler is back to front.
Patterns = tuple[Pattern, Pattern, Pattern]


@dataclass(frozen=True, eq=False)
class Rule:
    """Either one labelled filler's most specific rule, or the generalisation of two rules."""

    patterns: Patterns
    sources: frozenset[str]  # The keys of the labelled fillers that it was made from.
    parents: tuple[Rule, ...] = ()  # An exported model's rules have neither sources nor parents.
    is_general: bool = False


def compile_rules(rules: Iterable[Patterns]) -> NDArray[np.int64]:
    return np.frombuffer(b"".join([pattern.code + _END for patterns in rules for pattern in patterns]), np.int64)


@lru_cache(maxsize=200_000)
def number_of(word: str) -> int:
    """Hash a word to a positive number, the same in every process, so that rules and texts need no vocabulary."""
    return int.from_bytes(blake2b(word.encode(errors="surrogatepass"), digest_size=8).digest()) // 4 + 1


@lru_cache(maxsize=50_000)
def _code(element: Element) -> bytes:
    words, tags = sorted(map(number_of, element.words)), sorted(map(number_of, element.tags))
    quick_filter = sum({1 << (word & 63) for word in words})  # Turns most other words away in one step.
    header = [HEADER + len(words) + len(tags), element.least, element.most, element.classes, len(words), quick_filter]
    return np.array(header + words + tags, np.uint64).tobytes()


def _size(element: Element) -> int:
    return (2 if element.least else 3) + 2 * len(element.words) + len(element.tags) + element.classes.bit_count()


def show(patterns: Patterns, class_names: Sequence[str], longest_choice: int | None = None) -> str:
    """Write a rule in reading order, its filler in brackets, cutting choices to `longest_choice` words."""
    before, filler, after = (
        [_show_element(element, class_names, longest_choice) for element in pattern.elements] for pattern in patterns
    )
    return " ".join([*reversed(before), f"[{' '.join(filler)}]", *after])


def _show_element(element: Element, class_names: Sequence[str], longest_choice: int | None) -> str:
    words = [json.dumps(word, ensure_ascii=False) for word in sorted(element.words)]
    if longest_choice and len(words) > longest_choice:
        words[longest_choice:] = [f"{len(words) - longest_choice} more"]
    text = _choice(words) if words else "any"
    if element.tags:
        text += "/" + _choice(sorted(element.tags))
    text += "".join(f"@{name}" for bit, name in enumerate(class_names) if element.classes >> bit & 1)
    return text if element.least else f"{text}{{0,{element.most}}}"


def _choice(options: Sequence[str]) -> str:
    return options[0] if len(options) == 1 else f"({'|'.join(options)})"
