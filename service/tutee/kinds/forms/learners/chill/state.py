"""The parser's state: a stack of goals, which nest and share variables, and a place in the sentence."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from tutee.kinds.forms.learners.chill.buffer import Buffer, Entry
from tutee.kinds.forms.learners.chill.usage import ALONE, BEFORE, hole
from tutee.kinds.forms.learners.names import Match
from tutee.kinds.forms.learners.templates import Goal, build
from tutee.kinds.forms.terms import Term, nth_variable


@dataclass(eq=False)
class Variable:
    number: int
    roles: list[str] = field(default_factory=list)
    items: list[Item] = field(default_factory=list)  # The goal of each role.


@dataclass(eq=False)
class Item:
    """A goal on the stack."""

    entry: Entry
    context: list[str]  # The words shifted between the goal before it and its own.
    variables: list[Variable] = field(default_factory=list)
    constants: list[Match] = field(default_factory=list)
    place: Place | None = None  # None is the outermost conjunction.

    @property
    def symbol(self) -> str:
        return self.entry.template.symbol


class Place(NamedTuple):
    """One of a meta-predicate's arguments for goals."""

    item: Item
    body: int


@dataclass
class State:
    buffer: Buffer
    at: int = 0
    stack: list[Item] = field(default_factory=list)
    variables: list[Variable] = field(default_factory=list)  # The most recently used last.
    shifted: list[str] = field(default_factory=list)  # Since the last goal that had words.
    used: set[int] = field(default_factory=set)  # The words that goals have taken.

    def shift(self) -> None:
        self.shifted.append(self.buffer.tokens[self.at])
        self._move_to(self.at + 1)

    def introduce(self, entry: Entry) -> Item:
        item = Item(entry, self.shifted if entry.end > entry.start or not self.stack else self.stack[-1].context)
        self.stack.append(item)
        self.shifted = []
        self.used.update(range(entry.start, entry.end))
        if entry.match:
            item.constants.append(entry.match)
        self._move_to(entry.end)
        return item

    def fill(self, match: Match) -> None:
        self.stack[-1].constants.append(match)
        self.used.update(range(match.start, match.end))
        self._move_to(self.at)

    def corefer(self, variable: Variable | None) -> None:
        """Give the top goal its next variable; None is a new one."""
        top = self.stack[-1]
        if variable:
            self.variables.remove(variable)
        variable = variable or Variable(len(self.variables))
        self.variables.append(variable)
        variable.roles.append(hole(top.symbol, len(top.variables)))
        variable.items.append(top)
        top.variables.append(variable)

    def _move_to(self, at: int) -> None:
        while at in self.used:
            at += 1
        self.at = at

    def places(self) -> Iterator[Place]:
        return (Place(item, body) for item in self.stack for body in range(item.entry.template.bodies))

    def inside(self, place: Place | None) -> list[Item]:
        return [item for item in self.stack if item.place == place]

    def is_free(self, start: int, end: int) -> bool:
        return self.used.isdisjoint(range(start, end))

    def ahead(self, at: int) -> list[Entry]:
        return [entry for entry in self.buffer.lookahead if entry.start >= at and entry.start not in self.used]

    def dangles(self, variable: Variable) -> bool:
        """Whether it is used once, in a role that no training form left alone."""
        return len(variable.roles) == 1 and not self.buffer.usage(ALONE, variable.roles[0])

    def form(self) -> Term | None:
        """Build the form, or return None if the stack has not become one finished form."""
        if not self.stack or any(map(self.dangles, self.variables)) or not all(map(self.inside, self.places())):
            return None
        return build(self._goals(None))

    def _goals(self, place: Place | None) -> list[Goal]:
        return [
            Goal(
                item.entry.template.term,
                [nth_variable(variable.number) for variable in item.variables],
                item.constants,
                [self._goals(Place(item, body)) for body in range(item.entry.template.bodies)],
            )
            for item in self._in_order(self.inside(place))
        ]

    def _in_order(self, items: list[Item]) -> list[Item]:
        """Order goals for Prolog: each moves ahead of those that it always preceded in training."""
        usage = self.buffer.usage
        ordered: list[Item] = []
        for item in items:
            at = len(ordered)
            for index in reversed(range(len(ordered))):
                other = ordered[index].symbol
                ahead, behind = usage(BEFORE, item.symbol, other), usage(BEFORE, other, item.symbol)
                if behind and not ahead:
                    break
                if ahead and not behind:
                    at = index
            ordered.insert(at, item)
        return ordered
