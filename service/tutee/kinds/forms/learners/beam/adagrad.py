"""Train one network on the right steps of each form, by Adagrad with dropout on features and on hidden units."""

from typing import NamedTuple

import numpy as np

from tutee.core.compiled import fast_kernel
from tutee.core.learner import Floats
from tutee.kinds.forms.learners.beam.features import Integers
from tutee.kinds.forms.learners.beam.network import Network, embed_words, score_step

_MIN_ERROR = 1e-2  # Errors smaller than this are not worth passing back.


class TrainingBatch(NamedTuple):
    """All training derivations as flat arrays. A group is the features of a word, of a state or of a candidate."""

    rows: Integers  # Of each feature, in the network.
    bounds: Integers  # Group g has the features from bounds[g] to bounds[g + 1].
    group_words: Integers  # For a candidate, its word in the question.
    steps: Integers  # The state's group, the number of candidates, the outputs' range, the gold candidate and output.
    questions: Integers  # First group, first word, first step; a last row holds the totals.
    weights: Floats
    vectors: Floats  # For each word, the null ones too.
    priors: Floats


class Rates(NamedTuple):
    learning: float
    kept_features: float  # The shares that survive dropout.
    kept_units: float


@fast_kernel
def train_network(network: Network, batch: TrainingBatch, order: Integers, rates: Rates, seed: int) -> None:
    """Train in place on the questions in `order`. A row of weights shares one Adagrad sum of squares."""
    embeddings, projection, output = network
    units, outputs = output.shape
    squares, projection_squares = np.zeros(len(embeddings), np.float32), np.zeros(len(projection), np.float32)
    output_squares = np.zeros(outputs, np.float32)
    error, shared_error = np.empty(units, np.float32), np.empty(units, np.float32)
    mask = np.empty(units, np.float32)
    rng_state = np.full(1, seed)
    streaks = np.zeros(len(batch.steps), np.int64)  # How often in a row each step was predicted rightly.
    for question in order:
        first_group, first_word, first_step = batch.questions[question]
        _, last_word, last_step = batch.questions[question + 1]
        words = last_word - first_word
        groups = batch.bounds[first_group : first_group + words + 1]
        word_rows, word_bounds = _drop_out(batch.rows, groups, rates, rng_state)
        vectors, priors = batch.vectors[first_word:last_word], batch.priors[first_word:last_word]
        word_hidden = embed_words(network, word_rows, word_bounds, vectors)
        word_error, wrong_words = np.zeros((words, units), np.float32), np.zeros(words, np.int64)
        output_error, wrong_outputs = np.zeros((outputs, units), np.float32), np.zeros(outputs, np.int64)
        for step in range(first_step, last_step):
            if _uniform(rng_state) * (1 + streaks[step]) > 1:  # Mostly skip a step that is always right.
                continue
            state, count, low, high, gold, gold_output = batch.steps[step]
            their_words = batch.group_words[state + 1 : state + 1 + count]
            rows, limits = _drop_out(batch.rows, batch.bounds[state : state + count + 2], rates, rng_state)
            for unit in range(units):
                mask[unit] = (_uniform(rng_state) < rates.kept_units) / rates.kept_units
                shared_error[unit] = 0
            hidden, probs = score_step(network, word_hidden, priors, rows, limits, their_words, low, high, mask)
            probs[gold, gold_output] -= 1
            streaks[step] = streaks[step] + 1 if probs[gold, gold_output] > -_MIN_ERROR else 0
            if streaks[step]:
                continue
            for candidate in range(count):
                word, wrong = their_words[candidate], False
                for unit in range(units):
                    error[unit] = 0
                for column in range(low, high):
                    if abs(probs[candidate, column]) > _MIN_ERROR / 4:
                        gradient = batch.weights[question] * probs[candidate, column]
                        wrong = wrong_outputs[column] = wrong_words[word] = True
                        for unit in range(units):
                            error[unit] += gradient * output[unit, column]
                            output_error[column, unit] += gradient * hidden[candidate, unit]
                if wrong:
                    for unit in range(units):
                        error[unit] *= mask[unit] if hidden[candidate, unit] > 0 else np.float32(0)
                        shared_error[unit] += error[unit]
                        word_error[word, unit] += error[unit]
                    _update(embeddings, squares, rows[limits[candidate + 1] : limits[candidate + 2]], error, rates)
            _update(embeddings, squares, rows[limits[0] : limits[1]], shared_error, rates)
        for word in range(words):
            if wrong_words[word]:
                own = word_rows[word_bounds[word] : word_bounds[word + 1]]
                _update(embeddings, squares, own, word_error[word], rates)
        _update_projection(projection, projection_squares, vectors, word_error, wrong_words, rates)
        _update_output(output, output_squares, output_error, wrong_outputs, rates)


@fast_kernel
def _update_projection(
    projection: Floats, squares: Floats, vectors: Floats, word_error: Floats, wrong_words: Integers, rates: Rates
) -> None:
    error = np.empty(projection.shape[1], np.float32)
    for row in range(len(projection)):
        for unit in range(len(error)):
            error[unit] = 0
        for word in range(len(vectors)):
            if wrong_words[word]:
                value = vectors[word, row]
                for unit in range(len(error)):
                    error[unit] += value * word_error[word, unit]
        step_size = _step_size(squares, row, _mean_square(error), rates)
        for unit in range(len(error)):
            projection[row, unit] -= step_size * error[unit]


@fast_kernel
def _update_output(output: Floats, squares: Floats, errors: Floats, wrong_outputs: Integers, rates: Rates) -> None:
    for column in range(len(errors)):
        if wrong_outputs[column]:
            step_size = _step_size(squares, column, _mean_square(errors[column]), rates)
            for unit in range(len(output)):
                output[unit, column] -= step_size * errors[column, unit]


@fast_kernel
def _update(embeddings: Floats, squares: Floats, rows: Integers, error: Floats, rates: Rates) -> None:
    square = _mean_square(error)
    for row in rows:
        step_size = _step_size(squares, row, square, rates)
        for unit in range(len(error)):
            embeddings[row, unit] -= step_size * error[unit]


@fast_kernel
def _step_size(squares: Floats, row: int, square: np.float32, rates: Rates) -> np.float32:
    squares[row] += square
    return np.float32(rates.learning / np.sqrt(squares[row] + 1e-5))


@fast_kernel
def _mean_square(values: Floats) -> np.float32:
    total = np.float32(0)
    for at in range(len(values)):
        total += values[at] * values[at]
    return total / np.float32(len(values))


@fast_kernel
def _drop_out(rows: Integers, bounds: Integers, rates: Rates, rng_state: Integers) -> tuple[Integers, Integers]:
    kept, limits = np.empty(bounds[-1] - bounds[0], np.int64), np.zeros(len(bounds), np.int64)
    count = 0
    for group in range(1, len(bounds)):
        for at in range(bounds[group - 1], bounds[group]):
            kept[count] = rows[at]
            count += _uniform(rng_state) < rates.kept_features
        limits[group] = count
    return kept, limits


@fast_kernel
def _uniform(rng_state: Integers) -> float:
    """Draw uniformly from 0-1 with Knuth's MMIX generator, which is several times faster than numba's own."""
    rng_state[0] = rng_state[0] * 6364136223846793005 + 1442695040888963407
    return float(rng_state[0] >> 40 & 0xFFFFFF) * 2.0**-24
