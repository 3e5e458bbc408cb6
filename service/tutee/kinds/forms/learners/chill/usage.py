"""What the training pairs say about templates: which arguments share variables, and which names fill them.

A role is one of a template's holes for variables, and a slot one of its holes for constants. While a training pair is
turned into cases its own counts are left out, so the rules learn how far the counts hold of a sentence not yet seen.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations, permutations, product

from tutee.kinds.forms.learners.alignment import stem
from tutee.kinds.forms.learners.names import Names
from tutee.kinds.forms.learners.templates import Pair, all_goals
from tutee.kinds.forms.operators import ARGUMENT
from tutee.kinds.forms.printing import show
from tutee.kinds.forms.terms import Constant, Number, Term, Var

Key = tuple[str, ...]  # One of the following, then what its comment names.
WORD = "word"  # A stem.
CUES = "cues"  # A stem, and a template with constants in the same pair.
ALONE = "alone"  # A role whose variable occurs nowhere else.
REPEATS = "repeats"  # A role whose variable came earlier in the same goal.
BOTH = "both"  # Two roles in one form.
TOGETHER = "together"  # Two roles of one variable.
BEFORE = "before"  # Two templates in one conjunction, in their order.
NAME = "name"  # A constant.
FILLED = "filled"  # A slot.
FILLS = "fills"  # A constant and its slot.
COLUMN_FILLS = "column"  # One of a constant's columns in the facts, and its slot.
SORT_FILLS = "sort"  # All of those columns, and the slot.


@lru_cache(maxsize=50_000)
def symbol_of(term: Term) -> str:
    """A template, a constant or a word as rules spell it."""
    return show(term, ARGUMENT)


def hole(template: str, index: int) -> str:
    """The name of a role, a slot or a body."""
    return f"{template}:{index + 1}"


def columns_of(value: Constant, names: Names) -> tuple[str, ...]:
    return ("number",) if isinstance(value, Number) else names.columns(value)


@dataclass(frozen=True, slots=True)
class Usage:
    """In how many training pairs each key was seen."""

    counts: Mapping[Key, int]
    left_out: frozenset[Key] = frozenset()

    def __call__(self, *key: str) -> int:
        return self.counts.get(key, 0) - (key in self.left_out)


def keys_of(pair: Pair, names: Names) -> Iterator[Key]:
    stems = [stem(word) for word in pair.words]
    yield from ((WORD, word) for word in stems)
    roles: dict[Var, list[str]] = defaultdict(list)
    bodies = [pair.goals]
    for goal in all_goals(pair.goals):
        template = symbol_of(goal.template)
        bodies += goal.bodies
        for index, variable in enumerate(goal.variables):
            roles[variable].append(hole(template, index))
            if variable in goal.variables[:index]:
                yield REPEATS, hole(template, index)
        for index, match in enumerate(goal.constants):
            value, slot, columns = symbol_of(match.value), hole(template, index), columns_of(match.value, names)
            yield from ((NAME, value), (FILLED, slot), (FILLS, value, slot))
            yield from ((COLUMN_FILLS, column, slot) for column in columns)
            if columns:
                yield SORT_FILLS, " ".join(columns), slot
        if goal.constants:
            yield from ((CUES, word, template) for word in stems)
    for shared in roles.values():
        if len(shared) == 1:
            yield ALONE, shared[0]
        yield from ((TOGETHER, *two) for two in permutations(shared, 2))
    used = Counter(role for shared in roles.values() for role in shared)
    yield from ((BOTH, one, other) for one, other in product(used, used) if one != other or used[one] > 1)
    for body in bodies:
        yield from ((BEFORE, *two) for two in combinations([symbol_of(goal.template) for goal in body], 2))
