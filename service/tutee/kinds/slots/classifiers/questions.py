"""A question's classifier, between examples and predictions: what it is asked of, and which answers it gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import regex

from tutee.core.data import Document, Example
from tutee.core.learner import Floats, Resources
from tutee.core.schema import Question, answer_label
from tutee.kinds.slots.classifiers.answers import AnswerClassifier, Labelled, fit_answers
from tutee.kinds.slots.classifiers.features import Features, span_features, text_features, unit, word_width
from tutee.kinds.slots.value import Slots, Span

_GIVEN_FROM = 0.4  # The probability at which one of several answers is given. F1 is best a little below a half.
_INSTRUCTION_WEIGHT = 0.5
_WORD_BREAK = regex.compile(r"[_\-/]+|(?<=\p{Ll})(?=\p{Lu})")


class Reply(NamedTuple):
    answers: dict[str, float]  # Those that are given, each with its probability.
    certainty: float  # That just these are right.
    missed: float  # The expected number of further answers.


@dataclass(frozen=True)
class QuestionModel:
    question: Question
    classifier: AnswerClassifier

    def reply(self, probabilities: Floats) -> list[Reply]:
        """The answers to give, by the probability of each."""
        given = np.zeros(probabilities.shape, np.bool_) if self.classifier.exclusive else probabilities > _GIVEN_FROM
        if not self.question.blank_is_none:
            given[np.arange(len(given)), probabilities.argmax(axis=1)] = True
        others = 1 if self.classifier.exclusive else 1 - probabilities
        certainties, missed = np.where(given, probabilities, others).prod(axis=1), ((1 - others) * ~given).sum(axis=1)
        replies = [Reply({}, *figures) for figures in zip(certainties.tolist(), missed.tolist(), strict=True)]
        for (row, answer), probability in zip(np.argwhere(given).tolist(), probabilities[given].tolist(), strict=True):
            replies[row].answers[self.question.answers[answer]] = probability
        return replies


def fit_question(question: Question, examples: Sequence[Example[Slots]], resources: Resources) -> QuestionModel:
    labels = [answer_label(question.name, answer) for answer in question.answers]
    marked: list[tuple[Document, list[Span]]] = []
    weights, chosen, known = [], [], []
    for example in examples:
        offered = [example.known_labels is None or label in example.known_labels for label in labels]
        for (name, span), answers in example.value.choices if any(offered) else ():
            if name != question.name or (span is not None) != question.on_spans:
                continue
            row = [answer in answers for answer in question.answers]
            if any(row) or question.blank_is_none:
                marked.append((example.document, [span] if span else []))
                weights.append(example.weight)
                chosen.append(row)
                known.append(offered)
    if question.on_spans:
        features = span_features(marked, resources.encoder)
    else:
        features = text_features([document for document, _ in marked], resources.sentences)
    chosen_cells, known_cells = (np.array(rows, np.bool_).reshape(-1, len(labels)) for rows in (chosen, known))
    # A taxonomy allows several answers, but most teams give one.
    exclusive = not question.blank_is_none and bool((chosen_cells.sum(axis=1) == 1).all())
    labelled = Labelled(features, np.array(weights, np.float32), chosen_cells, known_cells | exclusive)
    return QuestionModel(question, fit_answers(labelled, _names(question, resources), exclusive))


def _names(question: Question, resources: Resources) -> Features:
    """What each answer means, by its name and hint alone and as a reply to the question."""
    names = [" ".join(_WORD_BREAK.split(answer)) for answer in question.answers]
    encoder = None if question.on_spans else resources.sentences
    vectors, grams = text_features([Document("", name) for name in names], encoder)
    if question.on_spans:  # Word vectors are not made for comparing with a name.
        return Features(np.zeros((len(names), word_width(resources.encoder)), np.float32), grams)
    if encoder:
        asking = question.instruction or " ".join(_WORD_BREAK.split(question.name))
        hints = [question.hints.get(answer, "") for answer in question.answers]
        hinted = np.array([bool(hint) for hint in hints], np.float32)[:, None]
        replies = encoder.encode([f"{asking}: {name}" for name in names])
        vectors = unit(vectors + _INSTRUCTION_WEIGHT * replies + hinted * encoder.encode(hints))
    return Features(vectors, grams)
