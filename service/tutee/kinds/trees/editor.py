"""Trees as Label Studio's results: a span for each phrase and each tag, and a hidden, read-only one for each word.

Spans nest by their offsets. Of phrases over the same words, suggested ones are ordered by a rank in their ids, and
those drawn by hand lie above them, in the order of the result. editor.css draws them by the same rule.

A config without that style sheet shows the editor's own order, which the result does not record. There a suggested
phrase's id holds its first offsets, since the editor draws one that was resized above its equals.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, cast
from unicodedata import bidirectional

from tutee.core.data import Document, Evidence, Json, Offsets, Part, Prediction
from tutee.core.errors import TuteeError, Unusable
from tutee.core.label_config import Control, LabelConfig, Targets, single_target
from tutee.core.learner import Resources
from tutee.core.schema import Schema
from tutee.kinds.notice import with_notice
from tutee.kinds.trees.config import (
    CLASS_NAME,
    PENN_LABELS,
    RANKED,
    TAG_CONTROL,
    TREE_CONTROL,
    WORD_CONTROL,
    WORD_LABEL,
    rank_in,
    ranked_id,
    tag_id,
    tree_config,
)
from tutee.kinds.trees.options import TreesOptions
from tutee.kinds.trees.tagset import PhraseControl, TagControl
from tutee.kinds.trees.tokens import offsets_of, words_of
from tutee.kinds.trees.value import DOUBTFUL, NO_TAG, Constituent, Tree, within_depth

MAX_DOUBTS = 5  # A tree that is marked all over points at nothing.


class _Drawn(NamedTuple):
    start: int
    end: int
    labels: list[str]  # As results hold them.
    rank: int | None
    resized: bool

    def height(self) -> tuple[int, ...]:
        """Order regions over the same words as the screen shows them, lowest first."""
        return (0, self.rank) if self.rank is not None else (1, self.end - self.start, self.resized)


class TreeEditor:
    interactive = False
    default_labels: tuple[str, ...] | None = tuple(PENN_LABELS)

    def config(self, labels: Sequence[str], unspaced: bool = False) -> str:
        return with_notice(tree_config(labels, Schema()))

    def made(self, config: LabelConfig) -> bool:
        return CLASS_NAME in config.class_names

    def targets(self, config: LabelConfig, learned: Sequence[str] = ()) -> Targets:
        spans = [c for c in config.controls if (c.tag.lower(), c.object_tag.lower()) == ("labels", "text")]
        tags = [TagControl(**vars(control)) for control in spans if control.name == TAG_CONTROL and len(spans) > 1]
        phrases = [PhraseControl(**vars(c)) for c in spans if not (tags and c.name == TAG_CONTROL)]
        if not (found := single_target(phrases, [*learned, TREE_CONTROL], WORD_CONTROL)):
            raise TuteeError("Trees need a <Labels> control on a <Text>. Make the project with `tutee new trees FILE`.")
        control = _phrase_control(found)
        schema = Schema(
            tags=tuple(tag for one in tags for tag in one.labels),
            variants=tuple(filter(control.is_variant, control.labels)),
        )
        return replace(found, controls=(control, *tags), schema=schema)

    def to_result(
        self, targets: Targets, document: Document, prediction: Prediction[Tree] | None, resources: Resources
    ) -> list[Json]:
        control, options = _phrase_control(targets), resources.typed(TreesOptions)
        regions = []
        if prediction and prediction.value:
            regions = _regions(targets, document, options.applied(prediction.value), prediction.parts)
        if control.name != TREE_CONTROL:  # The config is the user's own, and has no control for words.
            return regions
        # The style sheet learns from the words' ids which way they run, and which buttons to hide.
        marks = {"-rtl": _is_right_to_left(document.text), "-notags": not options.tags}
        name = "tutee-word" + "".join(filter(marks.get, marks)) + ("" if options.function_tags else "-nofunctions")
        words = [
            _region(f"{name}{number}", WORD_CONTROL, control, document, span, WORD_LABEL) | {"readonly": True}
            for number, span in enumerate(offsets_of(document))
        ]
        return words + regions if RANKED in control.object_attributes else regions + words

    def from_result(self, targets: Targets, document: Document, result: Sequence[Json]) -> Tree:
        control, words = _phrase_control(targets), words_of(document)
        spans = [
            Constituent(start, end, *control.read(label))
            for start, end, label in _labelled_words(control, targets, document, result)
        ]
        tags = [NO_TAG] * len(words)
        for tag_control in targets.controls[1:]:
            for start, end, tag in _labelled_words(tag_control, targets, document, result):
                tags[start:end] = [tag] * (end - start)
        return within_depth(Tree.from_spans(words, spans, tags))

    def check(self, targets: Targets, document: Document, result: Sequence[Json], resources: Resources) -> list[Json]:
        """Reply with nothing: a reply could add nodes but never remove one."""
        return []


def _phrase_control(targets: Targets) -> PhraseControl:
    return cast("PhraseControl", targets.main)


def _is_right_to_left(text: str) -> bool:
    directions = Counter(map(bidirectional, text))
    return directions["R"] + directions["AL"] > directions["L"]


def _regions(targets: Targets, document: Document, tree: Tree, evidence: Mapping[Part, Evidence]) -> list[Json]:
    """Make the regions of a tree's tags and phrases, in the order in which the editor has to draw them."""
    control, offsets = _phrase_control(targets), offsets_of(document)
    shown = [constituent for constituent in tree.constituents if constituent.label in control.stored_as]
    tags = [(one, part) for one in targets.controls[1:] for part in tree.tag_parts() if part.label in one.labels]
    parts = [*(constituent.part for constituent in shown), *(part for _, part in tags)]
    unsure = (part for part in parts if part in evidence and evidence[part].certainty < DOUBTFUL)
    doubts = sorted(unsure, key=evidence.__getitem__)[:MAX_DOUBTS]
    regions = []
    for tag_control, part in tags:
        position = cast("int", part.place)
        name = tag_id(position, tag_control.labels[part.label] if part in doubts else None)
        region = _region(name, tag_control.name, control, document, offsets[position], part.label)
        regions.append(region | _explained(evidence.get(part)))
    for rank, constituent in sorted(enumerate(shown), key=lambda pair: (pair[1].start, -pair[1].end)):
        span = offsets[constituent.start][0], offsets[constituent.end - 1][1]
        stored, is_doubted = control.stored(constituent.label, constituent.functions), constituent.part in doubts
        if RANKED in control.object_attributes:
            name = ranked_id(rank, control.labels[stored] if is_doubted else None)
        else:
            name = f"tutee-{'doubt' if is_doubted else 'node'}{rank}_{span[0]}_{span[1]}"
        region = _region(name, control.name, control, document, span, stored)
        regions.append(region | _explained(evidence.get(constituent.part)))
    return regions


def _explained(evidence: Evidence | None) -> Json:
    if evidence is None:
        return {}
    return {"score": round(evidence.certainty, 3)} | ({"meta": {"text": [evidence.reason]}} if evidence.reason else {})


def _region(name: str, from_name: str, control: Control, document: Document, span: Offsets, label: str) -> Json:
    start, end = span
    value = {"start": start, "end": end, "text": document.text[start:end], "labels": [label]}
    return {"id": name, "from_name": from_name, "to_name": control.to_name, "type": "labels", "value": value}


def _labelled_words(
    control: Control, targets: Targets, document: Document, result: Sequence[Json]
) -> Iterator[tuple[int, int, str]]:
    """Yield the words and the label of each of a control's regions, from the lowest on the screen to the highest."""
    starts, ends = zip(*offsets_of(document), strict=True)
    items = [item for item in result if isinstance(item, dict) and item.get("from_name") in targets.names]
    # A phrase's key also labels a selected tag, and the other way round. The screen shows only a region's first label.
    shown_by = {str(item["id"]): item["from_name"] for item in reversed(items) if item.get("id")}
    regions = [i for i in items if i["from_name"] == shown_by.get(str(i.get("id")), control.name) == control.name]
    for drawn in sorted((_read(region, control, document.text) for region in regions), key=_Drawn.height):
        # A region covers every word that it touches, since a drag snaps to the browser's words and not to ours.
        yield from ((bisect_right(ends, drawn.start), bisect_left(starts, drawn.end), label) for label in drawn.labels)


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
    return _Drawn(start, end, labels, rank_in(name), resized)
