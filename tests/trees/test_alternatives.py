"""Other readings of a sentence: what the parser offers, and what a click on one does."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.trees.helpers import example_of, sample_trees, trees
from tutee.core.config import TrainingConfig
from tutee.core.data import Prediction
from tutee.core.label_config import LabelConfig
from tutee.core.learner import Resources
from tutee.kinds.trees.alternatives import SPARES
from tutee.kinds.trees.config import ALTERNATIVES, CHANGES_CONTROL, LIST_CONTROL
from tutee.kinds.trees.kind import TREES
from tutee.kinds.trees.penn import from_brackets
from tutee.kinds.trees.tokens import document_of
from tutee.kinds.trees.value import Tree
from tutee.training.trainer import make_trainer

EDITOR = TREES.editor
TARGETS = EDITOR.targets(LabelConfig.parse(EDITOR.config(EDITOR.default_labels)))
LOW = "(S (NP Mara) (VP saw (NP (NP the heron) (PP with (NP binoculars)))) .)"
HIGH = "(S (NP Mara) (VP saw (NP the heron) (PP-MNR with (NP binoculars))) .)"
SUBJECT = LOW.replace("(NP Mara)", "(NP-SBJ Mara)")
CLAUSE = "(S (NP Mara) (VP saw (S (NP the heron) (PP with (NP binoculars)))) .)"


class Task:
    """A result, changed by replies as the editor changes it."""

    def __init__(self, tree, *others):
        self.document = document_of("1", tree.words)
        self.result = EDITOR.to_result(
            TARGETS, self.document, Prediction(tree, 1, alternatives=lambda: others), Resources()
        )

    def click(self, letter):
        box = [item | {"value": {"text": [f".{letter}"]}} for item in self.result if item["id"] == CHANGES_CONTROL]
        reply = EDITOR.check(TARGETS, self.document, json.loads(json.dumps(box)), Resources())
        self.result = list({item["id"]: item for item in self.result + reply}.values())
        return EDITOR.from_result(TARGETS, self.document, self.result)

    def listed(self):
        return next(item["value"]["text"] for item in self.result if item["id"] == LIST_CONTROL)


def test_changes_that_agree_add_up_and_one_that_disagrees_goes():
    task = Task(*map(from_brackets, (LOW, HIGH, SUBJECT, CLAUSE)))
    assert task.listed() == [
        "PP → PP-MNR “with binoculars”   − NP “the heron with binoculars”",
        "NP → NP-SBJ “Mara”",
        "NP → S “the heron with binoculars”",
    ]
    assert task.click("a") == from_brackets(HIGH)
    assert task.listed() == ["", "NP → NP-SBJ “Mara”", ""]
    assert task.click("c") == from_brackets(HIGH)
    assert task.click("b") == from_brackets(HIGH.replace("(NP Mara)", "(NP-SBJ Mara)"))


@given(st.data())
def test_any_clicks_leave_a_tree_of_phrases_that_were_offered(data):
    labels = ("S", "NP", "VP")
    first = data.draw(trees(labels, ["a"]))
    others = [data.draw(trees(labels, ["a"], len(first.words))) for _ in range(3)]
    task = Task(first, *others)
    different = [other for other in others if other != first]
    if different and len(different[0].constituents) <= SPARES:
        assert task.click("a") == different[0]
    for letter in data.draw(st.permutations(ALTERNATIVES[:4])):
        chains = task.click(letter).chains()
        assert all(any(tree.chains().get(span) == chains[span] for tree in (first, *others)) for span in chains)


@pytest.mark.parametrize("offer", [None, 5, [], [[["x"]], []], [[], []]])
def test_a_call_that_names_no_change_gets_an_empty_reply(offer):
    item = {"from_name": CHANGES_CONTROL, "value": {"text": [".a"]}, "meta": {"offer": offer}}
    assert EDITOR.check(TARGETS, example_of(LOW).document, [item], Resources()) == []


def test_the_parser_offers_other_trees_and_often_a_better_one():
    examples = sample_trees()
    model = make_trainer(TrainingConfig("trees", encoder="none")).fit(examples[:20])
    better = wrong = 0
    for example, guess in zip(examples[20:], model.predict([e.document for e in examples[20:]]), strict=True):
        others = guess.alternatives()
        assert len({guess.value, *others}) == len(others) + 1
        assert all(Tree.from_spans(other.words, other.constituents, other.tags) == other for other in others)
        own, *theirs = (len(set(tree.parts()) ^ set(example.value.parts())) for tree in (guess.value, *others))
        wrong += own > 0
        better += min(theirs, default=own) < own
    assert better > wrong / 2 > 0
