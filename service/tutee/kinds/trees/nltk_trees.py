"""Trees to and from `nltk.Tree`. nltk is imported only when a tree is made for it."""

from dataclasses import replace
from typing import Any

from tutee.kinds.trees import penn
from tutee.kinds.trees.value import Tree


def to_nltk(tree: Tree) -> Any:
    """The tree as an `nltk.Tree`. A word without a tag gets XX, as in the files that tutee writes."""
    import nltk

    converted = nltk.Tree.fromstring(penn.to_brackets(tree))
    for position, word in zip(converted.treepositions("leaves"), tree.words, strict=True):
        converted[position] = word
    return converted


def from_nltk(tree: Any) -> Tree:
    """Read an `nltk.Tree` as a treebank is read: without its traces, and with function tags set apart from labels."""
    read = penn.from_brackets(nltk_brackets(tree), ())
    spellings = {penn.escape(word): word for word in tree.leaves()}
    return replace(read, words=tuple(spellings.get(penn.escape(word), word) for word in read.words))


def nltk_brackets(node: Any) -> str:
    """An `nltk.Tree` in Penn brackets. Unlike its own `pformat`, this escapes words that hold brackets or spaces."""
    if isinstance(node, str):
        return penn.escape(node)
    return f"({penn.escape(node.label())} {' '.join(map(nltk_brackets, node))})"
