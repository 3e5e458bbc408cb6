"""One slot's rules as JSON, with their ancestors, to which a later round may have to go back."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NotRequired, TypedDict

from tutee.kinds.slots.learners.rapier.patterns import Element, Pattern, Rule
from tutee.kinds.slots.learners.rapier.slot import CountedRule, applied


class _SavedRule(TypedDict):
    patterns: list[list[int]]  # Positions in `elements`.
    parents: list[int]  # Positions in `family`.
    sources: list[str]
    general: NotRequired[bool]


class SavedRules(TypedDict):
    elements: list[tuple[list[str], list[str], int, int, int]]  # As `Element`.
    family: list[_SavedRule]  # Parents first.
    rules: list[tuple[int, float, float]]  # As `CountedRule`, with a position in `family`.


def without_ancestry(rules: Sequence[CountedRule]) -> list[CountedRule]:
    """Keep only what the rules show: their ancestors quote the training texts."""
    return [one._replace(rule=replace(one.rule, sources=frozenset(), parents=())) for one in applied(rules)]


def pack_rules(rules: Sequence[CountedRule]) -> SavedRules:
    family = [counted.rule for counted in rules]
    for rule in family:
        family.extend(rule.parents)  # The loop goes on through them. No rule has two children.
    numbers = {rule: number for number, rule in enumerate(reversed(family))}
    elements: dict[Element, int] = {}
    packed: list[_SavedRule] = [
        {
            "patterns": [
                [elements.setdefault(e, len(elements)) for e in pattern.elements] for pattern in rule.patterns
            ],
            "parents": [numbers[parent] for parent in rule.parents],
            "sources": [] if rule.parents else sorted(rule.sources),
            "general": rule.is_general,
        }
        for rule in numbers
    ]
    return {
        "elements": [(sorted(e.words), sorted(e.tags), e.classes, e.least, e.most) for e in elements],
        "family": packed,
        "rules": [(numbers[rule], right, wrong) for rule, right, wrong in rules],
    }


def unpack_rules(packed: SavedRules) -> list[CountedRule]:
    elements = [Element(frozenset(words), frozenset(tags), *rest) for words, tags, *rest in packed["elements"]]
    family: list[Rule] = []
    for entry in packed["family"]:
        before, filler, after = (Pattern.of(elements[number] for number in pattern) for pattern in entry["patterns"])
        parents = tuple(family[number] for number in entry["parents"])
        sources = frozenset(entry["sources"]).union(*(parent.sources for parent in parents))
        family.append(Rule((before, filler, after), sources, parents, entry.get("general", bool(parents))))
    return [CountedRule(family[number], right, wrong) for number, right, wrong in packed["rules"]]
