import json
import re
from dataclasses import replace

import numpy as np
import pytest

from tutee.core.data import Document, Example
from tutee.core.kind import Reading
from tutee.core.learner import Resources, Saved
from tutee.core.scoring import Tally
from tutee.encoders.pretrained import open_encoder
from tutee.kinds.slots.kind import SLOTS
from tutee.kinds.slots.learners.crf import LEARNER, training
from tutee.kinds.slots.templates import from_template
from tutee.kinds.slots.value import Slots, Span

SPARSE = Resources()
NAMES = ["Ada", "Boris", "Chen", "Dara", "Emil", "Farah"]
TOWNS = ["Oslo", "Lima", "Perth", "Quito", "Riga", "Turin"]


def marked(text, **options):
    """An example from text such as "to [Oslo|town]". Brackets may nest."""
    plain, opened, spans = "", [], []
    for piece in re.split(r"(\[|\|\w+\])", text):
        if piece == "[":
            opened.append(len(plain))
        elif piece.startswith("|"):
            spans.append(Span(opened.pop(), len(plain), piece[1:-1]))
        else:
            plain += piece
    return Example(Document(plain, plain), Slots(tuple(sorted(spans))), **options)


def fit(texts, previous=None, resources=SPARSE):
    return LEARNER.fit([marked(text) if isinstance(text, str) else text for text in texts], previous, resources)


def finds(model, text):
    example = marked(text)
    return model.predict([example.document])[0].value == example.value


def f1(model, examples):
    guesses = model.predict([example.document for example in examples])
    return Tally.total(
        SLOTS.tally(one, guess.value, SPARSE) for one, guess in zip(examples, guesses, strict=True)
    ).score


TRIPS = [f"[{name}|name] flies to [{town}|town] today" for name, town in zip(NAMES, TOWNS, strict=True)]


@pytest.fixture(scope="module")
def postings():
    return SLOTS.read_labelled(SLOTS.sample.pool, Reading()).examples


def test_it_learns_the_sample_from_cold_and_as_well_from_warm(postings):
    cold, warm = fit(postings[:60]), None
    for count in range(5, 61, 5):
        warm = fit(postings[:count], warm)
    assert f1(cold, postings[200:]) > 65
    assert f1(warm, postings[200:]) == pytest.approx(f1(cold, postings[200:]), abs=3)


def test_word_vectors_beat_sparse_features_on_few_examples(postings):
    with_vectors = fit(postings[:10], resources=Resources(open_encoder("english")))
    assert f1(with_vectors, postings[200:230]) > f1(fit(postings[:10]), postings[200:230]) + 10


class Distorted:
    """The English encoder, with its vectors changed."""

    def __init__(self, change):
        self._encoder, self._change = open_encoder("english"), change
        self.name, self.width = "distorted", self._encoder.width

    def encode(self, sentences):
        changed = (self._change(words.astype(np.float32)) for words in self._encoder.encode(sentences))
        return [np.rint(words).clip(-127, 127).astype(np.int8) for words in changed]


SIGNS = np.random.default_rng(0).choice([-1, 1], 1536)


@pytest.mark.parametrize(
    ("change", "loss"),
    [
        pytest.param(lambda words: words / 5, 3, id="small"),
        pytest.param(lambda words: words * 3, 3, id="large"),
        pytest.param(lambda words: words + 60 * SIGNS, 6, id="off centre"),
        pytest.param(lambda words: words / 2 + 1.5 * words[:, 900:901] * SIGNS, 10, id="along one axis"),
    ],
)
def test_training_does_not_depend_on_how_the_vectors_are_spread(postings, change, loss, caplog):
    usual, model = (fit(postings[:10], resources=Resources(Distorted(each))) for each in (np.asarray, change))
    assert f1(replace(model, labellers=(None,) * len(model.chains)), postings[:10]) > 97
    assert f1(model, postings[200:230]) > f1(usual, postings[200:230]) - loss
    assert not caplog.records


def test_training_that_ends_before_it_converges_says_so(postings, monkeypatch, caplog):
    monkeypatch.setattr(training, "_STEPS", (1, 1))
    fit(postings[:10])
    assert "before it had converged" in caplog.text


def test_the_labeller_mends_labels_and_is_saved(postings):
    resources, documents = Resources(open_encoder("english")), [one.document for one in postings[200:230]]
    model = fit(postings[:10], resources=resources)
    assert f1(model, postings[200:230]) > f1(replace(model, labellers=(None,) * len(model.chains)), postings[200:230])
    guesses = model.predict(documents)
    assert LEARNER.load(model.save(), resources).predict(documents) == guesses
    assert all(guess.certainty <= why.certainty + 1e-4 for guess in guesses for why in guess.parts.values())


def test_a_quick_update_teaches_the_labeller_a_corrected_label():
    places = ["Oslo", "Lima", "Kyiv", "Riga", "Bern", "Doha", "Baku", "Rome"]
    names = ["Ada", "Omar", "Mara", "Ivan", "Lucy", "Chen", "Paul", "Rosa"]
    texts = [f"[{name}|name] flies to [{place}|town]" for name, place in zip(names, places, strict=True)]
    resources, corrected = Resources(open_encoder("english")), "[Nina|name] talks to [Paris|name]"
    before = fit(texts, None, resources)
    assert not finds(before, corrected)
    after = fit([*texts, corrected], before, replace(resources, fresh=frozenset([marked(corrected).document])))
    assert all(finds(after, text) for text in (corrected, *texts))


def test_one_short_example_teaches_the_labeller_no_more_than_it_shows():
    model = fit(["[Ada|a] flies to [Oslo|b]"], None, Resources(open_encoder("english")))
    assert all(finds(model, f"[{name}|a] flies to [{town}|b]") for name, town in [("Anna", "Rome"), ("Emma", "Paris")])


def test_with_word_vectors_a_word_list_still_names_a_label_that_has_no_example():
    resources = Resources(open_encoder("english"), ("town", "name", "port"), options={"word_lists": {"port": ["Bern"]}})
    assert finds(fit(TRIPS, None, resources), "[Gus|name] flies to [Riga|town] today\nby way of the [Bern|port]")


def test_certainties_tell_right_spans_from_wrong(postings):
    right, wrong = [], []
    for example, guess in zip(
        postings[200:], fit(postings[:20]).predict([e.document for e in postings[200:]]), strict=True
    ):
        assert list(guess.parts) == SLOTS.parts(example.document, guess.value)
        for part, evidence in guess.parts.items():
            assert 0 <= guess.certainty <= evidence.certainty + 1e-4 <= 1.001
            (right if part in SLOTS.parts(example.document, example.value) else wrong).append(evidence.certainty)
    assert np.mean(right) > np.mean(wrong) + 0.15


@pytest.mark.parametrize("texts", [[], [""], ["nothing here"], [marked("[Oslo|town]", weight=0)]])
def test_with_no_span_to_learn_it_suggests_nothing_and_is_unsure(texts):
    [guess] = fit(texts, fit(TRIPS)).predict([Document("1", "Ada flies to Oslo")])
    assert (guess.value, guess.certainty) == (Slots(), 0)


def test_one_example_is_enough_and_odd_texts_do_no_harm():
    model = fit(["", "[ |town]", "to [Oslo|town] now", "\ud83d \0"])
    assert finds(model, "to [Oslo|town] now")
    assert finds(model, "") and finds(model, " \n")
    assert model.predict([]) == []


def test_slots_may_overlap_and_nest():
    model = fit([f"at the [[University of [{town}|town]|place] library|place] today" for town in TOWNS])
    assert finds(model, "at the [[University of [Bern|town]|place] library|place] today")


def test_scripts_without_spaces():
    model = fit([f"我想去[{town}|town]玩" for town in ["北京", "上海", "广州", "哈尔滨", "成都"]])
    assert finds(model, "我想去[南京|town]玩")


def test_the_heavier_of_two_contradicting_examples_wins():
    for town, name in [(5, 1), (1, 5)]:
        model = fit([marked("see [Paris|town]", weight=town), marked("see [Paris|name]", weight=name)])
        assert finds(model, f"see [Paris|{'town' if town > name else 'name'}]")


def test_a_slot_that_was_added_later_is_unknown_in_earlier_labels():
    earlier = [marked(f"[{name}|name] flies to {town} today") for name in NAMES for town in TOWNS[2:]]
    wanted = "[Gus|name] flies to [Riga|town] today"
    assert not finds(fit([*earlier, *TRIPS[:2]]), wanted)
    assert finds(fit([*(replace(one, known_labels=frozenset({"name"})) for one in earlier), *TRIPS[:2]]), wanted)


@pytest.mark.parametrize("encoder", ["none", "english"])
def test_edited_and_removed_labels_are_unlearned(encoder):
    resources = Resources(open_encoder(encoder))
    before = fit([*TRIPS, "we ate [soup|dish]", "we ate [rice|town]"], None, resources)
    after = fit([*TRIPS, "we ate rice"], before, resources)
    assert finds(before, "we ate [soup|dish]") and finds(before, "we ate [rice|town]")
    assert finds(after, "we ate soup") and finds(after, "we ate rice") and finds(after, TRIPS[0])


def test_filled_templates_train_it():
    documents = [Document(town, f"Trains to {town} are late") for town in TOWNS]
    model = fit([Example(one, from_template(one, {"town": [one.id]}, None)) for one in documents])
    assert finds(model, "Trains to [Bern|town] are late")


def test_word_lists_suggest_before_any_label_and_yield_to_labels():
    resources = Resources(
        labels=("town", "name"), options={"word_lists": {"town": ["new york", "Nice"], "colour": ["red"]}}
    )
    untaught = fit([], None, resources)
    assert finds(untaught, "a red bus to [New  York|town] or [Nice|town]")
    assert "word list" in next(iter(untaught.predict([Document("1", "Nice")])[0].parts.values())).reason
    taught = fit([*TRIPS, "what a nice day", "a nice view"], untaught, resources)
    assert finds(taught, "what a nice day") and finds(taught, "[Gus|name] flies to [New York|town] today")


def test_a_word_list_of_another_name_is_a_feature():
    texts = [*(f"about [{town}|town]" for town in TOWNS), *(f"about {name}" for name in NAMES)]
    model = fit(texts, None, Resources(options={"word_lists": {"cities": [*TOWNS, "Bern"]}}))
    assert finds(model, "about [Bern|town]") and finds(model, "about Gus")


def test_a_span_that_ends_inside_a_token_is_not_widened():
    model = fit([*(f"asun [{town}|town]ssa nyt" for town in TOWNS), "asun [Odessa|town] nyt"])
    assert finds(model, "asun [Oulu|town]ssa nyt") and finds(model, "asun [Odessa|town] nyt")


def test_the_users_own_tokens_are_kept():
    example = marked("ship [AB-12|code] now")
    example = replace(example, document=example.document._replace(tokens=((0, 4), (5, 10), (11, 14))))
    assert fit([example]).predict([example.document])[0].value == example.value


def test_very_many_labels_do_not_overlap_one_another():
    texts = [f"item [{'abcdefghij'[n // 10]}{'klmnopqrst'[n % 10]}|label{n}] here" for n in range(100)]
    model = fit(texts * 2)
    assert len(model.chains) > 1
    assert all(finds(model, text) for text in texts)


def test_a_long_document_trains_and_is_labelled():
    text = "\n".join(TRIPS[n % 6] if n % 10 == 0 else "and nothing else happens" for n in range(5000))
    assert finds(fit([text]), text)


def test_a_saved_model_predicts_and_trains_on_as_the_original_does(postings):
    model, documents = fit([*postings[:15], "in [Oslo|location]ssa"]), [one.document for one in postings[200:220]]
    saved = model.save()
    loaded = LEARNER.load(Saved(json.loads(json.dumps(saved.meta)), saved.arrays), SPARSE)
    assert fit(postings[:20], loaded).predict(documents) == fit(postings[:20], model).predict(documents)
    assert loaded.predict(documents) == model.predict(documents)
    assert model.predict(documents[3:4]) == model.predict(documents)[3:4]
