"""The one reader of Label Studio's annotations, for live projects and exported files alike.

It mends an annotation's regions, and has the kind's editor turn them into a value. `shared.py` says which ones count.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from zlib import crc32

from tutee.core.data import Document, Json
from tutee.core.errors import Unusable
from tutee.core.kind import Editor
from tutee.core.label_config import Control, Targets
from tutee.core.schema import RELATIONS
from tutee.core.task_texts import ADDRESS_PROBLEM, is_address
from tutee.formats.quotes import Quoted, align


@dataclass(frozen=True)
class Annotation:
    """One answer to a task. Times are seconds since the epoch, by Label Studio's clock."""

    id: int
    result: list[Json]  # The regions, each with its id, as the editor saved them.
    annotator: int | None = None
    created_at: float = 0.0
    updated_at: float = 0.0
    lead_time: float | None = None
    skipped: bool = False
    ground_truth: bool = False
    converted: bool = False  # A prediction turned into an annotation in bulk, which nobody has looked at since.
    rejected: bool = False  # By a reviewer, in the paid editions.
    imported: bool = False  # It came with its task, and nobody has saved it since.
    prefilled: bool = False  # It started from a prediction.

    @classmethod
    def from_json(cls, fields: Json) -> Annotation:
        """Read an annotation from the API or from an export, which may lack any of the fields."""
        result, person, lead_time = fields.get("result"), fields.get("completed_by"), fields.get("lead_time")
        untouched = lead_time is None and not fields.get("updated_by")
        return cls(
            id=_number(fields.get("id")) or 0,
            result=[item for item in result if isinstance(item, dict)] if isinstance(result, list) else [],
            annotator=_person(person),
            created_at=_seconds(fields.get("created_at")),
            updated_at=_seconds(fields.get("updated_at") or fields.get("created_at")),
            lead_time=lead_time if isinstance(lead_time, int | float) else None,
            skipped=bool(fields.get("was_cancelled") or fields.get("skipped")),
            ground_truth=bool(fields.get("ground_truth")),
            converted=bool(fields.get("parent_prediction")) and untouched,
            rejected=fields.get("last_action") == "rejected",
            imported=not fields.get("parent_prediction") and untouched,
            prefilled=bool(fields.get("parent_prediction")),
        )


@dataclass(frozen=True)
class Answer[A]:
    """What an annotation says, with a notice for each region that had to be left out."""

    value: A
    notices: list[str]


def chosen_annotation(annotations: Sequence[Annotation]) -> Annotation | None:
    """Of one person's annotations, the ground truth if one is marked, else the latest. A skip is not a label."""

    def precedence(one: Annotation) -> tuple[bool, bool, bool, float, int]:
        return not one.rejected, one.ground_truth, not one.converted, one.updated_at, one.id

    return max((one for one in reversed(annotations) if not one.skipped), key=precedence, default=None)


def read_annotation[A](
    editor: Editor[A], targets: Targets, document: Document, annotation: Annotation, renames: Mapping[str, str]
) -> Answer[A]:
    """Read an annotation's value. `renames` takes labels' old names to their present ones. Raises Unusable."""
    if annotation.rejected:
        raise Unusable("A reviewer rejected its annotation. Mend it, or label the task again.")
    if annotation.converted and not annotation.result:
        raise Unusable("Its annotation was made in bulk from an empty prediction. Label it, or delete the annotation.")
    if is_address(document.text):
        raise Unusable(ADDRESS_PROBLEM)
    texts = {name: document.text[stretch] for name, stretch in targets.stretches(document.text).items()}
    controls = {control.name: control for control in targets.controls}
    owned = [(item, controls.get(control_name(item))) for item in annotation.result]
    aligned: dict[int, tuple[int, int]] = {}
    for name, text in texts.items():
        regions = [item for item, control in owned if control and control.to_name == name and is_span(item)]
        quoted = [Quoted(item["value"]["start"], item["value"]["end"], quote_of(item["value"])) for item in regions]
        aligned |= dict(zip(map(id, regions), align(text, quoted), strict=True))

    result, notices = [], []
    for item, control in owned:
        value = item if item.get("type") == "relation" else item.get("value")
        if control is None or not isinstance(value, dict):
            result.append(item)
            continue
        subject = "A relation" if control.type == "relation" else f"An answer to {control.name!r}"
        if id(item) in aligned:
            start, end = aligned[id(item)]
            value = value | {"start": start, "end": end}
            covered = texts[control.to_name][start:end]
            if covered.isspace():
                notices.append(f"The span at {start}-{end} covers only spaces, and is left out.")
                continue
            subject = subject if control.asks else f"The span {covered[:60]!r}"
        if options := control.chosen_in(value):
            present, lacking = _present_options(options, control, renames)
            notices += [
                f"{subject} is left out, as its label {label!r:.60} is not in the labelling config."
                for label in lacking
            ]
            if not present:
                continue
            value = value | control.value_with(present)
        result.append(value if item.get("type") == "relation" else item | {"value": value})
    return Answer(editor.from_result(targets, document, result), notices)


def control_name(item: Json) -> str:
    """The name of the control that an item of a result answers."""
    return RELATIONS if item.get("type") == "relation" else str(item.get("from_name"))


def is_span(item: Json) -> bool:
    """Whether an item of a result marks a stretch of text."""
    value = item.get("value")
    return isinstance(value, dict) and type(value.get("start")) is int and type(value.get("end")) is int


def quote_of(value: Json) -> str | None:
    """The words that a region says it covers. A text box on a region keeps a list under the same key."""
    quote = value.get("text")
    return quote if isinstance(quote, str) and quote else None


def converted_weight(people: int, converted: int) -> float:
    """The training weight of a prediction that was turned into an annotation, by the numbers of labels.

    Together they count for a third of people's labels at most, or for five. A power of two seldom changes, which keeps
    warm starts quick.
    """
    if not people or not converted:
        return 1.0
    return float(2.0 ** math.floor(math.log2(min(0.5, max(people / 3, 5) / converted))))


def _present_options(
    options: Sequence[Any], control: Control, renames: Mapping[str, str]
) -> tuple[list[str], list[Any]]:
    """An item's labels or answers as the config now stores them, and those that it lacks."""
    stored_as = {control.label_of(name): stored for name, stored in control.stored_as.items()}
    present, lacking = [], []
    for option in options:
        label = control.label_of(option) if isinstance(option, str) else ""
        stored = stored_as.get(label) or stored_as.get(control.renamed(label, renames))
        if stored:
            present.append(stored)
        else:
            lacking.append(option)
    return present, lacking


def _number(value: object) -> int | None:
    return int(str(value)) if str(value).isdecimal() else None


def _person(value: object) -> int | None:
    """A user's id. Some exports give only an address, for which a number stands in."""
    name = value.get("id") or value.get("email") if isinstance(value, dict) else value
    return _number(name) or (crc32(name.encode(errors="replace")) if name and isinstance(name, str) else None)


def _seconds(moment: object) -> float:
    try:
        parsed = datetime.fromisoformat(str(moment))
        return (parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)).timestamp()
    except ValueError:
        return 0.0
