"""What each word and each known constant called for in training, and a question's words described by that.

A training question is described as if it had been left out, so that the scorer meets as many new words in training
as it will later.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from tutee.kinds.forms.learners.alignment import stem
from tutee.kinds.forms.learners.beam import features as f
from tutee.kinds.forms.learners.beam.features import ABSENT, Integers, hashed
from tutee.kinds.forms.learners.names import CLOSE, Match, Names, number_of
from tutee.kinds.forms.printing import show
from tutee.kinds.forms.terms import Number, Term

PLAIN, NAME, UNSEEN = " plain", " name", " unseen"  # The senses other than templates, which never start with a space.
_PLAIN_SHARE, _NAME_SHARE = 0.6, 0.8
_EDGE, _NULL = hashed(" edge"), hashed(" null")
_NO_PLACES = [ABSENT] * len(f.PLACES)
Senses = Mapping[str, Counter[str]]  # For a word, a stem or a constant.
_NONE: Counter[str] = Counter()


class WordAttributes(NamedTuple):
    table: Integers  # A row for each word, and a last one for the null word.
    senses: list[Counter[str]]
    named: list[bool]


class _Entry(NamedTuple):
    senses: Counter[str]
    named: bool
    nameable: bool  # A name, or a new word.
    row: tuple[int, ...]  # Its columns up to PLACES.


@lru_cache(maxsize=50_000)
def word_entries(word: str, first: bool) -> tuple[str, str, str, str]:
    """The entries under which a word is counted, the most exact first."""
    folded = word.casefold()
    return f"word {folded}", f"stem {stem(folded)}", f"start {folded[:4]}", f"shape {first}{_shape(word)}"


def constant_entry(match: Match) -> str:
    return f"constant {show(match.value)}"


def constant_role(template: Term, hole: int) -> str:
    return f"{show(template)} {hole}"


def count_senses(entries: Iterable[tuple[str, str]]) -> dict[str, Counter[str]]:
    senses: dict[str, Counter[str]] = defaultdict(Counter)
    for entry, sense in entries:
        senses[entry][sense] += 1
    return dict(senses)


class Lexicon:
    def __init__(self, senses: Senses, names: Names) -> None:
        self.senses, self.names = senses, names
        self._usual_entry = lru_cache(20_000)(partial(self._entry, left_out={}, hidden=False))

    def lookup(self, entry: str, left_out: Senses) -> Counter[str]:
        counts = self.senses.get(entry, _NONE)
        return counts - left_out[entry] if entry in left_out else counts

    def roles(self, match: Match, left_out: Senses) -> Counter[str]:
        return self.lookup(constant_entry(match), left_out)

    def places(self, match: Match, left_out: Senses) -> list[str]:
        """List the columns of the facts that have this constant, then the roles that it had in training."""
        columns = self.names.columns(match.value)
        taken = self.roles(match, left_out)
        return [*columns[: len(f.PLACES) - 2], *sorted(taken, key=taken.__getitem__, reverse=True)[:2]]

    def describe(
        self, words: Sequence[str], matches: Sequence[Match], left_out: Senses, hidden: frozenset[int]
    ) -> WordAttributes:
        """Compute each word's attributes. The words at `hidden` are treated as unseen."""
        entries = [
            self._entry(word, at == 0, left_out, at in hidden) if left_out else self._usual_entry(word, at == 0)
            for at, word in enumerate(words)
        ]
        rows = [[*entry.row, *_NO_PLACES] for entry in entries]
        named, nameable = [entry.named for entry in entries], [entry.nameable for entry in entries]
        places: dict[int, list[int]] = {}
        # The likeliest reading of a name comes last, and so has the last word.
        for match in sorted(matches, key=lambda m: (all(nameable[m.start : m.end]), m.how != CLOSE, m.end - m.start)):
            if match.how == CLOSE and not all(nameable[match.start : match.end]):
                continue
            found = self.places(match, left_out)
            places[match.start] = [*map(hashed, found), *places.get(match.start, ())]
            rows[match.start][f.PLACES[0] :] = padded(places[match.start], len(f.PLACES))
            for at in range(match.start, match.end):
                rows[at][f.NAME_PART] = hashed(f"{match.how} {at == match.start} {at == match.end - 1}")
                if nameable[at] and found and not isinstance(match.value, Number):
                    named[at] = True
                    rows[at][f.STEM], rows[at][f.CLASS] = hashed(NAME), hashed(f"{NAME} {found[0]} {at == match.start}")
        return WordAttributes(_with_context(rows, named, nameable), [entry.senses for entry in entries], named)

    def _entry(self, word: str, first: bool, left_out: Senses, hidden: bool) -> _Entry:
        senses = self._senses(word, first, left_out, hidden)
        usual = _usual(senses)
        named, nameable = usual == NAME, usual in (NAME, UNSEEN)
        if number := number_of(word):
            named, usual = nameable, f" number {len(number.text)}"
        whole, suffix = (ABSENT, ABSENT) if hidden else (hashed(word.casefold()), hashed(word[-3:].casefold()))
        stemmed = UNSEEN if hidden else stem(word)
        masked = hashed(NAME if named else stemmed)
        row = whole, masked, hashed(usual), int(usual != PLAIN), hashed(_shape(word)), suffix, 0
        return _Entry(senses, named, nameable, row)

    def _senses(self, word: str, first: bool, left_out: Senses, hidden: bool) -> Counter[str]:
        """Count what a word called for. An unseen one backs off to its shape, then its stem and its prefix."""
        exact, *relatives, shape = word_entries(word, first)
        if not hidden and (counts := self.lookup(exact, left_out)):
            return counts
        if (counts := self.lookup(shape, left_out))[NAME] > _NAME_SHARE * counts.total():
            return Counter([NAME])
        found = (self.lookup(entry, left_out) for entry in relatives if not hidden)
        return next((counts for counts in found if _usual(counts) not in (NAME, PLAIN, UNSEEN)), _NONE)


def padded(codes: Sequence[int], size: int) -> list[int]:
    return [*dict.fromkeys(codes), *[ABSENT] * size][:size]


def _usual(counts: Counter[str]) -> str:
    if not counts:
        return UNSEEN
    if counts[PLAIN] >= _PLAIN_SHARE * counts.total():
        return PLAIN
    return max(counts, key=lambda sense: (sense != PLAIN, counts[sense]))


def _shape(word: str) -> str:
    return f" {word.islower()} {word.isupper()} {word[0].isupper()} {word[0].isalpha()} {word[0].isdigit()}"


def _with_context(rows: list[list[int]], named: list[bool], nameable: list[bool]) -> Integers:
    edges = [_EDGE] * 2
    stems = [*edges, *[row[f.STEM] for row in rows], *edges]
    classes = [*edges, *[row[f.CLASS] for row in rows], *edges]
    content = [*edges, *[row[f.CLASS] for row in rows if row[f.CONTENT]], *edges]
    question = [stems[2], stems[3], stems[-4]]
    before = 0
    for at, row in enumerate(rows):
        after = before + row[f.CONTENT] + 2
        row += (stems[at + 1], stems[at], stems[at + 3], stems[at + 4])
        row += (classes[at + 1], classes[at], classes[at + 3], classes[at + 4])
        row += (content[before + 1], content[before], content[after], content[after + 1])
        if named[at] or nameable[at]:
            for side in (range(at - 1, -1, -1), range(at + 1, len(rows))):
                row += padded([*(stems[other + 2] for other in side if not named[other]), _EDGE], len(f.LEADING))
        else:
            row += [ABSENT] * 2 * len(f.LEADING)
        row += question
        before += row[f.CONTENT]
    null = [_NULL, _NULL, _NULL, 0, *[ABSENT] * (f.FIRST - f.SHAPE), *question]
    return np.array([*rows, null], np.int64)
