"""Errors of the sorts that annotators make, planted in trees."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from random import Random

from tutee.kinds.trees.value import Constituent, Node, Tree

SORTS = ("attachment", "label", "tag")
_MODIFIERS = ("PP", "SBAR", "ADVP")


def plant(trees: Sequence[Tree], share: float, rng: Random) -> dict[int, tuple[str, Tree]]:
    """Spoil a share of the trees with one error each. Returns the sort of error and the tree, by position.

    A wrong attachment moves a modifier between a verb phrase and the noun phrase before it. A wrong label is drawn by
    the labels' frequencies. A wrong tag is one that the same word has elsewhere, so that no word list would find it.
    """
    labels = Counter(phrase.label for tree in trees for phrase in tree.constituents)
    tags: defaultdict[str, set[str]] = defaultdict(set)
    for tree in trees:
        for word, tag in zip(tree.words, tree.tags or (), strict=True):
            tags[word].add(tag)
    planted: dict[int, tuple[str, Tree]] = {}
    for at in rng.sample(range(len(trees)), len(trees)):
        sort, tree = SORTS[len(planted) % len(SORTS)], trees[at]
        if sort == "attachment":
            choices = list(_reattached(tree))
        elif sort == "label":
            choices = [_relabelled(tree, labels, rng)]
        else:
            choices = list(_retagged(tree, tags, rng))
        if choices and len(planted) < round(share * len(trees)):
            planted[at] = sort, rng.choice(choices)
    return planted


def _reattached(tree: Tree) -> Iterator[Tree]:
    for phrase in _nodes(tree.root()):
        children = [child for child in phrase.children if isinstance(child, Node)] if phrase.label == "VP" else []
        for noun, modifier in pairwise(children):
            if noun.label == "NP" and modifier.label in _MODIFIERS and noun.end == modifier.start:
                lowered = [*tree.constituents, Constituent(noun.start, modifier.end, "NP")]
                yield Tree.from_spans(tree.words, lowered, tree.tags)
        for noun in children:
            match noun.children:
                case (Node(label="NP"), Node(label=label)) if noun.label == "NP" and label in _MODIFIERS:
                    yield replace(tree, constituents=tuple(one for one in tree.constituents if one[:3] != noun[:3]))


def _relabelled(tree: Tree, labels: Counter[str], rng: Random) -> Tree:
    phrases = list(tree.constituents)
    at = rng.randrange(len(phrases))
    others = {label: count for label, count in labels.items() if label != phrases[at].label}
    phrases[at] = phrases[at]._replace(label=rng.choices(list(others), list(others.values()))[0])
    return replace(tree, constituents=tuple(phrases))


def _retagged(tree: Tree, tags: dict[str, set[str]], rng: Random) -> Iterator[Tree]:
    own = tree.tags or ()
    for at, word in enumerate(tree.words):
        if others := sorted(tags[word] - {own[at]}):
            yield replace(tree, tags=(*own[:at], rng.choice(others), *own[at + 1 :]))


def _nodes(node: Node) -> Iterator[Node]:
    yield node
    for child in node.children:
        if isinstance(child, Node):
            yield from _nodes(child)
