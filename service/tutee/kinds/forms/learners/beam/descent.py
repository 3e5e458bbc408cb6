"""Train one network on the right steps of each form, by Adagrad with dropout on features and on hidden units."""

from typing import NamedTuple

import numpy as np

from tutee.core.compiled import fast_kernel
from tutee.core.learner import Floats
from tutee.kinds.forms.learners.beam.features import Integers
from tutee.kinds.forms.learners.beam.network import Network, embed_words, score_step

_SLIGHT = 1e-2  # Errors smaller than this are not worth passing back.


class Lesson(NamedTuple):
    """All the derivations, flat. A group is the features of a word, of a state or of a candidate."""

    rows: Integers  # Of each feature, in the network.
    bounds: Integers  # Group g has the features from bounds[g] to bounds[g + 1].
    group_words: Integers  # For a candidate, its word in the question.
    steps: Integers  # The state's group, the number of candidates, the outputs' range, the right candidate and output.
    questions: Integers  # First group, first word, first step; a last row holds the totals.
    weights: Floats
    vectors: Floats  # For each word, the null ones too.
    leanings: Floats


class Rates(NamedTuple):
    learning: float
    keep: float  # The share of features that survive dropout.
    gate: float  # The share of hidden units that are kept.


@fast_kernel
def descend(network: Network, lesson: Lesson, order: Integers, rates: Rates, seed: int) -> None:
    """Learn, in place, from the questions in `order`. A row of weights shares one Adagrad sum."""
    embeddings, projection, output = network
    units, outputs = output.shape
    squares, projection_squares = np.zeros(len(embeddings), np.float32), np.zeros(len(projection), np.float32)
    output_squares, gates = np.zeros(outputs, np.float32), np.empty(units, np.float32)
    error, shared_error = np.empty(units, np.float32), np.empty(units, np.float32)
    dice, streaks = np.full(1, seed), np.zeros(len(lesson.steps), np.int64)
    for question in order:
        first_group, first_word, first_step = lesson.questions[question]
        _, last_word, last_step = lesson.questions[question + 1]
        words = last_word - first_word
        word_rows, word_bounds = _drop_out(
            lesson.rows, lesson.bounds[first_group : first_group + words + 1], rates, dice
        )
        vectors, leanings = lesson.vectors[first_word:last_word], lesson.leanings[first_word:last_word]
        word_hidden = embed_words(network, word_rows, word_bounds, vectors)
        word_error, wrong_words = np.zeros((words, units), np.float32), np.zeros(words, np.int64)
        output_error, wrong_outputs = np.zeros((outputs, units), np.float32), np.zeros(outputs, np.int64)
        for step in range(first_step, last_step):
            if _roll(dice) * (1 + streaks[step]) > 1:  # A step that is always taken rightly is seldom looked at.
                continue
            state, count, low, high, right, right_output = lesson.steps[step]
            their_words = lesson.group_words[state + 1 : state + 1 + count]
            rows, limits = _drop_out(lesson.rows, lesson.bounds[state : state + count + 2], rates, dice)
            for unit in range(units):
                gates[unit] = (_roll(dice) < rates.gate) / rates.gate
                shared_error[unit] = 0
            hidden, chances = score_step(network, word_hidden, leanings, rows, limits, their_words, low, high, gates)
            chances[right, right_output] -= 1
            streaks[step] = streaks[step] + 1 if chances[right, right_output] > -_SLIGHT else 0
            if streaks[step]:
                continue
            for candidate in range(count):
                word, wrong = their_words[candidate], False
                for unit in range(units):
                    error[unit] = 0
                for column in range(low, high):
                    if abs(chances[candidate, column]) > _SLIGHT / 4:
                        slope = lesson.weights[question] * chances[candidate, column]
                        wrong = wrong_outputs[column] = wrong_words[word] = True
                        for unit in range(units):
                            error[unit] += slope * output[unit, column]
                            output_error[column, unit] += slope * hidden[candidate, unit]
                if wrong:
                    for unit in range(units):
                        error[unit] *= gates[unit] if hidden[candidate, unit] > 0 else np.float32(0)
                        shared_error[unit] += error[unit]
                        word_error[word, unit] += error[unit]
                    _correct(embeddings, squares, rows[limits[candidate + 1] : limits[candidate + 2]], error, rates)
            _correct(embeddings, squares, rows[limits[0] : limits[1]], shared_error, rates)
        for word in range(words):
            if wrong_words[word]:
                own = word_rows[word_bounds[word] : word_bounds[word + 1]]
                _correct(embeddings, squares, own, word_error[word], rates)
        _correct_projection(projection, projection_squares, vectors, word_error, wrong_words, rates)
        _correct_output(output, output_squares, output_error, wrong_outputs, rates)


@fast_kernel
def _correct_projection(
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
        stride = _stride(squares, row, _mean_square(error), rates)
        for unit in range(len(error)):
            projection[row, unit] -= stride * error[unit]


@fast_kernel
def _correct_output(output: Floats, squares: Floats, errors: Floats, wrong_outputs: Integers, rates: Rates) -> None:
    for column in range(len(errors)):
        if wrong_outputs[column]:
            stride = _stride(squares, column, _mean_square(errors[column]), rates)
            for unit in range(len(output)):
                output[unit, column] -= stride * errors[column, unit]


@fast_kernel
def _correct(embeddings: Floats, squares: Floats, rows: Integers, error: Floats, rates: Rates) -> None:
    square = _mean_square(error)
    for row in rows:
        stride = _stride(squares, row, square, rates)
        for unit in range(len(error)):
            embeddings[row, unit] -= stride * error[unit]


@fast_kernel
def _stride(squares: Floats, row: int, square: np.float32, rates: Rates) -> np.float32:
    squares[row] += square
    return np.float32(rates.learning / np.sqrt(squares[row] + 1e-5))


@fast_kernel
def _mean_square(values: Floats) -> np.float32:
    total = np.float32(0)
    for at in range(len(values)):
        total += values[at] * values[at]
    return total / np.float32(len(values))


@fast_kernel
def _drop_out(rows: Integers, bounds: Integers, rates: Rates, dice: Integers) -> tuple[Integers, Integers]:
    kept, limits = np.empty(bounds[-1] - bounds[0], np.int64), np.zeros(len(bounds), np.int64)
    count = 0
    for group in range(1, len(bounds)):
        for at in range(bounds[group - 1], bounds[group]):
            kept[count] = rows[at]
            count += _roll(dice) < rates.keep
        limits[group] = count
    return kept, limits


@fast_kernel
def _roll(dice: Integers) -> float:
    """Uniform in 0-1, by Knuth's MMIX generator, whose state is `dice`. Several times faster than numba's own."""
    dice[0] = dice[0] * 6364136223846793005 + 1442695040888963407
    return float(dice[0] >> 40 & 0xFFFFFF) * 2.0**-24
