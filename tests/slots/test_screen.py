"""The CRF's first stage, which spares the encoder the passages that hold nothing."""

import random
from dataclasses import replace

import pytest

import tutee
from tests.slots.test_crf import NAMES, TOWNS, f1, finds, fit, marked
from tutee.core.learner import Resources
from tutee.encoders.pretrained import open_encoder
from tutee.kinds.slots.learners.crf import LEARNER
from tutee.text.tokens import words_in

FILLER = words_in("the board met again and went over all of last year's figures at some length before it rose")


def minutes(count, seed=0):
    """Long texts, in which one line has a name and a town."""
    rng = random.Random(seed)
    for _ in range(count):
        lines = [" ".join(rng.choices(FILLER, k=12)) for _ in range(5)]
        lines.insert(rng.randrange(6), f"Chair: [{rng.choice(NAMES)}|name] of [{rng.choice(TOWNS)}|town]")
        yield marked("\n".join(lines))


class Counting:
    def __init__(self):
        self._encoder = open_encoder("english-static")
        self.name, self.width, self.words = "counting", self._encoder.width, 0

    def encode(self, sentences):
        self.words += sum(map(len, sentences))
        return self._encoder.encode(sentences)


@pytest.fixture(scope="module")
def resources():
    return Resources(Counting(), options={"word_lists": {"town": ["bern"]}})


@pytest.fixture(scope="module")
def whole(resources):
    return fit(list(minutes(60)), None, resources)


@pytest.fixture(scope="module")
def screened(whole, resources):
    return whole.screened(list(minutes(60)), resources)


def test_it_encodes_a_small_part_and_finds_as_much(whole, screened, resources):
    unseen, words = list(minutes(20, seed=1)), []
    for model in (whole, screened):
        resources.encoder.words = 0
        assert f1(model, unseen) == 100
        words.append(resources.encoder.words)
    assert words[1] < words[0] / 4


def test_a_text_gets_the_same_alone_among_others_and_after_saving(screened, resources):
    documents = [one.document for one in [*minutes(3, seed=2), marked(""), marked("Chair: Ada"), marked("of Oslo")]]
    together = LEARNER.load(screened.save(), resources).predict(documents)
    for document, guess in zip(documents, together, strict=True):
        [alone] = screened.predict([document])
        assert (alone.value, alone.certainty) == (guess.value, pytest.approx(guess.certainty, abs=1e-4))


def test_a_phrase_of_a_word_list_is_always_read(screened):
    batch = screened._batch([marked(" ".join([*FILLER, "bern", *FILLER])).document])
    assert batch.read[batch.listed[0].first] and not batch.read[0]
    assert finds(screened, " ".join(FILLER * 3))


def test_there_is_none_without_the_labels_to_vouch_for_it_or_a_saving_or_leave(whole, resources):
    assert whole.screened(list(minutes(30)), resources).screen is None
    assert whole.screened(list(minutes(10)) * 10, resources).screen is None  # Copies vouch for nothing.
    dense = [marked(f"[{name}|name] to [{town}|town] {day}") for name in NAMES for town in TOWNS for day in range(3)]
    assert whole.screened(dense, resources).screen is None
    assert whole.screened(list(minutes(60)), replace(resources, options={"screen": False})).screen is None


def test_spans_that_only_the_encoder_could_find_keep_it_from_being_used(whole, resources):
    rng = random.Random(0)
    texts = [rng.choices(FILLER, k=80) for _ in range(12)]
    rare = [
        marked(" ".join([*words[: 5 * n], f"[{words[0]}|topic]", *words[5 * n :]])) for n, words in enumerate(texts)
    ]
    assert whole.screened([*minutes(60), *rare], resources).screen is None


def test_a_trained_file_has_one(tmp_path):
    rows = [{"text": one.document.text, "spans": [span._asdict() for span in one.value.spans]} for one in minutes(60)]
    tutee.train("slots", rows, encoder="english-static").save(tmp_path / "model")
    model = tutee.load(tmp_path / "model")
    assert model.fitted.spans.screen and tutee.evaluate(model, rows)["score"] == 100
