"""A state's next step: its candidates, and the features of the state and of each candidate."""

import numpy as np

from tutee.core.compiled import kernel
from tutee.kinds.forms.learners.beam import features as f
from tutee.kinds.forms.learners.beam import machine as m
from tutee.kinds.forms.learners.beam.features import ABSENT, Integers

_MIX = 0x2545F4914F6CDD1D
_NEW = -1  # In every column about a variable that does not exist yet.


@kernel
def word_features(words: Integers, crosses: Integers, starts: Integers) -> tuple[Integers, Integers]:
    """The keys of every word's features, and where each word's start and end."""
    table = crosses[starts[f.WORD_TABLE] : starts[f.WORD_TABLE + 1]]
    keys, bounds = np.empty(len(words) * len(table), np.int64), np.zeros(len(words) + 1, np.int64)
    for word in range(len(words)):
        bounds[word + 1] = _cross(words[word], table, keys, bounds[word])
    return keys[: bounds[-1]], bounds


@kernel
def next_step(
    state: Integers, templates: Integers, words: Integers, mentions: Integers, crosses: Integers, starts: Integers
) -> tuple[Integers, Integers, Integers, Integers, int, int]:
    """Feature keys and their bounds (the state's, then each candidate's), choices, their words, the outputs' range."""
    counts, null = state[m.COUNTS], len(words) - 1
    goal = counts[m.GOALS] - 1
    template, anchor = templates[state[m.TEMPLATE, goal]], state[m.ANCHOR, goal]
    if counts[m.ARGUMENT] < template[m.CONSTANTS]:
        low, high, shared, own, options = m.CONSTANT_STEP, m.CLOSE, f.ARGUMENT_TABLE, f.SPAN_TABLE, len(mentions)
    elif counts[m.ARGUMENT] < template[m.CONSTANTS] + template[m.VARIABLES]:
        low, high, shared, own = m.VARIABLE_STEP, m.CONSTANT_STEP, f.ARGUMENT_TABLE, f.VARIABLE_TABLE
        options = counts[m.VARIABLE_COUNT] + 1
    else:
        low = m.CLOSE if state[m.CHILD_COUNT, counts[m.OPEN_GOAL]] else m.FIRST_TEMPLATE
        high, shared, own, options, anchor = len(templates), f.GOAL_TABLE, f.ANCHOR_TABLE, null + 1, null
    table = crosses[starts[own] : starts[own + 1]]
    keys, bounds = np.empty(len(crosses) + options * len(table), np.int64), np.zeros(options + 2, np.int64)
    choices, their_words, view = np.empty(options, np.int64), np.empty(options, np.int64), np.empty(f.COLUMNS, np.int64)
    for column in range(f.COLUMNS):
        view[column] = words[anchor, column] if column < f.WORD_COLUMNS else ABSENT
    _view_form(view, state, templates, goal - (low < m.CLOSE))
    _view_unused(view, state, words)
    bounds[1] = _cross(view, crosses[starts[shared] : starts[shared + 1]], keys, bounds[0])
    found = 0
    for choice in range(options):
        if low == m.VARIABLE_STEP:
            word = anchor
            _view_variable(view, state, templates, words, choice)
        elif low == m.CONSTANT_STEP:
            word = _view_span(view, state, words, mentions[choice])
        else:
            word = _view_anchor(view, state, templates, words, choice)
        if word >= 0:
            choices[found], their_words[found] = choice, word
            bounds[found + 2] = _cross(view, table, keys, bounds[found + 1])
            found += 1
    return keys[: bounds[found + 1]], bounds[: found + 2], choices[:found], their_words[:found], low, high


@kernel
def _cross(view: Integers, table: Integers, keys: Integers, filled: int) -> int:
    for row in range(len(table)):
        a, b, c = view[table[row, 1]], view[table[row, 2]], view[table[row, 3]]
        if a != ABSENT and b != ABSENT and c != ABSENT:
            keys[filled] = (((table[row, 0] * _MIX + a) * _MIX + b) * _MIX + c) * _MIX
            filled += 1
    return filled


@kernel
def _layout(template: Integers) -> int:
    return (template[m.CONSTANTS] * 64 + template[m.VARIABLES]) * 64 + template[m.BODIES]  # type: ignore[no-any-return]


@kernel
def _view_form(view: Integers, state: Integers, templates: Integers, previous: int) -> None:
    """`previous` is the last goal that has all of its arguments."""
    counts, goal = state[m.COUNTS], state[m.COUNTS, m.GOALS] - 1
    parent = counts[m.OPEN_GOAL] if previous == goal else state[m.PARENT_GOAL, goal]
    view[f.ALWAYS] = view[f.DEPTH] = view[f.PREVIOUS2] = view[f.EARLIER_NEW] = view[f.EARLIER_ROLE] = 0
    view[f.PREVIOUS] = templates[state[m.TEMPLATE, previous], m.KEY]
    if previous:
        view[f.PREVIOUS2] = templates[state[m.TEMPLATE, previous - 1], m.KEY]
    view[f.PARENT] = templates[state[m.TEMPLATE, parent], m.KEY] + state[m.BODY, parent]
    view[f.PARENT_LAYOUT] = _layout(templates[state[m.TEMPLATE, parent]]) * 2 + (state[m.PARENT_GOAL, parent] == 0)
    view[f.SIBLING] = templates[state[m.LAST_CHILD, parent], m.KEY]
    view[f.CHILDREN] = min(state[m.CHILD_COUNT, parent], 4)
    while parent > 0:
        view[f.DEPTH] += 1
        parent = state[m.PARENT_GOAL, parent]
    for back in range(min(goal, len(f.DONE))):
        view[f.DONE[0] + back] = templates[state[m.TEMPLATE, goal - back], m.KEY]
    view[f.ROLE] = templates[state[m.TEMPLATE, goal], m.KEY] + counts[m.ARGUMENT]
    view[f.LAYOUT_ROLE] = _layout(templates[state[m.TEMPLATE, goal]]) * 64 + counts[m.ARGUMENT]
    uses = np.zeros(counts[m.VARIABLE_COUNT], np.int64)
    for use in range(counts[m.USE_COUNT]):
        uses[state[m.USE_VARIABLE, use]] += 1
    newest = oldest = lonely = 0
    for use in range(counts[m.USE_COUNT] - 1, -1, -1):
        variable, user = state[m.USE_VARIABLE, use], state[m.USE_GOAL, use]
        role = templates[state[m.TEMPLATE, user], m.KEY] + state[m.USE_ARGUMENT, use]
        if variable == len(uses) - 1 and newest < len(f.NEWEST_ROLES):
            view[f.NEWEST_ROLES[0] + newest] = role
            newest += 1
        if variable == 0 and oldest < len(f.OLDEST_ROLES):
            view[f.OLDEST_ROLES[0] + oldest] = role
            oldest += 1
        if uses[variable] == 1 and lonely < len(f.LONELY_ROLES):
            view[f.LONELY_ROLES[0] + lonely] = role
            lonely += 1
        if user == goal:
            view[f.EARLIER_NEW] = view[f.EARLIER_NEW] * 3 + 1 + (uses[variable] == 1)
        elif (
            not view[f.EARLIER_ROLE]
            and view[f.EARLIER_NEW]
            and variable == state[m.USE_VARIABLE, counts[m.USE_COUNT] - 1]
        ):
            view[f.EARLIER_ROLE] = role


@kernel
def _view_unused(view: Integers, state: Integers, words: Integers) -> None:
    last = state[m.COUNTS, m.LAST_ANCHOR]
    view[f.LAST_STEM] = words[last, f.STEM]
    view[f.NEXT] = view[f.NEXT2] = view[f.SKIPPED] = view[f.SKIPPED2] = unused = 0
    for word in range(len(words) - 1):
        if words[word, f.CONTENT] and not state[m.USED_BY, word]:
            if unused < len(f.UNUSED):
                view[f.UNUSED[0] + unused] = words[word, f.CLASS]
            unused += 1
            column = f.NEXT if word > last else f.SKIPPED
            column += view[column] != 0
            if not view[column]:
                view[column] = words[word, f.CLASS]
    view[f.UNUSED_COUNT] = min(unused, 4)


@kernel
def _view_anchor(view: Integers, state: Integers, templates: Integers, words: Integers, word: int) -> int:
    """The candidate's word, or -1 if it is used up."""
    null, last, used = len(words) - 1, state[m.COUNTS, m.LAST_ANCHOR], state[m.USED_BY]
    if used[word]:
        return -1
    for column in range(f.WORD_COLUMNS):
        view[column] = words[word, column]
    if word == null:
        view[f.DISTANCE] = view[f.LEFT_USE] = view[f.RIGHT_USE] = view[f.BEFORE_USE] = view[f.AFTER_USE] = ABSENT
        view[f.RANK] = 100
        return word
    view[f.DISTANCE] = max(-5, min(word - last, 5))
    view[f.LEFT_USE] = templates[used[word - 1], m.KEY] if word else 1
    view[f.RIGHT_USE] = templates[used[word + 1], m.KEY]
    view[f.BEFORE_USE] = view[f.AFTER_USE] = 1
    rank = 0
    for other in range(null):
        if words[other, f.CONTENT] and other != word:
            if other < word:
                view[f.BEFORE_USE] = templates[used[other], m.KEY]
                rank += not used[other]
            elif view[f.AFTER_USE] == 1:
                view[f.AFTER_USE] = templates[used[other], m.KEY]
    view[f.RANK] = min(rank, 3) * 4 + 2 * words[word, f.CONTENT] + (word > last)
    return word


@kernel
def _view_variable(view: Integers, state: Integers, templates: Integers, words: Integers, variable: int) -> None:
    counts, goal = state[m.COUNTS], state[m.COUNTS, m.GOALS] - 1
    new = variable == counts[m.VARIABLE_COUNT]
    for column in range(f.RECENCY, f.ROLES[-1] + 1):
        view[column] = ABSENT if new or column >= f.ROLES[0] else 0
    if new:
        view[f.RECENCY] = _NEW
        return
    view[f.YOUTH], view[f.AGE] = min(counts[m.VARIABLE_COUNT] - variable, 4), min(variable, 2)
    later = uses = 0  # A bit for each variable that was used since.
    for use in range(counts[m.USE_COUNT] - 1, -1, -1):
        other, user, argument = state[m.USE_VARIABLE, use], state[m.USE_GOAL, use], state[m.USE_ARGUMENT, use]
        if other != variable:
            if not uses and user != goal and not later & (1 << other % 60):
                later |= 1 << other % 60
                view[f.RECENCY] = min(view[f.RECENCY] + 1, 3)
            continue
        role = templates[state[m.TEMPLATE, user], m.KEY] + argument
        if not uses:
            view[f.LAST_ROLE] = role
            view[f.IN_SCOPE] = state[m.PARENT_GOAL, user] == state[m.PARENT_GOAL, goal]
            view[f.REACH] = _reach(words, state[m.ANCHOR, user], state[m.ANCHOR, goal])
        if uses < len(f.ROLES):
            view[f.ROLES[0] + uses] = role
        uses += 1
        if user == goal:
            view[f.IN_THIS] = argument + 1
        if user == goal - 1:
            view[f.IN_PREVIOUS] = argument + 1
        if user == state[m.PARENT_GOAL, goal]:
            view[f.IN_PARENT] = argument + 1
    view[f.USES] = min(uses, 4)


@kernel
def _reach(words: Integers, there: int, here: int) -> int:
    """How many content words away one anchor is from another, and on which side."""
    if max(there, here) == len(words) - 1:
        return 100
    between = 1
    for word in range(min(there, here) + 1, max(there, here)):
        between += words[word, f.CONTENT]
    return min(between, 3) * (1 if there < here else -1)


@kernel
def _view_span(view: Integers, state: Integers, words: Integers, mention: Integers) -> int:
    """The span's last word, or -1 if it is not free. A goal's first constant starts at its anchor."""
    start, end, counts = mention[0], mention[f.END - f.START], state[m.COUNTS]
    anchor, first = state[m.ANCHOR, counts[m.GOALS] - 1], counts[m.ARGUMENT] == 0
    if first and start != anchor:
        return -1
    view[f.PLAIN_INSIDE] = 0
    for word in range(start + first, end):
        if state[m.USED_BY, word]:
            return -1
        view[f.PLAIN_INSIDE] += 1 - words[word, f.CONTENT]
    for column in range(f.WORD_COLUMNS):
        view[column] = words[start, column]
    for column in range(f.MENTION_COLUMNS):
        view[f.START + column] = mention[column]
    last = words[end - 1]
    view[f.LENGTH], view[f.DISTANCE] = end - start, max(-4, min(start - anchor, 4))
    view[f.END_STEM], view[f.END_CLASS] = (last[f.STEM], last[f.CLASS]) if end > start + 1 else (ABSENT, ABSENT)
    view[f.BEYOND], view[f.BEYOND_CLASS] = last[f.RIGHT], last[f.RIGHT_CLASS]
    return end - 1  # type: ignore[no-any-return]
