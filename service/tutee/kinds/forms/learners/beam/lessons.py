"""Replay the right steps of each form once, into flat arrays, and train a few networks on those."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tutee.core.learner import Floats
from tutee.kinds.forms.learners.beam import machine
from tutee.kinds.forms.learners.beam.descent import Lesson, Rates, descend
from tutee.kinds.forms.learners.beam.features import CROSSES, TABLE_STARTS, Integers
from tutee.kinds.forms.learners.beam.grammar import Step
from tutee.kinds.forms.learners.beam.network import Network
from tutee.kinds.forms.learners.beam.questions import Question
from tutee.kinds.forms.learners.beam.views import next_step, word_features

NETWORKS, UNITS = 3, 64
EPOCHS, LEAST_EPOCHS = 14, 5
LEAST_UPDATES, MOST_UPDATES = 2_500, 9_000  # For each network.
RATES = Rates(learning=0.05, keep=0.5, gate=0.8)


class Derivation(NamedTuple):
    question: Question
    steps: list[Step]
    weight: float


def lesson_of(derivations: Sequence[Derivation], templates: Integers) -> tuple[Integers, Lesson]:
    """The keys of all the features that occur, sorted, and the steps in terms of their positions."""
    keys, sizes, group_words, steps, questions = [], [], [], [], [(0, 0, 0)]
    groups = 0
    for question, moves, _ in derivations:
        table = question.words.table
        found, bounds = word_features(table, CROSSES, TABLE_STARTS)
        parts = [(found, bounds, np.zeros(len(table) - 1, np.int64))]
        groups += len(table)
        state = machine.first_state(len(table) - 1, len(moves))
        for choice, output in moves:
            found, bounds, choices, words, low, high = next_step(
                state, templates, table, question.mentions, CROSSES, TABLE_STARTS
            )
            if len(choices) > 1 or high > low + 1:
                steps.append((groups, len(choices), low, high, choices.tolist().index(choice), output))
                parts.append((found, bounds, words))
                groups += len(choices) + 1
            machine.advance(state, templates, question.mentions, choice, output)
        keys.append(np.concatenate([found for found, _, _ in parts]))
        sizes += [bounds[1:] - bounds[:-1] for _, bounds, _ in parts]
        group_words += [word for _, _, words in parts for word in (0, *words.tolist())]
        questions.append((groups, questions[-1][1] + len(table), len(steps)))
    known, rows = np.unique(np.concatenate(keys), return_inverse=True)
    return known, Lesson(
        rows,
        np.concatenate([[0], *sizes]).cumsum(),
        np.array(group_words),
        np.array(steps, np.int64).reshape(-1, 6),
        np.array(questions),
        np.array([derivation.weight for derivation in derivations], np.float32),
        np.concatenate([derivation.question.vectors for derivation in derivations]),
        np.concatenate([derivation.question.leanings for derivation in derivations]),
    )


def train_ensemble(lesson: Lesson, features: int, random: np.random.Generator) -> Network:
    """One network whose logits are the mean of several's, rounded as a model file will round it."""
    count = len(lesson.weights)
    updates = max(LEAST_EPOCHS * count, min(max(EPOCHS * count, min(LEAST_UPDATES, 100 * count)), MOST_UPDATES))
    networks = []
    for _ in range(NETWORKS):
        network = Network(
            _noise(random, (features, UNITS), 0.05),
            _noise(random, (lesson.vectors.shape[1], UNITS), 0.1),
            _noise(random, (UNITS, lesson.leanings.shape[1]), 0.1),
        )
        order = np.concatenate([random.permutation(count) for _ in range(updates // count + 1)])[:updates]
        descend(network, lesson, order, RATES, int(random.integers(2**62)))
        networks.append(network)
    embeddings, projection, output = zip(*networks, strict=True)
    joined = np.hstack(embeddings) * RATES.keep, np.hstack(projection), np.vstack(output) / NETWORKS
    return Network(*(array.astype(np.float16).astype(np.float32) for array in joined))


def _noise(random: np.random.Generator, shape: tuple[int, int], spread: float) -> Floats:
    return (random.random(shape, np.float32) - np.float32(0.5)) * np.float32(12**0.5 * spread)
