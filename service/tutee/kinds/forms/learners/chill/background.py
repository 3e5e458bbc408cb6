"""The background relations that control rules are written in, worked out for a state S and a candidate X."""

from collections.abc import Sequence
from functools import lru_cache
from math import inf

from tutee.kinds.forms.learners.chill.cases import Costs
from tutee.kinds.forms.learners.chill.state import Item, Place, State, Variable
from tutee.kinds.forms.learners.chill.usage import BOTH, REPEATS, TOGETHER, Usage, hole
from tutee.kinds.forms.learners.names import Match

_NEAR = 8  # Goals and words further off than this are not looked at.

# Words, and relations that hold of many things at once, fit the cases by chance more easily.
_COSTS = {
    **dict.fromkeys(["word", "previous_word", "second_previous_word", "next_word", "second_word"], 1.5),
    **dict.fromkeys(["first_word", "top_word", "shifted", "context"], 1.5),
    **dict.fromkeys(["on_stack", "ahead", "word_ahead", "word_behind"], 4.0),
}
# Counted without the training pair itself, so these can fail in training and hold of the same sentence afterwards.
_NEVER_NEGATED = {"seen_here", "seen_in", "usual", "right_column", "fits", "cued"}


@lru_cache(maxsize=100_000)
def costs(literal: str) -> Costs:
    relation = literal.partition("(")[0]
    cost = _COSTS.get(relation, 1.0)
    return Costs(cost, inf if relation in _NEVER_NEGATED else cost + 1)


def _of_stack(state: State, items: Sequence[Item]) -> list[str]:
    """Describe the goals in `items`, which are the stack or the part of it under the top."""
    literals = [f"on_stack(S,{item.symbol})" for item in items[-_NEAR:]]
    for relation, item in zip(("last_goal", "goal_before_last"), items[::-1], strict=False):
        literals += [f"{relation}(S,{item.symbol})", f"{relation}(S,{item.entry.template.shape})"]
    return [*literals, f"first_word(S,{state.buffer.token(0)})"] if items else []


def of_input(state: State, at: int) -> list[str]:
    """Describe the sentence from word `at` on."""
    token = state.buffer.token
    ahead = state.ahead(at)[:_NEAR]
    literals = [f"next_word(S,{token(at)})", f"second_word(S,{token(at + 1)})"]
    for relation, entry in zip(("next_goal", "second_goal"), ahead, strict=False):
        literals += [f"{relation}(S,{entry.template.symbol})", f"{relation}(S,{entry.template.shape})"]
    literals += [f"ahead(S,{entry.template.symbol})" for entry in ahead]
    for start, slot in state.buffer.later_names:
        if start >= at:
            literals.append(f"name_ahead(S,{slot})")
        if start == at:
            literals.append(f"name_follows(S,{slot})")
    if not ahead:
        literals.append("no_goal_ahead(S)")
    elif ahead[0].start == at:
        literals += ["goal_follows(S)", f"goal_follows(S,{ahead[0].template.symbol})"]
    return literals


def _of_variables(state: State) -> list[str]:
    dangling = [variable for variable in state.variables[-_NEAR:] if state.dangles(variable)]
    literals = [f"dangling(S,{variable.roles[0]})" for variable in dangling]
    return [*literals, "dangling(S)"] if dangling else literals


def of_reading(state: State, at_name: bool) -> list[str]:
    """Describe the state before a word is read. At a name, distant words count too."""
    tokens, token, at = state.buffer.tokens, state.buffer.token, state.at
    literals = [
        *_of_variables(state),
        *_of_stack(state, state.stack),
        f"word(S,{token(at)})",
        f"previous_word(S,{token(at - 1)})",
        f"second_previous_word(S,{token(at - 2)})",
        *([f"shifted(S,{word})" for word in state.shifted[-_NEAR:]] or ["nothing_shifted(S)"]),
    ]
    if at_name:
        literals += [f"word_behind(S,{word})" for word in tokens[max(0, at - _NEAR) : at]]
        literals += [f"word_ahead(S,{word})" for word in tokens[at + 1 : at + 1 + _NEAR]]
    return literals


def of_filler(state: State, match: Match, slot: str) -> list[str]:
    """Describe a name that could be one of the top goal's further constants."""
    buffer, offset = state.buffer, match.start - state.stack[-1].entry.end
    return [
        *buffer.describe(match, slot),
        f"offset(X,{max(-4, min(4, offset))})",
        "after_top(X)" if offset >= 0 else "before_top(X)",
        f"previous_word(X,{buffer.token(match.start - 1)})",
        f"next_word(X,{buffer.token(match.end)})",
    ]


def of_top(state: State) -> list[str]:
    """Describe the state once a goal has been introduced."""
    top = state.stack[-1]
    entry = top.entry
    return [
        f"top(S,{entry.template.shape})",
        f"top(S,{top.symbol})",
        f"top_word(S,{state.buffer.token(entry.start)})" if entry.end > entry.start else "top_implied(S)",
        *([f"context(S,{word})" for word in top.context[-_NEAR:]] or ["no_context(S)"]),
        *_of_stack(state, state.stack[:-1]),
        *of_input(state, state.at),
    ]


def of_gap(state: State) -> list[str]:
    """Describe the state at a point where a goal without words could be implied."""
    if not state.stack:
        return ["empty_stack(S)", *of_input(state, state.at)]
    top = state.stack[-1]
    literals = [*_of_variables(state), *of_top(state)]
    linked = _linked(top.variables)
    apart = [variable for variable in state.variables[-_NEAR:] if variable not in linked]
    if apart and linked:
        literals += ["disconnected(S)", *[f"disconnected(S,{name})" for name in apart[-1].roles]]
    if top.variables and all(len(variable.roles) == 1 for variable in top.variables):
        literals.append("top_all_new(S)")
    literals += [f"top_shares(S,{name})" for variable in top.variables for name in variable.roles[-_NEAR:-1]]
    return literals


def _linked(variables: Sequence[Variable]) -> set[Variable]:
    found, waiting = set(variables), list(variables)
    while waiting:
        for item in waiting.pop().items:
            new = [variable for variable in item.variables if variable not in found]
            found.update(new)
            waiting += new
    return found


def of_argument(state: State, role: str) -> tuple[list[str], dict[Variable, list[str]]]:
    """Describe the top goal's next argument, and each variable that it could share."""
    top, usage = state.stack[-1], state.buffer.usage
    context = [f"argument(S,{len(top.variables) + 1})"]
    for index, variable in enumerate(top.variables, 1):
        context.append(f"argument_{'new' if variable.items[0] is top else 'shared'}(S,{index})")
        context += [f"other_argument(S,{other})" for other in variable.roles[-_NEAR:-1]]
    coming = [hole(e.template.symbol, i) for e in state.ahead(state.at)[:1] for i in range(e.template.variables)]
    if any(usage(TOGETHER, role, other) for other in coming):
        context.append("next_goal_fits(S)")

    last_goals = state.stack[-2].variables if len(state.stack) > 1 else []
    candidates: dict[Variable, list[str]] = {}
    met: set[str] = set()
    for recency, variable in enumerate([v for v in state.variables[::-1] if v not in top.variables], 1):
        roles = variable.roles[-_NEAR:]
        qualities = _qualities(usage, role, roles, state.dangles(variable))
        candidates[variable] = literals = [
            f"recency(X,{min(recency, 4)})",
            *[f"{quality}(X)" for quality in qualities],
            *[f"latest(X,{quality})" for quality in qualities if quality not in met],
            *[f"role(X,{other})" for other in roles],
            f"last_role(X,{roles[-1]})",
            f"uses(X,{min(len(roles), 3)})",
        ]
        met.update(qualities)
        if variable in last_goals:
            literals += ["in_last_goal(X)", f"in_last_goal(X,{last_goals.index(variable) + 1})"]
        if any(all(usage(TOGETHER, wanted, other) for other in roles) for wanted in coming):
            literals.append("fits_next_goal(X)")
    if (REPEATS, role) in usage.counts:
        candidates |= {variable: [f"in_top(X,{index})"] for index, variable in enumerate(top.variables, 1)}
    return context + [f"some_variable(S,{quality})" for quality in sorted(met)], candidates


def _qualities(usage: Usage, role: str, roles: Sequence[str], dangles: bool) -> list[str]:
    """Say how well a role goes with a variable's other roles. This stands in for types, which forms lack."""
    counts = [(usage(TOGETHER, role, other), usage(BOTH, role, other)) for other in roles]
    compatible = all(together or both < 2 for together, both in counts)
    qualities = {
        "fits": all(together for together, _ in counts),
        "compatible": compatible,
        "likely": all(5 * together >= both for together, both in counts) and any(together for together, _ in counts),
        "attracts": any(together >= 0.9 * both > 0 for together, both in counts),
        "dangles": dangles,
        "compatible_dangles": compatible and dangles,
    }
    return [quality for quality, holds in qualities.items() if holds]


def of_place(state: State, place: Place, rank: int) -> list[str]:
    """Describe an argument that the top goal could be dropped into; `rank` counts from the newest."""
    top, previous = state.stack[-1], state.stack[-2]
    inside = state.inside(place)
    literals = [f"recency(X,{min(rank, 3)})", f"meta(X,{place.item.entry.template.shape})"]
    literals += [f"holds(X,{item.symbol})" for item in inside[-_NEAR:]] or ["empty(X)"]
    if previous.place == place or previous is place.item:
        literals.append("current(X)")
    if any(variable in place.item.variables for variable in top.variables):
        literals.append("shares_with_meta(X)")
    if any(variable in item.variables for item in inside for variable in top.variables):
        literals.append("shares_with_body(X)")
    if any(variable.items[0] in inside for variable in top.variables):
        literals.append("binds_top(X)")
    if any(state.dangles(variable) for variable in place.item.variables):
        literals.append("meta_dangles(X)")
    return literals


def of_sibling(state: State, sibling: Item, place: Place, passed: int) -> list[str]:
    """Describe a goal that the top one could take in; `passed` nearer ones were left where they are."""
    top = state.stack[-1]
    inside = state.inside(place)
    literals = [f"goal(X,{sibling.entry.template.shape})", f"goal(X,{sibling.symbol})", f"passed(X,{min(passed, 2)})"]
    literals += [f"holds(S,{item.symbol})" for item in inside[:_NEAR]] or ["empty(S)"]
    literals += [f"shares_with_meta(X,{index})" for index, v in enumerate(sibling.variables, 1) if v in top.variables]
    if any(variable in top.variables for variable in sibling.variables):
        literals.append("shares_with_meta(X)")
    if any(variable in item.variables for item in inside for variable in sibling.variables):
        literals.append("shares_with_body(X)")
    if any(len(variable.roles) == 1 for variable in top.variables):
        literals.append("top_has_new(S)")
    return literals
