"""Weigh a teacher's answers to a question about a whole text with the classifier's own probabilities."""

from collections.abc import Mapping, Sequence
from math import inf
from statistics import fmean
from typing import NamedTuple

import numpy as np

from tutee.core.data import Example
from tutee.core.learner import Floats
from tutee.core.schema import Question, answer_label
from tutee.kinds.slots.teaching.meanings import namesake
from tutee.kinds.slots.teaching.stacking import Cases, Cells, Cue, Doubles, Stacker, Takes, fit_stacker
from tutee.kinds.slots.value import Slots

# The slopes of: the classifier's log odds, the teacher meaning this answer, and a constant.
_ALONE = np.array([1.0, 0.0, 0.0])
_TRUSTING = {Takes.ONE: np.array([0.7, 2.2, 0.0]), Takes.ANY: np.array([0.7, 2.8, -1.0])}
_SPREADS = np.array([0.2, 1.3, 0.7])
_CONFUSION_SPREAD = 0.4
_LEAST = 1e-2  # The classifier's smaller probabilities count as this share of an even one.
_PROOF, _BENEFIT_OF_DOUBT = 2.0, 0.7  # Log likelihood ratios.


class Opinions(NamedTuple):
    """On one text."""

    own: Floats  # The classifier's probability of each answer.
    said: Mapping[str, int | None]  # The teacher's answers, each with the position of the one that it means.


def fit_answer_trust(
    question: Question, exclusive: bool, held_out: Sequence[tuple[Example[Slots], Opinions]], faith: float
) -> Stacker | None:
    """Fit on opinions of classifiers that had not learned their texts. None if the teacher tells nothing new.

    `faith`, in 0-1, is the teacher's head start.
    """
    takes = Takes.ONE if exclusive else Takes.ANY
    opinions, right, known = [], [], []
    for example, on_it in held_out:
        given, labels = example.value.answers().get(question.name), example.known_labels
        if given is not None and ({*given} & {*question.answers} or question.blank_is_none):
            opinions.append(on_it)
            right.append([answer in given for answer in question.answers])
            known.append([labels is None or answer_label(question.name, one) in labels for one in question.answers])
    right_cells, known_cells = (np.array(rows, np.bool_).reshape(-1, len(question.answers)) for rows in (right, known))
    known_cells |= right_cells
    cases = answer_cases(question, takes, opinions)
    # A teacher that uses the project's own names is believed until it fails. Any other has to prove itself.
    is_named = [namesake(said, question.answers) is not None for each in opinions for said in each.said]
    named = fmean(is_named or [1])
    means = _ALONE + faith * named * (_TRUSTING[takes] - _ALONE)
    if _gain(takes, cases, right_cells, known_cells, means) < (1 - named) * _PROOF - named * _BENEFIT_OF_DOUBT:
        return None
    return fit_stacker(takes, cases, right_cells, known_cells, means, _SPREADS).stacker


def _gain(takes: Takes, cases: Cases, right: Cells, known: Cells, means: Doubles) -> float:
    """The log of how much likelier the examples are if the teacher tells something, than by the classifier alone."""
    plain = cases._replace(cues=[()] * len(cases.cues))
    without = fit_stacker(takes, plain, right, known, _ALONE, _SPREADS * [1, 0, 1])
    with_it = fit_stacker(takes, plain, right, known, means, _SPREADS)
    return without.loss - with_it.loss if with_it.stacker.slopes[1] > 0 else -inf


def answer_cases(question: Question, takes: Takes, opinions: Sequence[Opinions]) -> Cases:
    least = _LEAST / len(question.answers)
    own = np.reshape([each.own for each in opinions], (-1, len(question.answers))).clip(least, 1 - least)
    measures = np.zeros((*own.shape, len(_ALONE)))
    measures[..., 0], measures[..., 2] = np.log(own if takes == Takes.ONE else own / (1 - own)), 1
    telling = 1 + np.log(len(question.answers)) / 3  # To name one of many says more.
    for row, each in enumerate(opinions):
        measures[row, [column for column in each.said.values() if column is not None], 1] = telling
    return Cases(measures, [[Cue(said, 0.0, _CONFUSION_SPREAD) for said in each.said] for each in opinions])
