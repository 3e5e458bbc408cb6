import json
import os
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tutee.core.data import Document, Example
from tutee.core.kind import Reading
from tutee.core.learner import Resources, RuleModel, Saved
from tutee.kinds.forms.equivalence import equivalent
from tutee.kinds.forms.facts import read_facts
from tutee.kinds.forms.kind import FORMS
from tutee.kinds.forms.learners.alignment import align
from tutee.kinds.forms.learners.chill import LEARNER
from tutee.kinds.forms.learners.chill.buffer import Buffer
from tutee.kinds.forms.learners.chill.lexicon import learn_lexicon
from tutee.kinds.forms.learners.chill.model import UNPARSABLE
from tutee.kinds.forms.learners.chill.oracle import Oracle
from tutee.kinds.forms.learners.chill.parser import parse
from tutee.kinds.forms.learners.chill.usage import Usage, keys_of
from tutee.kinds.forms.learners.templates import analyse
from tutee.kinds.forms.reading import read_term

LIBRARY = Resources(options={"facts": FORMS.sample.options["facts"].read_text()})
SAMPLES = [
    example
    for path in (FORMS.sample.labelled, FORMS.sample.pool)
    for example in FORMS.read_labelled(path, Reading()).examples
]
TEST = SAMPLES[::4]
TRAIN = [example for example in SAMPLES if example not in TEST]
QUESTIONS = [example.document for example in TEST]

PANTRY = Resources(
    options={"facts": "food(rice). food(leek). food(plum). food(brown_sugar). cook(ana). cook(bo). cook(cy)."}
)
USES, COUNT = "answer(A,(dish(A),uses(A,{})))", "answer(A,count(B,(dish(B),uses(B,{})),A))"
WITHOUT, BY = "answer(A,(dish(A),\\+ uses(A,{})))", "answer(A,(dish(A),by(A,{})))"
LANGUAGES = {
    "english": [
        "which dishes use {}",
        "how many dishes use {}",
        "which dishes do not use {}",
        "which dishes did {} make",
    ],
    "japanese": ["{}を使う料理は何", "{}を使う料理はいくつ", "{}を使わない料理は何", "{}が作った料理は何"],
    "russian": [
        "какие блюда содержат {}",
        "сколько блюд содержат {}",
        "какие блюда не содержат {}",
        "какие блюда готовит {}",
    ],
}


def pair(text, form, weight=1.0):
    return Example(Document(text, text), read_term(form), weight)


def kitchen(language, foods, cooks):
    return [
        pair(text.format(name.replace("_", " ")), form.format(name))
        for text, form in zip(LANGUAGES[language], (USES, COUNT, WITHOUT, BY), strict=True)
        for name in (cooks if form == BY else foods)
    ]


def guess(model, text):
    return model.predict([Document("new", text)])[0]


def share_right(model, examples):
    predictions = model.predict([example.document for example in examples])
    hits = [p.value is not None and equivalent(p.value, e.value) for p, e in zip(predictions, examples, strict=True)]
    return sum(hits) / len(hits)


@pytest.fixture(scope="module")
def model():
    return LEARNER.fit(TRAIN, None, LIBRARY)


def test_it_parses_its_training_pairs_and_most_new_questions(model):
    assert share_right(model, TRAIN) >= 0.9
    assert share_right(model, TEST) >= 0.6


@pytest.mark.parametrize("language", LANGUAGES)
def test_names_that_only_the_facts_have_are_parsed_in_any_language(language):
    model = LEARNER.fit(kitchen(language, ["rice", "leek", "plum"], ["ana", "bo"]), None, PANTRY)
    assert share_right(model, kitchen(language, ["brown_sugar"], ["cy"])) == 1
    assert model.lexicon.backwards == (language == "japanese")


@pytest.mark.parametrize("typed", ["San Remo", "San  Remo", "San\r\nRemo"])
def test_without_facts_new_names_and_numbers_are_copied(typed):
    trips = [("Oslo", 20), ("Lima", 35), ("Rome", 8), ("Kyiv", 120), ("Bern", 64), ("Doha", 9)]
    text, form = "trains to {} under {} euros", "answer(A,(train(A),to(A,'{}'),under(A,{})))"
    model = LEARNER.fit([pair(text.format(*trip), form.format(*trip)) for trip in trips], None, Resources())
    assert share_right(model, [pair(text.format(typed, 47), form.format("San Remo", 47))]) == 1


def test_forms_without_variables_and_with_two_constants():
    routes = [("oslo", "lima"), ("rome", "oslo"), ("lima", "bern"), ("bern", "rome")]
    examples = [pair(f"fly from {a} to {b}", f"flight({a},{b})") for a, b in routes]
    examples += [pair(f"stay in {a}", f"hotel({a})") for a, _ in routes]
    model = LEARNER.fit(examples, None, Resources())
    assert share_right(model, [pair("fly from lima to rome", "flight(lima,rome)"), *examples]) == 1


LEAVES = st.sampled_from(["A", "B", "C", "_", "red", "blue", "'New Leaf'", "7", '"text"'])
TERMS = st.recursive(
    LEAVES,
    lambda terms: st.builds(
        lambda shape, args: shape.format(",".join(args)),
        st.sampled_from(["p({})", "q({})", "({})", "\\+ ({})", "(({}) ; r(A))"]),
        st.lists(terms, min_size=1, max_size=3),
    ),
    max_leaves=10,
)
SENTENCES = st.lists(st.sampled_from(["p", "q", "red", "blue", "new", "leaf", "7", "text", "of"]), max_size=8)


@given(st.lists(st.builds(pair, SENTENCES.map(" ".join), TERMS), min_size=1, max_size=4))
def test_the_operators_can_reach_any_form_from_any_sentence(examples):
    pairs, names = analyse(examples, read_facts(""))
    lexicon, spans = learn_lexicon(pairs, align(pairs, None), names, backwards=False)
    counts = Counter(key for one in pairs for key in set(keys_of(one, names)))
    for one, its_spans in zip(pairs, spans, strict=True):
        usage = Usage(counts, frozenset(keys_of(one, names)))
        state = parse(Buffer(one.example.document, lexicon, usage), Oracle(one, its_spans, set()))
        state.buffer.usage = Usage(counts)
        assert equivalent(state.form(), one.example.value)


@given(st.lists(st.builds(pair, SENTENCES.map(" ".join), TERMS), max_size=4), st.text(max_size=30))
def test_any_pairs_train_a_model_that_survives_saving(examples, text):
    model = LEARNER.fit(examples, None, Resources())
    documents = [Document("new", text), *(example.document for example in examples)]
    assert reloaded(model, Resources()).predict(documents) == model.predict(documents)


def reloaded(model, resources):
    return LEARNER.load(Saved(json.loads(json.dumps(model.save().meta)), {}), resources)


def test_a_loaded_model_is_as_good_as_the_original(model):
    loaded = reloaded(model, LIBRARY)
    assert loaded.rules() == model.rules()
    assert LEARNER.fit(SAMPLES, loaded, LIBRARY).rules() == LEARNER.fit(SAMPLES, model, LIBRARY).rules()


def test_no_examples_give_no_parse_and_one_is_remembered():
    assert guess(LEARNER.fit([], None, LIBRARY), "Who wrote Glass Comet?").value is None
    for example in SAMPLES[::10]:
        assert share_right(LEARNER.fit([example], None, LIBRARY), [example]) == 1


def test_a_text_too_long_to_be_a_question_has_no_parse(model):
    assert (prediction := guess(model, "books " * 5000)).value is None
    assert prediction.certainty == 0


def test_unparsable_sentences_come_first_by_operators_over_words(model):
    texts = ["Who zork wrote Glass Comet?", "Who wrote Glass Comet zork?", "Who wrote Glass Comet?"]
    early, late, parsed = (guess(model, text) for text in texts)
    assert 0 < early.certainty < late.certainty < UNPARSABLE < parsed.certainty < 1
    assert late.value == parsed.value


def test_an_unfinished_form_is_no_parse(model):
    assert (prediction := guess(model, "How many?")).value is None
    assert prediction.certainty < UNPARSABLE


def test_certainty_grows_with_the_examples_behind_the_rules():
    examples = kitchen("english", ["rice", "leek", "plum"], ["ana", "bo"])
    few, many = (guess(LEARNER.fit(examples * n, None, PANTRY), "which dishes use brown sugar") for n in (1, 5))
    assert UNPARSABLE < few.certainty < many.certainty


def test_each_part_has_evidence_that_names_its_words(model):
    prediction = guess(model, "Which books did Ada Quill write?")
    assert set(prediction.parts) == set(FORMS.parts(QUESTIONS[0], prediction.value))
    reasons = {part.label: evidence.reason for part, evidence in prediction.parts.items()}
    assert "“books”" in reasons["book"]
    assert "“Ada Quill”" in reasons["wrote"]


def test_the_refined_certainty_is_the_weakest_goals_and_leaves_unparsable_questions_first():
    model, documents = LEARNER.fit(TRAIN[:40], None, LIBRARY), [example.document for example in TRAIN[40:]]
    pairs = list(zip(model.predict(documents), model.predict_refined(documents), strict=True))
    parsed = [refined for plain, refined in pairs if plain.certainty >= UNPARSABLE]
    assert 0 < len(parsed) < len(pairs)
    assert all(refined == plain for plain, refined in pairs if plain.certainty < UNPARSABLE)
    for refined in parsed:
        weakest = min(why.certainty for why in refined.parts.values() if why.reason.startswith(("From", "Implied")))
        assert refined.certainty == pytest.approx(UNPARSABLE + (1 - UNPARSABLE) * weakest)


def test_the_lexicon_and_the_rules_read_as_prolog(model):
    assert isinstance(model, RuleModel)
    lines = model.rules()
    for start in ("phrase([book], book(V))", "names_in(", "introduce(S,book(V),X) :- ", "corefer(", "drop(", "shift("):
        assert any(line.startswith(start) for line in lines), start
    for line in lines:
        read_term(line.rpartition(".  %")[0])


def test_near_misses_are_among_the_unparsable():
    model = LEARNER.fit(TRAIN[:40], None, LIBRARY)
    documents = [example.document for example in TRAIN[40:]]
    missed = [document for document, near in zip(documents, model.near_misses(documents), strict=True) if near]
    assert missed
    assert all(prediction.certainty < UNPARSABLE for prediction in model.predict(missed))


@pytest.mark.parametrize(("weights", "wanted"), [((1, 0.1), "sweet"), ((0.1, 1), "cold"), ((0, 1), "cold")])
def test_the_heavier_of_two_labels_wins(weights, wanted):
    disputed = [
        pair("which dishes are puddings", f"answer(A,(dish(A),{name}(A)))", weight)
        for name, weight in zip(("sweet", "cold"), weights, strict=True)
    ]
    model = LEARNER.fit(kitchen("english", ["rice", "leek", "plum"], ["ana", "bo"]) + disputed, None, PANTRY)
    assert share_right(model, [pair("which dishes are puddings", f"answer(A,(dish(A),{wanted}(A)))")]) == 1


def test_retraining_keeps_more_of_the_previous_rules_than_starting_again(model):
    def bodies(model):
        return {(head, clause.body) for head, clauses in model.control.items() for clause in clauses}

    warm, cold = LEARNER.fit(SAMPLES, model, LIBRARY), LEARNER.fit(SAMPLES, None, LIBRARY)
    assert len(bodies(warm) & bodies(model)) > len(bodies(cold) & bodies(model))
    assert share_right(warm, TEST) >= 0.9


def test_retraining_forgets_labels_that_were_changed_or_removed():
    examples = kitchen("english", ["rice", "leek", "plum"], ["ana", "bo"])
    previous = LEARNER.fit(examples * 3, None, PANTRY)
    changed = [
        replace(e, value=read_term(USES.replace("uses", "has").format(e.document.text.split()[-1])))
        for e in examples[:3]
    ]
    model = LEARNER.fit(changed * 3, previous, PANTRY)
    assert share_right(model, changed) == 1
    assert not any("uses(V" in line or "count(" in line for line in model.rules())


def test_the_rules_do_not_depend_on_string_hashing():
    script = "from tests.forms.test_chill import *; print(LEARNER.fit(TRAIN[:60], None, LIBRARY).rules())"
    environment = {**os.environ, "PYTHONHASHSEED": "7", "PYTHONPATH": os.pathsep.join(sys.path), "PYTHONUTF8": "1"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, encoding="utf-8")
    assert printed.strip() == str(LEARNER.fit(TRAIN[:60], None, LIBRARY).rules())
