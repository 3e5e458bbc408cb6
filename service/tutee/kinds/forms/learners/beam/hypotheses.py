"""Merge the beam's derivations into distinct forms, each with its share of the probability."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from operator import mul

from tutee.core.data import Evidence, Part
from tutee.kinds.forms.equivalence import equivalent, goal_parts
from tutee.kinds.forms.learners.beam.grammar import Step
from tutee.kinds.forms.learners.beam.questions import Featuriser, Question
from tutee.kinds.forms.learners.beam.reranking import WEIGHTS, Features
from tutee.kinds.forms.learners.beam.transitions import CONSTANT_STEP, FIRST_TEMPLATE, VARIABLE_STEP
from tutee.kinds.forms.learners.templates import build
from tutee.kinds.forms.terms import Compound, Constant, Term, subterms
from tutee.kinds.forms.words import question_words

_MIN_WEIGHT = 0.003  # A derivation with less of the best one's weight is dropped.


@dataclass
class Hypothesis:
    question: Question
    featuriser: Featuriser
    steps: Sequence[Step]
    share: float

    @cached_property
    def form(self) -> Term:
        return build(self.featuriser.grammar.goals(iter(self.steps), partial(self.featuriser.match, self.question)))

    @cached_property
    def outline(self) -> list[tuple[int, Constant | int]]:
        """The steps without their anchors: they still decide the form."""
        return [
            (output, self.featuriser.match(self.question, choice).value)
            if output == CONSTANT_STEP
            else (output, choice if output == VARIABLE_STEP else 0)
            for choice, output in self.steps
        ]

    @cached_property
    def ingredients(self) -> set[tuple[int, Constant | int]]:
        return {step for step in self.outline if step[0] != VARIABLE_STEP}

    def same_form(self, other: Hypothesis) -> bool:
        if self.ingredients != other.ingredients or len(self.steps) != len(other.steps):
            return False
        return self.outline == other.outline or equivalent(self.form, other.form)


def merge(
    derivations: Sequence[tuple[list[Step], Features]], question: Question, featuriser: Featuriser
) -> list[Hypothesis]:
    """Take a softmax over the reranked derivations, and add up those of equivalent forms."""
    ranked = sorted(
        ((sum(map(mul, features, WEIGHTS, strict=True)), steps) for steps, features in derivations), reverse=True
    )
    weights = [math.exp(score - ranked[0][0]) for score, _ in ranked]
    hypotheses: list[Hypothesis] = []
    for weight, (_, steps) in zip(weights, ranked, strict=True):
        if weight > _MIN_WEIGHT:
            hypothesis = Hypothesis(question, featuriser, steps, weight / sum(weights))
            if same := next(filter(hypothesis.same_form, hypotheses), None):
                same.share += hypothesis.share
            else:
                hypotheses.append(hypothesis)
    return hypotheses


def evidence(best: Hypothesis, hypotheses: Sequence[Hypothesis]) -> dict[Part, Evidence]:
    """Give each goal the share of the forms that have its template, and name the word that called for it."""
    words = question_words(best.question.document)
    found: dict[str, Evidence] = {}
    for (choice, output), step in zip(best.steps, best.outline, strict=True):
        if output >= FIRST_TEMPLATE:
            share = min(1.0, sum([hypothesis.share for hypothesis in hypotheses if step in hypothesis.ingredients]))
            reason = f"called for by “{words[choice]}”" if choice < len(words) else ""
            for name in _predicates(best.featuriser.grammar.templates[output - FIRST_TEMPLATE]):
                found[name] = min(Evidence(share, reason), found.get(name, Evidence(2.0)))
    return {part: found.get(part.label, Evidence(best.share)) for part in goal_parts(best.form)}


@lru_cache(maxsize=10_000)
def _predicates(template: Term) -> list[str]:
    return [term.name for term in subterms(template) if isinstance(term, Compound)]
