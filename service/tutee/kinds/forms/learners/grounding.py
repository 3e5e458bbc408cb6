"""Find the words that each constant of a training form stands for.

A constant is looked for by its own letters, then through a one-to-one pair of columns in the facts (a state and its
abbreviation), then as the phrase that occurs with it and seldom without it (a name in another language).
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import NamedTuple

from tutee.kinds.forms.facts import Facts
from tutee.kinds.forms.learners.names import EXACT, LONGEST_NAME, Alias, Match, Names, covered, key_of
from tutee.kinds.forms.terms import Constant

LEARNED = "learned"
_FOUND_SHARE = 0.7  # A slot whose constants are in the question less often than this is part of its template...
_MANY_VALUES = 6  # ...unless it takes this many values, or shares half as many with a slot that does.


class Use(NamedTuple):
    """A constant in a form, and the argument that it fills, as "name/arity:argument"."""

    slot: str
    value: Constant


class Grounding(NamedTuple):
    names: Names
    matches: list[list[Match | None]]  # For each use in each form; None where the constant is to stay literal.


def ground(questions: Sequence[Sequence[str]], uses: Sequence[Sequence[Use]], facts: Facts) -> Grounding:
    def locate_all(names: Names) -> list[list[Match | None]]:
        return [_locate(words, wanted, names) for words, wanted in zip(questions, uses, strict=True)]

    values = [use.value for wanted in uses for use in wanted]
    paired = list(_paired_columns(facts))
    found = locate_all(Names(values, paired, {}))
    needed = {match.how for matches in found for match in matches if match}
    open_slots = _open_slots(uses, found)
    aliases = [alias for alias in paired if alias.how in needed] + _learn_aliases(questions, uses, found, open_slots)
    copied = [use.value for wanted in uses for use in wanted if use.slot in open_slots]
    names = Names([*copied, *facts.columns], aliases, facts.columns)
    return Grounding(
        names,
        [
            [match if use.slot in open_slots else None for use, match in zip(wanted, matches, strict=True)]
            for wanted, matches in zip(uses, locate_all(names), strict=True)
        ],
    )


def _locate(words: Sequence[str], wanted: Sequence[Use], names: Names) -> list[Match | None]:
    """Match each constant of a form to words of the question, using no word twice."""
    if not wanted:
        return []
    located: list[Match | None] = [None] * len(wanted)
    taken: set[int] = set()
    for match in sorted(names.matches(words), key=lambda match: (match.how != EXACT, match.start - match.end)):
        for index, use in enumerate(wanted):
            if use.value == match.value and not located[index] and taken.isdisjoint(range(match.start, match.end)):
                located[index] = match
                taken.update(range(match.start, match.end))
    return located


def _open_slots(uses: Sequence[Sequence[Use]], found: Sequence[Sequence[Match | None]]) -> set[str]:
    seen: dict[str, list[tuple[Constant, bool]]] = defaultdict(list)
    for wanted, matches in zip(uses, found, strict=True):
        for use, match in zip(wanted, matches, strict=True):
            seen[use.slot].append((use.value, match is not None))
    varied = {
        slot
        for slot, fillers in seen.items()
        if sum(hit for _, hit in fillers) >= _FOUND_SHARE * len(fillers) or len(dict(fillers)) >= _MANY_VALUES
    }
    names = {value for slot in varied for value, _ in seen[slot]}
    return varied | {slot for slot, fillers in seen.items() if len(dict(fillers).keys() & names) >= _MANY_VALUES / 2}


def _paired_columns(facts: Facts) -> Iterator[Alias]:
    for predicate, rows in facts.rows.items():
        columns = [
            (index, atoms)
            for index, column in enumerate(zip(*(row.args for row in rows), strict=True), 1)
            if len(atoms := [cell for cell in column if isinstance(cell, str)]) == len(rows) == len(set(atoms))
        ]
        for (source, keys), (target, values) in permutations(columns[:4], 2):
            how = f"{predicate}:{source}>{target}"
            yield from (Alias(key_of(key), value, how) for key, value in zip(keys, values, strict=True))


def _learn_aliases(
    questions: Sequence[Sequence[str]],
    uses: Sequence[Sequence[Use]],
    found: Sequence[Sequence[Match | None]],
    open_slots: set[str],
) -> list[Alias]:
    missing: dict[Constant, list[int]] = defaultdict(list)
    for index, (wanted, matches) in enumerate(zip(uses, found, strict=True)):
        for use, match in zip(wanted, matches, strict=True):
            if not match and use.slot in open_slots:
                missing[use.value].append(index)
    if not missing:
        return []
    phrases = [_free_phrases(words, matches) for words, matches in zip(questions, found, strict=True)]
    everywhere = Counter(phrase for words in questions for phrase in _free_phrases(words, []))
    aliases = []
    for value, places in missing.items():
        here = Counter(phrase for index in dict.fromkeys(places) for phrase in phrases[index])
        # The commonest first. Of those seen once or twice the shortest, as other words may be there by chance.
        for phrase in sorted(here, key=lambda phrase: (-here[phrase], len(phrase) * (1 if here[phrase] < 3 else -1))):
            if here[phrase] >= 0.8 * everywhere[phrase] and any(phrase in phrases[index] for index in places):
                aliases.append(Alias("".join(phrase), value, LEARNED))
                places = [index for index in places if phrase not in phrases[index]]
    return list(dict.fromkeys(aliases))


def _free_phrases(words: Sequence[str], matches: Sequence[Match | None]) -> dict[tuple[str, ...], None]:
    taken = covered(filter(None, matches))
    keys = tuple([key_of(word) for word in words])
    phrases: dict[tuple[str, ...], None] = {}
    for start in range(len(keys)):
        for end in range(start + 1, min(len(keys), start + LONGEST_NAME // 4) + 1):
            if end - 1 in taken or not keys[end - 1][:1].isalnum():
                break
            phrases[keys[start:end]] = None
    return phrases
