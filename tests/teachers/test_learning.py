"""What a model makes of a teacher's answers that come with the rows."""

import json
import random

import pytest

import tutee
from benchmarks import simulated_teachers
from tutee.core.config import TrainingConfig
from tutee.core.data import Document
from tutee.core.kind import Reading
from tutee.kinds.slots.kind import SLOTS
from tutee.kinds.slots.teaching.meanings import namesake
from tutee.training.model_file import dump_model, load_model
from tutee.training.trainer import make_trainer

POSTINGS = SLOTS.read_labelled(SLOTS.sample.pool, Reading()).examples
CODES = {label: f"T{number}" for number, label in enumerate(SLOTS.sample.labels)}


def rows(examples, names=None):
    """Rows whose teacher calls the labels by other `names`."""
    for example in examples:
        teacher = json.loads(example.document.teacher)
        teacher["spans"] = [
            span | {"label": (names or {}).get(span["label"], span["label"])} for span in teacher["spans"]
        ]
        spans = [span._asdict() for span in example.value.spans]
        yield {"text": example.document.text, "spans": spans, "teacher": teacher}


@pytest.fixture(scope="module")
def taught():
    """A fair teacher whose labels say nothing by their names."""
    return list(rows(simulated_teachers.consistent(POSTINGS[:160]), CODES))


def train(data, **options):
    return tutee.train("slots", data, encoder="none", **options)


def score(model, data, **options):
    return tutee.evaluate(model, data, **options)["score"]


@pytest.mark.parametrize("learner", ["crf", "rapier"])
def test_a_few_labels_learn_the_teachers_labels_and_beat_learning_alone(taught, learner):
    model, test = train(taught[:10], learner=learner), taught[100:]
    assert model.fitted.trust.meanings.learned["spans"] == {code: label for label, code in CODES.items()}
    assert score(model, test) > score(model, test, teacher="none") + 8


def test_a_text_without_an_answer_gets_what_a_model_without_a_teacher_gives(taught):
    texts = [row["text"] for row in taught[100:110]]
    alone = train(taught[:10], teacher="none")
    assert not alone.info.taught
    assert [one.to_dict() for one in train(taught[:10]).predict(texts)] == [
        one.to_dict() for one in alone.predict(texts)
    ]


@pytest.mark.parametrize("useless", [simulated_teachers.scattered, simulated_teachers.mute])
def test_a_useless_teacher_changes_nothing(useless):
    data = list(rows(useless(POSTINGS[:50])))
    model = train(data[:10])
    assert score(model, data[10:]) == score(model, data[10:], teacher="none")


def test_a_model_distilled_over_the_pool_needs_no_teacher(taught, tmp_path):
    pool = [{"text": row["text"], "teacher": row["teacher"]} for row in taught[10:100]]
    train(taught[:10], pool=pool).save(tmp_path / "model.tutee")
    student, alone = tutee.load(tmp_path / "model.tutee"), train(taught[:10], teacher="none")
    assert student.fitted.trust is None
    assert score(student, taught[100:]) > score(alone, taught[100:]) + 4
    with pytest.raises(tutee.TuteeError, match="no use for a teacher"):
        student.predict(["Cook wanted"], teacher="http://localhost:1/v1")


def test_a_saved_model_weighs_the_teacher_as_before():
    examples = simulated_teachers.consistent(POSTINGS[:30])
    trainer, documents = make_trainer(TrainingConfig("slots", encoder="none")), [one.document for one in examples[8:]]
    model = trainer.fit(examples[:8])
    assert load_model(dump_model(trainer, model))[1].predict(documents) == model.predict(documents)


def test_trust_is_fitted_again_when_the_labels_have_grown_or_the_answers_have_changed():
    examples = simulated_teachers.consistent(POSTINGS[:12])
    trainer = make_trainer(TrainingConfig("slots", encoder="none", labels=list(CODES)))
    first = trainer.fit(examples[:8])
    assert trainer.fit(examples[:9], first).trust is first.trust
    assert trainer.fit(examples, first).trust.answered == 12
    assert trainer.fit(simulated_teachers.mute(examples[:9]), first).trust.spans is None


def test_before_any_label_the_teachers_answer_is_the_suggestion():
    spans = [{"start": 0, "end": 4, "label": "PER"}, {"start": 10, "end": 15, "label": "MISC"}]
    pool = [{"text": "Mara left Oxo 2", "teacher": {"spans": spans, "choices": {"label": ["POSITIVE"]}}}]
    choices = {"mood": ["negative", "positive"]}
    [one] = tutee.ActiveLearner("slots", pool, labels="person,company", choices=choices, encoder="none").query(1)
    assert one.to_dict()["spans"] == [{"start": 0, "end": 4, "label": "person"}]
    assert one.to_dict()["choices"] == {"mood": ["positive"]}


def test_a_text_is_in_more_doubt_where_the_model_and_the_teacher_disagree():
    def row(city, label):
        spans = [{"start": 7, "end": 11, "label": "city"}]
        return {"text": f"Fly to {city} now", "spans": spans, "teacher": {"spans": [spans[0] | {"label": label}]}}

    cities = ["Oslo", "Lima", "Kyiv", "Riga", "Bern", "Doha"]
    model = train([row(city, "city") for city in cities], labels="city,person")
    agreeing, differing = model.predict([row("Rome", "city"), row("Rome", "person")])
    assert differing.certainty < agreeing.certainty


@pytest.mark.parametrize("several", [False, True])
def test_answers_to_a_question_are_mapped_and_trusted_as_far_as_they_are_right(several):
    rng = random.Random(0)

    def row(is_useful):
        topics = rng.sample("abc", rng.randint(0, 2) if several else 1)
        said = [topic.upper() * 2 for topic in (topics if is_useful else rng.sample("abc", 1))]
        text = "".join(rng.choices("bcdfghjklmnpqrstvwxz", k=8))
        return {"text": text, "choices": {"topic": topics}, "teacher": {"choices": {"class": said}}}

    useful, useless = ([row(is_useful) for _ in range(90)] for is_useful in (True, False))
    assert score(train(useful[:30]), useful[30:]) > 95
    assert train(useless[:30]).fitted.trust.questions == {}


@pytest.mark.parametrize(
    "answer", [{"spans": "none"}, {"spans": [{"start": 90, "end": 99, "label": "T0"}]}, {"name": "Ms Lee"}, "Ms Lee"]
)
def test_an_answer_that_cannot_be_read_counts_as_none(taught, answer):
    model = train(taught[:4])
    with_it, without = model.predict([{"text": "Cook wanted", "teacher": answer}, {"text": "Cook wanted"}])
    assert (with_it.value, with_it.certainty) == (without.value, without.certainty)


def test_the_crfs_chances_are_those_of_the_spans_that_it_predicts():
    trainer = make_trainer(TrainingConfig("slots", encoder="none"))
    crf = trainer.fit(POSTINGS[:10]).spans
    documents = [example.document for example in POSTINGS[10:14]] + [Document("blank", " ")]
    found = crf.span_chances(documents, [[(0, 1)]] * len(documents))
    for (stretches, labels, chances), prediction in zip(found, crf.predict(documents), strict=True):
        for (label, stretch), evidence in prediction.parts.items():
            assert chances[stretches.index(stretch), labels.index(label)] == pytest.approx(evidence.certainty, abs=1e-4)
    assert [(0, 1) in each.stretches for each in found] == [True] * 4 + [False]


@pytest.mark.parametrize(
    ("name", "position"),
    [("PER", 0), ("GPE", 1), ("job_title", 2), ("job", 2), ("MISC", None), ("pro", None), ("", None)],
)
def test_a_label_has_a_namesake_only_where_there_is_just_one(name, position):
    assert namesake(name, ("People", "Location", "Job title", "product", "programme")) == position


def test_trees_and_forms_have_no_teacher():
    with pytest.raises(tutee.TuteeError, match="Teachers serve spans and choices"):
        tutee.train(
            "trees", [{"text": "Rain fell", "tree": "(S (NN Rain) (VBD fell))"}], learner="pcfg", teacher="hf:any"
        )
