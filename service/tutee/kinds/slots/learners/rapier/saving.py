"""One slot's rules as JSON, with their ancestors, to which a later round may have to go back."""

from collections.abc import Sequence

from tutee.core.data import Json
from tutee.kinds.slots.learners.rapier.patterns import Element, Pattern, Rule
from tutee.kinds.slots.learners.rapier.slot import Counted


def pack_rules(rules: Sequence[Counted]) -> Json:
    family = [counted.rule for counted in rules]
    for rule in family:
        family.extend(rule.parents)  # The loop goes on through them. No rule has two children.
    numbers = {rule: number for number, rule in enumerate(reversed(family))}
    elements: dict[Element, int] = {}
    packed = [
        {
            "patterns": [
                [elements.setdefault(e, len(elements)) for e in pattern.elements] for pattern in rule.patterns
            ],
            "parents": [numbers[parent] for parent in rule.parents],
            "sources": [] if rule.parents else sorted(rule.sources),
        }
        for rule in numbers
    ]
    return {
        "elements": [[sorted(words), sorted(tags), *rest] for words, tags, *rest in elements],
        "family": packed,
        "rules": [[numbers[rule], right, wrong] for rule, right, wrong in rules],
    }


def unpack_rules(packed: Json) -> list[Counted]:
    elements = [Element(frozenset(words), frozenset(tags), *rest) for words, tags, *rest in packed["elements"]]
    family: list[Rule] = []
    for entry in packed["family"]:
        before, filler, after = (Pattern.of(elements[number] for number in pattern) for pattern in entry["patterns"])
        parents = tuple(family[number] for number in entry["parents"])
        sources = frozenset(entry["sources"]).union(*(parent.sources for parent in parents))
        family.append(Rule((before, filler, after), sources, parents))
    return [Counted(family[number], right, wrong) for number, right, wrong in packed["rules"]]
