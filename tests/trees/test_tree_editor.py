import json
from contextlib import suppress
from xml.etree.ElementTree import fromstring

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.trees.helpers import LABELS, trees
from tutee.core.data import Document, Evidence, Prediction
from tutee.core.errors import TuteeError, Unusable
from tutee.core.kind import Reading
from tutee.core.label_config import LabelConfig
from tutee.core.learner import Resources
from tutee.kinds.trees.kind import TREES
from tutee.kinds.trees.tokens import document_of
from tutee.kinds.trees.value import Tree

EDITOR = TREES.editor
CONFIG = LabelConfig.parse(EDITOR.config(LABELS))
TARGETS = EDITOR.targets(CONFIG)
UNRANKED = EDITOR.targets(LabelConfig.parse(EDITOR.config(LABELS).replace(' tutee-ranked="true"', "")))
RAW = Document("1", "It's a well-known dog.")


def region(start, end, label):
    return {"from_name": "tree", "type": "labels", "value": {"start": start, "end": end, "labels": [label]}}


def tree_of(brackets):
    return TREES.from_row(RAW, {"tree": brackets})


def result_of(tree, parts=None, targets=TARGETS):
    return EDITOR.to_result(targets, RAW, Prediction(tree, 0.5, parts or {}), Resources())


@given(trees())
def test_any_tree_survives_the_trip_through_results(tree):
    document = document_of("1", tree.words)
    result = json.loads(json.dumps(EDITOR.to_result(TARGETS, document, Prediction(tree, 1.0), Resources())))
    assert len({item["id"] for item in result}) == len(tree.words) + len(tree.constituents)
    assert EDITOR.from_result(TARGETS, document, result) == tree


def test_the_config_holds_any_label_as_text():
    assert EDITOR.made(CONFIG) and TARGETS.label_names == LABELS
    assert not set("<>&$") & set(fromstring(EDITOR.config(LABELS)).find("Style").text.replace("$=", ""))


def test_adding_labels_keeps_keys_distinct_and_as_they_were():
    def buttons(labels):
        return [label.attrib for label in fromstring(EDITOR.config(labels)).findall("View/Labels/Label")[: len(labels)]]

    many = list(dict.fromkeys([*LABELS, *EDITOR.default_labels, *(f"X{number}" for number in range(30))]))
    keys = [button["hotkey"] for button in buttons(many) if "hotkey" in button]
    assert buttons(many)[: len(LABELS)] == buttons(LABELS)
    assert len(keys) == len(set(keys)) > 30 and "u" not in keys


@pytest.mark.parametrize("labels", [[], [" "], ["a\nb"], ["$text"]])
def test_labels_that_the_editor_cannot_show_are_refused(labels):
    with pytest.raises(TuteeError):
        EDITOR.config(labels)


def test_words_are_sent_without_a_prediction():
    result = EDITOR.to_result(TARGETS, RAW, None, Resources())
    assert [item["value"]["text"] for item in result if item["readonly"]] == ["It", "'s", "a", "well-known", "dog", "."]


def test_doubtful_constituents_are_marked_and_unknown_labels_left_out():
    tree = tree_of("(S (NP It) (VP 's (X a well-known dog)) .)")
    parts = {part: Evidence(0.4, "Why.") if part.label == "VP" else Evidence(0.99) for part in tree.parts()}
    nodes = [item for item in result_of(tree, parts) if item["from_name"] == "tree"]
    assert [node["value"]["labels"] for node in nodes] == [["S"], ["NP"], ["VP"]]
    assert [(n["score"], n["meta"]) for n in nodes if "doubt" in n["id"]] == [(0.4, {"text": ["Why."]})]


def test_a_drag_snaps_to_words():
    result = [region(0, 22, "S"), region(6, 18, "NP"), region(7, 11, "VP")]
    assert EDITOR.from_result(TARGETS, RAW, result) == tree_of("(S It 's a (NP (VP well-known)) dog .)")


def test_suggested_phrases_keep_their_order_under_those_drawn_by_hand():
    *words_and_root, vp, np = result_of(tree_of("(S It (VP 's (NP a well-known dog)) .)"))
    np["value"]["start"] = vp["value"]["start"]
    result = [region(2, 21, "S"), *words_and_root, vp, np]
    assert EDITOR.from_result(TARGETS, RAW, result) == tree_of("(S It (S (VP (NP 's a well-known dog))) .)")


def test_in_a_config_without_ranks_a_resized_phrase_is_above_its_equals():
    result = result_of(tree_of("(S It (VP 's (NP a well-known dog)) .)"), targets=UNRANKED)
    result[1]["value"]["start"] = result[2]["value"]["start"]
    assert EDITOR.from_result(TARGETS, RAW, result) == tree_of("(S It 's (VP (NP a well-known dog)) .)")


@pytest.mark.parametrize(
    ("result", "cause"),
    [
        ([region(0, 22, "S"), region(0, 6, "NP"), region(5, 21, "VP")], "NP “It 's a” and VP “a well-known dog” cross"),
        ([region(0, 21, "S")], "no root"),
        ([], "no root"),
        ([region(0, 22, "S"), region(4, 5, "NP")], "covers no words"),
        ([region(0, 22, "Q")], "'Q' is not one of"),
        ([region(0, 99, "S")], "not a labelled span"),
        ([region(0, 22, "S")] * 201, "limit is 200"),
    ],
)
def test_what_is_no_tree_is_refused_with_its_cause(result, cause):
    with pytest.raises(Unusable, match=cause):
        EDITOR.from_result(TARGETS, RAW, result)


junk = st.recursive(st.none() | st.integers(-2, 25) | st.floats() | st.sampled_from(LABELS), st.lists, max_leaves=3)
values = st.fixed_dictionaries({}, optional={"start": junk, "end": junk, "labels": junk})
spans = st.builds(region, st.integers(0, 22), st.integers(0, 22), st.sampled_from(LABELS))


@given(
    st.lists(spans | junk | st.fixed_dictionaries({"from_name": st.just("tree"), "value": values | junk}), max_size=3)
)
def test_any_result_is_a_valid_tree_or_is_refused(result):
    with suppress(Unusable):
        tree = EDITOR.from_result(TARGETS, RAW, [*result, region(0, 22, "S")])
        assert Tree.from_spans(tree.words, tree.constituents) == tree


def test_label_studios_export_is_a_treebank(tmp_path):
    tree = tree_of("(S (NP It) (VP 's (NP a well-known dog)) .)")
    task = {"id": 7, "data": {"text": RAW.text}, "annotations": [{"result": result_of(tree)}]}
    (tmp_path / "export.json").write_text(json.dumps([task]))
    assert [example.value for example in TREES.read_labelled(tmp_path / "export.json", Reading()).examples] == [tree]


def test_a_config_that_shows_an_address_is_refused():
    config = EDITOR.config(["S"]).replace('value="$text"', 'value="$text" valueType="url"')
    with pytest.raises(TuteeError, match='valueType="url"'):
        EDITOR.targets(LabelConfig.parse(config))
