"""The parts of speech and function tags that a project offers, and how Label Studio holds them.

The editor shows one label on a phrase, so a phrase label with function tags is a label of its own: a *variant*.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import cast

from tutee.core.errors import Unusable
from tutee.core.label_config import Control, Targets
from tutee.core.schema import Schema
from tutee.kinds.trees.value import NO_TAG, Tree

# Results hold "NP -SBJ". The space tells it from a project's own label NP-SBJ, even in an export with no config.
_SEPARATOR = " -"

_PENN_TAGS = (
    "NN NNS NNP NNPS PRP PRP$ DT PDT CD JJ JJR JJS VB VBD VBG VBN VBP VBZ MD RB RBR RBS RP IN TO CC "
    "WDT WP WP$ WRB POS EX UH FW LS SYM $ # . , : `` '' -LRB- -RRB-"
)
_PENN_FUNCTIONS = {
    "NP": "SBJ PRD TMP LOC ADV LGS EXT CLR MNR VOC TTL HLN TPC",
    "PP": "LOC TMP DIR CLR MNR PRP PRD DTV BNF EXT PUT TPC LOC-CLR LOC-PRD",
    "ADVP": "TMP MNR LOC DIR CLR PRD PRP LOC-PRD",
    "ADJP": "PRD ADV",
    "S": "NOM ADV TPC PRP CLR PRD SBJ MNR CLF TTL HLN NOM-SBJ",
    "SBAR": "ADV TMP PRP NOM PRD LOC MNR CLR SBJ NOM-SBJ",
}


class PhraseControl(Control):
    """The control of phrases. Its variants are no labels of their own to the rest of tutee."""

    @property
    def label_names(self) -> tuple[str, ...]:
        return tuple(name for stored, name in self.labels.items() if not self.is_variant(stored))

    def is_variant(self, stored: str) -> bool:
        label, functions = split_variant(stored)
        renamed = variant(self.labels.get(label, label), functions)  # Its label may have become an alias.
        return bool(functions) and self.labels[stored] in (stored, shown_as(stored), shown_as(renamed))

    def read(self, stored: str) -> tuple[str, tuple[str, ...]]:
        """The label and the function tags that a result's label stands for."""
        if not self.is_variant(stored):
            return self.labels[stored], ()
        label, functions = split_variant(stored)
        is_export = self.labels[stored] == stored  # Its control has only the labels that were used.
        if not is_export and label not in self.stored_as:
            raise Unusable(
                f"The labelling config has {shown_as(stored)} but no {label}. "
                f"Give the renamed label alias={label!r}, or rename that button and its alias too."
            )
        return self.labels.get(label, label), functions

    def renamed(self, label: str, renames: Mapping[str, str]) -> str:
        name, functions = split_variant(label)
        return renames.get(label) or variant(renames.get(name, name), functions)

    def stored(self, label: str, functions: Sequence[str]) -> str:
        """What a result holds for a phrase: its label, with as many of its first function tags as have a button."""
        variants = (variant(self.stored_as[label], functions[:count]) for count in range(len(functions), 0, -1))
        return next((one for one in variants if one in self.labels), None) or self.stored_as[label]


class TagControl(Control):
    """The control of parts of speech, which are not among a tree's parts."""

    @property
    def label_names(self) -> tuple[str, ...]:
        return ()


def phrase_control(targets: Targets) -> PhraseControl:
    return cast("PhraseControl", targets.main)


def variant(label: str, functions: Sequence[str]) -> str:
    return _SEPARATOR.join([label, *functions])


def split_variant(stored: str) -> tuple[str, tuple[str, ...]]:
    label, *functions = stored.split(_SEPARATOR)
    return label, tuple(functions)


def shown_as(stored: str) -> str:
    return stored.replace(_SEPARATOR, "-")


def with_tags_of(schema: Schema, trees: Iterable[Tree]) -> Schema:
    """Add the trees' parts of speech and variants to a schema, the commonest first."""
    tags: Counter[str] = Counter()
    variants: Counter[str] = Counter()
    for tree in trees:
        tags.update(tag for tag in tree.tags or () if tag != NO_TAG and tag.isprintable())
        variants.update(variant(one.label, one.functions) for one in tree.constituents if one.functions)
    return replace(
        schema,
        tags=tuple(dict.fromkeys([*schema.tags, *dict(tags.most_common())])),
        variants=tuple(dict.fromkeys([*schema.variants, *dict(variants.most_common())])),
    )


def completed(schema: Schema, labels: Collection[str], has_penn_labels: bool) -> Schema:
    """The tags and variants that get buttons. A small file in the Penn scheme would leave the rarer ones without."""
    penn_variants = [
        variant(label, functions.split("-"))
        for label, listed in _PENN_FUNCTIONS.items()
        for functions in listed.split()
    ]
    variants = _with_usual(schema.variants, penn_variants, has_penn_labels)
    return replace(
        schema,
        tags=_with_usual(schema.tags, _PENN_TAGS.split(), has_penn_labels),
        variants=tuple(one for one in variants if split_variant(one)[0] in labels and shown_as(one) not in labels),
    )


def _with_usual(seen: Sequence[str], usual: Sequence[str], by_default: bool) -> tuple[str, ...]:
    is_usual = 2 * len(set(seen) - set(usual)) <= len(seen) if seen else by_default
    return tuple(dict.fromkeys([*usual, *seen] if is_usual else seen))
