"""The pieces that `collins` and `pcfg` are made of."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tutee.core.compiled import kernel
from tutee.core.kind import Reading
from tutee.core.learner import Resources
from tutee.kinds import find_learner
from tutee.kinds.trees.kind import TREES
from tutee.kinds.trees.learners.collins import pruning
from tutee.kinds.trees.learners.collins.analysis import analyse
from tutee.kinds.trees.learners.counting.tables import Counts, backoff
from tutee.kinds.trees.learners.symbolic import word_classes
from tutee.kinds.trees.learners.symbolic.complements import mark_complements
from tutee.kinds.trees.learners.symbolic.heads import head_rules
from tutee.kinds.trees.learners.symbolic.nodes import branches
from tutee.kinds.trees.learners.symbolic.numbers import Numbering, mix
from tutee.kinds.trees.learners.symbolic.parse import best_cover
from tutee.kinds.trees.learners.symbolic.treebank import UNIT
from tutee.kinds.trees.penn import from_brackets

SAMPLE = TREES.read_labelled(TREES.sample.labelled, Reading()).examples
SOLD = (
    "(S (NP-TMP (NN Today)) (NP-SBJ (PRP we)) (VP (MD will) (VP (VB sell) (NP (DT the) (NN boat))"
    " (PP (TO to) (NP (NNP Ann))) (NP-TMP (DT this) (NN way)))))"
)

events = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 30), st.integers(1, 3 * UNIT)), max_size=60)


@kernel
def compiled_blend(table, context, outcome):
    return backoff(table, mix(context, 0), outcome, 0.01, 5.0)


def nodes_of(brackets, keep_tags=True):
    tree = from_brackets(brackets)
    return branches(tree if keep_tags else tree.without_tags(), tree.words, tree.tags)


def head_word(node):
    return node.word or head_word(node.children[node.head])


@given(kept=events, undone=events)
def test_estimates_are_witten_bell_over_the_events_that_remain(kept, undone):
    counts = Counts.empty()
    for context, outcome, weight in [*undone, *kept, *[(c, o, -w) for c, o, w in undone]]:
        compiled_blend(counts.adding(weight, 2), context, outcome)
    for context in range(4):
        seen = Counter()
        for _, outcome, weight in (event for event in kept if event[0] == context):
            seen[outcome] += weight / UNIT
        trust = seen.total() / (seen.total() + 5 * sum(min(n, 1) for n in seen.values())) if seen else 0
        for outcome in [*seen, 99]:
            expected = trust * seen[outcome] / (seen.total() or 1) + (1 - trust) * 0.01
            assert compiled_blend(counts.reading(), context, outcome) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("rules", "brackets", "head"),
    [
        ("", SOLD, "will"),
        ("", "(NP (NP (DT the) (NN boat)) (PP (IN of) (NP (NN oak))))", "boat"),
        ("", "(ADVP (ADVP (RB up)) (CC and) (ADVP (RB down)))", "up"),
        ("", "(sv (adv ya) (verbo viene) (sv (verbo nadando)))", "nadando"),
        ("", "(Verbphrase (Punkt ,) (Adverb schon) (Verb kommt))", "kommt"),
        ("NP left JJ DT", "(NP (DT the) (JJ old) (NN boat))", "old"),
        ("NP left JJ|DT", "(NP (DT the) (JJ old) (NN boat))", "the"),
        ("NP left CD\nNP right J*", "(NP (JJR older) (JJ red) (NN boat))", "red"),
        ("NP left CD", "(NP (DT the) (NN boat))", "boat"),
        ("* right", "(X (A a) (B b) (C .))", "b"),
        ("X left @word", "(X (Y (A a)) (C ,) (B b))", "b"),
    ],
)
def test_heads(rules, brackets, head):
    root = nodes_of(brackets)
    head_rules(rules).mark(root)
    assert head_word(root) == head


@pytest.mark.parametrize("has_functions", [True, False])
def test_complements_are_found_by_function_tags_or_else_by_position(has_functions):
    root = nodes_of(SOLD, has_functions)
    head_rules("").mark(root)
    mark_complements(root)
    assert {head_word(phrase) for phrase in root.phrases() if phrase.complement} == {"we", "sell", "boat", "Ann"}


def test_collins_marks_base_noun_phrases_and_subjectless_clauses():
    brackets = "(S (VP (VB mend) (NP (NP (DT the) (NN net)) (PP (IN of) (NP (NN rope))))))"
    root = analyse(nodes_of(brackets), head_rules(""), Numbering(), Numbering())
    assert [f"{phrase.label} {phrase.variant}".strip() for phrase in root.phrases()] == [
        "S subjectless", "VP", "NP", "PP", "NP", "NP base", "NP base",
    ]  # fmt: skip


def test_induced_classes_go_by_the_part_that_a_word_plays():
    tree = from_brackets("(S (NP (NP the boats) and (NP our nets)) (VP drifted) .)")
    the, boats, conjunction, our, nets, *rest = word_classes.induce(tree, tree.words)
    assert (the, boats) == (our, nets)
    assert len({the, boats, conjunction, *rest}) == 5


def test_new_words_are_tagged_by_their_endings_and_shapes():
    model = find_learner(TREES, "pcfg").fit(SAMPLE, None, Resources())
    leaves = model.tagger.candidates(["Zembla", "blicked", "the", "glorps", "."])
    best = dict(leaves[["position", "tag"]][::-1].tolist())
    assert [model.symbols.values[best[position]].name for position in (0, 1, 3)] == ["NNP", "VBD", "NNS"]


def test_the_first_pass_gives_each_word_one_tag_in_all():
    model = find_learner(TREES, "collins").fit(SAMPLE[1:], None, Resources())
    words = SAMPLE[0].value.words
    leaves = model.tagger.candidates(words)
    coarse = pruning.estimate(model.grammar.arrays()["events"], len(model.symbols.values))
    outlook = pruning.inside_outside(coarse, leaves, len(words), 0.0)
    spans = pruning.span_of(leaves["position"], leaves["position"] + 1)
    assert np.bincount(leaves["position"], (outlook.inside * outlook.outside)[spans, leaves["tag"]]) == pytest.approx(1)


def test_the_best_cover_has_the_fewest_pieces_then_the_best_score():
    scores = {(0, 1): 9.0, (1, 2): 9.0, (0, 2): 1.0, (2, 4): 1.0, (0, 3): 2.0, (3, 4): 2.0}
    assert best_cover(scores, 5) == [(0, 3), (3, 4)]
