"""Feature extraction: the candidates for a state's next step, and the features of the state and of each candidate."""

import numpy as np

from tutee.core.compiled import kernel
from tutee.kinds.forms.learners.beam import features as f
from tutee.kinds.forms.learners.beam import transitions as t
from tutee.kinds.forms.learners.beam.features import ABSENT, Integers

_MIX = 0x2545F4914F6CDD1D
_NEW = -1  # In every column about a variable that does not exist yet.


@kernel
def word_features(words: Integers, crosses: Integers, starts: Integers) -> tuple[Integers, Integers]:
    """Return the keys of every word's features, and where each word's keys start and end."""
    table = crosses[starts[f.WORD_TABLE] : starts[f.WORD_TABLE + 1]]
    keys, bounds = np.empty(len(words) * len(table), np.int64), np.zeros(len(words) + 1, np.int64)
    for word in range(len(words)):
        bounds[word + 1] = _cross(words[word], table, keys, bounds[word])
    return keys[: bounds[-1]], bounds


@kernel
def next_step(
    state: Integers, templates: Integers, words: Integers, mentions: Integers, crosses: Integers, starts: Integers
) -> tuple[Integers, Integers, Integers, Integers, int, int]:
    """Return feature keys, their bounds (the state's, then each candidate's), choices, words and output range."""
    counts, null = state[t.COUNTS], len(words) - 1
    goal = counts[t.GOALS] - 1
    template, anchor = templates[state[t.TEMPLATE, goal]], state[t.ANCHOR, goal]
    if counts[t.ARGUMENT] < template[t.CONSTANTS]:
        low, high, shared, own = t.CONSTANT_STEP, t.CLOSE, f.ARGUMENT_TABLE, f.SPAN_TABLE
        options = len(mentions)
    elif counts[t.ARGUMENT] < template[t.CONSTANTS] + template[t.VARIABLES]:
        low, high, shared, own = t.VARIABLE_STEP, t.CONSTANT_STEP, f.ARGUMENT_TABLE, f.VARIABLE_TABLE
        options = counts[t.VARIABLE_COUNT] + 1
    else:
        low = t.CLOSE if state[t.CHILD_COUNT, counts[t.OPEN_GOAL]] else t.FIRST_TEMPLATE
        high, shared, own = len(templates), f.GOAL_TABLE, f.ANCHOR_TABLE
        options, anchor = null + 1, null
    table = crosses[starts[own] : starts[own + 1]]
    keys, bounds = np.empty(len(crosses) + options * len(table), np.int64), np.zeros(options + 2, np.int64)
    choices, their_words = np.empty(options, np.int64), np.empty(options, np.int64)
    attrs = np.empty(f.COLUMNS, np.int64)
    for column in range(f.COLUMNS):
        attrs[column] = words[anchor, column] if column < f.WORD_COLUMNS else ABSENT
    _set_form(attrs, state, templates, goal - 1 if low < t.CLOSE else goal)
    _set_unused(attrs, state, words)
    bounds[1] = _cross(attrs, crosses[starts[shared] : starts[shared + 1]], keys, bounds[0])
    found = 0
    for choice in range(options):
        if low == t.VARIABLE_STEP:
            word = anchor
            _set_variable(attrs, state, templates, words, choice)
        elif low == t.CONSTANT_STEP:
            word = _set_span(attrs, state, words, mentions[choice])
        else:
            word = _set_anchor(attrs, state, templates, words, choice)
        if word >= 0:
            choices[found], their_words[found] = choice, word
            bounds[found + 2] = _cross(attrs, table, keys, bounds[found + 1])
            found += 1
    return keys[: bounds[found + 1]], bounds[: found + 2], choices[:found], their_words[:found], low, high


@kernel
def _cross(attrs: Integers, table: Integers, keys: Integers, filled: int) -> int:
    for row in range(len(table)):
        a, b, c = attrs[table[row, 1]], attrs[table[row, 2]], attrs[table[row, 3]]
        if a != ABSENT and b != ABSENT and c != ABSENT:
            keys[filled] = (((table[row, 0] * _MIX + a) * _MIX + b) * _MIX + c) * _MIX
            filled += 1
    return filled


@kernel
def _layout(template: Integers) -> int:
    return (template[t.CONSTANTS] * 64 + template[t.VARIABLES]) * 64 + template[t.BODIES]  # type: ignore[no-any-return]


@kernel
def _set_form(attrs: Integers, state: Integers, templates: Integers, previous: int) -> None:
    """Set the attributes of the form so far. `previous` is the last goal that has all of its arguments."""
    counts, goal = state[t.COUNTS], state[t.COUNTS, t.GOALS] - 1
    parent = counts[t.OPEN_GOAL] if previous == goal else state[t.PARENT_GOAL, goal]
    attrs[f.ALWAYS] = attrs[f.DEPTH] = attrs[f.PREVIOUS2] = attrs[f.EARLIER_NEW] = attrs[f.EARLIER_ROLE] = 0
    attrs[f.PREVIOUS] = templates[state[t.TEMPLATE, previous], t.KEY]
    if previous:
        attrs[f.PREVIOUS2] = templates[state[t.TEMPLATE, previous - 1], t.KEY]
    attrs[f.PARENT] = templates[state[t.TEMPLATE, parent], t.KEY] + state[t.BODY, parent]
    attrs[f.PARENT_LAYOUT] = _layout(templates[state[t.TEMPLATE, parent]]) * 2 + (state[t.PARENT_GOAL, parent] == 0)
    attrs[f.SIBLING] = templates[state[t.LAST_CHILD, parent], t.KEY]
    attrs[f.CHILDREN] = min(state[t.CHILD_COUNT, parent], 4)
    while parent > 0:
        attrs[f.DEPTH] += 1
        parent = state[t.PARENT_GOAL, parent]
    for back in range(min(goal, len(f.DONE))):
        attrs[f.DONE[0] + back] = templates[state[t.TEMPLATE, goal - back], t.KEY]
    attrs[f.ROLE] = templates[state[t.TEMPLATE, goal], t.KEY] + counts[t.ARGUMENT]
    attrs[f.LAYOUT_ROLE] = _layout(templates[state[t.TEMPLATE, goal]]) * 64 + counts[t.ARGUMENT]
    uses = np.zeros(counts[t.VARIABLE_COUNT], np.int64)
    for use in range(counts[t.USE_COUNT]):
        uses[state[t.USE_VARIABLE, use]] += 1
    newest = oldest = lonely = 0
    for use in range(counts[t.USE_COUNT] - 1, -1, -1):
        variable, user = state[t.USE_VARIABLE, use], state[t.USE_GOAL, use]
        role = templates[state[t.TEMPLATE, user], t.KEY] + state[t.USE_ARGUMENT, use]
        if variable == len(uses) - 1 and newest < len(f.NEWEST_ROLES):
            attrs[f.NEWEST_ROLES[0] + newest] = role
            newest += 1
        if variable == 0 and oldest < len(f.OLDEST_ROLES):
            attrs[f.OLDEST_ROLES[0] + oldest] = role
            oldest += 1
        if uses[variable] == 1 and lonely < len(f.LONELY_ROLES):
            attrs[f.LONELY_ROLES[0] + lonely] = role
            lonely += 1
        if user == goal:
            attrs[f.EARLIER_NEW] = attrs[f.EARLIER_NEW] * 3 + 1 + (uses[variable] == 1)
        elif (
            not attrs[f.EARLIER_ROLE]
            and attrs[f.EARLIER_NEW]
            and variable == state[t.USE_VARIABLE, counts[t.USE_COUNT] - 1]
        ):
            attrs[f.EARLIER_ROLE] = role


@kernel
def _set_unused(attrs: Integers, state: Integers, words: Integers) -> None:
    last = state[t.COUNTS, t.LAST_ANCHOR]
    attrs[f.LAST_STEM] = words[last, f.STEM]
    attrs[f.NEXT] = attrs[f.NEXT2] = attrs[f.SKIPPED] = attrs[f.SKIPPED2] = unused = 0
    for word in range(len(words) - 1):
        if words[word, f.CONTENT] and not state[t.USED_BY, word]:
            if unused < len(f.UNUSED):
                attrs[f.UNUSED[0] + unused] = words[word, f.CLASS]
            unused += 1
            column = f.NEXT if word > last else f.SKIPPED
            column += attrs[column] != 0
            if not attrs[column]:
                attrs[column] = words[word, f.CLASS]
    attrs[f.UNUSED_COUNT] = min(unused, 4)


@kernel
def _set_anchor(attrs: Integers, state: Integers, templates: Integers, words: Integers, word: int) -> int:
    """Set the attributes of a candidate anchor, and return its word, or -1 if that is used up."""
    null, last, used = len(words) - 1, state[t.COUNTS, t.LAST_ANCHOR], state[t.USED_BY]
    if used[word]:
        return -1
    for column in range(f.WORD_COLUMNS):
        attrs[column] = words[word, column]
    if word == null:
        attrs[f.DISTANCE] = attrs[f.LEFT_USE] = attrs[f.RIGHT_USE] = attrs[f.BEFORE_USE] = attrs[f.AFTER_USE] = ABSENT
        attrs[f.RANK] = 100
        return word
    attrs[f.DISTANCE] = max(-5, min(word - last, 5))
    attrs[f.LEFT_USE] = templates[used[word - 1], t.KEY] if word else 1
    attrs[f.RIGHT_USE] = templates[used[word + 1], t.KEY]
    attrs[f.BEFORE_USE] = attrs[f.AFTER_USE] = 1
    rank = 0
    for other in range(null):
        if words[other, f.CONTENT] and other != word:
            if other < word:
                attrs[f.BEFORE_USE] = templates[used[other], t.KEY]
                rank += not used[other]
            elif attrs[f.AFTER_USE] == 1:
                attrs[f.AFTER_USE] = templates[used[other], t.KEY]
    attrs[f.RANK] = min(rank, 3) * 4 + 2 * words[word, f.CONTENT] + (word > last)
    return word


@kernel
def _set_variable(attrs: Integers, state: Integers, templates: Integers, words: Integers, variable: int) -> None:
    counts, goal = state[t.COUNTS], state[t.COUNTS, t.GOALS] - 1
    new = variable == counts[t.VARIABLE_COUNT]
    for column in range(f.RECENCY, f.ROLES[-1] + 1):
        attrs[column] = ABSENT if new or column >= f.ROLES[0] else 0
    if new:
        attrs[f.RECENCY] = _NEW
        return
    attrs[f.YOUTH], attrs[f.AGE] = min(counts[t.VARIABLE_COUNT] - variable, 4), min(variable, 2)
    later = uses = 0  # A bit for each variable that was used since.
    for use in range(counts[t.USE_COUNT] - 1, -1, -1):
        other, user, argument = state[t.USE_VARIABLE, use], state[t.USE_GOAL, use], state[t.USE_ARGUMENT, use]
        if other != variable:
            if not uses and user != goal and not later & (1 << other % 60):
                later |= 1 << other % 60
                attrs[f.RECENCY] = min(attrs[f.RECENCY] + 1, 3)
            continue
        role = templates[state[t.TEMPLATE, user], t.KEY] + argument
        if not uses:
            attrs[f.LAST_ROLE] = role
            attrs[f.IN_SCOPE] = state[t.PARENT_GOAL, user] == state[t.PARENT_GOAL, goal]
            attrs[f.REACH] = _reach(words, state[t.ANCHOR, user], state[t.ANCHOR, goal])
        if uses < len(f.ROLES):
            attrs[f.ROLES[0] + uses] = role
        uses += 1
        if user == goal:
            attrs[f.IN_THIS] = argument + 1
        if user == goal - 1:
            attrs[f.IN_PREVIOUS] = argument + 1
        if user == state[t.PARENT_GOAL, goal]:
            attrs[f.IN_PARENT] = argument + 1
    attrs[f.USES] = min(uses, 4)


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
def _set_span(attrs: Integers, state: Integers, words: Integers, mention: Integers) -> int:
    """Set the attributes of a candidate constant, and return its last word, or -1 if it cannot be taken here."""
    start, end, counts = mention[0], mention[f.END - f.START], state[t.COUNTS]
    anchor, first = state[t.ANCHOR, counts[t.GOALS] - 1], counts[t.ARGUMENT] == 0
    if first and start != anchor:
        return -1
    attrs[f.PLAIN_INSIDE] = 0
    for word in range(start + first, end):
        if state[t.USED_BY, word]:
            return -1
        attrs[f.PLAIN_INSIDE] += 1 - words[word, f.CONTENT]
    for column in range(f.WORD_COLUMNS):
        attrs[column] = words[start, column]
    for column in range(f.MENTION_COLUMNS):
        attrs[f.START + column] = mention[column]
    last = words[end - 1]
    attrs[f.LENGTH], attrs[f.DISTANCE] = end - start, max(-4, min(start - anchor, 4))
    attrs[f.END_STEM], attrs[f.END_CLASS] = (last[f.STEM], last[f.CLASS]) if end > start + 1 else (ABSENT, ABSENT)
    attrs[f.BEYOND], attrs[f.BEYOND_CLASS] = last[f.RIGHT], last[f.RIGHT_CLASS]
    return end - 1  # type: ignore[no-any-return]
