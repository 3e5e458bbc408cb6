"""How the words of a question give a constant: copied in some spelling, or matched to a constant that is known.

A known constant is matched by its letters without case or spaces, by a close spelling (a plural, an ending, a slip of
the finger), or by an alias that training found.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from difflib import SequenceMatcher
from functools import cached_property, lru_cache
from typing import NamedTuple, TypedDict, cast

import regex

from tutee.kinds.forms.printing import show
from tutee.kinds.forms.reading import read_term
from tutee.kinds.forms.terms import Constant, Number, String, text_of
from tutee.kinds.forms.words import split_words

LONGEST_NAME = 16  # In words, which are characters in scripts without spaces.
EXACT, CLOSE = "exact", "close"
_CLOSE_ENOUGH = 0.75
_GROUPED = regex.compile(r"\d{1,3}(?:,\d{3})+(?:\.\d{1,20})?")
_NUMERAL = regex.compile(r"-?\d{1,40}(?:[.,]\d{1,20})?")


def number_of(text: str) -> Number | None:
    text = text.replace(",", "") if _GROUPED.fullmatch(text) else text
    if not _NUMERAL.fullmatch(text):
        return None
    return Number.of(int(text) if text.lstrip("-").isdecimal() else float(text.replace(",", ".")))


# Where several give the same constant, the first is taken to be the one meant.
SPELLINGS: Mapping[str, Callable[[str], Constant | None]] = {
    "number": number_of,
    "lower": str.lower,
    "typed": str,
    "title": str.title,
    "upper": str.upper,
    "joined": lambda text: regex.sub(r"[\s-]+", "_", text.lower()),
    "string": String,
    "lower string": lambda text: String(text.lower()),
    "title string": lambda text: String(text.title()),
}


class Match(NamedTuple):
    """Words `start` to `end` (exclusive) stand for `value`. `how` is EXACT, CLOSE or the sort of an alias."""

    start: int
    end: int
    value: Constant
    how: str


class Alias(NamedTuple):
    key: str
    value: Constant
    how: str


def covered(matches: Iterable[Match]) -> set[int]:
    """The positions of the words that the matches cover."""
    return {at for match in matches for at in range(match.start, match.end)}


def _numbers_in(words: Sequence[str]) -> list[Match]:
    found = []
    for at, word in enumerate(words):
        if word[-1:].isdigit() and (number := number_of(word)):
            found.append(Match(at, at + 1, number, EXACT))
            if at and words[at - 1] == "-" and number.text[0] != "-" and number.text != "0":
                found.append(Match(at - 1, at + 1, Number("-" + number.text), EXACT))
    return found


def key_of(text: str) -> str:
    return "".join(text.casefold().replace("_", " ").split())


class SavedNames(TypedDict):
    values: list[str | list[str]]  # An atom, or a string's text in a list.
    aliases: list[tuple[str, str, str]]  # As `Alias`, with the value printed.
    columns: Mapping[str, Sequence[str]]


class Names:
    def __init__(self, values: Iterable[Constant], aliases: Sequence[Alias], columns: Mapping[str, Sequence[str]]):
        """Index the known constants. `columns` says where the facts have each, so that loading needs no facts."""
        self.values = [value for value in dict.fromkeys(values) if not isinstance(value, Number)]
        self.aliases, self._columns = aliases, columns
        self._by_key: dict[str, list[tuple[Constant, str]]] = defaultdict(list)
        for key, value, how in [*((key_of(text_of(value)), value, EXACT) for value in self.values), *aliases]:
            self._by_key[key].append((value, how))
        self._longest_key = max(map(len, self._by_key), default=0)
        self._respelled = lru_cache(maxsize=50_000)(self._closest_word)

    def to_json(self) -> SavedNames:
        return {
            "values": [value if isinstance(value, str) else [value.text] for value in self.values],
            "aliases": [(key, show(value), how) for key, value, how in self.aliases],
            "columns": self._columns,
        }

    @classmethod
    def from_json(cls, saved: SavedNames) -> Names:
        values: list[Constant] = [value if isinstance(value, str) else String(*value) for value in saved["values"]]
        aliases = [Alias(key, cast(Constant, read_term(text)), how) for key, text, how in saved["aliases"]]
        return cls(values, aliases, saved["columns"])

    def columns(self, value: Constant) -> tuple[str, ...]:
        """Where the facts have this constant."""
        return tuple(self._columns.get(value, ())) if isinstance(value, str) else ()

    def matches(self, words: Sequence[str]) -> list[Match]:
        """Find every known constant and number in the words, overlapping or not: exact ones first, numbers last."""
        keys = [key_of(word) for word in words]
        found = {match[:3]: match for match in reversed(self._look_up(keys))}
        if (respelled := [self._respelled(key) for key in keys]) != keys:
            for match in self._look_up(respelled):
                found.setdefault(match[:3], match._replace(how=CLOSE) if match.how == EXACT else match)
        names = sorted(found.values(), key=lambda match: (match.how != EXACT, match.start, -match.end))
        return names + _numbers_in(words)

    def _look_up(self, keys: Sequence[str]) -> list[Match]:
        found = []
        for start in range(len(keys)):
            key = ""
            for end, word in enumerate(keys[start : start + LONGEST_NAME], start + 1):
                if not (key := key + word) or len(key) > self._longest_key:
                    break
                if key in self._by_key:
                    found += [Match(start, end, value, how) for value, how in self._by_key[key]]
        return found

    @cached_property
    def _words_by_trigram(self) -> dict[str, list[str]]:
        pieces = " ".join(map(text_of, self.values)).casefold().replace("_", " ").split()
        text = " ".join(dict.fromkeys(pieces))
        index = defaultdict(list)
        for word in dict.fromkeys(text[start:end] for start, end in split_words(text)):
            for trigram in _trigrams(word):
                index[trigram].append(word)
        return dict(index)

    def _closest_word(self, word: str) -> str:
        sharing = Counter(other for trigram in _trigrams(word) for other in self._words_by_trigram.get(trigram, ()))
        if word in sharing:
            return word
        ratios = [(SequenceMatcher(None, word, other).ratio(), other) for other, _ in sharing.most_common(4)]
        ratio, closest = max(ratios, default=(0, word))
        return closest if ratio >= _CLOSE_ENOUGH else word


def _trigrams(word: str) -> list[str]:
    spaced = f" {word} "
    return [spaced[at : at + 3] for at in range(len(word))] if 4 <= len(word) <= 40 and word.isalpha() else []
