"""A treebank tree as model 2 sees it: heads, base noun phrases, complements, subjectless clauses and frames."""

from collections.abc import Sequence

from tutee.kinds.trees.learners.collins.items import Site
from tutee.kinds.trees.learners.symbolic.complements import mark_complements
from tutee.kinds.trees.learners.symbolic.heads import CONJUNCTIONS, PENN_LABELS, HeadRules
from tutee.kinds.trees.learners.symbolic.nodes import TAG, Branch, Symbol
from tutee.kinds.trees.learners.symbolic.numbers import Numbering

VERB, BASE, CONJUNCTION, FOREIGN = 1, 2, 4, 8  # A symbol's traits.
# A frame is a multiset: two bits count each sort of complement. A symbol's traits hold its sort's unit above this bit.
FRAME_SHIFT = 8

_SORTS = {"NP": 1, "S": 2, "SBAR": 3, "VP": 4}  # Any other is sort 0.


def traits(symbol: Symbol) -> int:
    name, variant = symbol
    is_verb = variant == TAG and name.removeprefix("~")[:1] in ("V", "v")
    holds = {
        VERB: is_verb,
        BASE: variant == "base",
        CONJUNCTION: name in CONJUNCTIONS,
        FOREIGN: name not in PENN_LABELS,
    }
    return sum(trait for trait in holds if holds[trait]) | _unit(name) << FRAME_SHIFT


def analyse(root: Branch, rules: HeadRules, symbols: Numbering[Symbol], sites: Numbering[Site]) -> Branch:
    """Mark heads, complements and base phrases, give each node its site, and return the root."""
    rules.mark(root)
    mark_complements(root)
    root = _with_base_phrases(root, False)
    _place(root, symbols, sites)
    return root


def _with_base_phrases(node: Branch, is_modified: bool) -> Branch:
    """Mark base phrases, and put each under an ordinary phrase unless it already heads one."""
    if node.is_word:
        return node
    is_base = _is_base(node)
    is_coordinated = any(child.label in CONJUNCTIONS for child in node.children[1:])
    for index, child in enumerate(node.children):
        heads_same_label = index == node.head and child.label == node.label and not is_coordinated
        node.children[index] = _with_base_phrases(child, heads_same_label or (is_base and child.label == node.label))
    if not is_base:
        return node
    node.variant = "base"
    if is_modified:
        return node
    above = Branch(node.label, [node], complement=node.complement)
    node.complement = False
    return above


def _is_base(node: Branch) -> bool:
    if node.label == "NP":
        holds_np = any(child.label == "NP" and not _is_possessive(child) for child in node.children)
        is_postmodified = any(child.label in ("PP", "SBAR", "S", "VP") for child in node.children[node.head + 1 :])
        return not holds_np and not is_postmodified
    return node.label not in PENN_LABELS and all(child.is_word for child in node.children)


def _is_possessive(node: Branch) -> bool:
    return bool(node.children) and (node.children[-1].label == "POS" or node.children[-1].word == "'s")


def _place(node: Branch, symbols: Numbering[Symbol], sites: Numbering[Site]) -> int:
    """Give the nodes their sites, and return the site that this one has once closed."""
    if node.is_word:
        node.site = sites(Site(symbols(node.symbol)))
        return node.site
    source = [_place(child, symbols, sites) for child in node.children][node.head]
    left, right = _frame(node.children[: node.head]), _frame(node.children[node.head + 1 :])
    if node.label == "S" and node.children[node.head].label == "VP" and not left:
        node.variant = "subjectless"
    label = symbols(node.symbol)
    closed = sites(Site(label))
    node.site = sites(Site(label, sites.values[source].label, source, closed, left, right))
    return closed


def _frame(children: Sequence[Branch]) -> int:
    return sum(_unit(child.label) for child in children if child.complement)


def _unit(label: str) -> int:
    return 1 << 2 * _SORTS.get(label, 0)
