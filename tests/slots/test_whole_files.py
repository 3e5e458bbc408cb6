"""Choices and relations in files: rows, scores, the learners and the commands."""

import csv
import json

import pytest

import tutee
from tests.formats.test_commands import rows as printed
from tests.formats.test_commands import tutee as command
from tests.slots.helpers import whole_postings
from tutee.core.config import TrainingConfig
from tutee.core.data import Document, Example
from tutee.core.errors import TuteeError, Unusable
from tutee.core.kind import Reading
from tutee.core.learner import Resources
from tutee.core.schema import Condition, Question, Schema
from tutee.core.scoring import Tally
from tutee.evaluation.contradictions import find_contradictions
from tutee.evaluation.label_issues import disagreement
from tutee.kinds.slots.kind import SLOTS
from tutee.training.trainer import make_trainer

DOCUMENT = Document("1", "Mara Quill left Oxo.")
PERSON, COMPANY = {"start": 0, "end": 10, "label": "person"}, {"start": 16, "end": 19, "label": "company"}
ROW = {
    "spans": [PERSON, COMPANY | {"choices": {"status": ["former"]}}],
    "relations": [{"from": 0, "to": 1, "label": "works_for"}],
    "choices": {"flags": [], "topic": ["people"]},
}
NAMES, FIRMS = ["Ana", "Bo", "Cyd", "Dov", "Eli", "Fay"], ["Oxo", "Vex", "Zed", "Kip", "Lum"]


def value(**row):
    return SLOTS.from_row(DOCUMENT, row)


def report(*pairs):
    return SLOTS.report([Example(DOCUMENT, gold) for gold, _ in pairs], [guess for _, guess in pairs], Resources())


def career(number):
    """Who joined, left or sued a firm. Only the first two work for it."""
    name, verb, firm = NAMES[number % 6], ("joined", "left", "sued")[number // 2 % 3], FIRMS[number % 5]
    text = f"{name} {verb} {firm} today"
    company = {"start": text.index(firm), "end": text.index(firm) + 3, "label": "company"}
    return {
        "text": text,
        "spans": [{"start": 0, "end": len(name), "label": "person"}, company | {"choices": {"status": [verb]}}],
        "relations": [] if verb == "sued" else [{"from": 0, "to": 1, "label": "works_for"}],
        "choices": {"flags": ["legal"] if verb == "sued" else []},
    }


def test_a_row_reads_back_as_it_was_written_whatever_the_order_of_its_spans():
    assert SLOTS.to_row(DOCUMENT, value(**ROW)) == ROW | {"template": {"person": ["Mara Quill"], "company": ["Oxo"]}}
    turned = {"spans": ROW["spans"][::-1], "relations": [{"from": 1, "to": 0, "label": "works_for"}]}
    assert value(**ROW | turned) == value(**ROW)


def test_a_missing_key_is_unknown_and_stays_missing():
    assert SLOTS.to_row(DOCUMENT, value(choices={"topic": "people", "mood": None})) == {
        "choices": {"topic": ["people"]}
    }
    assert SLOTS.to_row(DOCUMENT, value(spans=[])) == {"spans": [], "template": {}}
    assert value(spans=[], relations=[]) != value(spans=[])


def test_relations_as_other_tools_write_them():
    doccano = value(
        spans=[PERSON | {"id": 7}, COMPANY | {"id": 3}], relations=[{"from_id": 7, "to_id": 3, "type": "works_for"}]
    )
    prodigy = value(
        spans=[PERSON, COMPANY], relations=[{"head_span": PERSON, "child_span": COMPANY, "label": "works_for"}]
    )
    assert doccano.relations == prodigy.relations == value(**ROW).relations


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"relations": [{"from": 0, "to": 2, "label": "x"}]}, "point at two of the row's spans"),
        ({"relations": [{"from": -1, "to": 0, "label": "x"}]}, "point at two of the row's spans"),
        ({"relations": ["Mara-Oxo"]}, "A relation must look like"),
        ({"choices": {"topic": [["a"]]}}, "must be a list of names"),
    ],
)
def test_a_bad_relation_or_answer_is_named(change, cause):
    with pytest.raises(Unusable, match=cause):
        value(**ROW | change)


def test_the_score_is_the_mean_of_the_targets():
    guess = value(**ROW | {"relations": [], "choices": {"topic": ["sport"], "flags": []}})
    scored = report((value(**ROW), guess), (value(**ROW), value(**ROW)))
    figures = {name: (target["metric"], round(target["score"])) for name, target in scored["targets"].items()}
    assert figures == {"spans": ("F1", 100), "status": ("F1", 100), "relations": ("F1", 67), "topic": ("accuracy", 50)}
    assert scored["score"] == pytest.approx((100 + 100 + 200 / 3 + 50) / 4)
    tallies = [SLOTS.tally(Example(DOCUMENT, value(**ROW)), each, Resources()) for each in (guess, value(**ROW))]
    assert Tally.total(tallies).score == pytest.approx(scored["score"])


def test_what_either_side_does_not_know_is_not_scored_or_doubted():
    spans_alone = value(spans=[PERSON, COMPANY])
    assert report((spans_alone, value(**ROW))) == report((spans_alone, spans_alone))
    assert report((value(**ROW | {"spans": [PERSON, COMPANY]}), spans_alone))["score"] == 100
    assert report((value(**ROW), None))["score"] == 0
    whole = Example(DOCUMENT, value(**ROW))
    assert disagreement(SLOTS, whole, [Example(DOCUMENT, spans_alone)]) is None
    assert "topic: sport" in disagreement(SLOTS, whole, [Example(DOCUMENT, value(choices={"topic": "sport"}))]).reason


@pytest.mark.parametrize("learner", ["crf", "rapier"])
def test_either_span_learner_goes_with_relations_and_questions(learner, tmp_path):
    model = tutee.train("slots", [career(n) for n in range(48)], learner=learner, encoder="none")
    model.save(tmp_path / "model")
    test = [career(n) for n in range(48, 60)]
    scores = {name: target["score"] for name, target in tutee.evaluate(tmp_path / "model", test)["targets"].items()}
    assert scores == dict.fromkeys(["spans", "relations", "status", "flags"], 100)
    assert [one.to_dict() for one in tutee.predict(tmp_path / "model", test)] == [
        one.to_dict() for one in model.predict(test)
    ]
    assert learner == "crf" or model.rules()


def test_only_narrows_what_is_learned():
    def keys(*only):
        model = tutee.train("slots", [career(n) for n in range(12)], encoder="none", only=list(only))
        return {"spans", "relations", "choices"} & model.predict(["Bo left Oxo today"])[0].to_dict().keys()

    assert (keys("flags"), keys("spans"), keys("relations")) == ({"choices"}, {"spans"}, {"spans", "relations"})
    with pytest.raises(TuteeError, match="'flag', which no example has"):
        keys("flag")


def test_an_answer_that_was_not_on_offer_is_not_taught_as_wrong():
    def example(text, flags, known=None):
        return Example(Document(text, text), value(choices={"flags": flags}), known_labels=known)

    older = [example(f"refund my order now {n}", [], frozenset({"flags: rude"})) for n in range(20)]
    newer = [example("refund my order now", ["money"]), example("you fool", ["rude"]), example("hello there", [])]
    model = make_trainer(TrainingConfig("slots", encoder="none")).fit(older + newer)
    assert model.predict([Document("", "refund my order now")])[0].value.answers() == {"flags": ("money",)}


@pytest.mark.parametrize(
    ("encoder", "texts"),
    [
        ("english", ["The striker scored twice", "Shares fell as rates rose", "Simmer the onions in butter"]),
        pytest.param(
            "multilingual",
            ["Das Fußballspiel endete 0:0", "Les actions ont chuté en bourse", "Fríe la cebolla en aceite"],
            marks=pytest.mark.acceptance,
        ),
    ],
)
def test_the_names_of_the_answers_are_enough_to_start(encoder, texts):
    loop = tutee.ActiveLearner("slots", texts, encoder=encoder, choices={"topic": ["football", "finance", "cooking"]})
    answers = [one.to_dict()["record"]["topic"]["value"] for one in loop.model.predict(texts)]
    assert answers == ["football", "finance", "cooking"]
    assert loop.model.trainer.resources.encoder is None  # A project of questions needs no word vectors.


def test_the_commands_learn_a_table_of_classes(tmp_path):
    lines = [
        "text,intent",
        *(f"{verb} my card number {n},{verb}_card" for n in range(6) for verb in ("freeze", "replace")),
    ]
    (tmp_path / "a.csv").write_text("\n".join(lines))
    given = ["--encoder", "none", "--choices", "intent=cancel_card,freeze_card"]
    command("train", "slots", tmp_path / "a.csv", "--out", tmp_path / "model", *given)
    assert command("evaluate", tmp_path / "model", tmp_path / "a.csv").stdout.startswith("accuracy 100.0 on 12")
    (tmp_path / "b.txt").write_text("cancel it")
    [row] = printed(command("predict", tmp_path / "model", tmp_path / "b.txt"))
    assert row["choices"] == {"intent": ["cancel_card"]} and "spans" not in row


def test_the_sample_whole_from_training_to_a_table(tmp_path):
    tutee.train("slots", whole_postings()[:80], encoder="none").save(tmp_path / "model")
    (tmp_path / "test.jsonl").write_text("\n".join(map(json.dumps, whole_postings()[-40:])))
    assert "mean score" in command("evaluate", tmp_path / "model", tmp_path / "test.jsonl").stdout
    command("predict", tmp_path / "model", tmp_path / "test.jsonl", "--out", tmp_path / "out.csv")
    table = list(csv.DictReader((tmp_path / "out.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert {*SLOTS.sample.labels, "salary value", "field", "relation: hires"} <= table[0].keys()
    assert {row["field"] for row in table} <= {*SLOTS.sample.options["choices"]["field"]}
    assert sum(row["relation: hires"] == f"{row['company']} → {row['title']}" for row in table) > 15


def test_reading_a_table_leaves_the_csv_modules_limit_as_it_was(tmp_path):
    limit = csv.field_size_limit()
    (tmp_path / "a.csv").write_text(f"text\n{'word ' * 30_000}")
    assert len(SLOTS.read_pool(tmp_path / "a.csv", Reading())[0].document.text) > limit
    assert csv.field_size_limit() == limit


def test_a_question_is_answered_only_when_the_other_answer_shows_it():
    rows = [
        {"text": f"{game} match {n}", "topic": "sport", "game": game} for game in ("golf", "polo") for n in range(4)
    ]
    rows += [{"text": f"tax rise {n}", "topic": "money"} for n in range(4)]
    examples = [Example(Document("", row.pop("text")), value(choices=row)) for row in rows]
    game = Question("game", ("golf", "polo"), conditions=(Condition("topic", ("sport",)),))
    schema = Schema(False, (), (game, Question("topic", ("money", "sport"))), closed=True)
    model = make_trainer(TrainingConfig("slots", encoder="none", schema=schema.to_json())).fit(examples)
    answers = [guess.value.answers() for guess in model.predict([Document("", "polo match"), Document("", "tax rise")])]
    assert answers == [{"game": ("polo",), "topic": ("sport",)}, {"game": (), "topic": ("money",)}]


def test_a_simulation_has_a_curve_for_each_target():
    rows = [career(n) for n in range(60)]
    result = tutee.simulate("slots", rows[:40], rows[40:], encoder="none", budget=15, trials=1, baseline=False)
    last = result.rows()[-1]
    assert last["targets"].keys() == {"spans", "relations", "status", "flags"}
    assert last["score"] == pytest.approx(sum(last["targets"].values()) / 4, abs=0.02)
    assert "auto: relations" in repr(result)


def test_a_batch_takes_one_text_of_each_common_doubt_before_an_odd_one():
    weather = [
        "It will rain tomorrow",
        "Rain is coming on Friday",
        "Expect heavy rain tonight",
        "Showers and rain all day",
    ]
    pets = ["My dog barks a lot", "The dog wants a walk", "Our puppy chews shoes", "A dog needs a good walk"]
    pool = ["Quasar zeolite gazpacho", *weather, *pets]
    taught = [{"text": "Pay my bill", "choices": {"q": "a"}}, {"text": "Close my account", "choices": {"q": "b"}}]
    chosen = {one.text for one in tutee.ActiveLearner("slots", pool, labelled=taught, checks=False).query(2)}
    assert len(chosen & {*weather}) == len(chosen & {*pets}) == 1


def test_a_wrong_answer_is_doubted():
    texts = {f"{verb} {name} at {firm}": verb for verb in ("hire", "fire") for name in NAMES for firm in FIRMS}
    texts["hire Ana at Oxo"] = "fire"
    examples = [Example(Document(text, text), value(choices={"act": verb})) for text, verb in texts.items()]
    [issue] = find_contradictions(
        make_trainer(TrainingConfig("slots", encoder="none"), (), examples), examples, examples
    )
    assert issue.name == "hire Ana at Oxo" and "act: hire" in issue.reason
