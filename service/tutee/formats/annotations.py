"""The one reader of Label Studio's annotations, for live projects and exported files alike.

It chooses the annotation that counts, mends its regions, and has the kind's editor turn them into a value.
"""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Generic

from tutee.core.data import A, Document, Json
from tutee.core.errors import Unusable
from tutee.core.kind import Editor
from tutee.core.label_config import Targets
from tutee.formats.quotes import Quoted, align

_ADDRESS = re.compile(r"([a-z][a-z0-9+-]*://|/data/)\S+")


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

    @classmethod
    def from_json(cls, fields: Json) -> "Annotation":
        """From the API or from an export, which may lack any of the fields."""
        result, person, lead_time = fields.get("result"), fields.get("completed_by"), fields.get("lead_time")
        untouched = lead_time is None and not fields.get("updated_by")
        return cls(
            id=_number(fields.get("id")) or 0,
            result=[item for item in result if isinstance(item, dict)] if isinstance(result, list) else [],
            annotator=_number(person.get("id") if isinstance(person, dict) else person),
            created_at=_seconds(fields.get("created_at")),
            updated_at=_seconds(fields.get("updated_at") or fields.get("created_at")),
            lead_time=lead_time if isinstance(lead_time, int | float) else None,
            skipped=bool(fields.get("was_cancelled") or fields.get("skipped")),
            ground_truth=bool(fields.get("ground_truth")),
            converted=bool(fields.get("parent_prediction")) and untouched,
            rejected=fields.get("last_action") == "rejected",
        )


@dataclass(frozen=True)
class Answer(Generic[A]):
    """What an annotation says, with a notice for each region that had to be left out."""

    value: A
    notices: list[str]


def chosen_annotation(annotations: Sequence[Annotation]) -> Annotation | None:
    """The one that counts: the ground truth if one is marked, else a person's latest. A skip is not a label."""

    def precedence(one: Annotation) -> tuple[bool, bool, bool, float, int]:
        return not one.rejected, one.ground_truth, not one.converted, one.updated_at, one.id

    return max((one for one in reversed(annotations) if not one.skipped), key=precedence, default=None)


def read_annotation(
    editor: Editor[A], targets: Targets, document: Document, annotation: Annotation, renames: Mapping[str, str]
) -> Answer[A]:
    """Read an annotation's value. `renames` takes labels' old names to their present ones. Raises Unusable."""
    if annotation.rejected:
        raise Unusable("A reviewer rejected its annotation. Mend it, or label the task again.")
    if annotation.converted and not annotation.result:
        raise Unusable("Its annotation was made in bulk from an empty prediction. Label it, or delete the annotation.")
    if _ADDRESS.fullmatch(document.text):
        raise Unusable("The task holds the address of a text, not the text. Put the text itself in its data.")
    controls = {control.name: control for control in targets.controls}
    regions = [item for item in annotation.result if str(item.get("from_name")) in controls and is_span(item)]
    values = [region["value"] for region in regions]
    offsets = align(document.text, [Quoted(value["start"], value["end"], quote_of(value)) for value in values])
    aligned = dict(zip(map(id, regions), offsets, strict=True))

    result, notices = [], []
    for item in annotation.result:
        if id(item) not in aligned:
            result.append(item)
            continue
        start, end = aligned[id(item)]
        value = item["value"] | {"start": start, "end": end}
        covered = document.text[start:end]
        if covered.isspace():
            notices.append(f"The span at {start}-{end} covers only spaces, and is left out.")
            continue
        if isinstance(labels := value.get("labels"), list) and labels:
            value["labels"], lacking = _present_labels(labels, controls[item["from_name"]].stored_as, renames)
            notices += [
                f"The span {covered[:60]!r} is left out, as its label {label!r:.60} is not in the labelling config."
                for label in lacking
            ]
            if not value["labels"]:
                continue
        result.append(item | {"value": value})
    return Answer(editor.from_result(targets, document, result), notices)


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


def _present_labels(
    labels: Sequence[Any], stored_as: Mapping[str, str], renames: Mapping[str, str]
) -> tuple[list[str], list[Any]]:
    """A region's labels as the config now stores them, and those that it lacks."""
    present, lacking = [], []
    for label in labels:
        name = label if not isinstance(label, str) or label in stored_as else renames.get(label, label)
        if isinstance(name, str) and name in stored_as:
            present.append(stored_as[name])
        else:
            lacking.append(label)
    return present, lacking


def _number(value: object) -> int | None:
    return int(str(value)) if str(value).isdecimal() else None


def _seconds(moment: object) -> float:
    try:
        parsed = datetime.fromisoformat(str(moment))
        return (parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)).timestamp()
    except ValueError:
        return 0.0
