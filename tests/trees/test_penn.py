from contextlib import suppress
from pathlib import Path

import nltk
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.trees.helpers import trees
from tutee.core.errors import Unusable
from tutee.core.kind import Reading
from tutee.kinds.trees import metric
from tutee.kinds.trees.kind import TREES
from tutee.kinds.trees.penn import escape, from_brackets, read_treebank, to_brackets
from tutee.kinds.trees.tokens import document_of
from tutee.kinds.trees.value import Constituent, Tree

CLEAN = "(S (NP-SBJ (NNS Geese)) (VP (VBD left)) (. .))"
OTHER = "(S (VP (VB Go) (ADVP (RB home))))"


def read(text):
    return [to_brackets(tree) if isinstance(tree, Tree) else (line, str(tree)) for line, tree in read_treebank(text)]


@pytest.mark.parametrize(
    "written",
    [
        CLEAN,
        f"( {CLEAN} )",
        f"({CLEAN})",
        f"(ROOT {CLEAN})",
        f"(root {CLEAN})",
        f"( {CLEAN}\n  (ID GEESE,1.1))",
        f"12. {CLEAN}",
        f"Geese (all of them) left.\t{CLEAN}",
        f"(TOP\n  {CLEAN})",
        f"*x* A notice (1995) *x*\n\n# tree 1\n{CLEAN}",
        "( (S\n    (NP-SBJ-1 (NNS Geese) )\n    (VP=2 (VBD left)\n      (S (NP (-NONE- *-1) )))\n    (. .) ))",
        "(S\n(NP-SBJ (NNS Geese))\n(VP (VBD left))\n(. .))",
    ],
)
def test_every_layout_gives_the_same_trees(written):
    assert read(f"{written}\n{written}\n") == [CLEAN, CLEAN]


def test_trees_can_share_a_line():
    assert read(f"{CLEAN} {OTHER}{CLEAN}") == [CLEAN, OTHER, CLEAN]


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        (CLEAN[:-1], "stay open"),
        (CLEAN + ")", "too many"),
        ("(S (-NONE- *))", "no words"),
        ("Geese left.", "outside"),
        ("(S (NP (NNS Geese)) left)", "no tag"),
        ("(S " * 300 + "(VB Go)" + ")" * 300, "limit is 200"),
        ("(S " + "(VB Go) " * 5001 + ")", "5,000"),
    ],
    ids=range(7),
)
def test_a_broken_tree_is_named_by_its_line_and_spoils_no_other(broken, cause):
    first, (line, message), last = read(f"{CLEAN}\n{broken}\n{OTHER}\n")
    assert (first, line, last) == (CLEAN, 2, OTHER)
    assert cause in message


def test_the_historical_treebanks_traces_and_codes_are_no_words():
    corpus = TREES.read_labelled(Path(__file__).with_name("inputs") / "historical.psd", Reading())
    assert [one.document.text for one in corpus.examples] == ["left town .", "She said rained .", "bread that we baked"]
    assert not corpus.problems
    page, count = "( (CODE <P_13>))", "( (IP-MAT (NP-SBJ *con*) (VBD scored) (NP-OB1 (NUM 0))) (ID DIARY,4))"
    assert read(f"{page}\n\n{count}") == ["(IP-MAT (VBD scored) (NP-OB1 (NUM 0)))"]
    assert from_brackets(count).words == ("scored", "0")


def test_other_treebanks_keep_their_stars_and_zeros():
    written = "(S (NP (NN 0) (NFP *)) (VP (VBZ is) (ADJP (RB *so*) (JJ low))))"
    assert read(written) == [written]


@pytest.mark.parametrize(
    ("written", "words", "tags"),
    [
        ("(S (NP (PRP (I))) (VP (VBD (left))) (. .))", "I left .", "PRP VBD ."),
        ("(S (NP (the) (geese)) (VP (left)))", "the geese left", ""),
        ("(S (NP (NN friend(s))) (VP (VBD left)))", "friend(s) left", "NN VBD"),
        ("(S (NP (LS 1) (PUNCT ))) (VP (VB Go)) (. .))", "1 ) Go .", "LS PUNCT VB ."),
        ("(S (PRN (PUNCT () (RB so) (PUNCT ))) (VP (VB go)))", "( so ) go", "PUNCT RB PUNCT VB"),
        ("(S (PRN (( () (RB so) () ))) (VP (VB go)))", "( so ) go", "( RB ) VB"),
        ("(S (NP) (VP (VB Go) (RB home)))", "Go home", "VB RB"),
    ],
)
def test_words_can_have_brackets_of_their_own(written, words, tags):
    [(_, one), (_, other)] = read_treebank(f"{written}\n{written}\n")
    assert one == other
    assert (one.words, one.tags or ()) == (tuple(words.split()), tuple(tags.split()))


@pytest.mark.parametrize("gap", [" ", "\n  "])
def test_a_word_that_closes_its_tree_early_leaves_no_fragments(gap):
    broken = gap.join(["(S (INTJ (NFP :)))", "(NP (PRP We))", "(VP (VBD left))", "(. .))"])
    first, (line, _), last = read(f"{CLEAN}\n{broken}\n{OTHER}\n")
    assert (first, line, last) == (CLEAN, 2, OTHER)


def test_words_need_no_tags():
    bare = [tree for _, tree in read_treebank("(S (NP the geese) (VP left))\n(S (NP We) (VP left) (ADVP early))")]
    assert [tree.tags for tree in bare] == [None, None]
    assert [[c.label for c in tree.constituents] for tree in bare] == [["NP", "VP", "S"], ["NP", "VP", "ADVP", "S"]]


def test_tagged_and_untagged_trees_can_share_a_file():
    found = [tree for _, tree in read_treebank(f"{CLEAN}\n(S (NP the geese) (VP left))\n(S (NP (XX We)) (XX left))")]
    assert [tree.tags for tree in found] == [("NNS", "VBD", "."), None, None]
    assert [len(tree.constituents) for tree in found] == [3, 3, 2]


def test_a_wrapper_stays_if_it_is_the_only_root():
    assert from_brackets("( (NP (NN Fog)) (. .))").constituents == (Constituent(0, 1, "NP"), Constituent(0, 2, "TOP"))


@given(trees())
def test_a_row_loses_nothing(tree):
    document = document_of("1", tree.words)
    assert TREES.from_row(document, TREES.to_row(document, tree)) == tree


@given(trees(labels=("S", "NP", "noun phrase")))
def test_nltk_reads_what_is_written(tree):
    theirs = nltk.Tree.fromstring(to_brackets(tree))
    assert theirs.pos() == [(escape(word), "XX") for word in tree.words]
    assert len(list(theirs.subtrees())) == len(tree.words) + len(tree.constituents)


@given(trees())
def test_the_nested_view_has_every_word_and_constituent_once(tree):
    def post_order(node):
        return [node] if isinstance(node, int) else [*(x for c in node.children for x in post_order(c)), node[:4]]

    walked = post_order(tree.root())
    assert [step for step in walked if isinstance(step, int)] == list(range(len(tree.words)))
    assert tuple(step for step in walked if not isinstance(step, int)) == tree.constituents


@given(
    st.lists(st.sampled_from(["(", "(", ")", ")", "(S", "(NN a)", "(ROOT", "(-NONE- *)", "-", "=1", "b", " ", "\n"]))
)
def test_any_text_gives_valid_trees_or_refusals(pieces):
    text = f"({''.join(pieces)})"
    found = [tree for _, tree in read_treebank(text) if not isinstance(tree, Unusable)]
    with suppress(Unusable):
        found.append(from_brackets(text))
    for tree in found:
        assert Tree.from_spans(tree.words, tree.constituents, tree.tags) == tree
        assert tree.tags is None or len(tree.tags) == len(tree.words)


GOLD = from_brackets("(TOP (S (NP (NP (PRP We))) (VP (VBD set) (PRT (RP off)) (, ,) (ADVP (RB late))) (. .)))")


@pytest.mark.parametrize("gold", [GOLD, GOLD.without_tags()])
def test_scores_ignore_punctuation_equate_particles_and_count_repeats(gold):
    guess = from_brackets("(S (NP We) (VP set (ADVP off (X ,)) (NP late) .))")
    assert metric.tally(gold, guess).counts == (4, 5, 6)
    assert metric.tally(gold, None).counts == (0, 0, 6)


def test_the_report_sets_short_sentences_apart():
    long = from_brackets(f"(S (NP {'fog ' * 40}) .)")
    report = metric.report([GOLD, long], [GOLD, None])
    assert (report["precision"], report["recall"], report["complete_match"]) == (100, 75, 50)
    assert (report["up_to_40_words"]["score"], report["up_to_40_words"]["sentences"]) == (100, 1)
