import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.trees.helpers import example_of, sample_trees
from tutee.core.data import Document
from tutee.core.errors import TuteeError, Unusable
from tutee.core.kind import Reading
from tutee.kinds.trees.kind import TREES
from tutee.kinds.trees.tokens import split, words_of

TREE = "(S (NP (PRP We)) (VP (VBD left)) (. .))"


def pool(tmp_path, text, name="pool.txt", **reading):
    (tmp_path / name).write_bytes(text.encode())
    return [item.document for item in TREES.read_pool(tmp_path / name, Reading(**reading))]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("It's Dr. O'Neil's well-known dog (a pug).", "It 's Dr. O'Neil 's well-known dog ( a pug ) ."),
        ("They can’t pay $1,200.50, or 5%...", "They ca n’t pay $ 1,200.50 , or 5 % ..."),
        ('"Ask the U.S. office," she said.', '" Ask the U.S. office , " she said .'),
        ("See https://example.org/a?b=1.", "See https://example.org/a?b=1 ."),
        ("Aujourd'hui l’été de\u0301bute.", "Aujourd'hui l’été de\u0301bute ."),
        ("मैं हिन्दी बोलता हूँ।", "मैं हिन्दी बोलता हूँ ।"),
        ("A 👩‍🌾  waved\r\nback", "A 👩‍🌾 waved back"),
        ("我喜欢Python。", "我 喜 欢 Python 。"),
        ("我 喜欢 看书 。", "我 喜欢 看书 。"),
    ],
)
def test_raw_sentences_are_split_by_offsets(text, words):
    assert list(words_of(Document("1", text))) == words.split()


def test_text_that_is_already_split_stays_so():
    for example in sample_trees():
        assert split(example.document.text) == example.document.tokens


@given(
    st.text(st.one_of(st.sampled_from("an't. ’s-1,$我\u0301"), st.characters(categories=["L", "N", "P", "S", "Zs"])))
)
def test_tokens_are_in_order_and_lose_no_visible_character(text):
    assert "".join("".join(text[start:end] for start, end in split(text)).split()) == "".join(text.split())


def test_raw_quotes_and_a_treebanks_look_alike_to_learners():
    assert TREES.words(Document("1", '"It’s {so}"')) == TREES.words(Document("2", "`` It 's -LCB- so -RCB- ''"))


@pytest.mark.parametrize("text", ["word " * 5001, "x" * 100_001, "\u200b"], ids=["words", "characters", "nothing"])
def test_a_text_past_the_limits_is_refused(text):
    with pytest.raises(Unusable):
        TREES.words(Document("1", text))


SENTENCES = ["Dr. Okafor took the 9 a.m. ferry to the mainland on Monday.", '"Was it late?" we asked.', "It was not."]


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(SENTENCES),
        "\ufeff" + "\r\n\r\n".join(SENTENCES) + "\r\n",
        " ".join(SENTENCES),
        " ".join(SENTENCES).replace("mainland ", "mainland\n"),
    ],
)
def test_running_text_and_lines_give_the_same_sentences(tmp_path, text):
    assert pool(tmp_path, text) == [Document(str(number), text) for number, text in enumerate(SENTENCES, 1)]


@pytest.mark.parametrize(
    "lines",
    [
        [*SENTENCES * 2, "It rained. Hard."],
        ["(Laughter (loud)) We left.", *SENTENCES],
        ["show me the ferries that leave the island before noon on a weekday", "book one", "is it late?"],
    ],
)
def test_a_file_of_sentences_keeps_its_lines(tmp_path, lines):
    assert [document.text for document in pool(tmp_path, "\n".join(lines))] == lines


def test_the_users_own_tokens_are_kept(tmp_path):
    [spaced] = pool(tmp_path, "don't stop. Ever\n", tokens="whitespace")
    [listed] = pool(tmp_path, json.dumps({"tokens": ["New York", "isn't"], "tags": ["NNP", "VBZ"]}), "pool.jsonl")
    assert (words_of(spaced), words_of(listed), listed.tags) == (
        ("don't", "stop.", "Ever"),
        ("New York", "isn't"),
        None,
    )


def test_a_folder_of_treebank_files_is_read_without_its_notes(tmp_path):
    (tmp_path / "01").mkdir()
    (tmp_path / "README").write_text("Trees (two of them).")
    (tmp_path / ".DS_Store").write_bytes(b"\0\0\0\1")
    (tmp_path / "01" / "a.mrg").write_text(f"{TREE}\r\n{TREE[:-1]}\r\n", encoding="utf-8-sig")
    (tmp_path / "b.txt").write_text(f"( {TREE} )")
    corpus = TREES.read_labelled(tmp_path, Reading())
    assert [example.value for example in corpus.examples] == [example_of(TREE).value] * 2
    assert [problem.where for problem in corpus.problems] == ["01/a.mrg, line 2"]


def test_a_folder_can_mix_treebanks_rows_and_other_files(tmp_path):
    (tmp_path / "a.mrg").write_text(TREE)
    (tmp_path / "b.jsonl").write_text(json.dumps({"text": "We left.", "tree": TREE}))
    (tmp_path / "c.json").write_text("{")
    (tmp_path / "guide.pdf").write_bytes(b"%PDF\0\x81\x8d\xff\x90" * 20)
    (tmp_path / "sources.csv").write_text("text,year\nThe ferry timetable,1990\n")
    (tmp_path / "metadata.json").write_text('{"version": 2}')
    corpus = TREES.read_labelled(tmp_path, Reading())
    assert [example.document.id for example in corpus.examples] == ["1", "b.jsonl#1"]
    assert [problem.where for problem in corpus.problems] == ["c.json"]


@pytest.mark.parametrize("name", ["a.txt", "a.mrg"])
@pytest.mark.parametrize("text", [f"My trees (draft)\n\n{TREE}\n{TREE}", f"id\ttree\ns1\t{TREE}\ns2\t{TREE}"])
def test_a_title_or_ids_do_not_hide_a_treebank(tmp_path, name, text):
    assert [document.text for document in pool(tmp_path, text, name)] == ["We left ."] * 2


def test_a_treebank_as_a_pool_shows_neither_trees_nor_tags(monkeypatch, tmp_path):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(TREE.encode())))
    assert TREES.read_pool(type(tmp_path)("-"), Reading()) == [(example_of(TREE).document, {})]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.jsonl", json.dumps({"text": "We left.", "tree": TREE})),
        ("a.jsonl", json.dumps({"tree": TREE})),
        ("a.json", json.dumps([TREE])),
        ("a.csv", f"Text;Tree\nWe left.;{TREE}\n"),
    ],
)
def test_rows_hold_trees(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert [e.value for e in TREES.read_labelled(tmp_path / name, Reading()).examples] == [example_of(TREE).value]


def test_a_rows_tree_may_split_its_text_but_not_change_it(tmp_path):
    rows = [{"text": "well-known", "tree": "(ADJP well - known)"}, {"text": "We stayed.", "tree": TREE}]
    (tmp_path / "a.json").write_text(json.dumps(rows))
    corpus = TREES.read_labelled(tmp_path / "a.json", Reading())
    assert [words_of(example.document) for example in corpus.examples] == [("well", "-", "known")]
    assert "are not the text's" in corpus.problems[0].cause


def test_a_rows_tree_may_spell_quotes_and_brackets_as_treebanks_do(tmp_path):
    row = {"text": '"O’Neil {co-owner}"', "tree": "(NP `` O'Neil -LCB- co - owner -RCB- '')"}
    (tmp_path / "a.jsonl").write_text(json.dumps(row))
    [example] = TREES.read_labelled(tmp_path / "a.jsonl", Reading()).examples
    assert " ".join(example.value.words) == '" O’Neil { co - owner } "'


@pytest.mark.parametrize("suffix", TREES.label_suffixes)
def test_written_trees_read_back(tmp_path, suffix):
    TREES.write_labelled(path := tmp_path / f"out{suffix}", sample_trees())
    assert TREES.read_labelled(path, Reading()).examples == sample_trees()
    with pytest.raises(TuteeError, match="End the name"):
        TREES.write_labelled(tmp_path / "out.xlsx", [])


def test_the_sample_is_whole():
    corpus = TREES.read_labelled(TREES.sample.labelled, Reading())
    assert len(corpus.examples) >= 60 and not corpus.problems
    assert {part.label for example in corpus.examples for part in example.value.parts()} <= set(TREES.sample.labels)
    assert len(TREES.read_pool(TREES.sample.pool, Reading())) >= 200


def test_words_and_labels_stay_text_in_a_page():
    example = example_of("(<i> <script> &)")
    html = TREES.to_html(example.document, example.value)
    assert "&lt;script&gt;" in html and "<script>" not in html and "<i>" not in html
