import json
from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.trees.helpers import example_of, sample_trees
from tutee.core.data import Document
from tutee.core.learner import Resources, Saved
from tutee.encoders.pretrained import open_encoder
from tutee.kinds.trees import metric
from tutee.kinds.trees.learners.span import LEARNER, network
from tutee.kinds.trees.learners.span.chart import LONGEST, best_spans, span_marginals
from tutee.kinds.trees.learners.span.functions import Variants
from tutee.kinds.trees.tokens import words_of
from tutee.kinds.trees.value import Tree

TRAIN, HELD_OUT = sample_trees()[:48], sample_trees()[48:]


@pytest.fixture(scope="module")
def english():
    return Resources(open_encoder("english"))


@pytest.fixture(scope="module")
def model(english):
    return LEARNER.fit(TRAIN, None, english)


def predict(model, examples):
    return model.predict([example.document for example in examples])


def report(model, examples):
    return metric.report([example.value for example in examples], [guess.value for guess in predict(model, examples)])


def bracketings(size):
    """Every set of nested spans with a root, each span a start and a length."""
    spans = [(start, length) for start in range(size) for length in range(1, min(size - start + 1, size))]
    for count in range(len(spans) + 1):
        for chosen in combinations(spans, count):
            if not any(a < b < a + m < b + n for (a, m), (b, n) in combinations(chosen, 2)):
                yield [*chosen, (0, size)]


@given(st.lists(st.integers(1, 4), min_size=1, max_size=3), st.integers(0, 1000))
def test_the_charts_agree_with_listing_every_tree(sizes, seed):
    firsts = np.cumsum([0, *(size + 1 for size in sizes)])
    scores = np.random.default_rng(seed).normal(0, 2, (firsts[-1], max(sizes) + 1)).astype(np.float32)
    chances, chosen = span_marginals(scores, firsts), np.zeros(scores.shape, bool)
    best_spans(scores, firsts, chosen, np.zeros(len(sizes)))
    for first, last in pairwise(firsts):
        trees = list(bracketings(last - first - 1))
        odds = np.exp([sum(float(scores[first:last][span]) for span in tree) for tree in trees])
        expected = np.zeros_like(chances[first:last])
        for tree, chance in zip(trees, odds / odds.sum(), strict=True):
            expected[tuple(zip(*tree, strict=True))] += chance
        assert np.allclose(chances[first:last], expected, atol=1e-5)
        assert set(map(tuple, np.argwhere(chosen[first:last]))) == set(trees[odds.argmax()])


@pytest.mark.parametrize(("left", "right"), [(99, 99), (-99, -99), (99, -99), (-99, 99)])
def test_extreme_scores_on_the_longest_sentence_give_probabilities(left, right):
    scores = np.full((LONGEST + 1, LONGEST + 1), right, np.float32)
    scores[: LONGEST // 2] = left
    chances = span_marginals(scores, np.array([0, LONGEST + 1]))
    assert ((chances >= 0) & (chances <= 1.001)).all()


def test_the_gradient_is_the_slope_of_the_loss(monkeypatch):
    monkeypatch.setattr(network, "NEGLIGIBLE", 0)
    random = np.random.default_rng(0)
    weights = network.new_weights(8, random)
    for name in ("chain", "function", "tag", "role"):
        weights[name] = random.normal(0, 0.3, (2, weights[name].shape[1])).astype(np.float32)
    spans, chains, classes = np.array([(1, 2), (0, 3)]), np.array([0, 1]), np.array([0, 1, 1])
    rows = random.integers(-99, 99, (3, 8), np.int8)
    variants = Variants([("NP", ()), ("NP", ("SBJ",))])
    instance = network.Instance(
        rows, spans, chains, np.array([(0, 1), (1, 0), (1, 1)]), classes, classes, 0.5, np.zeros(2, bool)
    )

    def loss(weights):
        def surprise(name, units, wanted):
            return -np.log(network.softmax(units @ weights[name].T)[np.arange(len(wanted)), wanted]).sum()

        net = network.Forward(weights, [instance.rows])
        totals = [sum(float(net.scores[span]) for span in tree) for tree in bracketings(3)]
        return instance.weight * (
            np.logaddexp.reduce(totals) - net.scores[1, 2] - net.scores[0, 3]
            + network.CHAIN_WEIGHT * surprise("chain", net.span_units(spans), chains)
            + network.FUNCTION_WEIGHT * surprise("function", net.span_units(spans[[0, 1, 1]]), np.array([1, 0, 1]))
            + network.TAG_WEIGHT * surprise("tag", net.words, classes)
            + network.ROLE_WEIGHT * surprise("role", net.words, classes)
        )  # fmt: skip

    for name, gradient in network.gradients(weights, [instance], variants, ()).items():
        step = 0.002 * gradient / np.linalg.norm(gradient)
        rise = loss(weights | {name: weights[name] + step}) - loss(weights | {name: weights[name] - step})
        assert rise / 0.004 == pytest.approx(np.linalg.norm(gradient), rel=0.03), name


def test_it_parses_and_tags_new_sentences(model):
    figures = report(model, HELD_OUT)
    assert figures["score"] > 75 and figures["tagging_accuracy"] > 75 and figures["function_tags_f1"] > 70


def test_wrong_brackets_are_less_certain_and_doubts_have_reasons(model):
    certainties = {True: [], False: []}
    for example, guess in zip(HELD_OUT, predict(model, HELD_OUT), strict=True):
        assert 0 < guess.certainty <= 1 and set(guess.parts) == set(guess.value.parts())
        for part, (certainty, reason) in guess.parts.items():
            certainties[part in example.value.parts()].append(certainty)
            assert bool(reason) == (certainty < 0.8)
    assert np.mean(certainties[False]) + 0.1 < np.mean(certainties[True])


@pytest.mark.parametrize("tagged", [0, 12])
def test_it_learns_from_trees_without_tags(english, tagged):
    examples = [*TRAIN[:tagged], *(replace(e, value=e.value.without_tags()) for e in TRAIN[tagged:])]
    figures = report(LEARNER.fit(examples, None, english), HELD_OUT)
    assert figures["score"] > 75 and ("tagging_accuracy" in figures) == bool(tagged)


def test_a_saved_model_carries_on_with_a_changed_tree_and_a_new_label(model, english):
    saved = model.save()
    loaded = LEARNER.load(Saved(json.loads(json.dumps(saved.meta)), saved.arrays), english)
    assert LEARNER.fit(TRAIN, loaded, english) is loaded
    changed = example_of("(S (NP The ferry) (VP leaves (NP (NP the harbour) (WHEN at (NP (NP dawn))))) .)")
    warm = LEARNER.fit([changed, *TRAIN[1:]], loaded, english)
    assert predict(warm, [changed])[0].value.parts() == changed.value.parts()
    assert predict(loaded, HELD_OUT) == predict(model, HELD_OUT)


@pytest.mark.parametrize("heavy", ["A", "B"])
def test_the_heavier_of_two_trees_wins_without_an_encoder(heavy):
    examples = [example_of(f"(S ({label} 渡 船) 来 了)", 1 if label == heavy else 0.1) for label in "AB"]
    first, second = (predict(LEARNER.fit(examples, None, Resources()), examples) for _ in range(2))
    assert first == second and first[0].value.constituents[0] == (0, 2, heavy, ())


def test_older_trees_are_silent_about_a_label_that_was_added():
    before, after = example_of("(S (NP about ten geese) left)"), example_of("(S (NP (QP about ten) geese) left)")
    for known, expected in ((None, before), (frozenset({"S", "NP"}), after)):
        model = LEARNER.fit([*[replace(before, known_labels=known)] * 5, after], None, Resources())
        assert predict(model, [after])[0].value == expected.value


def test_no_trees_give_no_parse(model, english):
    assert predict(LEARNER.fit([], model, english), TRAIN[:1])[0].value is None
    assert model.predict([]) == []


def test_very_long_sentences_are_learned_and_parsed_in_pieces():
    long = example_of(f"(S {'(S (NP the fog) (VP lifted)) ; ' * 32})")
    model = LEARNER.fit([long, example_of(f"(S {'fog ' * 130})")], None, Resources())
    documents = [Document("1", "the fog lifted ; " * 1000), Document("2", "fog")]
    guesses = model.predict(documents)
    for document, guess in zip(documents, guesses, strict=True):
        assert Tree.from_spans(words_of(document), guess.value.constituents) == guess.value
    assert guesses[0].certainty == 0
