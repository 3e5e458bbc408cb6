"""Cut a treebank tree into elementary trees, one for each word, and note where each attaches."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tutee.kinds.trees.learners.symbolic.complements import mark_complements
from tutee.kinds.trees.learners.symbolic.heads import HeadRules
from tutee.kinds.trees.learners.symbolic.nodes import Branch

LEFT, RIGHT = 0, 1
# SISTER adds a child to a node, and ADJOIN a copy of the node above it. JOIN adds a child to the latest such copy.
SUBSTITUTE, SISTER, ADJOIN, JOIN = range(4)


class SpineNode(NamedTuple):
    """A phrase that a word heads, with the labels of its substitution nodes on each side, the nearest first."""

    label: str
    left: tuple[str, ...] = ()
    right: tuple[str, ...] = ()


ElementaryTree = tuple[SpineNode, ...]  # From the word upwards. A word that heads no phrase has none.


class Attachment(NamedTuple):
    """Where a word's elementary tree goes, and the words that it then covers."""

    word: int
    level: int  # On the host's spine.
    operation: int
    start: int
    end: int


class Derivation(NamedTuple):
    """For each word, its elementary tree and what attaches to that on the left and on the right, the nearest first."""

    trees: list[ElementaryTree]
    attached: list[tuple[list[Attachment], list[Attachment]]]
    root: int


def extract(root: Branch, size: int, rules: HeadRules) -> Derivation:
    """Derive a tree of `size` words."""
    rules.mark(root)
    mark_complements(root)
    derivation = Derivation([()] * size, [([], []) for _ in range(size)], 0)
    return derivation._replace(root=_cut(root, derivation)[0])


def _cut(top: Branch, derivation: Derivation) -> tuple[int, int, int]:
    """Enter a phrase and all under it in the derivation. Returns its head word, its start and its end."""
    *phrases, anchor = _down_to_the_head(top)
    word, spine = anchor.position, list[SpineNode]()
    attached = derivation.attached[word]
    for phrase in reversed(phrases):
        sides = phrase.children[: phrase.head][::-1], phrase.children[phrase.head + 1 :]
        adjoined = bool(spine) and spine[-1].label == phrase.label
        if not adjoined:
            spine.append(SpineNode(phrase.label, *map(_substitution_nodes, sides)))
        level = len(spine) - 1
        for side, children in enumerate(sides):
            earlier = attached[side]
            for index, child in enumerate(children):
                if not adjoined:
                    operation = SUBSTITUTE if child.complement else SISTER
                elif side == RIGHT:
                    operation = JOIN if index else ADJOIN
                else:
                    has_begun = earlier and earlier[-1].level == level and earlier[-1].operation in (ADJOIN, JOIN)
                    operation = JOIN if has_begun else ADJOIN
                head, start, end = _cut(child, derivation)
                earlier.append(Attachment(head, level, operation, start, end))
    derivation.trees[word] = tuple(spine)
    left, right = attached
    return word, left[-1].start if left else word, right[-1].end if right else word + 1


def _down_to_the_head(node: Branch) -> Iterator[Branch]:
    yield node
    while not node.is_word:
        yield (node := node.children[node.head])


def _substitution_nodes(children: Sequence[Branch]) -> tuple[str, ...]:
    return tuple([child.label for child in children if child.complement])
