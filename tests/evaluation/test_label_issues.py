import re
from dataclasses import replace

import pytest

from tests.evaluation.helpers import labelled, postings, slots_trainer
from tutee.core.config import TrainingConfig
from tutee.core.data import Document, Example, Prediction
from tutee.evaluation.contradictions import ContradictionFinder, find_contradictions
from tutee.evaluation.label_issues import LabelIssue, disagreement, near_copies, passed_over, worst_first
from tutee.kinds.forms.reading import read_term
from tutee.kinds.slots.kind import SLOTS
from tutee.kinds.slots.value import Slots, Span
from tutee.kinds.trees.penn import read_treebank
from tutee.kinds.trees.tokens import document_of
from tutee.training.trainer import make_trainer

TRAINER = slots_trainer()


def test_spoiled_labels_come_first():
    labels = postings(100)
    for at in (10, 40):
        labels[at] = replace(labels[at], value=Slots())
    spans = labels[70].value.spans
    labels[70] = replace(labels[70], value=Slots(tuple(span._replace(label="salary") for span in spans)))
    doubts = worst_first(find_contradictions(TRAINER, labels, labels))
    assert {"11", "41", "71"} <= {doubt.name for doubt in doubts[:6]}
    assert "which this label lacks" in next(doubt.reason for doubt in doubts if doubt.name == "11")


def test_few_right_labels_are_listed_and_none_on_a_hunch():
    listed = [issue for start in (0, 60) for issue in find_contradictions(TRAINER, *[postings(120)[start:][:60]] * 2)]
    assert len(listed) <= 5
    assert all(int(re.search(r"(\d+)% sure", issue.reason)[1]) > 66 for issue in listed)


def test_a_handful_of_labels_is_not_examined():
    assert find_contradictions(TRAINER, postings(10), postings(10)) == []


def test_no_parse_an_unsure_guess_and_a_label_that_came_later_contradict_nothing():
    text = "Fly Aeris to Oslo"
    label, old = labelled(1, text, city="Oslo"), labelled(2, text, known=["city"], city="Oslo")
    guess, finder = (
        labelled(0, text, city="Oslo", firm="Aeris").value,
        ContradictionFinder(TRAINER, [label, old], [label, old]),
    )
    assert "firm “Aeris”" in finder.opinion(label, Prediction(guess, 0.99))[1]
    for harmless in [(label, Prediction(None, 0.0)), (label, Prediction(guess, 0.3)), (old, Prediction(guess, 0.99))]:
        assert not finder.opinion(*harmless)[1]


def test_the_odd_one_among_near_copies_is_doubted():
    labels = [
        labelled(1, "Table for 2 in Oslo", size="2", city="Oslo"),
        labelled(2, "table for 12 in Oslo!", size="12", city="Oslo"),
        labelled(3, "Table for 4 in OSLO", size="4", country="OSLO"),
        labelled(4, "Table for 4 in Lima", size="4"),
    ]
    [doubt] = near_copies(TRAINER, labels)
    assert (doubt.name, doubt.other) == ("3", "1")
    assert "this label has country “OSLO” where that has city “Oslo”" in doubt.reason
    assert [(each.name, each.other) for each in near_copies(TRAINER, labels[1:])] == [("2", "3"), ("3", "2")]


def test_a_copy_labelled_before_a_label_was_added_is_no_doubt():
    text = "Fly Aeris to Oslo"
    labels = [labelled(1, text, known=["city"], city="Oslo"), labelled(2, text, city="Oslo", firm="Aeris")]
    assert near_copies(TRAINER, labels) == []
    assert disagreement(SLOTS, labels[1], labels[:1]) is None


@pytest.mark.parametrize(
    ("text", "form", "doubted"),
    [
        ("How big is Peru?", "answer(A,(size(B,A),const(B,country(peru))))", False),
        ("How big is Lima?", "answer(A,(age(B,A),const(B,city(lima))))", True),
        ("How big is Oslo?", "answer(X,(const(Y,city(oslo)),size(Y,X)))", False),
        ("How big is Oslo?", "answer(A,(size(A,B),const(B,city(oslo))))", True),
    ],
)
def test_forms_may_differ_in_their_names_only(text, form, doubted):
    trainer = make_trainer(
        TrainingConfig("forms", encoder="none", options={"facts": "city(oslo). city(lima). country(peru)."})
    )
    first = Example(Document("1", "How big is Oslo?"), read_term("answer(A,(size(B,A),const(B,city(oslo))))"))
    assert bool(near_copies(trainer, [first, Example(Document("2", text), read_term(form))])) == doubted


def test_trees_of_near_copies_are_compared_bracket_by_bracket():
    source = """(S (NP (NNS Shares)) (VP (VBD rose) (NP (CD 3))))
    (S (NP (NNS Shares)) (VP (VBD rose) (NP (CD 40))))
    (S (NP (NNS Shares) (VBD rose)) (NP (CD 5)))"""
    labels = [Example(document_of(str(n), tree.words), tree) for n, (_, tree) in enumerate(read_treebank(source), 1)]
    assert [doubt.name for doubt in near_copies(make_trainer(TrainingConfig("trees", encoder="none")), labels)] == ["3"]


def test_a_disagreement_is_worse_when_the_label_that_counts_is_outvoted():
    city, country = labelled(1, "To Oslo", city="Oslo"), labelled(1, "To Oslo", country="Oslo")
    assert disagreement(SLOTS, city, [city]) is None
    outvoted, backed = disagreement(SLOTS, city, [country, country]), disagreement(SLOTS, city, [country, city])
    assert 1 > outvoted.chance > backed.chance
    assert outvoted.reason == "Its annotators disagree: this label has city “Oslo” where another has country “Oslo”."


def test_causes_add_up():
    contradicted = [LabelIssue("1", 0.6, "contradicted", "One."), LabelIssue("2", 0.5, "contradicted", "Two.")]
    doubts = worst_first(contradicted, [LabelIssue("2", 0.4, "near-copy", "More.", "7")])
    assert doubts == [LabelIssue("2", 0.7, "contradicted", "Two. More.", "7"), contradicted[0]]


def test_a_span_that_the_learner_passes_over_is_listed():
    text = "word " * 100
    label = Example(Document("7", text), Slots((Span(0, len(text) - 1, "title"),)))
    [doubt] = passed_over(make_trainer(TrainingConfig("slots", "rapier")), [label])
    assert (doubt.name, doubt.cause) == ("7", "passed-over")
    assert "rapier does not learn the 'title' span" in doubt.reason
