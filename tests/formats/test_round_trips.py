"""What tutee writes in other tools' formats reads back unchanged, in tutee and in those tools."""

import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tutee
from tests.formats.test_commands import tutee as command
from tests.projects.rig import tasks
from tests.slots.helpers import quoted, whole_postings
from tutee.core.data import Document, Evidence, Example
from tutee.core.kind import Reading
from tutee.kinds.slots.kind import SLOTS
from tutee.kinds.slots.spans import trimmed
from tutee.kinds.slots.value import Asked, Relation, Slots, Span, sorted_choices
from tutee.projects.reports.export import Contents, export

SUFFIXES = [".conll", ".spacy", ".parquet", ".zip"]


def trip(path, examples, certainties=()):
    written = SLOTS.write_labelled(path, examples, certainties)
    return SLOTS.read_labelled(path, Reading()).examples, " ".join(written.notes)


def marked(example):
    """The spans, whatever the spacing."""
    return [("".join(words.split()), label) for words, label in quoted(example)]


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    path = tmp_path_factory.mktemp("trips") / "sample.jsonl"
    path.write_text("\n".join(map(json.dumps, whole_postings()[:30])))
    return SLOTS.read_labelled(path, Reading()).examples


@pytest.mark.parametrize("suffix", [".jsonl", ".spacy", ".parquet"])
def test_the_whole_template_comes_back(tmp_path, sample, suffix):
    assert trip(tmp_path / f"a{suffix}", sample) == (sample, "")


def test_brat_and_conll_say_what_they_lose(tmp_path, sample):
    examples, notes = trip(tmp_path / "a.zip", sample)
    assert set(examples) == {replace(one, value=replace(one.value, choices=())) for one in sample}
    assert "no answers about a whole text" in notes
    examples, notes = trip(tmp_path / "a.conll", sample)
    assert list(map(marked, examples)) == list(map(marked, sample))
    assert "answers and relations are left out" in notes
    assert trip(tmp_path / "b.conll", examples) == (examples, "")


@st.composite
def examples(draw):
    pieces = ["Oslo", "é", " ", "  ", "\n", "\r\n", "\t", "😀", "北京", "#", '"', "O", "7", "\u200f", "=", "_"]
    document = Document("t1", "To " + "".join(draw(st.lists(st.sampled_from(pieces), max_size=8))))
    ends = st.integers(0, len(document.text))
    drawn = draw(st.lists(st.tuples(ends, ends, st.sampled_from(["a", "b-c"])), max_size=4))
    spans = trimmed(document, [Span(*one) for one in drawn if document.text[one[0] : one[1]].strip(" \r\n\t\u200f")])
    relations = (Relation(spans[0], spans[-1], "r"),) if spans else None
    choices = sorted_choices({Asked("q", span): ["x", "y"] for span in spans[:1]})
    return Example(document, Slots(spans, None, relations, choices))


@pytest.mark.parametrize("suffix", SUFFIXES)
@settings(max_examples=40)
@given(example=examples())
def test_any_text_and_spans_come_back(tmp_path_factory, suffix, example):
    [back], notes = trip(tmp_path_factory.getbasetemp() / f"any{suffix}", [example])
    if suffix != ".conll":
        assert back == example
    else:
        wanted = [(words.replace("\u200f", ""), label) for words, label in marked(example)]
        assert marked(back) == wanted or ("overlap" in notes and set(marked(back)) <= set(wanted))


def test_of_spans_that_overlap_the_surer_is_kept_or_else_the_longer(tmp_path):
    whole, part = Span(4, 10, "a"), Span(4, 8, "b")
    example = Example(Document("1", "Use JavaEE"), Slots((part, whole)))
    [back], notes = trip(tmp_path / "a.conll", [example])
    assert (marked(back), "1 are left out" in notes) == ([("JavaEE", "a")], True)
    [back], _ = trip(tmp_path / "a.conll", [example], [{whole.part: Evidence(0.6), part.part: Evidence(0.9)}])
    assert marked(back) == [("Java", "b")]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_unknown_label_is_never_written_as_absent(tmp_path, suffix):
    whole = Example(Document("1", "To Oslo"), Slots((Span(3, 7, "city"),)))
    silent = Example(Document("2", "To Rome"), Slots(), known_labels=frozenset({"person"}))
    back, notes = trip(tmp_path / f"a{suffix}", [whole, silent])
    assert back == [whole, silent] or (len(back) == 1 and "1 texts say nothing" in notes)


def test_spacy_trains_on_the_export_and_tutee_reads_spacys_own(tmp_path, sample):
    import spacy
    from spacy.tokens import DocBin
    from spacy.training import Corpus

    SLOTS.write_labelled(tmp_path / "a.spacy", sample[:4])
    nlp = spacy.blank("en")
    for name in ("ner", "spancat", "textcat"):
        nlp.add_pipe(name)
    batch = list(Corpus(tmp_path / "a.spacy")(nlp))
    losses = nlp.update(batch, sgd=nlp.initialize(lambda: batch))
    assert min(losses.values()) > 0 and set(nlp.get_pipe("ner").labels) <= set(SLOTS.sample.labels)

    doc = nlp.make_doc("Mara  Quill isn't in\nVisby")
    doc.ents, doc.cats = [doc.char_span(0, 11, "person")], {"travel": 1.0, "food": 0.0}
    doc.spans["sc"] = [doc.char_span(21, 26, "place")]
    DocBin(docs=[doc]).to_disk(tmp_path / "own.spacy")
    (tmp_path / "own.json").write_text(json.dumps([doc.to_json()]))
    for name in ("own.spacy", "own.json"):
        [example] = SLOTS.read_labelled(tmp_path / name, Reading()).examples
        assert quoted(example) == [("Mara  Quill", "person"), ("Visby", "place")]
        assert example.value.answers() == {"cats": ("travel",)}


def test_datasets_loads_the_export_and_tutee_reads_its_own(tmp_path, sample):
    import datasets

    SLOTS.write_labelled(tmp_path / "a.parquet", sample)
    loaded = datasets.Dataset.from_parquet(str(tmp_path / "a.parquet"), cache_dir=str(tmp_path / "cache"))
    assert loaded.features["ner_tags"].feature.names[:3] == ["O", "B-company", "I-company"]
    assert (loaded.features["field"].int2str(loaded[0]["field"]),) == sample[0].value.answers()["field"]

    loaded.select_columns(["tokens", "ner_tags"]).to_parquet(tmp_path / "own.parquet")
    assert list(map(marked, SLOTS.read_labelled(tmp_path / "own.parquet", Reading()).examples)) == list(
        map(marked, sample)
    )
    loaded.select_columns(["text", "field"]).rename_column("field", "label").to_parquet(tmp_path / "own.parquet")
    first = SLOTS.read_labelled(tmp_path / "own.parquet", Reading()).examples[0]
    assert first.value.answers() == {"label": sample[0].value.answers()["field"]}


@pytest.mark.acceptance
def test_a_transformer_takes_a_step_on_the_export(tmp_path, sample):
    import datasets
    import torch
    from transformers import BertConfig, BertForTokenClassification

    SLOTS.write_labelled(tmp_path / "a.parquet", sample)
    loaded = datasets.load_dataset("parquet", data_files=str(tmp_path / "a.parquet"), cache_dir=str(tmp_path))["train"]
    row, tags = loaded[0], loaded.features["ner_tags"].feature
    size = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 16}
    network = BertForTokenClassification(BertConfig(num_labels=tags.num_classes, **size)).eval()
    words = torch.tensor([[row["tokens"].index(word) + 1 for word in row["tokens"]]])
    before = network(words, labels=torch.tensor([row["ner_tags"]])).loss
    before.backward()
    torch.optim.SGD(network.parameters(), lr=0.1).step()
    assert network(words, labels=torch.tensor([row["ner_tags"]])).loss < before


def test_predict_and_the_library_write_every_format(tmp_path, sample):
    SLOTS.write_labelled(tmp_path / "a.jsonl", sample)
    model = tutee.train("slots", tmp_path / "a.jsonl", encoder="none", only=["spans"])
    model.save(tmp_path / "model")
    predictions = model.predict([{"text": one.document.text} for one in sample[:3]] + [{"text": ""}])
    for suffix in SUFFIXES:
        tutee.write(predictions, tmp_path / f"b{suffix}")
        back = SLOTS.read_labelled(tmp_path / f"b{suffix}", Reading()).examples
        assert list(map(marked, back)) == [marked(one.to_example()) for one in predictions[:3]]
    command("predict", tmp_path / "model", tmp_path / "a.jsonl", "--out", tmp_path / "c.spacy")
    assert "F1 100.0 on 30" in command("evaluate", tmp_path / "model", tmp_path / "c.spacy").stdout
    assert ".parquet" in command("predict", tmp_path / "model", "-", "--out", tmp_path / "c.mrg", status=1).stderr


def test_a_project_exports_its_labels_and_its_pool_in_every_format(rig, tmp_path):
    rig.start([*tasks(0, 12, labelled=True), *tasks(12, 20)])
    for suffix in SUFFIXES:
        for contents, count in [(Contents.LABELS, 12), (Contents.POOL, 20)]:
            export(rig.runtime, rig.project, contents, tmp_path / f"{contents}{suffix}")
            back = SLOTS.read_labelled(tmp_path / f"{contents}{suffix}", Reading()).examples
            assert [quoted(one) for one in back] == [[(one.document.text.split()[-2], "city")] for one in back]
            assert len(back) == count
