"""From the beam's derivations to forms, each with its share. A term is built only when it is needed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from operator import mul

from tutee.core.data import Evidence, Part
from tutee.kinds.forms.equivalence import equivalent, goal_parts
from tutee.kinds.forms.learners.beam.grammar import Step
from tutee.kinds.forms.learners.beam.machine import CONSTANT_STEP, FIRST_TEMPLATE, VARIABLE_STEP
from tutee.kinds.forms.learners.beam.questions import Question, Reader
from tutee.kinds.forms.learners.beam.reranking import WEIGHTS, Marks
from tutee.kinds.forms.learners.templates import build
from tutee.kinds.forms.terms import Compound, Constant, Term, subterms
from tutee.kinds.forms.words import question_words

_SLIGHT = 0.003  # A derivation with less of the best one's weight is dropped.


@dataclass
class Guess:
    question: Question
    reader: Reader
    steps: Sequence[Step]
    share: float

    @cached_property
    def form(self) -> Term:
        return build(self.reader.grammar.goals(iter(self.steps), partial(self.reader.match, self.question)))

    @cached_property
    def outline(self) -> list[tuple[int, Constant | int]]:
        """The steps without their anchors: they still decide the form."""
        return [
            (output, self.reader.match(self.question, choice).value)
            if output == CONSTANT_STEP
            else (output, choice if output == VARIABLE_STEP else 0)
            for choice, output in self.steps
        ]

    @cached_property
    def ingredients(self) -> set[tuple[int, Constant | int]]:
        return {step for step in self.outline if step[0] != VARIABLE_STEP}

    def same_form(self, other: "Guess") -> bool:
        if self.ingredients != other.ingredients or len(self.steps) != len(other.steps):
            return False
        return self.outline == other.outline or equivalent(self.form, other.form)


def merge(derivations: Sequence[tuple[list[Step], Marks]], question: Question, reader: Reader) -> list[Guess]:
    """A softmax over the reranked derivations, added up for equivalent forms."""
    ranked = sorted(((sum(map(mul, marks, WEIGHTS)), steps) for steps, marks in derivations), reverse=True)
    weights = [math.exp(score - ranked[0][0]) for score, _ in ranked]
    guesses: list[Guess] = []
    for weight, (_, steps) in zip(weights, ranked, strict=True):
        if weight > _SLIGHT:
            guess = Guess(question, reader, steps, weight / sum(weights))
            if same := next(filter(guess.same_form, guesses), None):
                same.share += guess.share
            else:
                guesses.append(guess)
    return guesses


def evidence(best: Guess, guesses: Sequence[Guess]) -> dict[Part, Evidence]:
    """For each goal, the share of the forms that have its template, and the word that called for it."""
    words = question_words(best.question.document)
    found: dict[str, Evidence] = {}
    for (choice, output), step in zip(best.steps, best.outline, strict=True):
        if output >= FIRST_TEMPLATE:
            share = min(1.0, sum([guess.share for guess in guesses if step in guess.ingredients]))
            reason = f"called for by “{words[choice]}”" if choice < len(words) else ""
            for name in _predicates(best.reader.grammar.templates[output - FIRST_TEMPLATE]):
                found[name] = min(Evidence(share, reason), found.get(name, Evidence(2.0)))
    return {part: found.get(part.label, Evidence(best.share)) for part in goal_parts(best.form)}


@lru_cache(maxsize=10_000)
def _predicates(template: Term) -> list[str]:
    return [term.name for term in subterms(template) if isinstance(term, Compound)]
