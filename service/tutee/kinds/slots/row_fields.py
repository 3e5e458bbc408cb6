"""Read the `choices` and `relations` of a row."""

from collections.abc import Sequence
from typing import Any

from tutee.core.data import Json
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
    relations: Any, items: Sequence[Json], spans: Sequence[Sequence[Span]]
) -> tuple[Relation, ...] | None:
    """Read `relations`, or None if unknown. `items` are the spans as listed, and `spans` what each was read as."""
    if not isinstance(relations, list):
        return None
    by_index: dict[str, int] = {str(number): number for number in range(len(items))}
    by_id = {str(item.get("id")): number for number, item in enumerate(items)}
    by_place = {str(item["start"]): number for number, item in reversed(list(enumerate(items)))}
    by_place |= {_place(item): number for number, item in enumerate(items)}
    read = set()
    for relation in relations:
        match relation:
            case {"from": source, "to": target}:
                numbers = by_index
            case {"from_id": source, "to_id": target}:  # doccano's.
                numbers = by_id
            case {"head_span": {"start": _} as head, "child_span": {"start": _} as child}:  # Prodigy's.
                source, target = (_place(end) if _place(end) in by_place else end["start"] for end in (head, child))
                numbers = by_place
            case {"head": int(source), "tail": int(target)}:  # As research corpora have them.
                numbers = by_id if by_id.keys() >= {str(source), str(target)} else by_index
            case _:
                raise Unusable(f"A relation must look like {_EXAMPLE}, not {relation!r:.60}.")
        label = relation.get("label", relation.get("type")) or UNTYPED
        first, second = (numbers.get(str(end).removesuffix(".0")) for end in (source, target))
        if first is None or second is None or not isinstance(label, str):
            raise Unusable(f"The relation {relation!r:.80} must have a `label`, and point at two of the row's spans.")
        read.add(Relation(min(spans[first]), min(spans[second]), label.strip()))
    return tuple(sorted(read))


def _place(span: Json) -> str:
    """What tells a span from others that start where it does."""
    return str([span["start"], span.get("end"), span.get("label")])
