from dataclasses import dataclass, replace

import numpy as np
import pytest

from tutee.core.config import TrainingConfig
from tutee.core.data import Document, Example, Prediction
from tutee.core.errors import TuteeError
from tutee.core.learner import Capabilities
from tutee.kinds.slots.kind import SLOTS
from tutee.kinds.slots.value import Slots, Span
from tutee.kinds.trees.tokens import document_of
from tutee.semisupervised.cotraining import Cotraining, agreements, drawn
from tutee.semisupervised.methods import select
from tutee.semisupervised.pool import teachable
from tutee.semisupervised.run import Run
from tutee.semisupervised.settings import CotrainingSettings, make_settings
from tutee.training.trainer import make_trainer


@dataclass(frozen=True)
class View:
    """Labels a text of two words by one of them, if it has seen that word."""

    word: int
    known: tuple = ()
    capabilities = Capabilities()

    def fit(self, examples, previous, resources):
        return View(self.word, tuple(examples))

    def predict(self, documents):
        labels = {one.document.text.split()[self.word]: one.value for one in self.known}
        values = [labels.get(document.text.split()[self.word]) for document in documents]
        return [Prediction(value, 0.0 if value is None else 0.9) for value in values]


def example(text, label):
    return Example(Document(text, text), Slots((Span(0, 1, label),)))


def texts(*lines):
    return [Document(line, line) for line in lines]


def views(*words):
    trainer = make_trainer(TrainingConfig("slots", "rapier"))
    return [replace(trainer, learner=View(word)) for word in words]


SEEDS = [example("a p", "left"), example("x u", "right")]
CHAINS = texts("a q", "b q", "b r", "c r", "x v", "y v")  # Each shares one word with the one before.
DEV = [example("c s", "left"), example("y w", "right")]


def finished(trainers, settings, pool=CHAINS, dev=DEV):
    run = Run(Cotraining(trainers, SEEDS, settings), pool, dev)
    list(run.rounds())
    return run


@pytest.mark.parametrize("method", ["surer", "top", "above", "difference", "intersection"])
def test_two_views_carry_a_label_along_a_chain(method):
    run = finished(views(0, 1), CotrainingSettings(6, 6, method, share=1.0))
    assert run.curve[0].score == 0
    assert run.best.score == 100


def test_one_view_learns_nothing_from_itself():
    run = finished(views(0), CotrainingSettings(6, 6))
    assert run.curve[-1].taught == 2
    assert run.best == (0, 0, 0.0)


def test_one_way_the_partner_is_never_taught():
    cotraining = Cotraining(views(0, 1), SEEDS, CotrainingSettings(3, 2, "top", share=1.0, one_way=True))
    state = cotraining.run_round(start := cotraining.start(), texts("a q", "b p"))
    assert [list(own) for own in state.taught] == [texts("b p"), []]
    assert state.models[1] is start.models[1]


def test_machine_labels_weigh_less_than_peoples():
    run = finished(views(0, 1), CotrainingSettings(2, 6, weight=0.25), dev=())
    assert {(one in SEEDS, one.weight) for one in run.model.spans.known} == {(True, 1.0), (False, 0.25)}


def test_a_text_drawn_again_loses_its_old_label():
    cotraining, cache = Cotraining(views(0), SEEDS, CotrainingSettings(9, 2, "above")), texts("m n", "n o")
    left, right = (seed.value for seed in SEEDS)
    state = cotraining.teach(cotraining.start(), cache, [[Prediction(left, 0.9), Prediction(left, 0.9)]])
    state = cotraining.teach(state, cache, [[Prediction(right, 0.9), Prediction(left, 0.1)]])
    assert state.taught == [{cache[0]: right}]


def test_the_best_round_is_kept_when_later_ones_are_worse():
    run = finished(views(0, 1), CotrainingSettings(2, 1, "top"), texts("b p", "b u"), [example("b z", "left")])
    assert [point.score for point in run.curve] == [0, 100, 0]
    assert run.model.predict(texts("b z"))[0].value == SEEDS[0].value


CERTAINTIES = np.array([[0.95, 0.2, 0.7, 0.6, 0.0], [0.9, 0.85, 0.3, 0.65, 0.0]])
AGREEMENT = np.array([1.0, 0.1, 0.5, 0.9, 1.0])


@pytest.mark.parametrize(
    ("settings", "teachers"),
    [
        ({"select": "top", "share": 0.4}, {0: 1, 1: 1}),
        ({"select": "top", "share": 1.0}, {0: 1, 1: 1, 2: 1, 3: 1}),
        ({"select": "above", "threshold": 0.65}, {0: 1, 1: 1, 3: 1}),
        ({"select": "difference"}, {1: 1, 3: 1}),
        ({"select": "difference", "threshold": 0.1}, {1: 1}),
        ({"select": "intersection", "share": 0.4}, {1: 1}),
        ({"select": "agreement"}, {0: 0, 3: 1}),
        ({"select": "surer", "share": 0.6}, {0: 0, 1: 1, 2: 0}),
    ],
)
def test_each_method_picks_its_own_texts(settings, teachers):
    assert select(CotrainingSettings(1, 5, **settings), 0, CERTAINTIES, AGREEMENT) == teachers


def test_a_method_that_compares_needs_two_learners():
    with pytest.raises(TuteeError, match="compares two learners"):
        Cotraining(views(0), SEEDS, CotrainingSettings(1, 1, "agreement"))


def test_agreement_is_the_f1_between_two_labels():
    one, two = Slots((Span(0, 1, "a"),)), Slots((Span(0, 1, "a"), Span(2, 3, "b")))
    guesses = [[Prediction(value, 1.0) for value in own] for own in ([one, Slots(), None], [two, Slots(), None])]
    assert agreements(SLOTS, texts("a b", "a b", "a b"), guesses) == pytest.approx([2 / 3, 1, 0])


def test_caches_are_fresh_until_the_pool_is_used_up():
    assert [drawn(5, 2, done) for done in range(3)] == [[0, 1], [2, 3], [4, 0]]
    assert drawn(2, 30, 7) == [0, 1]


def test_the_pool_has_no_labelled_repeated_or_held_out_text():
    trainer = make_trainer(TrainingConfig("trees", "pcfg"))
    labelled, held_out = document_of("1", ["It", "rains", "."]), document_of("2", ["-LRB-", "Up", "5", "-RRB-"])
    candidates = texts("It rains.", "(up 7)", " ", "It snows.", "It  snows .", "It hails.", "It thaws.")
    assert teachable(trainer, candidates, [labelled], [held_out], 2) == texts("It snows.", "It hails.")


def test_the_default_effort_depends_on_the_texts_not_on_the_rounds():
    trainers, short, long = views(0), texts("a b") * 100, texts("word " * 1000) * 100
    assert make_settings(trainers, 50_000, short).texts == 3000
    assert make_settings(trainers, 50_000, short, rounds=100).cache == 30
    assert make_settings(trainers, 50_000, long).texts < 150
    assert make_settings(trainers, 7, short) == CotrainingSettings(1, 7)
    assert make_settings(trainers, 50_000, short[:2]).texts < 150


def test_the_best_learner_teaches_but_is_not_taught_by_default():
    best, other = (make_trainer(TrainingConfig("slots", name, encoder="none")) for name in ("crf", "rapier"))
    assert make_settings([other, best], 100, CHAINS).one_way
    assert make_settings([best, other], 100, CHAINS).select == "agreement"
    assert make_settings([best], 100, CHAINS).select == "surer"
