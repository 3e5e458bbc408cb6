from tutee.core.config import TrainingConfig
from tutee.core.data import Example, Part
from tutee.evaluation.corpus_errors import weigh_parts
from tutee.evaluation.variation import find_variations
from tutee.kinds.trees.kind import TREES
from tutee.kinds.trees.penn import from_brackets
from tutee.kinds.trees.tokens import document_of
from tutee.training.trainer import make_trainer

RIGHT = "(S (NP (PRP We)) (VP (VBD saw) (NP (DT the) (NN lake))) (. .))"


def example(brackets):
    tree = from_brackets(brackets)
    return Example(document_of("1", tree.words), tree)


def test_a_missing_bracket_and_an_odd_tag_are_found_and_the_usual_way_is_not():
    flat, mistagged = RIGHT.replace("(NP (DT the) (NN lake))", "(DT the) (NN lake)"), RIGHT.replace("VBD", "NN")
    *usual, [bracket], [tag] = find_variations(TREES, list(map(example, [RIGHT] * 3 + [flat, mistagged])))
    assert usual == [[], [], []]
    assert bracket.reason == "“the lake” is not marked here. Between the same words elsewhere it is NP 4 times."
    assert (tag.parts, tag.place) == ([Part("NN", 1)], (1, 2))


def test_on_a_tie_both_sides_are_doubted():
    assert all(find_variations(TREES, [example(RIGHT), example(RIGHT.replace("VBD", "VBN"))]))


def test_the_span_parser_weighs_a_tree_that_it_would_not_predict():
    others = [example(RIGHT.replace("lake", noun)) for noun in ("pond", "sea", "hill", "road")]
    model = make_trainer(TrainingConfig("trees", encoder="none")).fit(others)
    items = [example(RIGHT), example(RIGHT.replace("(NP (DT", "(VP (DT")), example(RIGHT.replace("VBD", "DT"))]
    right, label, tag = (weigh_parts(TREES, *pair) for pair in zip(items, model.part_chances(items), strict=True))
    assert not right.reason
    assert min(label.weight, tag.weight) > right.weight
    assert "has VP “the lake” where the model has NP “the lake”" in label.reason
    assert [TREES.fine_parts(items[2].document, items[2].value)[at] for at in tag.marks] == [Part("DT", 1)]
