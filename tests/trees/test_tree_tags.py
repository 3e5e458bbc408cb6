"""Parts of speech and function tags, on their way through the editor."""

import json
from dataclasses import replace

import pytest

from tests.trees.helpers import example_of, sample_trees
from tutee.core.config import TrainingConfig
from tutee.core.data import Evidence, Part, Prediction
from tutee.core.errors import Unusable
from tutee.core.kind import Reading
from tutee.core.label_config import LabelConfig
from tutee.core.learner import Resources
from tutee.formats.annotations import Annotation, read_annotation
from tutee.kinds.trees import merging
from tutee.kinds.trees.kind import TREES
from tutee.kinds.trees.penn import from_brackets, to_brackets
from tutee.training.trainer import make_trainer

EDITOR = TREES.editor
LEFT = example_of("(S (NP-SBJ (PRP$ Her) (NN ferry)) (VP (VBD left) (NP-TMP (NN today))) (. .))")
GERMAN = example_of("(S (NP-SB (ART Die) (NN Fähre)) (VVFIN kam) (AVP-MO-X (ADV heute)) ($. .))")


def targets_for(*examples, labels=EDITOR.default_labels):
    return EDITOR.targets(LabelConfig.parse(TREES.new_config(labels, False, TREES.schema(Resources(), examples))))


TARGETS = targets_for()


def result_of(example, targets=TARGETS, parts=None, **options):
    prediction = Prediction(example.value, 1.0, parts or {})
    return EDITOR.to_result(targets, example.document, prediction, Resources(options=options))


def read(result):
    return to_brackets(EDITOR.from_result(TARGETS, LEFT.document, result))


def test_the_sample_treebank_comes_back_whole():
    targets = targets_for(*sample_trees())
    for example in sample_trees():
        assert EDITOR.from_result(targets, example.document, result_of(example, targets)) == example.value


def test_another_scheme_gets_its_own_tags_and_no_others():
    targets = targets_for(GERMAN, labels=("S", "NP", "AVP"))
    assert targets.label_names == ("S", "NP", "AVP")
    assert set(targets.schema.tags) == set(GERMAN.value.tags) and len(targets.schema.variants) == 2
    assert EDITOR.from_result(targets, GERMAN.document, result_of(GERMAN, targets)) == GERMAN.value


def test_a_label_that_is_added_leaves_the_tags_as_they_were():
    before = targets_for(GERMAN, labels=("S", "NP", "AVP"))
    after = EDITOR.targets(LabelConfig.parse(TREES.new_config([*before.span_labels, "PP"], False, before.schema)))
    assert after.schema == before.schema


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"tags": False}, "(S (NP-SBJ Her ferry) (VP left (NP-TMP today)) .)"),
        ({"function_tags": False}, "(S (NP (PRP$ Her) (NN ferry)) (VP (VBD left) (NP (NN today))) (. .))"),
    ],
)
def test_either_can_be_switched_off(options, expected):
    assert read(result_of(LEFT, **options)) == to_brackets(from_brackets(expected))
    model = make_trainer(TrainingConfig("trees", encoder="none", options=options)).fit([LEFT])
    assert model.predict([LEFT.document])[0].value == from_brackets(expected)


def test_a_tag_that_is_removed_is_unknown_and_one_drawn_over_another_replaces_it():
    result = [item for item in result_of(LEFT) if item["id"] != "tutee-tag0"]
    drawn = {"id": "a", "from_name": "tags", "value": {"start": 4, "end": 9, "labels": ["NNP"]}}
    assert read([drawn, *result]).startswith("(S (NP-SBJ (XX Her) (NNP ferry)) (VP (VBD left)")


def test_a_phrases_key_on_a_selected_tag_makes_no_phrase():
    result = result_of(LEFT)
    tag = next(item for item in result if item["from_name"] == "tags")
    stray = tag | {"from_name": "tree", "value": tag["value"] | {"labels": ["VP"]}}
    assert read([*result, stray]) == to_brackets(LEFT.value)


def test_a_renamed_label_takes_its_function_tags_along():
    config = EDITOR.config(EDITOR.default_labels).replace('"NP"', '"NX"')
    annotation = Annotation(1, result_of(LEFT))

    def read_under(config):
        targets = EDITOR.targets(LabelConfig.parse(config))
        return read_annotation(EDITOR, targets, LEFT.document, annotation, {"NP": "NX"}).value

    assert read_under(config.replace('"NP -', '"NX -').replace('"NP-', '"NX-')) == TREES.renamed(
        LEFT.value, {"NP": "NX"}
    )
    with pytest.raises(Unusable, match="has NP-SBJ but no NP"):
        read_under(config)


@pytest.mark.parametrize("on_buttons", ["NP-", "NX-"])
def test_a_label_that_is_renamed_under_its_alias_keeps_its_function_tags(on_buttons):
    config = EDITOR.config(EDITOR.default_labels).replace('value="NP"', 'value="NX" alias="NP"')
    targets = EDITOR.targets(LabelConfig.parse(config.replace('value="NP-', f'value="{on_buttons}')))
    renamed = replace(LEFT, value=TREES.renamed(LEFT.value, {"NP": "NX"}))
    for result in (result_of(LEFT), result_of(renamed, targets)):
        assert read_annotation(EDITOR, targets, LEFT.document, Annotation(1, result), {}).value == renamed.value


def test_a_doubtful_tag_is_marked():
    [doubted] = [i for i in result_of(LEFT, parts={Part("VBD", 2): Evidence(0.3, "Why.")}) if "doubt" in i["id"]]
    assert (doubted["value"]["labels"], doubted["meta"]) == (["VBD"], {"text": ["Why."]})


def test_label_studios_export_has_both(tmp_path):
    task = {"id": 7, "data": {"text": LEFT.document.text}, "annotations": [{"result": result_of(LEFT)}]}
    (tmp_path / "export.json").write_text(json.dumps([task]))
    corpus = TREES.read_labelled(tmp_path / "export.json", Reading())
    assert [example.value for example in corpus.examples] == [LEFT.value] and not corpus.problems


def test_several_peoples_tags_are_merged_by_their_votes():
    other = from_brackets("(S (NP-SBJ (PRP Her) (NN ferry)) (VP (VBD left) (NP (NN today))) (. .))")
    parts, bare = LEFT.value.parts(), LEFT.value.without_tags()
    assert merging.from_parts(parts, [other, LEFT.value, LEFT.value, bare, bare]) == LEFT.value
    assert merging.from_parts(parts, [other, LEFT.value]).tags[:2] == ("XX", "NN")
