"""Slots in Label Studio's editor: the <Labels> controls on a <Text>."""

import re
from collections.abc import Sequence
from html import escape
from pathlib import Path

from tutee.core.data import Document, Evidence, Json, Part, Prediction
from tutee.core.errors import TuteeError, Unusable
from tutee.core.label_config import Control, LabelConfig, Targets, preferring
from tutee.core.learner import Resources
from tutee.kinds.notice import with_notice
from tutee.kinds.slots.spans import checked_offsets, trimmed
from tutee.kinds.slots.value import Slots, Span

_COLOURS = (
    "#2563eb",
    "#15803d",
    "#c2410c",
    "#7e22ce",
    "#be123c",
    "#0e7490",
    "#a16207",
    "#db2777",
    "#4d7c0f",
    "#475569",
)
_HOTKEYS = "1234567890qwertasdfgzxcvbyiopjklnm"  # The editor keeps u and h for itself.
_DATA_KEY = re.compile(r"\$[\w\[\].{}]|^\$", re.ASCII)


class SlotsEditor:
    interactive = False
    default_labels: tuple[str, ...] | None = None

    def config(self, labels: Sequence[str], unspaced: bool = False) -> str:
        """A drag snaps to words, unless the texts are `unspaced`, where the browser would have to guess them."""
        if not labels:
            raise TuteeError("A slots project needs the names of its slots. Give them with --labels A,B.")
        tags = [_label_tag(label, at) for at, label in enumerate(dict.fromkeys(labels))]
        template = Path(__file__).with_name("config.xml").read_text(encoding="utf-8")
        if unspaced:
            template = template.replace(' granularity="word"', "")
        return with_notice(template.replace("<!-- labels -->", "\n      ".join(tags)))

    def made(self, config: LabelConfig) -> bool:
        return "tutee-slots" in config.class_names

    def targets(self, config: LabelConfig, learned: Sequence[str] = ()) -> Targets:
        on_text = [c for c in config.controls if (c.tag.lower(), c.object_tag.lower()) == ("labels", "text")]
        if not on_text:
            found = ", ".join(f"<{c.tag}> on <{c.object_tag}>" for c in config.controls) or "no control"
            raise TuteeError(
                f"Slots are learned from <Labels> on a <Text>, but the labelling config has {found}. "
                "Start from Label Studio's Named Entity Recognition template."
            )
        on_text = preferring(learned, on_text)
        control = next((control for control in on_text if control.labels), on_text[0])
        control.check_shows_text()
        if not control.labels:
            raise TuteeError(f'<Labels name="{control.name}"> lists no labels. Add a <Label> for each slot.')
        return Targets(tuple(other for other in on_text if other.labels and other.to_name == control.to_name))

    def to_result(
        self, targets: Targets, document: Document, prediction: Prediction[Slots] | None, resources: Resources
    ) -> list[Json]:
        if prediction is None or prediction.value is None:
            return []
        holders = {label: control for control in reversed(targets.controls) for label in control.stored_as}
        result: list[Json] = []
        for start, end, label in prediction.value.spans:
            if control := holders.get(label):
                certainty, reason = prediction.parts.get(Part(label, (start, end)), Evidence(prediction.certainty))
                item = {
                    "id": f"s{len(result)}",
                    "from_name": control.name,
                    "to_name": control.to_name,
                    "type": "labels",
                    "score": round(float(certainty), 4),
                    "value": {
                        "start": start,
                        "end": end,
                        "text": document.text[start:end],
                        "labels": [control.stored_as[label]],
                    },
                }
                result.append(item | {"meta": {"text": [reason]}} if reason else item)
        return result

    def from_result(self, targets: Targets, document: Document, result: Sequence[Json]) -> Slots:
        if not isinstance(result, list | tuple) or not all(isinstance(item, dict) for item in result):
            raise Unusable("Its result is not a list of regions.")
        spans = [
            span
            for control in targets.controls
            for item in result
            if item.get("from_name") == control.name
            for span in _spans(control, document, item.get("value"))
        ]
        return Slots(trimmed(document, spans))

    def check(self, targets: Targets, document: Document, result: Sequence[Json], resources: Resources) -> list[Json]:
        return []


def _label_tag(label: str, at: int) -> str:
    if not label.strip() or any(ord(character) < 32 for character in label):
        raise TuteeError(f"{label!r} cannot be a label: it is empty or holds a control character.")
    if _DATA_KEY.search(label):
        raise TuteeError(f"Label Studio would take the $ in the label {label!r} for a data key. Rename the label.")
    hotkey = f' hotkey="{_HOTKEYS[at]}"' if at < len(_HOTKEYS) else ""
    return f'<Label value="{escape(label)}" background="{_COLOURS[at % len(_COLOURS)]}"{hotkey}/>'


def _spans(control: Control, document: Document, region: object) -> list[Span]:
    if not isinstance(region, dict):
        raise Unusable("A region has no value.")
    start, end = checked_offsets(document, region.get("start"), region.get("end"))
    labels = region.get("labels")
    if not isinstance(labels, list) or not labels:
        raise Unusable(f"The region {document.text[start:end][:60]!r} has no label. Give it one, or remove it.")
    for label in labels:
        if not isinstance(label, str) or (label not in control.labels and label not in control.label_names):
            raise Unusable(f"The label {label!r:.60} is not in the labelling config. Add it there, or rename the span.")
    return [Span(start, end, control.labels.get(label, label)) for label in labels]
