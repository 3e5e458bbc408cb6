"""The overly general parser: it offers every operator that could apply, and a policy picks one. It never goes back.

At each word it either shifts, or introduces a goal that the lexicon offers there. The new goal's further constants
are filled; each of its variables is co-referred with one on the stack, or left new; and it is dropped into a
meta-predicate under it, or conjoined at the outermost level. If it is a meta-predicate itself, it may then lift the
goals beside it into its own body. After each goal, and at the start, a goal without words may be implied.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from tutee.kinds.forms.learners.chill import background
from tutee.kinds.forms.learners.chill.buffer import Buffer, Entry
from tutee.kinds.forms.learners.chill.state import Item, Place, State, Variable
from tutee.kinds.forms.learners.chill.usage import hole
from tutee.kinds.forms.learners.names import Match

SHIFT = "shift(S)"


class Lift(NamedTuple):
    goal: Item
    into: Place


type Action = Entry | Match | Variable | Place | Lift | None


class Option(NamedTuple):
    """One way to apply an operator. A step's last option is its plainest, and mostly has no action."""

    operator: str
    literals: list[str]
    action: Action
    acts: bool = True  # False if it only declines the other options, and so does not count as an operator applied.


class Step(NamedTuple):
    state: State
    context: list[str]  # The literals that hold for all of the options.
    options: Sequence[Option]


Policy = Callable[[Step], Option]


class Stuck(Exception):
    """The parse cannot go on."""


def parse(buffer: Buffer, policy: Policy) -> State:
    state = State(buffer)
    _imply(state, policy)
    while state.at < len(buffer.words):
        if isinstance(entry := policy(_reading_step(state)).action, Entry):
            _reduce(state, entry, policy)
            _imply(state, policy)
        else:
            state.shift()
    return state


def _reading_step(state: State) -> Step:
    entries = [entry for entry in state.buffer.entries[state.at] if state.is_free(entry.start, entry.end)]
    if not entries:
        return Step(state, [], [Option(SHIFT, [], None)])
    after = {end: background.of_input(state, end) for end in {state.at + 1, *(entry.end for entry in entries)}}
    longest = max([entry.end for entry in entries if entry.support], default=0)
    options = []
    for entry in entries:
        literals = [*entry.literals, "longest(X)"] if entry.end >= longest else entry.literals
        options.append(Option(f"introduce(S,{entry.template.symbol},X)", literals + after[entry.end], entry))
    offered = [f"offered(S,{literal})" for entry in entries for literal in entry.literals]
    options.append(Option(SHIFT, offered + after[state.at + 1], None))
    return Step(state, background.of_reading(state, any(entry.match for entry in entries)), options)


def _imply(state: State, policy: Policy) -> None:
    lexicon = state.buffer.lexicon
    while meanings := lexicon.phrases.get(()):
        entries = [Entry(lexicon.templates[meaning.template], state.at, state.at, None, [], 0) for meaning in meanings]
        options = [Option(f"imply(S,{entry.template.symbol})", [], entry) for entry in entries]
        options.append(Option("read_on(S)", [], None, acts=False))
        if not isinstance(entry := policy(Step(state, background.of_gap(state), options)).action, Entry):
            return
        _reduce(state, entry, policy)


def _reduce(state: State, entry: Entry, policy: Policy) -> None:
    """Push a goal, complete its arguments, and put it in its place."""
    places = list(state.places())[::-1]
    top = state.introduce(entry)
    for slot in entry.template.slots[1:]:
        _fill(state, slot, policy)
    context = background.of_top(state)
    for index in range(entry.template.variables):
        role = hole(top.symbol, index)
        about, candidates = background.of_argument(state, role)
        options = [Option(f"corefer(S,{role},X)", literals, variable) for variable, literals in candidates.items()]
        options.append(Option(f"new_variable(S,{role})", [], None, acts=False))
        variable = policy(Step(state, about + context, options)).action
        state.corefer(variable if isinstance(variable, Variable) else None)
    options = [
        Option(f"drop(S,{hole(place.item.symbol, place.body)},X)", background.of_place(state, place, rank), place)
        for rank, place in enumerate(places, 1)
    ]
    chosen = policy(Step(state, context, [*options, Option("conjoin(S)", [], None)])).action
    top.place = chosen if isinstance(chosen, Place) else None
    for body in range(entry.template.bodies):
        _lift(state, Place(top, body), context, policy)


def _fill(state: State, slot: str, policy: Policy) -> None:
    options = [
        Option(f"fill(S,{slot},X)", background.of_filler(state, match, slot), match)
        for match in [*state.buffer.copies(slot), *state.buffer.matches]
        if state.is_free(match.start, match.end)
    ]
    if not options or not isinstance(match := policy(Step(state, [], options)).action, Match):
        raise Stuck
    state.fill(match)


def _lift(state: State, place: Place, context: list[str], policy: Policy) -> None:
    body, passed = hole(place.item.symbol, place.body), 0
    for sibling in state.inside(place.item.place)[-2::-1]:
        options = [
            Option(f"lift(S,{body},X)", [], Lift(sibling, place)),
            Option(f"leave(S,{body},X)", [], None, acts=False),
        ]
        if policy(Step(state, background.of_sibling(state, sibling, place, passed) + context, options)).action:
            sibling.place = place
        else:
            passed += 1
