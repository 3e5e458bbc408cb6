"""Replay the gold steps of each form once, into flat arrays, and train an ensemble of networks on those."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tutee.core.learner import Floats
from tutee.kinds.forms.learners.beam import transitions
from tutee.kinds.forms.learners.beam.adagrad import Rates, TrainingBatch, train_network
from tutee.kinds.forms.learners.beam.extraction import next_step, word_features
from tutee.kinds.forms.learners.beam.features import CROSSES, TABLE_STARTS, Integers
from tutee.kinds.forms.learners.beam.grammar import Step
from tutee.kinds.forms.learners.beam.network import Network
from tutee.kinds.forms.learners.beam.questions import Question

NETWORKS, UNITS = 3, 64
EPOCHS, MIN_EPOCHS = 14, 5
MIN_UPDATES, MAX_UPDATES = 2_500, 9_000  # For each network.
RATES = Rates(learning=0.05, kept_features=0.5, kept_units=0.8)


class Derivation(NamedTuple):
    question: Question
    steps: list[Step]
    weight: float


def make_batch(derivations: Sequence[Derivation], templates: Integers) -> tuple[Integers, TrainingBatch]:
    """Extract the gold steps' features. Returns their sorted keys, and a batch that refers to them by position."""
    keys, sizes, group_words, steps = [], [], [], []
    questions = [(0, 0, 0)]
    groups = 0
    for question, moves, _ in derivations:
        table = question.words.table
        found, bounds = word_features(table, CROSSES, TABLE_STARTS)
        parts = [(found, bounds, np.zeros(len(table) - 1, np.int64))]
        groups += len(table)
        state = transitions.first_state(len(table) - 1, len(moves))
        for choice, output in moves:
            found, bounds, choices, words, low, high = next_step(
                state, templates, table, question.mentions, CROSSES, TABLE_STARTS
            )
            if len(choices) > 1 or high > low + 1:
                steps.append((groups, len(choices), low, high, choices.tolist().index(choice), output))
                parts.append((found, bounds, words))
                groups += len(choices) + 1
            transitions.advance(state, templates, question.mentions, choice, output)
        keys.append(np.concatenate([found for found, _, _ in parts]))
        sizes += [bounds[1:] - bounds[:-1] for _, bounds, _ in parts]
        group_words += [word for _, _, words in parts for word in (0, *words.tolist())]
        questions.append((groups, questions[-1][1] + len(table), len(steps)))
    known, rows = np.unique(np.concatenate(keys), return_inverse=True)
    return known, TrainingBatch(
        rows,
        np.concatenate([[0], *sizes]).cumsum(),
        np.array(group_words),
        np.array(steps, np.int64).reshape(-1, 6),
        np.array(questions),
        np.array([derivation.weight for derivation in derivations], np.float32),
        np.concatenate([derivation.question.vectors for derivation in derivations]),
        np.concatenate([derivation.question.priors for derivation in derivations]),
    )


def train_ensemble(batch: TrainingBatch, features: int, rng: np.random.Generator) -> Network:
    """Train several networks and join them into one that gives their mean logits, rounded as in a model file."""
    count = len(batch.weights)
    wanted = max(EPOCHS * count, min(MIN_UPDATES, 100 * count))
    updates = max(MIN_EPOCHS * count, min(wanted, MAX_UPDATES))
    networks = []
    for _ in range(NETWORKS):
        network = Network(
            _noise(rng, (features, UNITS), 0.05),
            _noise(rng, (batch.vectors.shape[1], UNITS), 0.1),
            _noise(rng, (UNITS, batch.priors.shape[1]), 0.1),
        )
        order = np.concatenate([rng.permutation(count) for _ in range(updates // count + 1)])[:updates]
        train_network(network, batch, order, RATES, int(rng.integers(2**62)))
        networks.append(network)
    embeddings, projection, output = zip(*networks, strict=True)
    joined = np.hstack(embeddings) * RATES.kept_features, np.hstack(projection), np.vstack(output) / NETWORKS
    return Network(*(array.astype(np.float16).astype(np.float32) for array in joined))


def _noise(rng: np.random.Generator, shape: tuple[int, int], std: float) -> Floats:
    return (rng.random(shape, np.float32) - np.float32(0.5)) * np.float32(12**0.5 * std)
