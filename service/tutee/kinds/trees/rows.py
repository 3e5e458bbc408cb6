"""A tree as a field of a row, beside a text that may spell and split its words in another way."""

from collections.abc import Sequence
from contextlib import suppress

from tutee.core.data import Document, Json, Offsets
from tutee.core.errors import Unlabelled, Unusable
from tutee.kinds.trees import penn
from tutee.kinds.trees.tokens import document_of, plain_words, words_of
from tutee.kinds.trees.value import Tree, excerpt

WHOLE_LABELS = "whole_labels"  # A row's list of labels that only look as if they had function tags.

_STRAIGHT = str.maketrans("“”‘’`", "\"\"'''")


def to_row(tree: Tree | None) -> Json:
    if tree is None:
        return {"tree": None}
    unusual = penn.unusual_labels(tree)
    return {"tree": penn.to_brackets(tree)} | ({WHOLE_LABELS: unusual} if unusual else {})


def from_row(document: Document, row: Json) -> Tree:
    tree, words = _tree_in(row), words_of(document)
    if not _same_words(tree.words, words):
        raise Unusable(
            f"The tree's words (“{excerpt(tree.words)}”) are not the text's (“{excerpt(words)}”). Make them agree."
        )
    return Tree(words, tree.constituents, tree.tags)


def split_by_tree(document: Document, row: Json) -> Document:
    """Tokenise a row's text as its tree does, if it has no tokens; a row without text gets the tree's words."""
    with suppress(Unusable):  # `from_row` will say what is wrong.
        words = _tree_in(row).words
        if not document.text.strip():
            return document_of(document.id, words)
        if document.tokens is None and not _same_words(words, words_of(document)):
            return document._replace(tokens=_offsets(document.text, words))
    return document


def _tree_in(row: Json) -> Tree:
    if not isinstance(brackets := row.get("tree"), str) or not brackets.strip():
        raise Unlabelled('It has no tree. Give one in Penn brackets under "tree".')
    whole = row.get(WHOLE_LABELS)
    return penn.from_brackets(brackets, list(map(str, whole)) if isinstance(whole, list) else ())


def _same_words(one: Sequence[str], other: Sequence[str]) -> bool:
    return one == other or list(map(penn.escape, _plainest(one))) == list(map(penn.escape, _plainest(other)))


def _plainest(words: Sequence[str]) -> list[str]:
    return [word.translate(_STRAIGHT) for word in plain_words(words)]


def _offsets(text: str, words: Sequence[str]) -> tuple[Offsets, ...] | None:
    """Locate the words in the text, or return None if they are not the whole text, spaces aside."""
    text = text.translate(_STRAIGHT)
    offsets, start = [], 0
    for word, plain in zip(words, _plainest(words), strict=True):
        while text[start : start + 1].isspace():
            start += 1
        spellings = (word.translate(_STRAIGHT), plain)
        if not (found := next((spelling for spelling in spellings if text.startswith(spelling, start)), None)):
            return None
        offsets.append((start, start + len(found)))
        start += len(found)
    return None if text[start:].strip() else tuple(offsets)
