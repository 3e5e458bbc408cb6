"""Word classes induced from trees that have no tags.

A word's class is the part that it plays in its tree: the phrase that it is in, where in it, and what sort of word it is
to look at. So "the" is mostly ~NP-first-short and "walked" ~VP-first. The tagger learns these classes as it would tags.
A class depends on one tree alone, so new trees never change the classes of the old.
"""

from collections.abc import Sequence

from tutee.kinds.trees.learners.symbolic.nodes import Branch, branches
from tutee.kinds.trees.value import Tree

_SHORT = 3  # In most languages, words this short are grammatical ones.


def induce(tree: Tree, words: Sequence[str]) -> tuple[str, ...]:
    classes = [f"~{word[:2]}" for word in words]  # Punctuation marks keep these.
    for phrase in branches(tree, words, classes).phrases():
        content = [child for child in phrase.children if not child.is_punctuation]
        for index, child in enumerate(content):
            if child.is_word:
                classes[child.position] = _class_of(phrase.label, content, index)
    return tuple(classes)


def _class_of(parent: str, sisters: Sequence[Branch], index: int) -> str:
    last = len(sisters) - 1
    if 0 < index < last and sisters[index - 1].label == sisters[index + 1].label == parent:
        return "~conjunction"
    place = {0: "first", last: "last"}.get(index, "middle") if last else "only"
    return f"~{parent}-{place}{_shape(sisters[index])}"


def _shape(leaf: Branch) -> str:
    if leaf.word[:1].isdigit():
        return "-number"
    if not leaf.word[:1].isalpha():
        return "-sign"
    if leaf.word[:1].isupper() and leaf.position > 0:
        return "-capital"
    return "-short" if len(leaf.word) <= _SHORT else ""
