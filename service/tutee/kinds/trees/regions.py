"""A suggested tree as Label Studio's regions. What the style sheet has to know of a region is written in its id."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import cast
from unicodedata import bidirectional

from tutee.core.data import Document, Evidence, Json, Offsets, Prediction
from tutee.core.label_config import Targets
from tutee.kinds.trees.alternatives import SPARES, Change, Offer, Phrase, chains_of, differences
from tutee.kinds.trees.config import (
    CHANGES_CONTROL,
    RANKED,
    SPARE_CONTROL,
    SPARE_LABEL,
    TREE_CONTROL,
    WORD_CONTROL,
    WORD_LABEL,
    alternative_marks,
    ranked_id,
    tag_id,
    wide_mark,
)
from tutee.kinds.trees.options import TreesOptions
from tutee.kinds.trees.tagset import phrase_control, variant
from tutee.kinds.trees.tokens import offsets_of
from tutee.kinds.trees.value import DOUBTFUL, Constituent, Tree

MAX_DOUBTS = 5  # A tree that is marked all over points at nothing.


class Suggestion:
    """What one task is pre-filled with."""

    def __init__(
        self, targets: Targets, document: Document, prediction: Prediction[Tree] | None, options: TreesOptions
    ) -> None:
        self._targets, self._document, self._options = targets, document, options
        self._control, self._offsets = phrase_control(targets), offsets_of(document)
        self._is_ranked = RANKED in self._control.object_attributes
        self._evidence = prediction.parts if prediction else {}
        tree = options.applied(prediction.value) if prediction and prediction.value else Tree((), ())
        self._phrases = self._shown(tree)
        self._tags = [
            (one, part) for one in targets.controls[1:] for part in tree.tag_parts() if part.label in one.labels
        ]
        parts = [*(phrase.part for phrase in self._phrases), *(part for _, part in self._tags)]
        unsure = (part for part in parts if part in self._evidence and self._evidence[part].certainty < DOUBTFUL)
        self._doubts = sorted(unsure, key=self._evidence.__getitem__)[:MAX_DOUBTS]
        has_list = any(helper.name == CHANGES_CONTROL for helper in targets.helpers)
        is_one_line = len(document.text.splitlines()) == 1  # The editor cannot move a region to another line.
        others = prediction.alternatives() if prediction and has_list and is_one_line else ()
        self._differences = differences(self._phrases, (self._shown(options.applied(o)) for o in others))

    def result(self) -> list[Json]:
        """The items, in the order in which the editor has to draw them."""
        phrases = [self._phrase(rank, constituent) for rank, constituent in enumerate(self._phrases)]
        explained = [
            _phrase_region(self._targets, self._document, phrase) | _explained(self._evidence.get(constituent.part))
            for phrase, constituent in zip(phrases, self._phrases, strict=True)
        ]
        regions = [*self._tag_regions(), *sorted(explained, key=lambda r: (r["value"]["start"], -r["value"]["end"]))]
        if self._control.name != TREE_CONTROL:  # The config is the user's own, and has no control for words.
            return regions
        if not self._is_ranked:
            return regions + self._word_regions()
        offer = self._offer(phrases)
        spares = [_spare(self._targets, self._document, name) for name in offer.spares]
        return self._word_regions() + spares + regions + offer.items(self._control, self._document)

    def _shown(self, tree: Tree) -> list[Constituent]:
        return [constituent for constituent in tree.constituents if constituent.label in self._control.stored_as]

    def _placed(self, name: str, constituent: Constituent) -> Phrase:
        start, end = self._offsets[constituent.start][0], self._offsets[constituent.end - 1][1]
        return Phrase(name, start, end, self._control.stored(constituent.label, constituent.functions))

    def _phrase(self, rank: int, constituent: Constituent) -> Phrase:
        _, start, end, stored = self._placed("", constituent)
        is_doubted = constituent.part in self._doubts
        if not self._is_ranked:
            return Phrase(f"tutee-{'doubt' if is_doubted else 'node'}{rank}_{start}_{end}", start, end, stored)
        marks = wide_mark(end - start, len(self._document.text))
        marks += alternative_marks(constituent in gone for gone, _ in self._differences)
        return Phrase(ranked_id(rank, self._control.labels[stored] if is_doubted else None) + marks, start, end, stored)

    def _offer(self, suggested: Sequence[Phrase]) -> Offer:
        changes = [
            Change(
                [phrase for phrase, one in zip(suggested, self._phrases, strict=True) if one in gone],
                [self._placed(_name_of(chain), one) for chain in chains_of(new).values() for one in chain],
            )
            for gone, new in self._differences
        ]
        needed = min(sum(len(change.added) for change in changes), SPARES)
        return Offer(changes, [ranked_id(len(suggested) + number, None) for number in range(needed)])

    def _tag_regions(self) -> Iterable[Json]:
        for control, part in self._tags:
            position = cast("int", part.place)
            name = tag_id(position, control.labels[part.label] if part in self._doubts else None)
            region = self._region(name, control.name, self._offsets[position], part.label)
            yield region | _explained(self._evidence.get(part))

    def _word_regions(self) -> list[Json]:
        flags = {
            "-rtl": _is_right_to_left(self._document.text),
            "-notags": not self._options.tags,
            "-nofunctions": not self._options.function_tags,
        }
        prefix = "tutee-word" + "".join(flag for flag, is_set in flags.items() if is_set)
        regions = []
        for position, span in enumerate(self._offsets):
            marks = alternative_marks(any(c.start <= position < c.end for c in new[:1]) for _, new in self._differences)
            regions.append(self._region(f"{prefix}{position}{marks}", WORD_CONTROL, span, WORD_LABEL))
        return [region | {"readonly": True} for region in regions]

    def _region(self, name: str, from_name: str, span: Offsets, label: str) -> Json:
        return _phrase_region(self._targets, self._document, Phrase(name, *span, label)) | {"from_name": from_name}


def reply(targets: Targets, document: Document, offer: Offer, taken: Change) -> list[Json]:
    """The items that make a change. The editor redraws them in this order, by their `globalOffsets`."""
    added = (phrase._replace(id=name) for phrase, name in zip(taken.added, offer.spares, strict=False))
    regions = [_spare(targets, document, phrase.id) for phrase in taken.removed]
    regions += [_phrase_region(targets, document, phrase) for phrase in added]
    for region in regions:
        region["globalOffsets"] = {"start": region["value"]["start"], "end": region["value"]["end"], "calculated": True}
    return regions + offer.after(taken).items(phrase_control(targets), document)


def _spare(targets: Targets, document: Document, name: str) -> Json:
    region = _phrase_region(targets, document, Phrase(name, *offsets_of(document)[-1], SPARE_LABEL))
    return region | {"from_name": SPARE_CONTROL, "readonly": True}


def _name_of(chain: Sequence[Constituent]) -> str:
    return " ".join(variant(one.label, one.functions) for one in chain)


def _phrase_region(targets: Targets, document: Document, phrase: Phrase) -> Json:
    control, (name, start, end, label) = targets.main, phrase
    value = {"start": start, "end": end, "text": document.text[start:end], "labels": [label]}
    return {"id": name, "from_name": control.name, "to_name": control.to_name, "type": "labels", "value": value}


def _explained(evidence: Evidence | None) -> Json:
    if evidence is None:
        return {}
    return {"score": round(evidence.certainty, 3)} | ({"meta": {"text": [evidence.reason]}} if evidence.reason else {})


def _is_right_to_left(text: str) -> bool:
    directions = Counter(map(bidirectional, text))
    return directions["R"] + directions["AL"] > directions["L"]
