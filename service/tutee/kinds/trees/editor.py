"""Trees as Label Studio's results: one span for each constituent, and a hidden, read-only span for each word.

Spans nest by their offsets. Of phrases over the same words, suggested ones are ordered by a rank in their ids, and
those drawn by hand lie above them, in the order of the result. editor.css draws them by the same rule.

A config without that style sheet shows the editor's own order, which the result does not record. There a suggested
phrase's id holds its first offsets, since the editor draws one that was resized above its equals.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple
from unicodedata import bidirectional

from tutee.core.data import Document, Json, Offsets, Prediction
from tutee.core.errors import TuteeError, Unusable
from tutee.core.label_config import Control, LabelConfig, Targets, single_target
from tutee.core.learner import Resources
from tutee.kinds.notice import with_notice
from tutee.kinds.trees.config import (
    CLASS_NAME,
    PENN_LABELS,
    RANKED,
    TREE_CONTROL,
    WORD_CONTROL,
    WORD_LABEL,
    rank_in,
    ranked_id,
    tree_config,
)
from tutee.kinds.trees.tokens import offsets_of, words_of
from tutee.kinds.trees.value import DOUBTFUL, Constituent, Tree, within_depth

MAX_DOUBTS = 5  # A tree that is marked all over points at nothing.


class _Drawn(NamedTuple):
    start: int
    end: int
    labels: list[str]
    rank: int | None
    resized: bool

    def height(self) -> tuple[int, ...]:
        """Order regions over the same words as the screen shows them, lowest first."""
        return (0, self.rank) if self.rank is not None else (1, self.end - self.start, self.resized)


class TreeEditor:
    interactive = False
    default_labels: tuple[str, ...] | None = tuple(PENN_LABELS)

    def config(self, labels: Sequence[str], unspaced: bool = False) -> str:
        return with_notice(tree_config(labels))

    def made(self, config: LabelConfig) -> bool:
        return CLASS_NAME in config.class_names

    def targets(self, config: LabelConfig, learned: Sequence[str] = ()) -> Targets:
        spans = [c for c in config.controls if (c.tag.lower(), c.object_tag.lower()) == ("labels", "text")]
        if not (found := single_target(spans, [*learned, TREE_CONTROL], WORD_CONTROL)):
            raise TuteeError("Trees need a <Labels> control on a <Text>. Make the project with `tutee new trees FILE`.")
        return found

    def to_result(
        self, targets: Targets, document: Document, prediction: Prediction[Tree] | None, resources: Resources
    ) -> list[Json]:
        control = targets.main
        regions = _constituent_regions(control, document, prediction) if prediction else []
        if control.name != TREE_CONTROL:  # The config is the user's own, and has no control for words.
            return regions
        name = "tutee-word-rtl" if _is_right_to_left(document.text) else "tutee-word"
        words = [
            _region(f"{name}{number}", WORD_CONTROL, control, document, span, WORD_LABEL) | {"readonly": True}
            for number, span in enumerate(offsets_of(document))
        ]
        return words + regions if RANKED in control.object_attributes else regions + words

    def from_result(self, targets: Targets, document: Document, result: Sequence[Json]) -> Tree:
        control = targets.main
        starts, ends = zip(*offsets_of(document), strict=True)
        regions = [region for region in result if isinstance(region, dict) and region.get("from_name") == control.name]
        # A region covers every word that it touches, since a drag snaps to the browser's words and not to ours.
        spans = [
            Constituent(bisect_right(ends, drawn.start), bisect_left(starts, drawn.end), label)
            for drawn in sorted((_read(region, control, document.text) for region in regions), key=_Drawn.height)
            for label in drawn.labels
        ]
        return within_depth(Tree.from_spans(words_of(document), spans))

    def check(self, targets: Targets, document: Document, result: Sequence[Json], resources: Resources) -> list[Json]:
        """Reply with nothing: a reply could add nodes but never remove one."""
        return []


def _is_right_to_left(text: str) -> bool:
    directions = Counter(map(bidirectional, text))
    return directions["R"] + directions["AL"] > directions["L"]


def _constituent_regions(control: Control, document: Document, prediction: Prediction[Tree]) -> list[Json]:
    if prediction.value is None:
        return []
    offsets, stored_as = offsets_of(document), control.stored_as
    shown = [constituent for constituent in prediction.value.constituents if constituent.label in stored_as]
    evidence = {c: prediction.parts[c.part] for c in shown if c.part in prediction.parts}
    doubts = sorted((c for c in evidence if evidence[c].certainty < DOUBTFUL), key=evidence.__getitem__)[:MAX_DOUBTS]
    regions = []
    for rank, constituent in sorted(enumerate(shown), key=lambda pair: (pair[1].start, -pair[1].end)):
        span = offsets[constituent.start][0], offsets[constituent.end - 1][1]
        if RANKED in control.object_attributes:
            name = ranked_id(rank, constituent.label if constituent in doubts else None)
        else:
            name = f"tutee-{'doubt' if constituent in doubts else 'node'}{rank}_{span[0]}_{span[1]}"
        region = _region(name, control.name, control, document, span, stored_as[constituent.label])
        if found := evidence.get(constituent):
            region["score"] = round(found.certainty, 3)
            if found.reason:
                region["meta"] = {"text": [found.reason]}
        regions.append(region)
    return regions


def _region(name: str, from_name: str, control: Control, document: Document, span: Offsets, label: str) -> Json:
    start, end = span
    value = {"start": start, "end": end, "text": document.text[start:end], "labels": [label]}
    return {"id": name, "from_name": from_name, "to_name": control.to_name, "type": "labels", "value": value}


def _read(region: Json, control: Control, text: str) -> _Drawn:
    match region.get("value"):
        case {"start": int(start), "end": int(end), "labels": [*labels]} if 0 <= start < end <= len(text):
            if not labels:
                raise Unusable(f"The span “{text[start:end][:60]}” has no label. Give it one, or remove it.")
        case _:
            raise Unusable("One of its regions is not a labelled span of the text. Remove it and draw it again.")
    for label in labels:
        if not isinstance(label, str) or label not in control.labels:
            raise Unusable(f"The label {label!r} is not one of the project's. Rename the span, or add the label.")
    name = str(region.get("id"))
    resized = name.startswith("tutee-") and not name.endswith(f"_{start}_{end}")
    return _Drawn(start, end, [control.labels[label] for label in labels], rank_in(name), resized)
