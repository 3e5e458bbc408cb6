"""Merging opinions part by part, by how reliable each person has proved."""

from random import Random

from hypothesis import given
from hypothesis import strategies as st

from tutee.consensus.polls import Opinion, Poll
from tutee.consensus.reliability import fit
from tutee.core.data import Dispute, Document
from tutee.kinds.forms.kind import FORMS
from tutee.kinds.forms.reading import read_form
from tutee.kinds.slots.kind import SLOTS
from tutee.kinds.slots.value import Asked, Choice, Relation, Slots, Span
from tutee.kinds.trees.kind import TREES
from tutee.kinds.trees.value import Constituent, Tree

TEXT = Document("1", "Ada left the Oxo works")
ADA, OXO, THE_OXO = Span(0, 3, "person"), Span(13, 16, "company"), Span(9, 16, "company")
WORDS = tuple("abcdef")


def merged(*texts, kind=SLOTS, document=TEXT):
    """Each text is a list of values, one for each person."""
    polls = [Poll(kind, document, [Opinion(at, value) for at, value in enumerate(text, 1)]) for text in texts]
    consensus = fit([poll.ballot for poll in polls])
    return [poll.merge(ruling) for poll, ruling in zip(polls, consensus.rulings, strict=True)]


def slots(*spans):
    return Slots(tuple(sorted(spans)))


def test_two_equals_keep_what_they_share_and_dispute_the_rest():
    [(value, disputes)] = merged([slots(ADA, OXO), slots(ADA, THE_OXO)])
    assert value == slots(ADA)
    assert set(disputes) == {Dispute("company", "Oxo", (13, 16)), Dispute("company", "the Oxo", (9, 16))}


def test_a_third_person_ends_a_dispute_and_nobody_need_be_right_throughout():
    assert merged([slots(ADA, THE_OXO), slots(OXO), slots(ADA, OXO)]) == [(slots(ADA, OXO), ())]


def test_whoever_never_marks_a_label_has_no_say_in_it():
    assert set(merged(*[[slots(ADA, OXO), slots(ADA)]] * 10)) == {(slots(ADA, OXO), ())}


def test_a_record_elsewhere_decides_between_two():
    record = [[slots(OXO), slots(THE_OXO), slots(OXO)]] * 10
    assert merged(*record, [slots(OXO), slots(THE_OXO)])[-1] == (slots(OXO), ())


def test_answers_are_merged_and_a_blank_or_a_dispute_is_unknown():
    def topic(*answers):
        return Slots(choices=(Choice(Asked("topic"), answers),) if answers else ())

    assert merged([topic("war"), topic("work"), topic("work")]) == [(topic("work"), ())]
    assert merged([topic("work"), topic()]) == [(topic("work"), ())]
    [(value, disputes)] = merged([topic("war"), topic("work")])
    assert (value, [dispute.label for dispute in disputes]) == (topic(), ["topic: war", "topic: work"])


def test_a_relation_goes_with_its_spans_and_is_voted_on_by_those_who_have_them():
    def linked(company):
        return Slots((ADA, company), relations=(Relation(ADA, company, "left"),))

    assert merged([linked(OXO), linked(THE_OXO), linked(OXO)]) == [(linked(OXO), ())]
    assert merged([linked(OXO), linked(THE_OXO)])[0].value == Slots((ADA,), relations=())


def test_a_higher_rank_beats_any_majority():
    opinions = [Opinion(1, slots(ADA), rank=2), *(Opinion(voter, slots(OXO)) for voter in (2, 3, 4))]
    poll = Poll(SLOTS, TEXT, opinions)
    assert poll.merge(fit([poll.ballot]).rulings[0]) == (slots(ADA), ())


def test_forms_are_merged_whole_and_equivalent_ones_agree():
    one, same, other = map(read_form, ["f(A,(g(A),h(A)))", "f(B,(h(B),g(B)))", "f(A,g(A))"])
    assert merged([other, one, same], kind=FORMS) == [(one, ())]
    assert merged([one, other], kind=FORMS) == [(None, ())]


def random_tree(rng):
    def phrases(start, end):
        cut = rng.randint(start + 1, end)
        below = [*phrases(start, cut), *phrases(cut, end)] if cut < end else []
        chain = rng.choices("XY", k=rng.randint(end - start == len(WORDS), 2))
        return below + [Constituent(start, end, label) for label in chain]

    return Tree.from_spans(WORDS, phrases(0, len(WORDS)))


@given(st.integers(), st.integers(2, 5), st.integers(1, 6))
def test_merged_trees_are_trees_whatever_the_order_of_people_and_texts(seed, people, count):
    rng, document = Random(seed), Document("1", " ".join(WORDS))
    choices = [[random_tree(rng) for _ in range(3)] for _ in range(count)]
    texts = [rng.choices(trees, k=people) for trees in choices]
    results = merged(*texts, kind=TREES, document=document)
    for trees, (tree, _) in zip(texts, results, strict=True):
        assert TREES.from_row(document, TREES.to_row(document, tree)) == tree
        assert len(set(trees)) > 1 or sorted(tree.parts()) == sorted(trees[0].parts())
    assert merged(*(trees[::-1] for trees in texts[::-1]), kind=TREES, document=document) == results[::-1]


def test_a_unary_chain_keeps_its_order():
    chain = [Constituent(0, 6, "VP"), Constituent(0, 6, "S")]
    tree, flat = Tree.from_spans(WORDS, [Constituent(1, 3, "NP"), *chain]), Tree.from_spans(WORDS, chain)
    assert merged([tree, flat, tree], kind=TREES, document=Document("1", " ".join(WORDS))) == [(tree, ())]
