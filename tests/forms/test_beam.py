import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.forms.strategies import terms
from tutee.core.data import Document, Example
from tutee.core.kind import Reading
from tutee.core.learner import Resources, Saved
from tutee.encoders.pretrained import open_encoder
from tutee.kinds.forms.equivalence import equivalent
from tutee.kinds.forms.facts import read_facts
from tutee.kinds.forms.kind import FORMS
from tutee.kinds.forms.learners.beam import LEARNER
from tutee.kinds.forms.learners.beam.adagrad import Rates, TrainingBatch, train_network
from tutee.kinds.forms.learners.beam.network import Network
from tutee.kinds.forms.learners.templates import all_goals, analyse, build
from tutee.kinds.forms.printing import show
from tutee.kinds.forms.reading import read_term

FACTS = FORMS.sample.options["facts"].read_text()
SEEDS, POOL = (FORMS.read_labelled(path, Reading()).examples for path in (FORMS.sample.labelled, FORMS.sample.pool))


def examples_of(pairs):
    return [Example(Document(str(n), text), read_term(form)) for n, (text, form) in enumerate(pairs)]


def parse(model, text):
    return show(model.predict([Document("", text)])[0].value)


@pytest.fixture(scope="module")
def model():
    return LEARNER.fit(POOL, None, Resources(options={"facts": FACTS}))


@pytest.mark.parametrize(("encoder", "facts", "least"), [("english", FACTS, 25), ("none", "", 22)], ids=["all", "bare"])
def test_it_parses_new_questions_and_survives_saving(encoder, facts, least):
    resources = Resources(encoder=open_encoder(encoder), options={"facts": facts})
    documents = [example.document for example in SEEDS]
    model = LEARNER.fit(POOL, None, resources)
    guesses = model.predict(documents)
    assert sum(equivalent(guess.value, seed.value) for guess, seed in zip(guesses, SEEDS, strict=True)) >= least
    assert all(set(guess.parts) == set(FORMS.parts(None, guess.value)) for guess in guesses)
    meta, arrays, _ = model.save()
    assert LEARNER.load(Saved(json.loads(json.dumps(meta)), arrays), resources).predict(documents) == guesses


def test_it_copies_names_and_numbers_that_it_never_saw(model):
    assert parse(model, "Who wrote Purple Zeppelin?") == "answer(A,wrote(A,'Purple Zeppelin'))"
    assert parse(model, "Which books came out after 1,066?") == "answer(A,(book(A),after(A,1066)))"


def test_a_misspelt_name_is_the_known_one(model):
    assert parse(model, "who wrote winter ledgar") == "answer(A,wrote(A,'Winter Ledger'))"


def test_it_is_less_sure_of_strange_questions(model):
    plain, strange = model.predict(
        [Document("", "Who wrote Moth Atlas?"), Document("", "Could llamas renew it twice?")]
    )
    assert 0 <= strange.certainty < 0.6 < 0.8 < plain.certainty <= 1


@settings(max_examples=30)
@given(st.text(max_size=60) | st.just("books by Ada Quill and " * 40))
def test_any_text_gets_a_well_formed_guess(model, text):
    [guess] = model.predict([Document("", text)])
    assert read_term(show(guess.value)) == guess.value


def test_the_same_seed_gives_the_same_model():
    one, other = (LEARNER.fit(SEEDS, None, Resources(seed=3)) for _ in range(2))
    assert one.predict([example.document for example in POOL]) == other.predict([example.document for example in POOL])


def test_training_follows_the_gradient_of_the_loss():
    """With a tiny weight on the question, Adagrad's sums stay under their floor, and a step is plain descent."""
    rng = np.random.default_rng(0)
    weights = [rng.normal(0, 0.3, shape).astype(np.float32) for shape in ((9, 5), (4, 5), (5, 4))]
    vectors, priors = rng.normal(0, 0.5, (2, 3, 4)).astype(np.float32)
    groups = [[0, 1], [1, 2], [3], [4, 5], [6], [7, 0], [8], [5], [6, 7], [2, 8]]  # Three words, then each step's.
    group_words = np.array([0, 0, 0, 0, 0, 1, 2, 0, 1, 1])
    steps = np.array([(3, 3, 2, 4, 1, 3), (7, 2, 0, 1, 0, 0)])  # A goal on one of three words, then a variable.

    def loss(embeddings, projection, output):
        summed, total = np.array([embeddings[rows].sum(axis=0) for rows in groups]), 0
        for state, count, low, high, gold, gold_output in steps:
            candidates = np.arange(state + 1, state + 1 + count)
            words = group_words[candidates]
            hidden = (summed[state] + summed[candidates] + summed[words] + vectors[words] @ projection).clip(0)
            logits = hidden @ output + priors[words]
            total += np.log(np.exp(logits[:, low:high]).sum()) - logits[gold, gold_output]
        return total

    weight, step_size = 1e-5, 1e-3
    bounds, questions = np.cumsum([0, *map(len, groups)]), np.array([(0, 0, 0), (10, 3, 2)])
    batch = TrainingBatch(
        np.concatenate(groups), bounds, group_words, steps, questions, np.float32([weight]), vectors, priors
    )
    trained = Network(*(array.copy() for array in weights))
    train_network(trained, batch, np.array([0]), Rates(step_size * 1e-5**0.5 / weight, 1.0, 1.0), 0)

    exact = [array.astype(np.float64) for array in weights]
    unchanged = loss(*exact)
    for array, after in zip(exact, trained, strict=True):
        numerical = np.zeros_like(array)
        for at in np.ndindex(array.shape):
            array[at] += 1e-6
            numerical[at] = (loss(*exact) - unchanged) / 1e-6
            array[at] -= 1e-6
        assert abs(numerical).max() > 0.05
        assert (array - after) / step_size == pytest.approx(numerical, abs=3e-3)


def test_no_examples_give_no_form():
    model = LEARNER.load(LEARNER.fit([replace(SEEDS[0], weight=0)], None, Resources()).save(), Resources())
    assert model.predict([SEEDS[0].document])[0].value is None


@pytest.mark.parametrize("heavy", [0, 1])
def test_the_heavier_of_two_labels_wins(heavy):
    examples = examples_of([("which one", "left"), ("which one", "right")])
    weighted = [replace(example, weight=1 if n == heavy else 0.1) for n, example in enumerate(examples)]
    assert parse(LEARNER.fit(weighted, None, Resources()), "which one") == examples[heavy].value


@settings(max_examples=150)
@given(st.lists(terms, min_size=1, max_size=3))
def test_any_forms_come_apart_into_goals_and_back(forms):
    pairs, _ = analyse([Example(Document("", f"a 1 {show(form)[:30]}"), form) for form in forms], read_facts(""))
    assert all(equivalent(build(pair.goals), pair.example.value) for pair in pairs)


@settings(max_examples=40)
@given(terms, st.sampled_from(["", "a", "a 1 -1 A b"]))
def test_any_one_form_can_be_learned(form, text):
    model = LEARNER.fit([Example(Document("", text), form)], None, Resources())
    assert equivalent(model.predict([Document("", text)])[0].value, form)


def test_a_wrapper_is_found_and_folded_whatever_its_name():
    pairs, _ = analyse(examples_of([("jobs in Oslo", "q(J,(job(J),at(J,P),eq(P,oslo)))")]), read_facts(""))
    assert [show(goal.template) for goal in all_goals(pairs[0].goals)] == ["q(V,G)", "job(V)", "at(V,eq(Here,C))"]


CITIES = {
    "北京": "beijing",
    "上海": "shanghai",
    "广州": "guangzhou",
    "南京": "nanjing",
    "西安": "xian",
    "成都": "chengdu",
}


@pytest.mark.parametrize(
    "style",
    ["answer({0}(city({1})))", "query([select({0}), where(name = {1})])", "{0}({1},X), X > 0"],
    ids=["nested", "lists", "conjunction"],
)
def test_other_scripts_and_styles_of_form(style):
    """Here the constants are translations, which the parser has to find for itself."""
    asks = {"{}有多少人口？": "population", "{}的面积是多大？": "area", "请告诉我{}的气温": "temperature"}
    pairs = [
        (ask.format(city), style.format(what, name)) for ask, what in asks.items() for city, name in CITIES.items()
    ]
    held_out = pairs.pop(2)
    model = LEARNER.fit(examples_of(pairs), None, Resources())
    assert equivalent(read_term(parse(model, held_out[0])), read_term(held_out[1]))


def test_a_test_that_every_form_ends_with_stays_after_the_goal_that_binds_it():
    pairs = [(f"price of {name}", f"price({name},X),X > 0") for name in "abcdefghijkl"]
    assert parse(LEARNER.fit(examples_of(pairs), None, Resources()), "price of z") == "price(z,A),A > 0"
