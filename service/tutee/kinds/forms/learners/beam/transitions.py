"""The transition system. A form is built top-down: a goal and its anchor, then its constants, variables and bodies.

A state is a table of integers, so that the search can copy it. A step is a choice among candidates (words, spans or
variables) together with an output: a template or CLOSE for a goal, and otherwise only the sort of the step.
"""

import numpy as np

from tutee.core.compiled import kernel
from tutee.kinds.forms.learners.beam.features import END, START, Integers

VARIABLE_STEP, CONSTANT_STEP, CLOSE, FIRST_TEMPLATE = range(4)  # Outputs. CLOSE is also the template of the root.
KEY, CONSTANTS, VARIABLES, BODIES, SINGLE = range(5)  # Of a template. SINGLE: its bodies never have a second goal.

(
    COUNTS,
    CHOICE,  # For each step.
    OUTPUT,
    USED_BY,  # For each word: the template that used it up, or 0.
    TEMPLATE,  # For each goal; the first is the root.
    ANCHOR,
    PARENT_GOAL,
    BODY,  # Which of its bodies is open.
    CHILD_COUNT,
    LAST_CHILD,
    USE_VARIABLE,  # For each occurrence of a variable.
    USE_GOAL,
    USE_ARGUMENT,
    STATE_ROWS,
) = range(14)
STEPS, GOALS, VARIABLE_COUNT, USE_COUNT, ARGUMENT, OPEN_GOAL, LAST_ANCHOR = range(7)  # The COUNTS.
FINISHED = -1  # As the OPEN_GOAL.


def first_state(words: int, steps: int) -> Integers:
    state = np.zeros((STATE_ROWS, max(words, steps, LAST_ANCHOR) + 2), np.int64)
    state[COUNTS, GOALS], state[COUNTS, LAST_ANCHOR] = 1, -1
    state[TEMPLATE, 0], state[ANCHOR, 0], state[PARENT_GOAL, 0] = CLOSE, words, FINISHED
    return state


@kernel
def advance(state: Integers, templates: Integers, mentions: Integers, choice: int, output: int) -> None:
    """Take a step, in place. A goal without an anchor has the number of words as its choice."""
    counts = state[COUNTS]
    state[CHOICE, counts[STEPS]], state[OUTPUT, counts[STEPS]] = choice, output
    counts[STEPS] += 1
    goal = counts[GOALS] - 1
    if output == CONSTANT_STEP:
        for word in range(mentions[choice, 0], mentions[choice, END - START]):
            state[USED_BY, word] = state[TEMPLATE, goal]
        counts[ARGUMENT] += 1
    elif output == VARIABLE_STEP:
        use = counts[USE_COUNT]
        state[USE_VARIABLE, use], state[USE_GOAL, use], state[USE_ARGUMENT, use] = choice, goal, counts[ARGUMENT]
        counts[USE_COUNT] += 1
        counts[VARIABLE_COUNT] += choice == counts[VARIABLE_COUNT]
        counts[ARGUMENT] += 1
    elif output != CLOSE:
        goal, parent = goal + 1, counts[OPEN_GOAL]
        state[TEMPLATE, goal], state[ANCHOR, goal], state[PARENT_GOAL, goal] = output, choice, parent
        state[CHILD_COUNT, parent] += 1
        state[LAST_CHILD, parent] = output
        counts[GOALS], counts[ARGUMENT] = goal + 1, 0
        if choice != state[ANCHOR, 0]:
            state[USED_BY, choice], counts[LAST_ANCHOR] = output, choice
        if templates[output, BODIES]:
            counts[OPEN_GOAL] = goal
    last = templates[state[TEMPLATE, goal]]
    closing = output == CLOSE
    while counts[OPEN_GOAL] != FINISHED and counts[ARGUMENT] == last[CONSTANTS] + last[VARIABLES]:
        parent = counts[OPEN_GOAL]
        if not (closing or (templates[state[TEMPLATE, parent], SINGLE] and state[CHILD_COUNT, parent])):
            break
        closing = False
        state[BODY, parent] += 1
        state[CHILD_COUNT, parent] = state[LAST_CHILD, parent] = 0
        if state[BODY, parent] == templates[state[TEMPLATE, parent], BODIES]:
            counts[OPEN_GOAL] = state[PARENT_GOAL, parent]
