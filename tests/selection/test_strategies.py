import random
import string
from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from tests.slots.helpers import postings
from tutee.core.config import TrainingConfig
from tutee.core.data import Document, Evidence, Example, Part, Prediction
from tutee.core.errors import TuteeError
from tutee.core.kind import Reading
from tutee.kinds.slots.value import Asked, Slots, Span
from tutee.kinds.slots.value import Choice as Answered
from tutee.selection import check_strategy, make_strategy
from tutee.selection.committee import disagreement
from tutee.selection.strategy import QueryContext
from tutee.training.trainer import make_trainer

CASES = [(name, "crf") for name in ("auto", "certainty", "committee", "committee:crf+rapier", "random")]
CASES += [("whisk", "rapier"), ("auto", "rapier")]


def pool():
    return [example.document for example in postings()[100:160]]


def trainer_for(strategy, learner=None, kind="slots", encoder="none"):
    return make_trainer(TrainingConfig(kind, learner, strategy, encoder=encoder))


@cache
def situation_for(strategy, learner="crf", count=8, encoder="none"):
    trainer, examples = trainer_for(strategy, learner, encoder=encoder), postings()[:count]
    return QueryContext(trainer, trainer.fit(examples), examples)


def choices(context, documents, size):
    strategy = make_strategy(context)
    return strategy.choose(documents, strategy.priorities(documents), size)


def chosen(context, documents, size):
    return [documents[choice.position] for choice in choices(context, documents, size)]


class Told:
    """A model whose guess is a text's first word, with the label and certainty that the text's id gives."""

    def predict(self, documents):
        return [self._guess(document.text, *document.id.split()) for document in documents]

    def _guess(self, text, label, certainty):
        span = Span(0, text.index(" "), label)
        return Prediction(Slots((span,)), float(certainty), {Part(label, span[:2]): Evidence(float(certainty))})


def told(strategy, examples=(), encoder="none"):
    return QueryContext(trainer_for(strategy, encoder=encoder), Told(), examples)


@pytest.mark.parametrize("case", CASES)
def test_shards_and_hosts_agree_and_the_batch_is_full(case):
    context, documents = situation_for(*case), pool()
    whole, other_host = make_strategy(context).priorities(documents), make_strategy(context)
    assert [*other_host.priorities(documents[:7]), *other_host.priorities(documents[7:])] == pytest.approx(whole)
    batch = other_host.choose(documents, whole, 10)
    assert len({choice.position for choice in batch}) == 10 and all(choice.reason for choice in batch)
    assert sorted(choice.position for choice in other_host.choose(documents, whole, 99)) == list(range(60))
    assert other_host.choose([], other_host.priorities([]), 5) == []


@pytest.mark.parametrize("case", CASES)
def test_no_labels_and_empty_texts_are_no_obstacle(case):
    assert len(chosen(situation_for(*case, count=0), [Document("e", ""), *pool()[:5]], 6)) == 6


@pytest.mark.parametrize("case", [case for case in CASES if case[0] != "random"])
def test_near_copies_come_last(case):
    documents = [Document(f"{one.id} {n}", f"{one.text} {n}") for one in pool()[:5] for n in range(50)]
    assert len({one.id.split()[0] for one in chosen(situation_for(*case), documents, 9)[:5]}) == 5


def test_a_question_whose_words_are_a_chosen_ones_waits():
    class Doubtful:
        def predict(self, documents):
            return [Prediction(None, float(document.id)) for document in documents]

    texts = {"0.1": "which big rivers run north", "0.2": "which rivers run north", "0.3": "name the lakes"}
    context = QueryContext(trainer_for("certainty", kind="forms"), Doubtful(), [])
    assert [one.id for one in chosen(context, [Document(*pair) for pair in texts.items()], 3)] == [
        "0.1",
        "0.3",
        "0.2",
    ]


def test_a_question_whose_words_are_a_labelled_ones_waits_until_nothing_else_is_left():
    class Doubtful:
        def predict(self, documents):
            return [Prediction(None, float(document.id)) for document in documents]

    labelled = [Example(Document("", "which big rivers run north"), None)]
    context = QueryContext(trainer_for("certainty", kind="forms"), Doubtful(), labelled)
    subset, other = Document("0.1", "which rivers run north"), Document("0.9", "name the lakes")
    assert chosen(context, [subset, other], 1) == [other]
    assert chosen(context, [subset, other], 2) == [other, subset]


def test_auto_ranks_by_a_refined_certainty_and_certainty_by_the_papers():
    class Refining(Told):
        def predict_refined(self, documents):
            return [replace(guess, certainty=1 - guess.certainty) for guess in self.predict(documents)]

    documents = [Document("city 0.2", "Leeds needs a cook"), Document("city 0.8", "York wants a nurse")]
    for strategy, first in (("certainty", documents[0]), ("auto", documents[1])):
        assert chosen(QueryContext(trainer_for(strategy, "rapier"), Refining(), []), documents, 1) == [first]


@pytest.mark.parametrize(("kind", "learner"), [("trees", "pcfg"), ("trees", "span"), ("forms", "beam")])
def test_auto_serves_the_other_kinds(kind, learner):
    trainer = trainer_for("auto", learner, kind)
    examples = trainer.kind.read_labelled(trainer.kind.sample.labelled, Reading()).examples
    context = QueryContext(trainer, trainer.fit(examples[:4]), examples[:4])
    batch = chosen(context, [example.document for example in examples[:20]], 6)
    assert len(set(batch)) == 6 and not {*batch} & {example.document for example in examples[:4]}


def test_random_follows_the_seed_alone():
    context = situation_for("random")
    reseeded = replace(context, trainer=make_trainer(replace(context.trainer.config, seed=1)))
    assert chosen(context, pool(), 10) == chosen(context, pool()[::-1], 10) != chosen(reseeded, pool(), 10)


def test_whisk_takes_each_class_in_turn():
    class Rules:
        def predict(self, documents):
            return [Prediction(Slots((Span(0, 1, "x"),) * (int(one.id) % 10 == 0)), 0.5) for one in documents]

        def near_misses(self, documents):
            return [int(one.id) % 10 == 1 for one in documents]

    documents = [Document(str(n), one.text) for n, one in enumerate(pool())]
    batch = chosen(QueryContext(trainer_for("whisk", "rapier"), Rules(), []), documents, 9)
    assert Counter(min(int(one.id) % 10, 2) for one in batch) == {0: 3, 1: 3, 2: 3}


def test_disagreement_grows_as_votes_split():
    a, b = Part("x", 1), Part("x", 2)
    assert disagreement([[], []]) == disagreement([[a, b], [b, a]]) == 0
    assert 0 < disagreement([[a], [a], [a], []]) < disagreement([[a], [a], [], []]) < disagreement([[a], [b]]) < 1


@pytest.mark.parametrize("encoder", ["english", "none"])
def test_auto_does_not_chase_junk(encoder):
    rng = random.Random(0)
    alphabets = [string.ascii_letters, string.punctuation, string.ascii_letters + string.digits + "/+", "абвгдежзик"]
    junk = [
        Document("junk", " ".join("".join(rng.choices(letters, k=rng.randint(3, 9))) for _ in range(length)))
        for letters in alphabets
        for length in (8, 40, 100 if encoder == "english" else 400)
    ]
    assert not {*chosen(situation_for("auto", encoder=encoder), junk + pool(), 20)} & {*junk}
    assert {*chosen(situation_for("certainty"), junk + pool(), 20)} & {*junk}


def test_auto_does_not_chase_length():
    long = [Document("long", " ".join(one.document.text for one in postings()[n : n + 12])) for n in (170, 190, 210)]
    assert not {*chosen(situation_for("auto"), long + pool(), 5)} & {*long}
    assert {*chosen(situation_for("certainty"), long + pool(), 5)} >= {*long}


def test_auto_prefers_a_rare_slot_and_skips_copies_of_labelled_texts():
    labels = ["common"] * 60 + ["rare"]
    examples = [Example(Document("", "known words"), Slots((Span(0, 5, label),))) for label in labels]
    documents = [Document("rare 0.1", "Known words!"), Document("common 0.6", "words known")]
    documents.append(Document("rare 0.65", "known known words"))
    assert [one.id for one in chosen(told("auto", examples), documents, 3)] == ["rare 0.65", "common 0.6", "rare 0.1"]


def test_auto_spreads_a_batch_over_different_doubts():
    documents = [Document("a 0.50", f"Java {verb}") for verb in ("helps", "pays", "counts")]
    documents += [Document("a 0.55", f"Oslo {verb}") for verb in ("calls", "waits")]
    assert {one.text.split()[0] for one in chosen(told("auto", encoder="english"), documents, 2)} == {"Java", "Oslo"}
    assert chosen(told("certainty"), documents, 2) == documents[:2]
    assert "Java" in choices(told("auto"), documents, 1)[0].reason


def test_many_copies_of_an_odd_text_do_not_make_it_typical():
    documents = [Document("a 0.3", f"Whence thunder {n}") for n in range(700)]
    documents += [Document("a 0.5", f"Oslo {verb}") for verb in ("calls", "waits", "pays")]
    assert chosen(told("auto", encoder="english"), documents, 1)[0].text.startswith("Oslo")


@pytest.mark.parametrize("encoder", ["english", "none"])
def test_auto_does_not_let_one_target_starve_another(encoder):
    """Every text has three answers in doubt. One in five has a span in doubt too, which is all that teaches spans."""
    asked, span = Asked("topic"), Span(0, 4, "city")

    def value(has_span):
        return Slots((span,) * has_span, choices=(Answered(asked, ("a", "b", "c")),))

    class Doubtful:
        def predict(self, documents):
            return [self._guess(document.id == "span") for document in documents]

        def _guess(self, has_span):
            parts = {part: Evidence(0.7 if has_span else 0.5) for part in value(has_span).parts}
            return Prediction(value(has_span), 0.1, parts, {"spans": 0.0})

    texts = [f"{first} {one}{other}" for one in "abcdefgh" for first in ("Oslo", "Rome") for other in "xyz"]
    documents = [Document("span" if n % 5 == 0 else "", text) for n, text in enumerate(texts)]
    examples = [Example(Document("", "Oslo Rome"), value(n % 5 == 0)) for n in range(40)]
    trainer = make_trainer(TrainingConfig("slots", encoder=encoder), (), examples)
    assert [one.id for one in chosen(QueryContext(trainer, Doubtful(), examples), documents, 2)] == ["span"] * 2


def test_auto_draws_at_random_while_the_model_knows_nothing():
    documents = [Document(str(n), "word " * (n % 20 + 1) + string.ascii_letters[n]) for n in range(26)]
    lengths = [len(one.text) for one in chosen(situation_for("auto", count=0), documents, 10)]
    assert np.ptp(lengths) > 40


@pytest.mark.parametrize(
    ("strategy", "message"),
    [
        ("best", "Choose from auto"),
        ("whisk", "needs rules"),
        ("committee:crf", "two or more"),
        ("committee:crf+x", "no learner"),
    ],
)
def test_an_unsuitable_strategy_is_refused(strategy, message):
    with pytest.raises(TuteeError, match=message):
        check_strategy(trainer_for(strategy))


def test_whisk_suits_both_rule_learners():
    for kind, learner in [("slots", "rapier"), ("forms", "chill")]:
        assert check_strategy(trainer_for("whisk", learner, kind)) is None
