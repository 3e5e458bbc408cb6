"""A suggested tree as Label Studio's regions. What the style sheet has to know of a region is written in its id."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import count
from typing import cast
from unicodedata import bidirectional

from tutee.core.data import Document, Evidence, Json, Offsets, Prediction
from tutee.core.label_config import Targets
from tutee.kinds.trees import alternatives
from tutee.kinds.trees.alternatives import Change, Offer, Phrase
from tutee.kinds.trees.config import (
    CHANGES_CONTROL,
    RANKED,
    TREE_CONTROL,
    WORD_CONTROL,
    WORD_LABEL,
    alternative_marks,
    ranked_id,
    tag_id,
    wide_mark,
)
from tutee.kinds.trees.options import TreesOptions
from tutee.kinds.trees.tagset import phrase_control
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
        others = prediction.alternatives() if prediction and has_list else ()
        self._differences = alternatives.differences(self._phrases, (self._shown(options.applied(o)) for o in others))

    def result(self) -> list[Json]:
        """The items, in the order in which the editor has to draw them."""
        phrases = [self._phrase(rank, constituent) for rank, constituent in enumerate(self._phrases)]
        explained = [
            phrase_region(self._targets, self._document, phrase) | _explained(self._evidence.get(constituent.part))
            for phrase, constituent in zip(phrases, self._phrases, strict=True)
        ]
        regions = [*self._tag_regions(), *sorted(explained, key=lambda r: (r["value"]["start"], -r["value"]["end"]))]
        if self._control.name != TREE_CONTROL:  # The config is the user's own, and has no control for words.
            return regions
        if not self._is_ranked:
            return regions + self._word_regions()
        changes = self._changes(phrases)
        return self._word_regions() + regions + Offer(changes).items(self._control, self._document)

    def _shown(self, tree: Tree) -> list[Constituent]:
        return [constituent for constituent in tree.constituents if constituent.label in self._control.stored_as]

    def _phrase(self, rank: int, constituent: Constituent) -> Phrase:
        start, end = self._offsets[constituent.start][0], self._offsets[constituent.end - 1][1]
        stored = self._control.stored(constituent.label, constituent.functions)
        is_doubted = constituent.part in self._doubts and rank < len(self._phrases)
        if not self._is_ranked:
            return Phrase(f"tutee-{'doubt' if is_doubted else 'node'}{rank}_{start}_{end}", start, end, stored)
        marks = wide_mark(end - start, len(self._document.text))
        marks += alternative_marks(rank < len(self._phrases) and constituent in gone for gone, _ in self._differences)
        return Phrase(ranked_id(rank, self._control.labels[stored] if is_doubted else None) + marks, start, end, stored)

    def _changes(self, suggested: Sequence[Phrase]) -> list[Change]:
        """A unary chain that several alternatives add has the same ids in each."""
        ranks, made = count(len(suggested)), dict[tuple[Constituent, ...], list[Phrase]]()
        changes = []
        for gone, new in self._differences:
            chains = alternatives.chains_of(new).values()
            made |= {chain: [self._phrase(next(ranks), one) for one in chain] for chain in chains if chain not in made}
            removed = [phrase for phrase, one in zip(suggested, self._phrases, strict=True) if one in gone]
            changes.append(Change(removed, [phrase for chain in chains for phrase in made[chain]]))
        return changes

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
        return phrase_region(self._targets, self._document, Phrase(name, *span, label)) | {"from_name": from_name}


def phrase_region(targets: Targets, document: Document, phrase: Phrase) -> Json:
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
