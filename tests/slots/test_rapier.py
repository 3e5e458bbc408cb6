import json
import os
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tutee.core.data import Document, Example
from tutee.core.errors import TuteeError
from tutee.core.kind import Reading
from tutee.core.learner import Resources, RuleModel, Saved
from tutee.kinds.slots.kind import SLOTS
from tutee.kinds.slots.learners.rapier import LEARNER
from tutee.kinds.slots.learners.rapier.patterns import EMPTY, Element, Pattern, Rule
from tutee.kinds.slots.learners.rapier.slot import CountedRule
from tutee.kinds.slots.value import Slots, Span

CITIES = ["Oslo", "Lima", "Cairo", "Perth", "Quito", "Riga", "Sofia", "Turin", "Delhi", "Accra"]


def example(marked, **fields):
    """From text with fillers marked as <slot filler>."""
    text, spans = "", []
    for plain, label, filler in re.findall(r"([^<]*)(?:<(\w+) ([^>]*)>)?", marked):
        text += plain + filler
        spans += [Span(len(text) - len(filler), len(text), label)] if label else []
    return Example(Document(text, text), Slots(tuple(spans)), **fields)


def tagged(marked, tags):
    plain = example(marked)
    tokens = tuple(word.span() for word in re.finditer(r"\S+", plain.document.text))
    return replace(plain, document=plain.document._replace(tokens=tokens, tags=tuple(tags.split())))


def fit(examples, previous=None, **resources):
    return LEARNER.fit(
        examples,
        previous,
        Resources(resources.pop("encoder", None), resources.pop("labels", ()), resources.pop("seed", 0), resources),
    )


def guess(model, text):
    return model.predict([text if isinstance(text, Document) else Document("", text)])[0]


def fillers(model, text):
    source = text.text if isinstance(text, Document) else text
    return [(label, source[start:end]) for start, end, label in guess(model, text).value.spans]


def reloaded(model):
    return LEARNER.load(Saved(json.loads(json.dumps(model.save().meta)), {}), Resources())


OFFICES = [example(f"Our office in <city {city}> is hiring") for city in CITIES]
OFFICES += [example("Pay in cash only"), example("The shop is closed")]


@pytest.fixture(scope="module")
def postings():
    return SLOTS.read_labelled(SLOTS.sample.pool, Reading()).examples


def test_examples_are_compressed_into_one_rule_that_finds_new_words():
    model = fit(OFFICES)
    assert isinstance(model, RuleModel)
    assert model.rules() == ['city: rule 1 (10 right, 0 wrong): "in" [any] "is"']
    assert fillers(model, "The plant IN Bergen is new") == [("city", "Bergen")]
    assert [evidence.reason for evidence in guess(model, "Life in Bergen is good").parts.values()] == [
        'rule 1 (10 right, 0 wrong): "in" [any] "is"'
    ]


def test_it_learns_the_sample_at_once_and_one_example_at_a_time(postings):
    train, test = postings[:60], postings[60:120]
    growing = None
    for count in range(len(train) + 1):
        growing = fit(train[:count], growing)
    for model in (fit(train), growing):
        guesses = [prediction.value for prediction in model.predict([one.document for one in test])]
        assert SLOTS.report(test, guesses, Resources())["score"] > 45


def test_a_covered_example_only_adds_to_the_count():
    model = fit(OFFICES)
    grown = fit([*OFFICES, example("A lab in <city Bern> is open")], model)
    assert grown.rules() == ['city: rule 1 (11 right, 0 wrong): "in" [any] "is"']
    assert model.rules() == ['city: rule 1 (10 right, 0 wrong): "in" [any] "is"']


def test_a_little_noise_is_tolerated_and_more_retracts_the_rule():
    doubts = [example(f"Skill in {thing} is needed") for thing in ("sales", "law", "maths", "art")]
    model = fit([*OFFICES, doubts[0]], fit(OFFICES))
    assert model.rules() == ['city: rule 1 (10 right, 1 wrong): "in" [any] "is"']
    model = fit([*OFFICES, *doubts], model)
    assert [fillers(model, one.document) for one in doubts] == [[]] * 4
    assert [guess(model, one.document).value for one in OFFICES] == [one.value for one in OFFICES]


@pytest.mark.parametrize("edited", [[], [example("Rust , surely")], [example("<fault Rust> , surely")]])
def test_a_deleted_or_edited_label_leaves_no_trace(edited):
    words = ["Go", "Java", "Perl", "Ruby", "Lua", "Ada"]
    kept = [example(f"<skill {word}> , surely") for word in words] + [example("Yes , surely")] * 9
    model = fit([*kept, example("<skill Rust> , surely")])
    assert fillers(model, "We like Rust") == [("skill", "Rust")]
    model = fit([*kept, *edited], reloaded(model))
    assert "rust" not in json.dumps(model.save().meta["ancestry"]["skill"])
    assert fillers(model, "We like Rust and Perl") == [("skill", "Perl")]


def test_certainty_is_the_papers():
    def rule(word, right, wrong):
        return CountedRule(Rule((EMPTY, Pattern.of([Element(frozenset([word]))]), EMPTY), frozenset()), right, wrong)

    slots = {"city": [rule("bern", 10, 1), rule("mainz", 1, 0), rule("graz", 900, 400)], "name": [rule("ann", 3, 0)]}
    model = replace(fit(OFFICES), slots=slots, empty={"city": 6, "name": 14})
    sums = {
        "Mainz": 1 + 14,
        "Bern": (10 - 5) + 14,
        "Bern or Mainz": min(5, 1) + 14,
        "Nothing here": 6 + 14,
        "Ann": 6 + 3,
        "Ann of Bern": 5 + 3,
        "Graz": (900 - 5 * 400) + 14,
        "Ann of Graz": (900 - 5 * 400) + 3,
    }
    certainties = {text: guess(model, text).certainty for text in sums}
    assert all(0 < certainty < 1 for certainty in certainties.values())
    assert all((sums[a] < sums[b]) == (certainties[a] < certainties[b]) for a in sums for b in sums)


def test_weights_count_in_coverage():
    examples = [replace(one, weight=0.5) for one in OFFICES] + [example("Try <city Nowhere>", weight=0.0)]
    assert fit(examples).rules() == ['city: rule 1 (5 right, 0 wrong): "in" [any] "is"']


def test_an_example_says_nothing_of_a_slot_that_its_annotator_lacked():
    older = [example("Our office in Bern is hiring", known_labels=frozenset(["title"]))] * 9
    model = fit([*OFFICES, *older])
    assert model.rules() == fit(OFFICES).rules()
    assert model.empty == {"city": 2}


def test_tags_are_tested_only_when_asked_for():
    examples = [tagged(f"see <city {city}> now", "VB NNP RB") for city in CITIES]
    examples += [tagged("see this now", "VB DT RB")] * 9
    new = tagged("see Bern now", "VB NNP RB").document
    assert fillers(fit(examples), new) == []
    model = fit(examples, fit(examples), use_tags=True)
    assert model.rules() == ["city: rule 1 (10 right, 0 wrong): [any/NNP]"]
    assert fillers(reloaded(model), new) == [("city", "Bern")]
    assert fillers(model, "see Bern now") == []


def test_a_word_list_reaches_words_that_were_never_labelled():
    examples = [example(f"see <city {city}> now") for city in CITIES] + [example("see this now")] * 9
    model = fit(examples, fit(examples), word_lists={"places": [*CITIES, "Bern"], "colours": ["red"]})
    assert model.rules() == ["city: rule 1 (10 right, 0 wrong): [any@places]"]
    assert fillers(reloaded(model), "red BERN") == [("city", "BERN")]
    with pytest.raises(TuteeError, match="at most 63 word lists"):
        fit(examples, word_lists={str(number): ["x"] for number in range(64)})


def test_it_learns_from_templates_with_several_fillers():
    documents = [Document(city, f"Flights to {city} daily and to {city}ville daily, to be sure") for city in CITIES]
    rows = [{"template": {"city": [city, f"{city}ville"]}} for city in CITIES]
    model = fit([Example(one, SLOTS.from_row(one, row)) for one, row in zip(documents, rows, strict=True)])
    assert fillers(model, "Trains to Bern daily, to Graz daily") == [("city", "Bern"), ("city", "Graz")]


def test_slots_overlap_only_if_the_examples_do():
    apart = [*OFFICES, example("<name Victoria>"), example("Ask <name Ann> now"), example("Dear <name Bo> ,")]
    assert fillers(fit(apart), "Victoria") == [("name", "Victoria")]
    assert fillers(fit(apart), "Life in Victoria is good") == [("city", "Victoria")]
    both = Example(Document("", "Z"), Slots((Span(0, 1, "city"), Span(0, 1, "name"))))
    assert fillers(fit([*apart, both], fit(apart)), "Life in Victoria is good") == [
        ("city", "Victoria"),
        ("name", "Victoria"),
    ]


def test_a_near_miss_fails_one_condition():
    texts = ["room 5 at noon", "hall 5 at noon", "room 5 by noon", "room 5 at dusk", "x y z w"]
    model = fit([example(f"room <room {n}> at noon") for n in range(10, 20)] + [example(t) for t in texts[1:4]] * 5)
    new = ["room 7 at noon", "hall 7 at noon", "hall 7 by noon", ""]
    assert model.near_misses([Document("", text) for text in new]) == [False, True, False, False]


def test_a_script_without_spaces():
    examples = [
        example(f"我住在<city {city}>市里") for city in ("北京", "上海", "广州", "哈尔滨", "成都", "西安", "大连")
    ]
    assert fillers(fit(examples), "他住在南昌市里") == [("city", "南昌")]


def test_a_label_that_ends_inside_a_word_is_not_widened():
    examples = [example(f"Asun <city {city}>ssa nyt") for city in ("Oslo", "Lima", "Riga", "Quito", "Sofia")]
    assert fillers(reloaded(fit(examples)), "Asun Pisassa nyt") == [("city", "Pisa")]


def test_nothing_to_learn_from():
    for examples in ([], [example("")], [example("plain")], [example(f"<x {'word ' * 70}end>")]):
        model = reloaded(fit(examples))
        assert model.rules() == model.predict([]) == model.near_misses([]) == []
        assert [fillers(model, text) for text in ("", "word end")] == [[], []]


marked_texts = st.lists(st.sampled_from(["a", "b", "\n", "<x a>", "<x b\nc>", "<y c>", "<y é 字>"]), max_size=6)


@given(st.lists(st.lists(marked_texts.map(" ".join).map(example), max_size=6), min_size=1, max_size=3))
def test_after_any_changes_every_rule_is_sound_and_saving_changes_nothing(history):
    model = None
    for examples in (part for step in history for part in (step, step[1:] + history[0])):
        model, twin = fit(examples, model), fit(examples, model and reloaded(model))
        np.testing.assert_equal(tuple(model.save()), tuple(twin.save()))
        for label, slot in model.slots.items():
            labelled = sum(span.label == label for one in examples for span in one.value.spans)
            assert sum(counted.right for counted in slot) >= labelled
            assert all(right > 5 * wrong for rule, right, wrong in slot if rule.parents)


def test_the_rules_are_the_same_in_every_process(postings):
    script = (
        "from tests.slots.test_rapier import *;"
        "print(json.dumps(fit(SLOTS.read_labelled(SLOTS.sample.pool, Reading()).examples[:20]).rules()))"
    )
    environment = os.environ | {"PYTHONHASHSEED": "7", "PYTHONPATH": os.pathsep.join(sys.path)}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment)
    assert json.loads(output) == fit(postings[:20]).rules()


def refined(model, text):
    return model.predict_refined([Document("", text)])[0]


def test_the_refined_certainty_sees_a_missed_filler_and_the_papers_does_not():
    model = fit([*OFFICES, example("Fly to <city Bergen> today")])
    missed, empty = "Bergen is closed", "The shop is closed"
    assert fillers(model, missed) == fillers(model, empty) == []
    assert guess(model, missed).certainty == guess(model, empty).certainty
    assert refined(model, missed).certainty < 0.6 < 0.9 < refined(model, empty).certainty
    assert refined(model, "Our office in Oslo is hiring").certainty > 0.8  # What is found is not missed.


def test_the_refined_certainty_expects_a_new_word_that_looks_like_the_fillers_to_be_one():
    model = fit(OFFICES)
    assert refined(model, "shop Bergen only").certainty < refined(model, "shop bergen only").certainty


def test_refined_predictions_have_the_same_values_and_survive_saving(postings):
    model, documents = fit(postings[:20]), [Document("", ""), *[one.document for one in postings[20:30]]]
    predictions = model.predict_refined(documents)
    assert [(p.value, p.parts) for p in predictions] == [(p.value, p.parts) for p in model.predict(documents)]
    assert [model.predict_refined([one])[0] for one in documents] == predictions
    assert LEARNER.load(model.save(), Resources()).predict_refined(documents) == predictions
    assert LEARNER.load(model.save().for_export(), Resources()).predict_refined(documents) == model.predict(documents)
