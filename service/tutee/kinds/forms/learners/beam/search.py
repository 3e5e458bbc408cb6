"""Beam search over the machine's steps."""

import numpy as np
from numpy.typing import NDArray

from tutee.core.compiled import kernel
from tutee.core.learner import Floats
from tutee.kinds.forms.learners.beam import transitions as t
from tutee.kinds.forms.learners.beam.extraction import next_step, word_features
from tutee.kinds.forms.learners.beam.features import Integers
from tutee.kinds.forms.learners.beam.network import Network, embed_words, score_step

_SHIFT = 48


def directory_of(keys: Integers) -> Integers:
    """Map a key's top bits to where a scan of the sorted keys should start; negative keys index from the end."""
    tops = np.arange(2 ** (64 - _SHIFT), dtype=np.int64) << _SHIFT
    return np.searchsorted(keys, tops).clip(0, len(keys) - 1)


@kernel
def search(
    network: Network,
    known_keys: Integers,
    directory: Integers,
    crosses: Integers,
    starts: Integers,
    templates: Integers,
    words: Integers,
    mentions: Integers,
    vectors: Floats,
    priors: Floats,
    first: Integers,
    max_steps: int,
    width: int,
    margin: float,
) -> tuple[Integers, NDArray[np.float64]]:
    """Return finished states and their log probabilities. After `max_steps` steps, open goals are closed.

    At most `width` states are alive at a time, none more than `margin` nats behind the best.
    """
    rows, bounds = word_features(words, crosses, starts)
    _look_up(known_keys, directory, rows, bounds)
    word_hidden = embed_words(network, rows, bounds, vectors)
    mask = np.ones(len(network.output), np.float32)
    shape = (width, first.shape[0], first.shape[1])
    states, successors, scores = np.empty(shape, np.int64), np.empty(shape, np.int64), np.zeros(width)
    finished, finished_scores = np.empty((3 * width, shape[1], shape[2]), np.int64), np.empty(3 * width)
    moves, move_scores = np.empty((width + 1, 3), np.int64), np.empty(width + 1)
    _copy(first, states[0])
    alive, done = 1, 0
    floor = -np.inf  # The best finished score.
    for step in range(first.shape[1] - 2):
        count = 0
        for parent in range(alive):
            rows, bounds, choices, their_words, low, high = next_step(
                states[parent], templates, words, mentions, crosses, starts
            )
            _look_up(known_keys, directory, rows, bounds)
            _, probs = score_step(network, word_hidden, priors, rows, bounds, their_words, low, high, mask)
            if step > max_steps and low == t.CLOSE:
                high = low + 1
                probs[-1, low] += 1e-6
            least = np.exp(max(floor - margin, move_scores[width - 1] if count == width else -np.inf) - scores[parent])
            for candidate in range(len(choices)):
                for column in range(low, high):
                    if probs[candidate, column] > least:
                        score, at = scores[parent] + np.log(probs[candidate, column]), count
                        while at and move_scores[at - 1] < score:
                            move_scores[at] = move_scores[at - 1]
                            for part in range(3):
                                moves[at, part] = moves[at - 1, part]
                            at -= 1
                        move_scores[at] = score
                        moves[at, 0], moves[at, 1], moves[at, 2] = parent, choices[candidate], column
                        count = min(count + 1, width)
        alive = 0
        for move in range(count):
            if move_scores[move] < max(floor, move_scores[0]) - margin:
                break
            state = successors[alive]
            _copy(states[moves[move, 0]], state)
            t.advance(state, templates, mentions, moves[move, 1], moves[move, 2])
            if state[t.COUNTS, t.OPEN_GOAL] != t.FINISHED:
                scores[alive] = move_scores[move]
                alive += 1
            elif done < len(finished):
                _copy(state, finished[done])
                finished_scores[done], floor = move_scores[move], max(floor, move_scores[move])
                done += 1
        states, successors = successors, states
        if not alive:
            break
    return finished[:done], finished_scores[:done]


@kernel
def _look_up(known_keys: Integers, directory: Integers, keys: Integers, bounds: Integers) -> None:
    """Turn keys into rows of the network, in place, dropping those that training never saw."""
    kept = start = 0
    for group in range(1, len(bounds)):
        for at in range(start, bounds[group]):
            key = keys[at]
            row = directory[key >> _SHIFT]
            while row < len(known_keys) - 1 and known_keys[row] < key:
                row += 1
            keys[kept] = row
            kept += known_keys[row] == key
        start, bounds[group] = bounds[group], kept


@kernel
def _copy(source: Integers, target: Integers) -> None:
    for row in range(source.shape[0]):  # Compiles several times faster than a slice assignment.
        for column in range(source.shape[1]):
            target[row, column] = source[row, column]
