import json
from dataclasses import replace
from xml.etree.ElementTree import fromstring

import pytest

from tests.slots.helpers import postings, quoted
from tutee.core.data import Document, Evidence, Example, Part, Prediction
from tutee.core.errors import Unusable
from tutee.core.kind import Reading
from tutee.core.learner import Resources
from tutee.kinds.slots.kind import SLOTS
from tutee.kinds.slots.limits import MAX_TOKENS
from tutee.kinds.slots.value import Slots, Span

DEAL = {
    "text": "Oxo Tools\nInc buys O’Hara. Oxo paid cash for Oxon.",
    "template": {"buyer": ["Oxo Tools Inc"], "bought": "o'hara", "price": ["$5m"], "seller": []},
    "alternatives": {"buyer": [["Oxo Tools Inc", "Oxo"]]},
}


@pytest.fixture
def read(tmp_path):
    def corpus(*rows):
        (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
        return SLOTS.read_labelled(tmp_path / "a.jsonl", Reading())

    return corpus


def test_the_sample_is_whole_and_its_pool_hides_the_labels():
    assert len({example.document.text for example in postings()}) == 300
    assert {span.label for example in postings() for span in example.value.spans} == set(SLOTS.sample.labels)
    assert not any(item.columns for item in SLOTS.read_pool(SLOTS.sample.pool, Reading()))


@pytest.mark.parametrize(
    "labels",
    [
        {"spans": [{"start": 3, "end": 7, "label": "city", "text": "Oslo"}]},
        {"Spans": [{"Start": "2", "End": 7.0, "Label": "city "}]},
        {"entities": [[3, 7, "city"]]},
        {"label": [{"start_offset": 3, "end_offset": 7, "labels": ["city"]}]},
    ],
)
def test_spans_as_other_tools_write_them(read, labels):
    assert read({"text": "To Oslo"} | labels).examples[0].value == Slots((Span(3, 7, "city"),))


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (
            {"spans": [{"start": 3, "end": 7, "label": "city", "text": "Rome"}]},
            "cover 'slo ', but the span says 'Rome'",
        ),
        ({"spans": [{"start": 2, "end": 6}]}, "needs a `label`"),
        ({"spans": "[{"}, "must be a JSON list"),
        ({"template": ["Oslo"]}, "must be objects"),
        ({"spans": [[2, 6, "city"]], "answer": "reject"}, "answer is 'reject'"),
        ({}, "no `spans` and no `template`"),
    ],
)
def test_a_faulty_row_is_reported_and_never_shifted(read, labels, cause):
    corpus = read({"text": "Nothing", "spans": []}, {"text": "😀 Oslo now"} | labels)
    ((where, found),) = corpus.problems
    assert (where, len(corpus.examples)) == ("a.jsonl, line 2", 1)
    assert cause in found


def test_a_span_inside_a_word_is_kept_and_reported(read):
    corpus = read({"text": "JavaScript", "spans": [[0, 4, "skill"]]})
    assert quoted(corpus.examples[0]) == [("Java", "skill")]
    assert "cuts the word 'JavaScript'" in corpus.problems[0].cause


def test_a_label_typed_in_two_ways_is_one_label(read):
    corpus = read(*({"text": "Oslo", "spans": [[0, 4, label]]} for label in ("CITY", "city", "city")))
    assert {example.value.spans[0].label for example in corpus.examples} == {"city"}
    assert "'CITY' is read as 'city'" in corpus.problems[0].cause


def test_a_template_marks_each_whole_mention_and_reports_what_is_missing(read):
    corpus = read(DEAL)
    assert quoted(corpus.examples[0]) == [("Oxo Tools\nInc", "buyer"), ("O’Hara", "bought"), ("Oxo", "buyer")]
    assert [problem.cause.split(" is ")[0] for problem in corpus.problems] == ["The 'price' filler '$5m'"]


def test_a_template_is_scored_by_distinct_fillers(read):
    (example,) = read(DEAL).examples
    guess = Slots((Span(0, 13, "buyer"), Span(27, 30, "buyer"), Span(45, 49, "bought")))
    assert SLOTS.tally(example, guess, Resources()).counts == (1, 2, 3)
    assert SLOTS.tally(example, None, Resources()).counts == (0, 0, 3)


def test_templates_and_known_labels_survive_the_trip(read, tmp_path):
    examples = [replace(read(DEAL).examples[0], known_labels=frozenset(["buyer"]))]
    SLOTS.write_labelled(tmp_path / "out.jsonl", examples)
    assert SLOTS.read_labelled(tmp_path / "out.jsonl", Reading()).examples == examples


def test_a_sheet_with_a_column_for_each_slot_is_read_as_templates(tmp_path):
    (tmp_path / "a.csv").write_text("text,city,site\nOslo or Rome,Rome; Oslo,web\nNowhere,,web\n")
    corpus = SLOTS.read_labelled(tmp_path / "a.csv", Reading())
    assert list(map(quoted, corpus.examples)) == [[("Oslo", "city"), ("Rome", "city")], []]
    assert corpus.problems == []


@pytest.mark.parametrize(
    "content",
    [
        """,text,spans\n0,Oslo - Rome,"[{'start': 0, 'end': 4, 'label': 'city'}, (7, 11, 'city')]"\n""",
        'text,city,who\nOslo - Rome,"Oslo, Rome",-\n',
        "text;city;who\nOslo - Rome;Oslo|Rome;N/A\n",
    ],
    ids=["pandas", "commas and a dash", "not applicable"],
)
def test_cells_as_people_and_pandas_fill_them(tmp_path, content):
    (tmp_path / "a.csv").write_text(content)
    corpus = SLOTS.read_labelled(tmp_path / "a.csv", Reading())
    assert (quoted(corpus.examples[0]), corpus.problems) == ([("Oslo", "city"), ("Rome", "city")], [])


def test_a_column_that_seldom_quotes_its_text_is_reported(tmp_path):
    (tmp_path / "a.csv").write_text("text,city,who\nAna in Oslo,Oslo,Ana\nBo in Rome,Roma,Bo\n")
    (problem,) = SLOTS.read_labelled(tmp_path / "a.csv", Reading()).problems
    assert "'city' is not read as a slot: only 1 of its 2" in problem.cause


def test_a_slot_that_the_annotator_lacked_is_not_held_against_a_guess():
    example = Example(Document("1", "Ana in Oslo"), Slots((Span(7, 11, "city"),)))
    guess = Slots((Span(0, 3, "who"), Span(7, 11, "city")))
    assert SLOTS.tally(example, guess, Resources()).counts == (1, 2, 1)
    assert SLOTS.tally(replace(example, known_labels=frozenset(["city"])), guess, Resources()).counts == (1, 1, 1)


def test_near_copies_share_a_key():
    texts = ["Order 17 is late.", "order 2048  is LATE!", "Order 17 is lost."]
    first, copy, other = (SLOTS.near_key(Document("", text), Resources()) for text in texts)
    assert first == copy != other


def test_cells_hold_each_filler_once():
    parts = {Part("city", (0, 4)): Evidence(0.4), Part("city", (6, 10)): Evidence(0.9)}
    prediction = Prediction(Slots((Span(0, 4, "city"), Span(6, 10, "city"))), 0.3, parts)
    assert SLOTS.to_cells(Document("1", "Oslo, Oslo"), prediction) == {"city": [("Oslo", 0.9)]}


def test_html_escapes_text_and_labels_and_draws_crossing_spans():
    page = fromstring(SLOTS.to_html(Document("1", "<i>a & b</i>"), Slots((Span(0, 6, '"><u>'), Span(5, 8, "y")))))
    assert {element.tag for element in page.iter()} == {"p", "mark", "small"}
    assert "".join(page.itertext()) == '<i>a &"><u> by</i>'


def test_a_megabyte_is_within_the_limits():
    assert len(SLOTS.words(Document("1", "word " * 200_000))) == 200_000
    with pytest.raises(Unusable, match="limit"):
        SLOTS.words(Document("1", "." * (MAX_TOKENS + 1)))
