"""Questions, relations and several texts, between a labelling config and a project's labels."""

import json

import pytest

from tests.projects.rig import TEXTS, answer
from tests.slots.helpers import targets_of
from tutee.core.data import Document, Prediction
from tutee.core.errors import TuteeError, Unusable
from tutee.core.kind import Reading
from tutee.core.label_config import LabelConfig
from tutee.core.learner import Resources
from tutee.core.schema import Question, Schema
from tutee.formats.annotations import Annotation, read_annotation
from tutee.kinds.slots.kind import SLOTS
from tutee.projects.admin.dry_run import dry_run_report
from tutee.projects.admin.update import ProjectUpdate, draft_update
from tutee.projects.context import ProjectContext
from tutee.projects.examples import load_labels
from tutee.projects.reports.export import Contents, export

CONFIG = """<View>
  <Text name="text" value="$text"/>
  <Labels name="who" toName="text"><Label value="person"/><Label value="company"/></Labels>
  <View visibleWhen="region-selected" whenLabelValue="company">
    <Choices name="status" toName="text" perRegion="true"><Choice value="former"/><Choice value="now"/></Choices>
  </View>
  <Header value="What is it about?"/>
  <Choices name="topic" toName="text"><Choice value="people" alias="P" hint="careers"/><Choice value="sport"/></Choices>
  <Choices name="games" toName="text" choice="multiple" visibleWhen="choice-selected" whenTagName="topic"
           whenChoiceValue="sport"><Choice value="golf"/><Choice value="polo"/></Choices>
  <Choices name="flags" toName="text" choice="multiple"><Choice value="rude"/><Choice value="spam"/></Choices>
  <Taxonomy name="place" toName="text"><Choice value="Europe"><Choice value="Oslo"/></Choice></Taxonomy>
  <Rating name="stars" toName="text" maxRating="3"/>
  <TextArea name="note" toName="text"/>
  <Relations><Relation value="works_for"/><Relation value="owns"/></Relations>
</View>"""
TARGETS = targets_of(CONFIG)
DOCUMENT = Document("1", "Mara Quill left Oxo.")
ROW = {
    "spans": [
        {"start": 0, "end": 10, "label": "person"},
        {"start": 16, "end": 19, "label": "company", "choices": {"status": ["former"]}},
    ],
    "relations": [{"from": 0, "to": 1, "label": "owns"}, {"from": 0, "to": 1, "label": "works_for"}],
    "choices": {"flags": [], "place": ["Europe / Oslo"], "stars": ["2"], "topic": ["people"]},
}
RESULT = SLOTS.editor.to_result(TARGETS, DOCUMENT, Prediction(SLOTS.from_row(DOCUMENT, ROW), 0.5), Resources())
MOODS = """<View><Text name="text" value="$text"/><TextArea name="note" toName="text"/>
  <Choices name="how" toName="text"><Choice value="air"/><Choice value="land"/></Choices>{}</View>"""
URGENT = '<Choices name="when" toName="text" choice="multiple"><Choice value="today"/><Choice value="late"/></Choices>'


def read(result, targets=TARGETS, document=DOCUMENT, renames=()):
    said = read_annotation(SLOTS.editor, targets, document, Annotation(1, result), dict(renames))
    row = SLOTS.to_row(document, said.value)
    return {key: field for key, field in row.items() if key != "template"}, said.notices


def chose(name, *answers):
    return {"from_name": name, "to_name": "text", "type": "choices", "value": {"choices": list(answers)}}


def how(text):
    return [chose("how", "air" if text.startswith("Fly") else "land")]


def report_of(rig, config, tasks, **changes):
    project, _ = rig.studio.make_project(config, tasks)
    update = ProjectUpdate(config={"encoder": "none", **changes})
    return dry_run_report(rig.runtime, draft_update(rig.runtime, rig.runtime.label_studio.project(project), update))


def test_everything_survives_the_trip_through_a_result():
    assert read(RESULT) == (ROW, [])
    values = {item["from_name"]: item["value"] for item in RESULT if "value" in item}
    assert (values["topic"], values["stars"]) == ({"choices": ["P"]}, {"rating": 2})
    assert values["place"] == {"taxonomy": [["Europe", "Oslo"]]} and "flags" not in values
    topic = next(question for question in TARGETS.schema.questions if question.name == "topic")
    assert (topic.instruction, topic.hints) == ("What is it about?", {"people": "careers"})


def test_an_export_is_read_without_its_config(tmp_path):
    task = {"id": 1, "data": {"text": DOCUMENT.text}, "annotations": [{"id": 1, "result": RESULT}]}
    (tmp_path / "export.json").write_text(json.dumps([task]))
    [example] = SLOTS.read_labelled(tmp_path / "export.json", Reading()).examples
    choices = {"place": ["Europe / Oslo"], "stars": ["2"], "topic": ["P"]}
    assert example.value == SLOTS.from_row(DOCUMENT, ROW | {"choices": choices})


def test_a_blank_is_none_only_among_tick_boxes_that_were_shown():
    assert read([])[0]["choices"] == {"flags": []}
    assert read([chose("topic", "sport")])[0]["choices"] == {"flags": [], "games": [], "topic": ["sport"]}
    assert "choices" not in read([], targets_of(CONFIG.replace('"spam"', '"None of these"')))[0]


@pytest.mark.parametrize(
    ("direction", "labels", "links"),
    [
        ("left", ["owns"], [(1, 0, "owns")]),
        ("bi", ["owns"], [(0, 1, "owns"), (1, 0, "owns")]),
        ("right", [], [(0, 1, "related")]),
    ],
)
def test_a_relations_direction_and_a_missing_type(direction, labels, links):
    row, _ = read([*RESULT[:-1], RESULT[-1] | {"direction": direction, "labels": labels}])
    assert [tuple(relation.values()) for relation in row["relations"]] == links
    again = SLOTS.editor.to_result(TARGETS, DOCUMENT, Prediction(SLOTS.from_row(DOCUMENT, row), 1), Resources())
    assert read(again)[0] == row and sum(item["type"] == "relation" for item in again) == 1


def test_renamed_answers_and_relations_carry_over_and_removed_ones_are_reported():
    targets = targets_of(CONFIG.replace('"former"', '"past"').replace('"owns"', '"has"').replace('"Oslo"', '"Bern"'))
    row, notices = read(RESULT, targets, renames={"status: former": "status: past", "relation: owns": "relation: has"})
    assert row["spans"][1]["choices"] == {"status": ["past"]} and row["relations"][0]["label"] == "has"
    assert "place" not in row["choices"] and "'Europe / Oslo' is not in the labelling config" in notices[0]


def test_regions_on_two_texts_keep_their_own_offsets():
    targets = targets_of("""<View><Text name="a" value="$title"/><Text name="b" value="$body"/>
        <Labels name="x" toName="a"><Label value="city"/></Labels>
        <Labels name="y" toName="b"><Label value="city"/></Labels>
    </View>""")
    document = Document("1", targets.text_of({"title": "Oslo\n\u2063\nnews", "body": "To Lima"}))
    result = [
        {
            "from_name": name,
            "type": "labels",
            "value": {"start": start, "end": start + 4, "text": city, "labels": ["city"]},
        }
        for name, start, city in (("x", 0, "Oslo"), ("y", 3, "Lima"))
    ]
    value = SLOTS.from_row(document, read(result, targets, document)[0])
    assert [document.text[start:end] for start, end, _ in value.spans] == ["Oslo", "Lima"]
    written = SLOTS.editor.to_result(targets, document, Prediction(value, 1), Resources())
    assert [(item["from_name"], item["value"]) for item in written] == [
        (one["from_name"], one["value"]) for one in result
    ]


def test_a_text_is_joined_from_fields_as_the_editor_joins_it():
    def text(value, **data):
        config = f'<View><Labels name="l" toName="t"><Label value="x"/></Labels><Text name="t" value="{value}"/></View>'
        return targets_of(config).text_of(data)

    assert text("$title: $story", title="Ferry", story="Off to Visby") == "Ferry: Off to Visby"
    assert text("$a $b $c[0] $d", a=None, b=2.0, c=[True]) == "null 2 true undefined"
    # The editor takes the full stop for a part of the field's name, and does not show it.
    assert text("Title: $title. Story: $story", title="Ferry", story="Off") == "Title: Ferry Story: Off"
    with pytest.raises(Unusable, match="no text under 'title'"):
        text("$title: $story", body="Off")


def test_spans_are_learned_with_their_question_but_not_with_other_texts():
    config = """<View><Text name="text" value="$text"/><Text name="{0}" value="${0}"/>
        <Labels name="answer" toName="text"><Label value="Answer"/></Labels></View>"""
    data = {"text": "Mara left Visby.", "question": "Who left?", "source": "web"}
    assert targets_of(config.format("question")).text_of(data) == "Mara left Visby.\n\u2063\nWho left?"
    assert targets_of(config.format("source")).text_of(data) == data["text"]


def test_connect_says_what_each_target_depends_on_and_what_is_not_learned(rig):
    report = report_of(rig, CONFIG, [{"data": {"text": DOCUMENT.text}}])
    said = "\n".join(report.learns)
    assert "(former, now) on each predicted span of company; left blank, it is not an answer" in said
    assert 'only when topic is sport; left blank, it means "none"' in said
    assert "relations from <Relations> (works_for, owns) between the predicted spans" in said
    assert report.ignores == ['<TextArea name="note">']
    narrowed = report_of(rig, CONFIG, [], only=["games"])
    assert '<Choices name="topic">' not in narrowed.ignores and {"<Relations>", '<Labels name="who">'} < {
        *narrowed.ignores
    }
    with pytest.raises(TuteeError, match="'game', which the labelling config lacks"):
        report_of(rig, CONFIG, [], only=["game"])


def test_tasks_that_hold_only_addresses_are_refused_by_name(rig):
    uploads = [{"data": {"text": f"/data/upload/3/{n}.txt"}} for n in range(2)]
    with pytest.raises(TuteeError, match=r"addresses of files under \$text"):
        report_of(rig, CONFIG, uploads)
    assert "address of a text" in report_of(rig, CONFIG, [*uploads, {"data": {"text": "Hi"}}]).ignores[-1]


def test_a_new_projects_config_reads_back_as_its_schema():
    questions = (Question("topic", ("a & b", "c")), Question("status", ("x", "y"), True, True, ("city",)))
    config = SLOTS.new_config(["city", "job"], False, Schema(True, ("in",), questions))
    schema = targets_of(config).schema
    assert [(one.answers, one.multiple, one.span_labels) for one in schema.questions] == [
        (one.answers, one.multiple, one.span_labels) for one in questions
    ]
    assert LabelConfig.parse(SLOTS.new_config(["city", "job"], False, schema)) == LabelConfig.parse(config)
    assert targets_of(SLOTS.new_config([], False, Schema(False, (), questions[:1]))).names == ("topic",)


def test_a_project_of_choices_is_prefilled_estimated_and_exported(rig, tmp_path):
    note = {"from_name": "note", "to_name": "text", "type": "textarea", "value": {"text": ["odd"]}}
    rig.start([{"data": {"text": text, "desk": 4}} for text in TEXTS[:90]], MOODS.format(""))
    for _ in range(9):
        rig.label(5, result=lambda text: [*how(text), note])
        rig.settle(within=600)
    suggested = [(task["data"]["text"], task["predictions"][0]["result"]) for task in rig.label(8, result=how)]
    assert sum(result[0]["value"] == how(text)[0]["value"] for text, result in suggested if result) >= 6
    status = rig.status()
    assert status["metric"] == status["estimate"]["targets"]["how"]["metric"] == "accuracy"

    export(rig.runtime, rig.project, Contents("pool"), tmp_path / "pool.jsonl")
    rows = [json.loads(line) for line in (tmp_path / "pool.jsonl").read_text().splitlines()]
    assert all(row["record"]["how"]["value"] == row["choices"]["how"][0] and row["data"]["desk"] == 4 for row in rows)
    assert sum(row["answers"] == {"note": ["odd"]} for row in rows) == 45


def test_a_question_that_is_added_later_is_unknown_in_older_annotations(rig, tmp_path):
    project = rig.start([{"data": {"text": text}} for text in TEXTS[:30]], MOODS.format(""))
    rig.label(5, result=how)
    rig.settle()
    rig.studio.change_project(project, label_config=MOODS.format(URGENT))
    rig.settle()
    rig.travel(5)
    rig.label(1, result=lambda text: [*how(text), chose("when", "today")])
    rig.label(1, result=how)
    rig.settle()
    with rig.store.session() as db:
        labels = load_labels(db, ProjectContext(rig.store.project(project)))
    assert [label.value.answers().get("when") for label in labels] == [*[None] * 5, ("today",), ()]
    export(rig.runtime, project, Contents("pool"), tmp_path / "pool.csv")
    assert (tmp_path / "pool.csv").read_text().count("(unknown)") >= 5


def test_a_question_that_is_added_to_a_project_of_spans_is_learned_beside_them(rig):
    project = rig.start()
    rig.label(10)
    rig.settle()
    config = rig.studio.project(project)["label_config"].replace("<Text ", f"{URGENT}<Text ")
    rig.studio.change_project(project, label_config=config)
    for _ in range(3):
        rig.settle()
        rig.travel(5)
        rig.label(5, result=lambda text: [*answer(text), *([chose("when", "today")] if "today" in text else [])])
    rig.settle()
    results = [(task["data"]["text"], task["predictions"][0]["result"]) for task in rig.label(10)]
    assert all(
        [item["type"] for item in result][1:] == (["choices"] if "today" in text else [])
        for text, result in results
        if result
    )
    assert any(len(result) == 2 for _, result in results)


def test_a_change_of_only_reads_the_annotations_again(rig):
    def answered():
        rig.settle()
        with rig.store.session() as db:
            [label] = load_labels(db, ProjectContext(rig.store.project(project)))
        return set(label.value.answers())

    task = {"data": {"text": TEXTS[0]}, "annotations": [{"result": [*how(TEXTS[0]), chose("when", "late")]}]}
    project = rig.start([task], MOODS.format(URGENT), config={"only": ["how"]})
    assert answered() == {"how"}
    rig.connect(project, config={"only": []})
    assert answered() == {"how", "when"}


def test_questions_are_answered_before_the_first_label(rig):
    texts = [f"{way} number {n}" for n in range(10) for way in ("Air mail", "Land route")]
    rig.start([{"data": {"text": text}} for text in texts], MOODS.format(""), config={"encoder": "english"})
    filled = [task for task in rig.label(20, result=how) if task["predictions"][0]["result"]]
    assert len(filled) >= 10 and rig.status()["trained_on"] == 0
    for task in filled:
        wanted = "air" if "Air" in task["data"]["text"] else "land"
        assert task["predictions"][0]["result"][0]["value"] == {"choices": [wanted]}
