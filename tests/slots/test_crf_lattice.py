"""The CRF's compiled code against slow, obvious versions."""

from collections import Counter, defaultdict
from itertools import pairwise, product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from tutee.kinds.slots.learners.crf.chain import TAG_BITS, Chain, Pairs, Track, _add_dense
from tutee.kinds.slots.learners.crf.lattice import decode, expect, likely_spans, move_potentials, take_disjoint
from tutee.kinds.slots.learners.crf.lbfgs import minimise
from tutee.kinds.slots.learners.crf.objective import Objective, WorkingSet
from tutee.kinds.slots.learners.crf.spread import spread_of

generators = st.integers(0, 2**32).map(np.random.default_rng)
text_lengths = st.lists(st.integers(0, 4), min_size=1, max_size=3)


def random_lattice(rng, lengths, tracks):
    tags = 2 * tracks + 1
    scores = rng.normal(0, 3, (sum(lengths), tags)).astype(np.float32)
    return scores, np.cumsum([0, *lengths]), move_potentials(rng.normal(0, 1, (tags, tags)).astype(np.float32))


def path_weights(scores, moves):
    return {
        path: np.exp(sum(float(scores[t, tag]) for t, tag in enumerate(path)))
        * np.prod([moves[move] for move in pairwise((0, *path, 0))])
        for path in product(range(len(moves)), repeat=len(scores))
    }


def spans_of(path):
    spans = []
    for t, tag in enumerate(path):
        if tag % 2:
            spans.append((t, t, tag // 2))
        elif tag and spans:
            spans[-1] = (spans[-1][0], t, spans[-1][2])
    return spans


def test_a_later_tag_follows_only_its_own_track():
    possible = move_potentials(np.zeros((5, 5), np.float32)) > 0
    assert possible[:, [0, 1, 3]].all()
    assert possible[:, 2].tolist() == [False, True, True, False, False]
    assert possible[:, 4].tolist() == [False, False, False, True, True]


@given(generators, text_lengths, st.integers(1, 2))
def test_forward_backward_sums_over_every_live_path(rng, lengths, tracks):
    scores, bounds, moves = random_lattice(rng, lengths, tracks)
    live, weights = rng.random(scores.shape) < 0.7, rng.normal(size=len(lengths))
    live[:, 0] = True
    wanted_total, wanted_marginals, wanted_moves = 0, np.zeros(scores.shape), np.zeros(moves.shape)
    for (start, end), weight in zip(pairwise(bounds), weights, strict=True):
        paths = path_weights(np.where(live, scores, -np.inf)[start:end], moves) if end > start else {}
        partition = sum(paths.values()) or 1
        wanted_total += weight * np.log(partition)
        for path, mass in paths.items():
            wanted_marginals[np.arange(start, end), path] += weight * mass / partition
            for move in pairwise((0, *path, 0)):
                wanted_moves[move] += weight * mass / partition

    marginals, flows = np.zeros_like(scores), np.zeros_like(moves)
    assert expect(scores, live, bounds, weights, moves, marginals, flows) == approx(wanted_total, abs=1e-4)
    assert marginals == approx(wanted_marginals, abs=1e-4)
    assert flows * moves == approx(wanted_moves, abs=1e-4)


@given(generators, text_lengths, st.integers(1, 2))
def test_decoding_finds_the_best_path_and_exact_probabilities(rng, lengths, tracks):
    scores, bounds, moves = random_lattice(rng, lengths, tracks)
    spans, chances, certainties = decode(scores, bounds, moves)
    for text, (start, end) in enumerate(pairwise(bounds)):
        paths = path_weights(scores[start:end], moves)
        partition, best = sum(paths.values()), max(paths, key=paths.get)
        mine = spans[:, 0] == text
        assert [(first - start, last - start, track) for _, first, last, track in spans[mine]] == spans_of(best)
        assert certainties[text] == approx(paths[best] / partition, abs=1e-4)
        masses = [sum(mass for path, mass in paths.items() if span in spans_of(path)) for span in spans_of(best)]
        assert chances[mine] == approx(np.array(masses) / partition, abs=1e-4)


@given(generators, text_lengths, st.integers(1, 2))
def test_likely_spans_and_a_choice_of_them_have_exact_probabilities(rng, lengths, tracks):
    scores, bounds, moves = random_lattice(rng, lengths, tracks)
    spans, chances, log_partitions = likely_spans(scores, bounds, moves, 0.1)
    log_masses = np.zeros(len(lengths))
    taken = take_disjoint(spans, np.arange(len(spans)), scores, bounds, moves, log_masses)
    for text, (start, end) in enumerate(pairwise(bounds)):
        paths = path_weights(scores[start:end], moves) if end > start else {(): 1.0}
        wanted = defaultdict(lambda: np.zeros(tracks))
        for path, mass in paths.items():
            for first, last, track in spans_of(path):
                wanted[first, last][track] += mass / sum(paths.values())
        mine = spans[:, 0] == text
        found = dict(zip(map(tuple, (spans[mine, 1:] - start).tolist()), chances[mine], strict=True))
        assert {run for run in wanted if wanted[run].sum() > 0.101} <= found.keys()
        assert all(found[run] == approx(wanted[run], abs=1e-4) for run in found)
        chosen = list(map(tuple, (spans[mine & taken, 1:] - start).tolist()))
        mass = sum(mass for path, mass in paths.items() if [span[:2] for span in spans_of(path)] == chosen)
        assert np.exp(log_masses[text] - log_partitions[text]) == approx(mass / sum(paths.values()), abs=1e-4)


def test_extreme_scores_on_a_long_text_stay_finite():
    scores, bounds, moves = random_lattice(np.random.default_rng(0), [20_000], 2)
    _, chances, certainties = decode(scores * 300, bounds, moves)
    assert np.isfinite(chances).all() and np.isfinite(certainties).all()


@given(generators, st.integers(0, 40))
def test_sparse_scores_are_those_of_a_dictionary(rng, count):
    names = rng.integers(0, 2**32, 12)
    weights = Counter({(int(rng.choice(names)), int(rng.integers(3))): rng.normal() for _ in range(count)})
    keys = np.array([name << TAG_BITS | tag for name, tag in sorted(weights)], np.int64)
    features, scores = rng.choice(names, (6, 4)).astype(np.uint32), np.zeros((6, 3), np.float32)
    Pairs(keys).add_scores(features, np.array([weights[pair] for pair in sorted(weights)], np.float32), scores)
    wanted = [[sum(weights[name, tag] for name in row) for tag in range(3)] for row in features.tolist()]
    assert scores == approx(np.array(wanted), abs=1e-5)


@given(generators, st.integers(0, 9), st.integers(0, 20))
def test_dense_scores_are_a_matrix_product(rng, tokens, width):
    vectors, dense = rng.integers(-127, 128, (tokens, width), np.int8), rng.normal(size=(5, width)).astype(np.float32)
    dense[0], scores = 0, np.ones((tokens, 5), np.float32)
    _add_dense(vectors, dense, scores)
    assert scores == approx(1 + vectors.astype(float) @ dense.T, abs=1e-2)


@given(generators)
def test_the_gradient_is_the_slope_of_the_loss(rng):
    tags = np.array([0, 1, 2, 3, 0, 1])
    allowed = np.eye(5, dtype=bool)[tags]
    allowed[4, 3:] = True
    work = WorkingSet(
        lengths=np.array([4, 2]),
        weights=rng.random(2) + 0.5,
        features=rng.integers(0, 5, (6, 3), np.uint32),
        prior_scores=rng.normal(size=(6, 5)).astype(np.float32),
        tags=tags,
        doubts=np.ones((6, 5), np.float32),
        live=allowed | (rng.random((6, 5)) < 0.7),
        allowed=allowed,
    )
    vectors = rng.integers(-30, 30, (6, 8), np.int8)
    objective = Objective(Chain.blank((Track("a"), Track("b")), 8), work, vectors, spread_of(vectors, 16))
    point, direction = rng.normal(0, 0.2, (2, len(objective.start()))).astype(np.float32)
    rise = objective(point + 0.01 * direction)[0] - objective(point - 0.01 * direction)[0]
    assert objective(point)[1] @ direction == approx(rise / 0.02, abs=0.02)


@given(generators)
def test_the_optimiser_finds_the_bottom_of_a_bowl(rng):
    shape, bottom = rng.normal(size=(8, 8)).astype(np.float32), rng.normal(size=8).astype(np.float32)
    curvature = shape @ shape.T + np.eye(8, dtype=np.float32)

    def bowl(point):
        return 1 + float((point - bottom) @ curvature @ (point - bottom)) / 2, curvature @ (point - bottom)

    point, _ = minimise(bowl, np.zeros(8, np.float32), lambda slope: slope / curvature.diagonal(), 60, 1e-6)
    assert point == approx(bottom, abs=0.02)


def test_the_optimiser_does_not_take_being_stuck_for_having_converged():
    def cliff(point):
        return 1e9 if point.any() else 10.0, np.ones(3, np.float32)

    point, converged = minimise(cliff, np.zeros(3, np.float32), lambda slope: slope, 8, 0.05)
    assert not point.any() and not converged
