"""Read the `choices` and `relations` of a row."""

from collections.abc import Sequence
from typing import Any

from tutee.core.errors import Unusable
from tutee.core.schema import UNTYPED
from tutee.kinds.slots.value import Asked, Relation, Span

_EXAMPLE = '{"from": 0, "to": 1, "label": "works_for"}'


def read_choices(choices: Any, span: Span | None) -> dict[Asked, list[str]]:
    """Read `choices`. A lone answer need not be in a list, and a null or empty text is unknown.

    `choices` that are not an object are the options of a quiz or the like, and no label.
    """
    answers = {}
    for question, given in choices.items() if isinstance(choices, dict) else ():
        listed = given if isinstance(given, list) else [given]
        if given is None or given == "":
            continue
        if not all(isinstance(answer, str | int | float) and str(answer).strip() for answer in listed):
            raise Unusable(f"The answers to {question!r} must be a list of names, not {given!r:.60}.")
        answers[Asked(question.strip(), span)] = [str(answer).strip() for answer in listed]
    return answers


def read_relations(
    relations: Any, items: Sequence[Any], spans: Sequence[Sequence[Span]]
) -> tuple[Relation, ...] | None:
    """Read `relations`, or None if unknown. `items` are the spans as listed, and `spans` what each was read as."""
    if not isinstance(relations, list):
        return None
    fields = [item if isinstance(item, dict) else {} for item in items]
    read = set()
    for relation in relations:
        match relation:
            case {"from": source, "to": target}:
                keys: list[Any] = list(range(len(items)))
            case {"from_id": source, "to_id": target}:  # doccano's.
                keys = [item.get("id") for item in fields]
            case {"head_span": {"start": source}, "child_span": {"start": target}}:  # Prodigy's.
                keys = [item.get("start") for item in fields]
            case _:
                raise Unusable(f"A relation must look like {_EXAMPLE}, not {relation!r:.60}.")
        label = relation.get("label", relation.get("type")) or UNTYPED
        if source not in keys or target not in keys or not isinstance(label, str):
            raise Unusable(f"The relation {relation!r:.80} must have a `label`, and point at two of the row's spans.")
        read.add(Relation(min(spans[keys.index(source)]), min(spans[keys.index(target)]), label.strip()))
    return tuple(sorted(read))
