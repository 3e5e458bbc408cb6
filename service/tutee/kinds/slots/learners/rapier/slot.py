"""Bring one slot's rules up to date with the examples: retract, seed, compress."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import numpy as np

from tutee.kinds.slots.learners.rapier.matching import Doubles, GoldFillers, Index
from tutee.kinds.slots.learners.rapier.patterns import WIDEST, Pattern, Rule
from tutee.kinds.slots.learners.rapier.search import CONTEXT, Search, acceptable
from tutee.kinds.slots.learners.rapier.texts import Integers, Text

PAIRS = 5  # Generalised in one search.
TRIES = 5  # A new rule rests after failing in this many pairs.
FAILURES = 6  # Compression ends after this many failed searches in a row,
SEARCHES_EACH = 4  # or after this many for each fresh rule, which keeps a small change quick,
SEARCHES = 600  # or after this many in all, which bounds the effort on a large file.


class Filler(NamedTuple):
    """A labelled filler, by its tokens."""

    key: str  # The same for as long as the text and this label stay the same.
    text: Text
    number: int  # Of the text, in the index.
    start: int
    length: int


class CountedRule(NamedTuple):
    """A rule with the weight of its right and wrong extractions from the examples."""

    rule: Rule
    right: float
    wrong: float


def applied(rules: Sequence[CountedRule]) -> list[CountedRule]:
    """Leave out the most specific rules that equal texts contradict, which are kept only for retraining."""
    return [counted for counted in rules if counted.right > counted.wrong]


class _Coverage(NamedTuple):
    right: float
    wrong: float
    fillers: frozenset[int]  # By `_places`.


def update_rules(
    old: Sequence[Rule], index: Index, fillers: Sequence[Filler], weights: Doubles, random: Random
) -> list[CountedRule]:
    """Learn rules that cover all `fillers`. `weights` has one for each text, 0 where the slot was not offered."""
    slot = _Slot(index, fillers, weights)
    slot.compress(slot.keep_or_retract(old) + slot.seed(), random)
    return [CountedRule(rule, right, wrong) for rule, (right, wrong, _) in slot.rules.items()]


class _Slot:
    def __init__(self, index: Index, fillers: Sequence[Filler], weights: Doubles) -> None:
        starts = index.firsts[[filler.number for filler in fillers]] + [filler.start for filler in fillers]
        lengths = np.array([filler.length for filler in fillers])
        gold = np.zeros(len(index.rows), np.int64)
        np.bitwise_or.at(gold, starts, 1 << lengths)
        self._index = index
        self._gold = GoldFillers(np.unique(starts), gold, np.repeat([0.0, *weights], [1, *index.sizes]))
        self._fillers = dict(zip(_places(starts, lengths).tolist(), fillers, strict=True))
        self._covered: set[int] = set()  # By the rules that were kept.
        self.rules: dict[Rule, _Coverage] = {}

    def keep_or_retract(self, old: Sequence[Rule]) -> list[Rule]:
        """Keep the old rules, replacing by its parents any that is now too general or came from a label now gone.

        Returns the ancestors that came back.
        """
        keys = {filler.key for filler in self._fillers.values()}
        restored: list[Rule] = []
        rules = old
        while rules:
            parents: list[Rule] = []
            for rule, (right, wrong, fillers) in zip(rules, self._cover(rules), strict=True):
                if not rule.sources <= keys or (rule.parents and not acceptable(right, wrong)):
                    parents += rule.parents
                elif fillers and (rules is old or not fillers <= self._covered):
                    self.rules[rule] = _Coverage(right, wrong, fillers)
                    self._covered |= fillers
                    if rules is not old:
                        restored.append(rule)
            rules = parents
        return restored

    def seed(self) -> list[Rule]:
        """Add the most specific rule of each filler that no rule covers."""
        made = [_most_specific(filler) for place, filler in self._fillers.items() if place not in self._covered]
        rules = list({rule.patterns: rule for rule in made}.values())
        self.rules.update(zip(rules, self._cover(rules), strict=True))
        return rules

    def compress(self, fresh: Sequence[Rule], random: Random) -> None:
        """Generalise fresh rules with random others; each new rule replaces all whose fillers it covers."""
        search = Search(self._index, self._gold)
        tries, failures = dict.fromkeys(fresh, TRIES), 0
        for _ in range(min(SEARCHES, SEARCHES_EACH * len(fresh))):
            if not tries or failures == FAILURES or len(self.rules) < 2:
                break
            everyone = list(self.rules)
            firsts = random.choices(list(tries), k=PAIRS)
            pairs = [(one, next(other for other in random.sample(everyone, 2) if other is not one)) for one in firsts]
            if rule := search.best_rule(dict.fromkeys(pairs)):
                [new] = self._cover([rule])
                self.rules = {old: its for old, its in self.rules.items() if not its.fillers <= new.fillers}
                self.rules[rule] = new
                tries[rule], failures = TRIES, 0
            else:
                failures += 1
                for first in firsts:
                    tries[first] -= 1
            tries = {rule: left for rule, left in tries.items() if left > 0 and rule in self.rules}

    def _cover(self, rules: Sequence[Rule]) -> list[_Coverage]:
        numbers, starts, lengths = self._index.extract([rule.patterns for rule in rules])
        is_right = (self._gold.lengths[starts] >> lengths & 1).astype(bool)
        weights = self._gold.weights[starts]
        right, wrong = (np.bincount(numbers, weights * kept, len(rules)).tolist() for kept in (is_right, ~is_right))
        places = _places(starts, lengths)[is_right].tolist()
        edges = np.searchsorted(numbers[is_right], np.arange(len(rules) + 1)).tolist()
        return [_Coverage(right[n], wrong[n], frozenset(places[edges[n] : edges[n + 1]])) for n in range(len(rules))]


def _places(starts: Integers, lengths: Integers) -> Integers:
    """One number for each span of an index."""
    return starts * (WIDEST + 1) + lengths


def _most_specific(filler: Filler) -> Rule:
    text, start, end = filler.text, filler.start, filler.start + filler.length
    places = (range(start - 1, -1, -1)[:CONTEXT], range(start, end), range(end, len(text.rows))[:CONTEXT])
    before, inside, after = (Pattern.of(map(text.item, positions)) for positions in places)
    return Rule((before, inside, after), frozenset([filler.key]))
