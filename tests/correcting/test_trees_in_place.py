import json
import re
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.correcting.helpers import rewritten
from tutee.core.errors import Unusable
from tutee.formats.in_place.pieces import Edit
from tutee.kinds.trees.kind import TREES
from tutee.kinds.trees.penn import from_brackets, read_treebank
from tutee.kinds.trees.tokens import document_of
from tutee.kinds.trees.value import Constituent, Tree

HISTORICAL = (Path(__file__).parents[1] / "trees" / "inputs" / "historical.psd").read_text()
INDENTED = """*x* A notice *x*

( (S
    (NP-SBJ-1 (NNS Geese) )
    (VP (VBD tried)
      (S
        (NP-SBJ (-NONE- *-1) )
        (VP (TO to)
          (VP (VB reach)
            (NP (DT the) (NN lake) )
            (PP-LOC=2 (IN by)
              (NP (NN night) ))
            (ADVP (-NONE- *T*-3) )))))
    (. .) ))
# The next one.
( (S (VP (VB Go) ) ))
"""
LINE = " ".join(INDENTED[INDENTED.index("( (S") : INDENTED.index("#")].split()).replace(" )", ")")


def edit(remove=(), add=(), tags=None):
    """A correction that takes phrases out, each given by its first three fields, and puts others in."""

    def correct(tree):
        kept = [phrase for phrase in tree.constituents if phrase[:3] not in remove]
        assert len(kept) == len(tree.constituents) - len(remove)
        new_tags = tree.tags and [(tags or {}).get(at, tag) for at, tag in enumerate(tree.tags)]
        return Tree.from_spans(tree.words, [*kept, *(Constituent(*one) for one in add)], new_tags)

    return correct


def test_a_new_phrase_moves_its_lines_and_leaves_all_else(tmp_path):
    new = rewritten(TREES, tmp_path / "a.mrg", INDENTED, {0: edit(add=[(4, 8, "NP")])})
    assert new == INDENTED.replace(
        """(NP (DT the) (NN lake) )
            (PP-LOC=2 (IN by)
              (NP (NN night) ))
""",
        """(NP
              (NP (DT the) (NN lake) )
              (PP-LOC=2 (IN by)
                (NP (NN night) )))
""",
    )
    assert rewritten(TREES, tmp_path / "a.mrg", new, {0: edit(remove=[(4, 8, "NP")])}) == INDENTED


@pytest.mark.parametrize(
    ("correction", "old", "new"),
    [
        (edit(tags={5: "NNP"}), "(NN lake)", "(NNP lake)"),
        (edit([(6, 8, "PP")], [(6, 8, "ADVP", ("LOC",))]), "PP-LOC=2", "ADVP-LOC=2"),
        (edit([(6, 8, "PP")], [(6, 8, "PP", ("TMP",))]), "PP-LOC=2", "PP-TMP=2"),
        (edit([(0, 1, "NP")], [(0, 1, "NP")]), "NP-SBJ-1", "NP-1"),
        (
            edit([(3, 8, "VP")], [(3, 6, "VP")]),
            "(PP-LOC=2 (IN by) (NP (NN night))) (ADVP (-NONE- *T*-3)))",
            "(ADVP (-NONE- *T*-3))) (PP-LOC=2 (IN by) (NP (NN night)))",
        ),
    ],
    ids=["tag", "label", "function", "no function", "a shorter phrase keeps its trace"],
)
def test_only_what_was_changed_is_written(tmp_path, correction, old, new):
    assert rewritten(TREES, tmp_path / "a.mrg", f"{LINE}\r\n" * 2, {1: correction}) == (
        f"{LINE}\r\n{LINE.replace(old, new)}\r\n"
    )


def test_the_traces_of_a_removed_phrase_stay_and_a_lost_index_is_told_of(tmp_path):
    remarks = []
    new = rewritten(TREES, tmp_path / "a.mrg", LINE, {0: edit([(2, 8, "S"), (0, 1, "NP")])}, remarks)
    assert new.startswith("( (S (NNS Geese) (VP (VBD tried) (NP-SBJ (-NONE- *-1)) (VP (TO to)")
    assert remarks == ["NP-SBJ-1 was removed, so a trace may have lost its antecedent."]


def test_an_index_goes_down_to_the_head_of_a_removed_noun_phrase(tmp_path):
    old = "(VP (VB See) (NP-1 (NP (NNS geese)) (PP (IN by) (NP (NN night)))) (S (-NONE- *-1)))"
    new = "(VP (VB See) (NP-1 (NNS geese)) (PP (IN by) (NP (NN night))) (S (-NONE- *-1)))"
    assert rewritten(TREES, tmp_path / "a.mrg", old, {0: edit([(1, 4, "NP")])}) == new


def test_a_word_whose_tag_was_removed_keeps_it_and_that_is_told_of():
    [piece], tree = TREES.pieces(LINE), from_brackets(LINE)
    correction = Edit(document_of("1", tree.words), tree, tree, edit(tags={0: "XX"})(tree))
    assert piece.rewrite(correction) == LINE
    assert correction.remarks == ["1 of its words were left without a part of speech, and keep the file's."]


def test_what_the_editor_hides_survives():
    [piece], tree = TREES.pieces(LINE), from_brackets(LINE)
    shown = tree.without_tags()
    corrected = edit([(6, 8, "PP")], [(6, 8, "ADVP")])(shown)
    new = piece.rewrite(Edit(document_of("1", tree.words), tree, shown, corrected))
    assert new == LINE.replace("PP-LOC=2", "ADVP-LOC=2")
    with pytest.raises(Unusable, match="cannot show"):
        piece.rewrite(Edit(document_of("1", tree.words), tree, edit([(6, 8, "PP")])(shown), corrected))


def test_ids_codes_and_alignment_survive_in_a_historical_treebank(tmp_path):
    new = rewritten(TREES, tmp_path / "a.psd", HISTORICAL, {1: edit(add=[(1, 3, "VP")]), 2: edit(tags={0: "NS"})})
    assert new == HISTORICAL.replace("(N bread)", "(NS bread)").replace(
        "(VBD said)\n  (CP-THT (C 0) (IP-SUB (NP-SBJ *exp*) (VBD rained)))",
        f"(VP (VBD said)\n{' ' * 47}(CP-THT (C 0) (IP-SUB (NP-SBJ *exp*) (VBD rained))))",
    )


def test_captions_untagged_words_and_rows_are_kept(tmp_path):
    bare = "1. (S (NP the geese) (VP left early))\n2. (ROOT (NP fog) .)\n"
    corrections = {0: edit(add=[(3, 4, "ADVP")]), 1: edit(add=[(1, 2, "X")])}
    path = tmp_path / "a.mrg"
    assert rewritten(TREES, path, bare, corrections) == bare.replace("early", "(ADVP early)").replace(".)", "(X .))")
    row = json.dumps({"id": "é", "tree": LINE}) + "\n"
    assert rewritten(TREES, tmp_path / "a.jsonl", row, {0: edit(tags={5: "X"})}) == row.replace("NN lake", "X lake")


@settings(max_examples=150)
@given(st.sampled_from([INDENTED, HISTORICAL]), st.data())
def test_any_correction_reads_back_and_keeps_every_trace(text, data):
    at = data.draw(st.integers(0, 1))
    piece, tree = TREES.pieces(text)[at], [tree for _, tree in read_treebank(text)][at]
    phrases = [*data.draw(st.lists(st.sampled_from(tree.constituents), unique=True)), tree.constituents[-1]]
    for _ in range(data.draw(st.integers(0, 4))):
        start = data.draw(st.integers(0, len(tree.words) - 1))
        end = data.draw(st.integers(start + 1, len(tree.words)))
        if not any(start < s < end < e or s < start < e < end for s, e, *_ in phrases):
            phrases.append(Constituent(start, end, data.draw(st.sampled_from(["NP", "VP", "X"]))))
    corrected = replace(Tree.from_spans(tree.words, phrases), tags=tree.tags)
    new = text[: piece.start] + piece.rewrite(Edit(None, tree, tree, corrected)) + text[piece.end :]
    assert [tree for _, tree in read_treebank(new)][at] == corrected
    empties = re.compile(r"\*\S*\*[-\d]*|\*-1|\(C 0\)|\(CODE \S+|\(ID \S+?\)")
    assert sorted(empties.findall(new)) == sorted(empties.findall(text))
