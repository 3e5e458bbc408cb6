"""Cut a treebank tree into elementary trees. Each node is a site, and so is the node that adjunction adds."""

from collections.abc import Sequence

from tutee.kinds.trees.learners.counting.complements import mark_complements
from tutee.kinds.trees.learners.counting.heads import HeadRules
from tutee.kinds.trees.learners.counting.items import Site
from tutee.kinds.trees.learners.counting.nodes import TAG, Branch, Symbol
from tutee.kinds.trees.learners.counting.tables import Numbering, hash_text

IS_PHRASE = 1  # A symbol's one trait.
SLOT_BITS = 20  # A side's substitution nodes are packed as label + 1, the nearest the spine lowest.


def traits(symbol: Symbol) -> int:
    return 0 if symbol.variant == TAG else IS_PHRASE


def extract(
    root: Branch, rules: HeadRules, symbols: Numbering[Symbol], sites: Numbering[Site]
) -> tuple[Branch, list[int]]:
    rules.mark(root)
    for phrase in root.phrases():
        _prefer_foot(phrase)
    mark_complements(root)
    adjunction_sites, roots = [], [root]
    while roots:
        spine = [roots.pop()]
        while not (node := spine[-1]).is_word:
            spine.append(node.children[node.head])
            roots += node.children[: node.head] + node.children[node.head + 1 :]
        adjunction_sites += _place(spine[::-1], symbols, sites)
    return root, adjunction_sites


def _prefer_foot(phrase: Branch) -> None:
    """Head a phrase by a later child like itself, so that a word such as an auxiliary verb adjoins to that child."""
    if phrase.children[phrase.head].is_word:
        for index in range(phrase.head + 1, len(phrase.children)):
            if phrase.children[index].symbol == phrase.symbol:
                phrase.head = index
                return


def _place(spine: Sequence[Branch], symbols: Numbering[Symbol], sites: Numbering[Site]) -> list[int]:
    """Give sites to a word and the phrases that it heads, and return those where adjunction could happen."""
    anchor, *phrases = spine
    own = [node for node in phrases if node.children[node.head].symbol != node.symbol]
    slots = {node: (node.children[: node.head][::-1], node.children[node.head + 1 :]) for node in own}
    # The tree's name leaves out the tag, so that the same tree under another tag can stand in for it.
    tree = hash_text(
        repr([(node.label, [[c.label for c in side if c.complement] for side in slots[node]]) for node in own])
    )
    below = anchor.site = sites(Site(symbols(anchor.symbol)))
    above: list[int] = []
    for node in phrases:
        if node not in slots:
            node.site = above[-1]
            continue
        label, partial = symbols(node.symbol), int(node is not own[-1])
        left, right = (_packed(side, symbols) for side in slots[node])
        below = node.site = sites(Site(label, sites.values[below].label, below, -1, left, right, partial, tree))
        above.append(sites(Site(label, label, below, below, partial=partial, tree=tree)))
    return above


def _packed(outwards: Sequence[Branch], symbols: Numbering[Symbol]) -> int:
    labels = [symbols(child.symbol) for child in outwards if child.complement]
    return sum((label + 1) << SLOT_BITS * index for index, label in enumerate(labels))
