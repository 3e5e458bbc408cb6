"""Trees as Label Studio's results: a span for each phrase and each tag, and a hidden, read-only one for each word.

Spans nest by their offsets. Of phrases over the same words, suggested ones are ordered by a rank in their ids, and
those drawn by hand lie above them, in the order of the result. editor.css draws them by the same rule.

A config without that style sheet shows the editor's own order, which the result does not record. There a suggested
phrase's id holds its first offsets, since the editor draws one that was resized above its equals.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from tutee.core.data import Document, Json, Prediction
from tutee.core.errors import TuteeError, Unusable
from tutee.core.label_config import Control, LabelConfig, Targets, single_target
from tutee.core.learner import Resources
from tutee.core.schema import Schema
from tutee.kinds.notice import with_notice
from tutee.kinds.trees.alternatives import clicked
from tutee.kinds.trees.config import (
    CHANGES_CONTROL,
    CLASS_NAME,
    LIST_CONTROL,
    PENN_LABELS,
    SPARE_CONTROL,
    TAG_CONTROL,
    TREE_CONTROL,
    WORD_CONTROL,
    rank_in,
    tree_config,
)
from tutee.kinds.trees.options import TreesOptions
from tutee.kinds.trees.regions import Suggestion, reply
from tutee.kinds.trees.tagset import PhraseControl, TagControl, phrase_control
from tutee.kinds.trees.tokens import offsets_of, words_of
from tutee.kinds.trees.value import NO_TAG, Constituent, Tree, within_depth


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
    interactive = True
    default_labels: tuple[str, ...] | None = tuple(PENN_LABELS)

    def config(self, labels: Sequence[str], unspaced: bool = False) -> str:
        return with_notice(tree_config(labels, Schema()))

    def made(self, config: LabelConfig) -> bool:
        return CLASS_NAME in config.class_names

    def targets(self, config: LabelConfig, learned: Sequence[str] = ()) -> Targets:
        spans = [c for c in config.controls if (c.tag.lower(), c.object_tag.lower()) == ("labels", "text")]
        is_ours = any(control.name == TREE_CONTROL for control in spans)
        tags = [TagControl(**vars(control)) for control in spans if control.name == TAG_CONTROL and is_ours]
        phrases = [
            PhraseControl(**vars(c)) for c in spans if c.name not in (SPARE_CONTROL, *(one.name for one in tags))
        ]
        if not (found := single_target(phrases, [*learned, TREE_CONTROL], WORD_CONTROL)):
            raise TuteeError("Trees need a <Labels> control on a <Text>. Make the project with `tutee new trees FILE`.")
        control = phrase_control(found)
        schema = Schema(
            tags=tuple(tag for one in tags for tag in one.labels),
            variants=tuple(filter(control.is_variant, control.labels)),
        )
        unread = (one for one in config.controls if one.name in (CHANGES_CONTROL, LIST_CONTROL, SPARE_CONTROL))
        return replace(found, controls=(control, *tags), helpers=(*found.helpers, *unread), schema=schema)

    def to_result(
        self, targets: Targets, document: Document, prediction: Prediction[Tree] | None, resources: Resources
    ) -> list[Json]:
        return Suggestion(targets, document, prediction, resources.typed(TreesOptions)).result()

    def from_result(self, targets: Targets, document: Document, result: Sequence[Json]) -> Tree:
        control, words = phrase_control(targets), words_of(document)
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
        """Reply with the change to the tree that the annotator clicked."""
        found = clicked(result)
        return reply(targets, document, *found) if found else []


def _labelled_words(
    control: Control, targets: Targets, document: Document, result: Sequence[Json]
) -> Iterator[tuple[int, int, str]]:
    """Yield the words and the label of each of a control's regions, from the lowest on the screen to the highest."""
    starts, ends = zip(*offsets_of(document), strict=True)
    names = [one.name for one in (*targets.controls, *targets.helpers)]
    items = [item for item in result if isinstance(item, dict) and item.get("from_name") in names]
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
