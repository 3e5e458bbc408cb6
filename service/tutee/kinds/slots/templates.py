"""Filled templates: strings for each slot, with no offsets.

A filler is taken to be meant wherever it occurs as whole tokens, however the text is spaced or wrapped there, and in
another letter case only if it never occurs in its own. Of a slot's occurrences that overlap, the first wins,
and then the longest.
"""

import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

from tutee.core.data import Document, Json, Offsets, Part
from tutee.core.errors import Unusable
from tutee.kinds.slots.value import Filler, Slots, Span
from tutee.text.tokens import split

_TYPEWRITER = str.maketrans("‘’“”‐–—", "''\"\"---")  # Word processors replace these as one types.


def from_template(document: Document, template: Any, alternatives: Any) -> Slots:
    fillers = _fillers(template, alternatives or {})
    finder = Finder(document.text)
    found = [Span(*place, slot) for slot, names in fillers for name in names for place in finder.places(name)]
    spans, reached = [], dict.fromkeys((slot for slot, _ in fillers), 0)
    for span in sorted(found, key=lambda span: (span.start, -span.end)):
        if span.start >= reached[span.label]:
            spans.append(span)
            reached[span.label] = span.end
    return Slots(tuple(sorted(spans)), fillers)


def to_template(document: Document, value: Slots) -> Json:
    """The row's `template`, and its `alternatives` if a filler has several names."""
    fillers = value.fillers
    if fillers is None:
        fillers = tuple(dict.fromkeys((label, (document.text[start:end],)) for start, end, label in value.spans))
    groups: dict[str, list[list[str]]] = {}
    for slot, names in fillers:
        groups.setdefault(slot, []).append(list(names))
    row: Json = {"template": {slot: [names[0] for names in group] for slot, group in groups.items()}}
    if any(len(names) > 1 for _, names in fillers):
        row["alternatives"] = groups
    return row


def missing_fillers(document: Document, fillers: Sequence[Filler]) -> list[str]:
    finder = Finder(document.text)
    return [
        f"The {slot!r} filler {names[0][:60]!r} is not in the text as whole words, so it cannot be learned. "
        "Spell it as the text does."
        for slot, names in fillers
        if not any(finder.places(name) for name in names)
    ]


def filler_parts(document: Document, fillers: Sequence[Filler], guess: Iterable[Span]) -> tuple[list[Part], list[Part]]:
    """The distinct fillers wanted and guessed. Two names of one filler are one right guess."""
    wanted = [Part(slot, _key(names[0])) for slot, names in fillers]
    named = {
        Part(slot, _key(name)): part for part, (slot, names) in zip(wanted, fillers, strict=True) for name in names
    }
    named |= {part: part for part in wanted}
    guessed = (Part(label, _key(document.text[start:end])) for start, end, label in guess)
    return list(dict.fromkeys(wanted)), list(dict.fromkeys(named.get(part, part) for part in guessed))


class Finder:
    """Finds phrases in one text, in time that does not grow with the text for each phrase."""

    def __init__(self, text: str) -> None:
        self._tokens = split(text)
        self._words = [_plain(text[start:end]) for start, end in self._tokens]
        self._folded = [word.casefold() for word in self._words]
        self._starts: dict[str, list[int]] = {}
        for at, word in enumerate(self._folded):
            self._starts.setdefault(word, []).append(at)

    def places(self, phrase: str) -> list[Offsets]:
        words = [_plain(phrase[start:end]) for start, end in split(phrase)]
        folded, size = [word.casefold() for word in words], len(words)
        if not words:
            return []
        rarest = min(range(size), key=lambda at: len(self._starts.get(folded[at], ())))
        starts = (at - rarest for at in self._starts.get(folded[rarest], ()) if at >= rarest)
        loose = [at for at in starts if self._folded[at : at + size] == folded]
        exact = [at for at in loose if self._words[at : at + size] == words]
        return [(self._tokens[at][0], self._tokens[at + size - 1][1]) for at in exact or loose]


def _plain(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_TYPEWRITER)


def _key(filler: str) -> str:
    return "".join(_plain(filler).casefold().split())


def _fillers(template: Any, alternatives: Any) -> tuple[Filler, ...]:
    if not isinstance(template, dict) or not isinstance(alternatives, dict):
        raise Unusable('`template` and `alternatives` must be objects, such as {"city": ["Oslo"]}.')
    fillers: list[Filler] = []
    for slot in dict.fromkeys([*template, *alternatives]):
        groups = [names for group in _listed(alternatives.get(slot)) if (names := _strings(slot, group))]
        grouped = {name for names in groups for name in names}
        groups += [(name,) for name in _strings(slot, template.get(slot)) if name not in grouped]
        fillers += [(slot.strip(), names) for names in groups]
    return tuple(dict.fromkeys(fillers))


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _strings(slot: str, value: Any) -> tuple[str, ...]:
    if not all(isinstance(item, str | int | float) for item in _listed(value)):
        raise Unusable(f"The fillers of {slot!r} must be strings, not {value!r:.60}.")
    return tuple(dict.fromkeys(name for item in _listed(value) if (name := str(item).strip())))
