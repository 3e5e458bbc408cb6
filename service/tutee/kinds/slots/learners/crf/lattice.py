"""Forward-backward and Viterbi over many sequences laid end to end.

Tag 0 is outside; a track `k` has the tags `2k + 1` (first token of a span) and `2k + 2` (later token). A sequence
starts after an outside tag and ends before one. `moves[i, j]` is the potential of going from tag `i` to tag `j`.
A cell (a token's tag) that is not `live` is on no path and costs next to nothing.
"""

import numpy as np
from numpy.typing import NDArray

from tutee.core.compiled import fast_kernel
from tutee.core.learner import Floats

Doubles = NDArray[np.float64]
Indices = NDArray[np.int64]
Cells = NDArray[np.bool_]

_DEEPEST = -200.0  # No live cell falls further below a token's best, so that some path always survives.


def move_potentials(transitions: Floats) -> Doubles:
    """The potentials of the moves between tags. A later tag can follow only its own track's tags."""
    tags = np.arange(len(transitions))
    track = (tags + 1) // 2
    possible = (tags % 2 == 1) | (tags == 0) | (track[:, None] == track)
    return np.where(possible, np.exp(transitions.clip(-30, 30), dtype=np.float64), 0.0)


@fast_kernel
def _forward(scores: Floats, live: Cells, moves: Doubles, alpha: Doubles, ahead: Doubles) -> float:
    """The log partition of one sequence. Leaves each row of `alpha` summing to 1, and scaled potentials in `ahead`."""
    length, tags = scores.shape
    log_partition = 0.0
    for t in range(length):
        top = -1e30
        for j in range(tags):
            alpha[t, j] = moves[0, j] if t == 0 else 0.0
            if live[t, j]:
                top = max(top, np.float64(scores[t, j]))
        for i in range(tags if t else 0):
            before = alpha[t - 1, i]
            if before > 0.0:
                for j in range(tags):
                    alpha[t, j] += before * moves[i, j]
        total = 0.0
        for j in range(tags):
            ahead[t, j] = np.exp(max(scores[t, j] - top, _DEEPEST)) if live[t, j] else 0.0
            total += alpha[t, j] * ahead[t, j]
        for j in range(tags):
            ahead[t, j] /= total
            alpha[t, j] *= ahead[t, j]
        log_partition += top + np.log(total)
    closing = 0.0
    for i in range(tags):
        closing += alpha[length - 1, i] * moves[i, 0]
        ahead[length, i] = 0.0
    ahead[length, 0] = 1.0 / closing
    return float(log_partition + np.log(closing))


@fast_kernel
def _backward(length: int, moves: Doubles, alpha: Doubles, ahead: Doubles, weight: float, flows: Doubles) -> None:
    """Turns `alpha` into marginals, and `ahead[t, j]` into the weight of all that follows a move into that cell.

    `flows * moves` grows by `weight` times the expected count of each move.
    """
    tags = len(moves)
    for t in range(length - 1, -1, -1):
        for i in range(tags):
            beta = 0.0
            if alpha[t, i] > 0.0:
                for j in range(tags):
                    beta += moves[i, j] * ahead[t + 1, j]
                if weight != 0.0:
                    share = weight * alpha[t, i]
                    for j in range(tags):
                        flows[i, j] += share * ahead[t + 1, j]
            alpha[t, i] *= beta
            ahead[t, i] *= beta
    for j in range(tags):
        flows[0, j] += weight * ahead[0, j]


@fast_kernel
def expect(
    scores: Floats, live: Cells, bounds: Indices, weights: Doubles, moves: Doubles, marginals: Floats, flows: Doubles
) -> float:
    """The weighted sum of the sequences' log partitions. Its gradient is added to `marginals` and `flows`."""
    tags = len(moves)
    longest = _longest(bounds)
    alpha, ahead = np.empty((longest, tags)), np.empty((longest + 1, tags))
    total = 0.0
    for sequence in range(len(bounds) - 1):
        start, end, weight = bounds[sequence], bounds[sequence + 1], weights[sequence]
        if end > start:
            total += weight * _forward(scores[start:end], live[start:end], moves, alpha, ahead)
            _backward(end - start, moves, alpha, ahead, weight, flows)
            for t in range(end - start):
                for j in range(tags):
                    marginals[start + t, j] += weight * alpha[t, j]
    return total


@fast_kernel
def _longest(bounds: Indices) -> int:
    longest = 0
    for sequence in range(len(bounds) - 1):
        longest = max(longest, bounds[sequence + 1] - bounds[sequence])
    return longest


@fast_kernel
def _viterbi(scores: Floats, steps: Floats, best: Floats, path: Indices) -> float:
    """Writes the best path of one sequence and returns its score. `steps` is the log of `moves`."""
    length, tags = scores.shape
    for t in range(length):
        for j in range(tags):
            best[t, j] = steps[0, j] + (best[t - 1, 0] if t else np.float32(0.0))
        for i in range(1, tags if t else 0):
            before = best[t - 1, i]
            for j in range(tags):
                through = before + steps[i, j]
                best[t, j] = through if through > best[t, j] else best[t, j]
        level = best[t, 0] + scores[t, 0]  # Keeps the numbers small however long the text is.
        for j in range(tags):
            best[t, j] += scores[t, j] - level
    total, following = 0.0, 0
    for t in range(length - 1, -1, -1):
        tag = 0
        for i in range(1, tags):
            if best[t, i] + steps[i, following] > best[t, tag] + steps[tag, following]:
                tag = i
        total += np.float64(scores[t, tag]) + steps[tag, following]
        path[t] = following = tag
    return float(total + steps[0, following])


@fast_kernel
def _decode(
    scores: Floats, live: Cells, bounds: Indices, moves: Doubles, steps: Floats, spans: Indices, chances: Doubles,
    certainties: Doubles,
) -> int:  # fmt: skip
    tags = len(moves)
    longest = _longest(bounds)
    alpha, ahead, flows = np.empty((longest, tags)), np.empty((longest + 1, tags)), np.zeros((tags, tags))
    best, path = np.empty((longest, tags), np.float32), np.empty(longest, np.int64)
    found = 0
    for sequence in range(len(bounds) - 1):
        start, end = bounds[sequence], bounds[sequence + 1]
        if end == start:
            continue
        log_partition = _forward(scores[start:end], live[start:end], moves, alpha, ahead)
        _backward(end - start, moves, alpha, ahead, 0.0, flows)
        certainties[sequence] = np.exp(min(_viterbi(scores[start:end], steps, best, path) - log_partition, 0.0))
        for t in range(end - start):
            tag = path[t]
            if tag == 0:
                continue
            if tag % 2:
                spans[found, 0], spans[found, 1], spans[found, 3] = sequence, start + t, tag // 2
                chances[found] = alpha[t, tag]
                found += 1
            spans[found - 1, 2] = start + t
            later, onward = tag + tag % 2, 1e-300
            for j in range(tags):
                onward += moves[tag, j] * ahead[t + 1, j]
            goes_on = min(moves[tag, later] * ahead[t + 1, later] / onward, 1.0)
            chances[found - 1] *= goes_on if t + 1 < end - start and path[t + 1] == later else 1.0 - goes_on
    return found


def decode(scores: Floats, bounds: Indices, moves: Doubles) -> tuple[Indices, Doubles, Doubles]:
    """Rows of (sequence, first token, last token, track), their probabilities, and each best labelling's."""
    spans, chances = np.empty((len(scores), 4), np.int64), np.empty(len(scores))
    certainties = np.ones(len(bounds) - 1)
    steps = np.log(moves, out=np.full_like(moves, -1e30), where=moves > 0).astype(np.float32)
    found = _decode(scores, np.ones(scores.shape, np.bool_), bounds, moves, steps, spans, chances, certainties)
    return spans[:found], chances[:found].clip(0, 1), certainties


@fast_kernel
def _likely_spans(
    scores: Floats, live: Cells, bounds: Indices, moves: Doubles, least: float, spans: Indices, chances: Doubles,
    log_partitions: Doubles,
) -> int:  # fmt: skip
    tags = len(moves)
    longest = _longest(bounds)
    alpha, ahead, flows = np.empty((longest, tags)), np.empty((longest + 1, tags)), np.zeros((tags, tags))
    running = np.empty(tags // 2)  # By track, the probability of a span that starts at `first` and reaches `last`.
    found = 0
    for sequence in range(len(bounds) - 1):
        start, end = bounds[sequence], bounds[sequence + 1]
        if end == start:
            continue
        log_partitions[sequence] = _forward(scores[start:end], live[start:end], moves, alpha, ahead)
        _backward(end - start, moves, alpha, ahead, 0.0, flows)
        for first in range(end - start):
            for track in range(len(running)):
                running[track] = alpha[first, 2 * track + 1]
            last = first
            while running.sum() >= least:
                for track in range(len(running)):
                    tag, later, onward = 2 * track + 1 + (last > first), 2 * track + 2, 1e-300
                    for j in range(tags):
                        onward += moves[tag, j] * ahead[last + 1, j]
                    goes_on = min(moves[tag, later] * ahead[last + 1, later] / onward, 1.0)
                    chances[found, track] = running[track] * (1.0 - goes_on)
                    running[track] *= goes_on
                if chances[found].sum() >= least:
                    spans[found, 0], spans[found, 1], spans[found, 2] = sequence, start + first, start + last
                    found += 1
                last += 1
    return found


def likely_spans(scores: Floats, bounds: Indices, moves: Doubles, least: float) -> tuple[Indices, Doubles, Doubles]:
    """The stretches that are a span, of whichever track, with a probability of at least `least`. They may overlap.

    Gives rows of (sequence, first token, last token), each one's probability by track, and the log partitions.
    """
    room = int(len(scores) / least) + 2
    spans, chances = np.empty((room, 3), np.int64), np.empty((room, len(moves) // 2))
    log_partitions = np.zeros(len(bounds) - 1)
    live = np.ones(scores.shape, np.bool_)
    found = _likely_spans(scores, live, bounds, moves, least, spans, chances, log_partitions)
    return spans[:found], chances[:found], log_partitions


@fast_kernel
def chances_of(spans: Indices, scores: Floats, bounds: Indices, moves: Doubles) -> Doubles:
    """The probability by track of each row of (sequence, first token, last token). Rows are in order of sequence."""
    tags = len(moves)
    longest = _longest(bounds)
    alpha, ahead, flows = np.empty((longest, tags)), np.empty((longest + 1, tags)), np.zeros((tags, tags))
    live, chances = np.ones((longest, tags), np.bool_), np.empty((len(spans), tags // 2))
    for span in range(len(spans)):
        start, end = bounds[spans[span, 0]], bounds[spans[span, 0] + 1]
        if span == 0 or spans[span, 0] != spans[span - 1, 0]:
            _forward(scores[start:end], live, moves, alpha, ahead)
            _backward(end - start, moves, alpha, ahead, 0.0, flows)
        first, last = spans[span, 1] - start, spans[span, 2] - start
        for track in range(tags // 2):
            chance = alpha[first, 2 * track + 1]
            for t in range(first, last + 1):
                tag, later, onward = 2 * track + 1 + (t > first), 2 * track + 2, 1e-300
                for j in range(tags):
                    onward += moves[tag, j] * ahead[t + 1, j]
                goes_on = min(moves[tag, later] * ahead[t + 1, later] / onward, 1.0)
                chance *= goes_on if t < last else 1.0 - goes_on
            chances[span, track] = chance
    return chances


@fast_kernel
def take_disjoint(
    spans: Indices, order: Indices, scores: Floats, bounds: Indices, moves: Doubles, log_masses: Doubles
) -> Cells:
    """Take each span of `order` that overlaps none taken before it, and say which were taken.

    `log_masses` gets, for each sequence, the log weight of the paths that have just those spans, of whichever tracks.
    """
    tags = len(moves)
    taken, live = np.zeros(len(spans), np.bool_), np.zeros(scores.shape, np.bool_)
    live[:, 0] = True
    for span in order:
        first, last = spans[span, 1], spans[span, 2]
        if live[first : last + 1, 0].all():
            taken[span] = True
            live[first : last + 1, 0] = False
            live[first, 1::2] = True
            live[first + 1 : last + 1, 2::2] = True
    longest = _longest(bounds)
    alpha, ahead = np.empty((longest, tags)), np.empty((longest + 1, tags))
    for sequence in range(len(bounds) - 1):
        start, end = bounds[sequence], bounds[sequence + 1]
        if end > start:
            log_masses[sequence] = _forward(scores[start:end], live[start:end], moves, alpha, ahead)
    return taken
