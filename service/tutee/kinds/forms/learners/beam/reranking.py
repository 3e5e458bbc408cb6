"""Rerank whole derivations by what the step-by-step scorer sees poorly: words left over, and how variables are used.

Each feature is a count, or a log probability from counts in the training forms. The weights are fixed; they were fitted
on development folds of two domains.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

from tutee.kinds.forms.learners.beam.features import ABSENT, START, VALUE_PLACES
from tutee.kinds.forms.learners.beam.grammar import Step
from tutee.kinds.forms.learners.beam.lexicon import NAME, PLAIN, WordAttributes
from tutee.kinds.forms.learners.beam.questions import Question
from tutee.kinds.forms.learners.beam.transitions import CONSTANT_STEP, FIRST_TEMPLATE, VARIABLE_STEP

# A pattern is one of these and what it is about. A role is an argument of a template, as one number.
FORM, ROLE, PAIR, PLACED, LONELY, COPIED, APART, REPEATED = range(8)
Pattern = tuple[int, ...]
_ARGUMENTS = 1024
MIN_NEW = 0.1  # People ask about names that the facts lack, even if no training question did.


class Features(NamedTuple):
    scorer: float  # The log probability of the steps.
    left_over: float  # The log probability of the unused words' calling for nothing.
    names_left: float  # The number of unused words that are part of a name.
    anchors: float  # The log probability of the used words' calling for what they were used for.
    copied: float  # The log probability of the copied constants' being new.
    misplaced: float  # The number of known constants from a column that their role never drew on.
    new_pairs: float  # Pairs of roles that no variable in training had, by how often chance would have paired them.
    lonely: float  # The log probability of variables' occurring only once.
    apart: float  # The log probability of goals' sharing no variable with the rest.
    repeated: float  # The log probability of a goal's, or an argument's, being there twice.


WEIGHTS = Features(0.9, 0.6, -1.7, 0.35, 0.4, -1.5, -0.9, 1.3, 1.0, 0.5)


def patterns(steps: Iterable[Step], question: Question) -> list[Pattern]:
    found: list[Pattern] = [(FORM,)]
    roles: dict[int, list[int]] = {}
    goals: list[list[int]] = []  # The output, then the variables; a constant is a negative number.
    for choice, output in steps:
        if output >= FIRST_TEMPLATE:
            goals.append([output])
        elif output <= CONSTANT_STEP:
            role = goals[-1][0] * _ARGUMENTS + len(goals[-1])
            found.append((ROLE, role))
            if output == VARIABLE_STEP:
                roles.setdefault(choice, []).append(role)
                if choice in goals[-1][1:]:
                    found.append((REPEATED,))
            elif choice >= len(question.known):
                found.append((COPIED, role))
            elif (place := question.mentions[choice, VALUE_PLACES[0] - START]) != ABSENT:
                found.append((PLACED, role, int(place)))
            goals[-1].append(choice if output == VARIABLE_STEP else -1 - choice)
    for own in roles.values():
        found += [(PAIR, *pair) for pair in combinations(sorted(own), 2)] if len(own) > 1 else [(LONELY, own[0])]
    with_arguments = [tuple(goal) for goal in goals if len(goal) > 1]
    found += [(REPEATED,)] * (len(with_arguments) - len(set(with_arguments)))
    return found + [(APART,)] * (_components(goals) - 1)


def features(
    steps: Sequence[Step], score: float, question: Question, senses: Sequence[str], seen: Counter[Pattern]
) -> Features:
    """Compute a derivation's features. `senses` names each output; `seen` counts the `patterns` of training."""
    sums = [0.0] * (REPEATED + 1)
    forms = seen[(FORM,)]
    for pattern in patterns(steps, question):
        sort = pattern[0]
        if sort >= LONELY:
            trials = forms if sort >= APART else seen[ROLE, pattern[1]]
            share = (seen[pattern] + 0.2) / (trials + 0.4)
            sums[sort] += math.log(min(1.0, max(share, MIN_NEW) if sort == COPIED else share))
        elif sort >= PAIR and pattern not in seen:
            sums[sort] += math.log1p(seen[ROLE, pattern[1]] * seen[ROLE, pattern[2]] / forms) if sort == PAIR else 1
    of_form = (sums[sort] for sort in (COPIED, PLACED, PAIR, LONELY, APART, REPEATED))
    return Features(score, *_word_features(steps, question, senses), *of_form)


def _word_features(steps: Sequence[Step], question: Question, senses: Sequence[str]) -> tuple[float, int, float]:
    words = question.words
    used: dict[int, str] = {}
    for choice, output in steps:
        if output == CONSTANT_STEP:
            used.update(dict.fromkeys(range(*question.mentions[choice, :2].tolist()), NAME))
        elif output >= FIRST_TEMPLATE:
            used[choice] = senses[output]
    left_over = anchors = 0.0
    names_left = 0
    for word, named in enumerate(words.named):
        if word in used:
            anchors += 0 if named and used[word] == NAME else _log_share(words, word, used[word])
        elif named:
            names_left += 1
        elif words.senses[word]:
            left_over += _log_share(words, word, PLAIN)
    return left_over, names_left, anchors


def _log_share(words: WordAttributes, word: int, sense: str) -> float:
    counts = words.senses[word]
    return math.log((counts.get(sense, 0) + (0.2 if sense in (PLAIN, NAME) else 0.05)) / (counts.total() + 0.5))


def _components(goals: Sequence[Sequence[int]]) -> int:
    """Count the connected components of the variables, where a goal joins its own. A component is a bit set."""
    components: list[int] = []
    for goal in goals:
        if joined := sum({1 << variable for variable in goal[1:] if variable >= 0}):
            touched = [component for component in components if component & joined]
            components = [component for component in components if not component & joined] + [joined | sum(touched)]
    return len(components)
