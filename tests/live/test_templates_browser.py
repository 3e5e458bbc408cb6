"""Label Studio's stock templates, in its own editor: pre-filled, corrected, submitted and exported."""

import json

import pytest

from tests.live import browser
from tests.projects.rig import Rig
from tutee.core.data import Document, Prediction
from tutee.core.errors import TuteeError
from tutee.core.label_config import LabelConfig
from tutee.core.learner import Resources
from tutee.kinds.slots.kind import SLOTS
from tutee.projects.reports.export import Contents, export

PEOPLE = ["Ana", "Ben", "Cyd", "Dov", "Eli", "Fay"]
FIRMS = ["Oxo", "Vex", "Zed", "Kip", "Lum"]
SPANS = [{"start": 0, "end": 3, "label": "Person"}, {"start": 12, "end": 15, "label": "Organization"}]
FOUNDED = {"spans": SPANS, "relations": [{"from": 0, "to": 1, "label": "org:founded"}]}
WHOLE = """<View>
  <Labels name="label" toName="text"><Label value="Person"/><Label value="Organization"/></Labels>
  <Text name="text" value="Ad: $text ($question. $desk, $none)"/>
  <Choices name="status" toName="text" perRegion="true" whenLabelValue="Organization" visibleWhen="region-selected">
    <Choice value="open"/><Choice value="closed"/>
  </Choices>
  <Rating name="stars" toName="text"/>
</View>"""


@pytest.fixture(scope="module")
def stock(studio):
    return {template["title"]: template["config"] for template in studio.call("GET", "templates/")["templates"]}


@pytest.fixture
def corrected(studio, page, tmp_path):
    """Teaches a project one answer for every text, lets `correct` change a pre-filled task, and gives its export."""

    def run(name, config, row, correct):
        targets = SLOTS.editor.targets(LabelConfig.parse(config))

        def result(data):
            document = Document("", targets.text_of(data))
            return SLOTS.editor.to_result(targets, document, Prediction(SLOTS.from_row(document, row), 1), Resources())

        texts = [f"{person} founded {firm} last year" for person in PEOPLE for firm in FIRMS]
        pool = [{"text": text, "tweet": text, "question": "Who founded it?", "desk": 7} for text in texts]
        tasks = [
            {"data": data, "annotations": [{"result": result(data)}] if n < 14 else []} for n, data in enumerate(pool)
        ]
        with Rig(tmp_path, studio) as rig:
            project = rig.start(tasks, config)
            while not (task := studio.next_task(project))["predictions"][0]["result"]:
                studio.submit(task, result(task["data"]))  # A check task, which has no suggestion.
            browser.open_label_stream(page, studio, project, ready=".lsf-richtext__container")
            browser.screenshot(page, f"template-{name}")
            correct(targets.text_of(task["data"]))
            assert browser.submit(page)["task"] == task["id"]
            rig.settle()
            export(rig.runtime, project, Contents("labels"), tmp_path / "labels.jsonl")
        studio.delete_project(project)
        rows = map(json.loads, (tmp_path / "labels.jsonl").read_text().splitlines())
        return next(row for row in rows if row["id"] == str(task["id"]))

    return run


def ticked(page):
    return page.locator(".lsf-main-view input:checked").evaluate_all("boxes => boxes.map(box => box.name)")


@pytest.mark.acceptance
def test_text_classification(stock, corrected, page):
    def correct(text):
        assert ticked(page) == ["Positive"]
        page.locator("input[name=Neutral]").click()

    row = corrected("classification", stock["Text Classification"], {"choices": {"sentiment": "Positive"}}, correct)
    assert row["choices"] == {"sentiment": ["Neutral"]}


def test_relation_extraction(stock, corrected, page):
    def correct(text):
        assert page.locator(".htx-highlight").count() == 2
        assert "org:founded" in page.locator(".relations-overlay").text_content()
        browser.select(page, page.locator(".htx-highlight").nth(1))
        page.keyboard.press("Alt+r")
        page.locator(".htx-highlight").first.click()

    row = corrected("relations", stock["Relation Extraction"], FOUNDED, correct)
    assert row["spans"] == SPANS
    assert row["relations"] == [*FOUNDED["relations"], {"from": 1, "to": 0, "label": "related"}]


@pytest.mark.acceptance
def test_sentiment_in_two_levels(stock, corrected, page):
    config = next(config for title, config in stock.items() if "Two-Level Sentiment".lower() in title.lower())
    second = SLOTS.editor.targets(LabelConfig.parse(config)).schema.questions[1]

    def correct(text):
        assert ticked(page) == ["Positive", second.answers[0]]
        page.locator("input[name=Negative]").click()

    row = corrected(
        "sentiment", config, {"choices": {"sentiment": "Positive", second.name: second.answers[0]}}, correct
    )
    assert row["choices"] == {"sentiment": ["Negative"], second.name: [second.answers[0]]}


@pytest.mark.acceptance
def test_taxonomy(stock, corrected, page):
    def correct(text):
        box = page.locator(".lsf-main-view .ant-select")
        assert "Human" in box.text_content()
        box.click()
        page.locator(".ant-select-tree-title", has_text="Bacteria").click()
        page.keyboard.press("Escape")

    row = corrected("taxonomy", stock["Taxonomy"], {"choices": {"taxonomy": "Eukarya / Human"}}, correct)
    assert row["choices"] == {"taxonomy": ["Bacteria", "Eukarya / Human"]}


@pytest.mark.acceptance
def test_question_answering(stock, corrected, page):
    def correct(text):
        assert page.locator(".htx-highlight").all_text_contents() == [text[:3]]
        browser.select(page, page.locator(".htx-highlight").first)
        page.keyboard.press("Backspace")
        page.keyboard.press("1")
        browser.drag(page, 12, 15)

    row = corrected("answering", stock["Question Answering"], {"spans": [SPANS[0] | {"label": "Answer"}]}, correct)
    assert row["spans"] == [SPANS[1] | {"label": "Answer"}] and row["text"].endswith("Who founded it?")


@pytest.mark.acceptance
def test_a_joined_text_a_question_on_a_span_and_a_rating(corrected, page):
    def correct(text):
        assert page.locator(".lsf-richtext__container").text_content() == text
        browser.select(page, page.locator(".htx-highlight").nth(1))
        assert ticked(page) == ["open"]
        page.locator(".lsf-main-view input[name=closed]").click()
        page.keyboard.press("Escape")

    spans = [span | {"start": span["start"] + 4, "end": span["end"] + 4} for span in SPANS]
    spans[1]["choices"] = {"status": ["open"]}
    row = corrected("whole", WHOLE, {"spans": spans, "choices": {"stars": ["4"]}}, correct)
    assert (row["spans"][1]["choices"], row["choices"]) == ({"status": ["closed"]}, {"stars": ["4"]})


def test_the_stock_templates_that_are_learned_whole(stock):
    whole = []
    for title, xml in stock.items():
        try:
            config = LabelConfig.parse(xml)
            if len(SLOTS.editor.targets(config).controls) == len(config.controls):
                whole.append(title)
        except TuteeError:
            continue
    assert {"Text Classification", "Taxonomy", "Relation Extraction", "Question Answering"} <= set(whole)
