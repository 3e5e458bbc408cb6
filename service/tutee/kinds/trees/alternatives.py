"""Other readings of a sentence, which the annotator takes with one click each.

Each is a change to the suggested tree. The changes travel with the task, in a hidden box, to which a click adds the
change's letter. Label Studio then sends that box to tutee, which needs no model and no other region to reply.

A reply can overwrite a region but not delete one. So a phrase that goes becomes a *spare*: a region that is neither
shown nor saved. A phrase that comes takes the place of a spare that was sent ahead of all phrases. Undo then redraws
those first, and the old phrases find nothing to cross.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple

import msgspec

from tutee.core.data import Document, Json, Offsets
from tutee.kinds.trees.config import ALTERNATIVES, CHANGES_CONTROL, LIST_CONTROL
from tutee.kinds.trees.tagset import PhraseControl
from tutee.kinds.trees.value import Constituent, cross, excerpt

SPARES = 12  # So many phrases can be added to one tree.


class Phrase(NamedTuple):
    """A region, as a change holds it. One that is still to be added has its unary chain for an id."""

    id: str
    start: int
    end: int
    label: str


class Change(NamedTuple):
    """Removes every suggested phrase from some stretches of the text, and gives some stretches new ones."""

    removed: list[Phrase]
    added: list[Phrase]

    def after(self, taken: Change) -> Change:
        """What is left of this change once another is taken: nothing, if they disagree."""
        rest = Change(
            [phrase for phrase in self.removed if phrase not in taken.removed],
            [phrase for phrase in self.added if phrase not in taken.added],
        )
        settled = {_place(phrase) for phrase in (*taken.removed, *taken.added)}
        is_clash = any(_place(one) in settled for one in rest.added) or any(
            cross(_place(one), _place(other)) for one in rest.added for other in taken.added
        )
        return Change([], []) if is_clash else rest


def differences(
    suggested: Sequence[Constituent], others: Iterable[Sequence[Constituent]]
) -> list[tuple[list[Constituent], list[Constituent]]]:
    """For the first few other trees, the phrases that they lack and those that they add, by whole unary chains."""
    ours = chains_of(suggested)
    found = (
        (
            [phrase for span, chain in ours.items() if theirs.get(span) != chain for phrase in chain],
            [phrase for span, chain in theirs.items() if ours.get(span) != chain for phrase in chain],
        )
        for theirs in map(chains_of, others)
    )
    return [(gone, new) for gone, new in found if (gone or new) and len(new) <= SPARES][: len(ALTERNATIVES)]


class Offer(NamedTuple):
    """The changes that are still to be had, and the ids of the spare regions. A spent change stays, empty."""

    changes: list[Change]
    spares: list[str]

    def items(self, control: PhraseControl, document: Document) -> list[Json]:
        """Its two items in a result: the hidden box, and the list that is shown."""
        box = _box(CHANGES_CONTROL, control, ["."]) | {"meta": {"offer": msgspec.to_builtins(self)}}
        lines = [_describe(control, document, change) for change in self.changes]
        return [box, _box(LIST_CONTROL, control, lines) | {"readonly": True}] if self.changes else []

    def after(self, taken: Change) -> Offer:
        spares, left = self.spares[len(taken.added) :], (change.after(taken) for change in self.changes)
        return Offer([change if len(change.added) <= len(spares) else Change([], []) for change in left], spares)


def clicked(result: Sequence[Json]) -> tuple[Offer, Change] | None:
    """The offer in an interactive call, and the change in it that was clicked."""
    for item in result:
        match item:
            case {"value": {"text": [str(text)]}, "meta": {"offer": fields}}:
                with suppress(msgspec.ValidationError, KeyError):
                    offer = msgspec.convert(fields, Offer)
                    return offer, dict(zip(ALTERNATIVES, offer.changes, strict=False))[text.strip(".")[-1:]]
    return None


def chains_of(constituents: Sequence[Constituent]) -> Mapping[Offsets, tuple[Constituent, ...]]:
    return {span: tuple(chain) for span, chain in groupby(constituents, key=lambda one: (one.start, one.end))}


def _place(phrase: Phrase) -> Offsets:
    return phrase.start, phrase.end


def _describe(control: PhraseControl, document: Document, change: Change) -> str:
    """Say what a change does, as in: + NP “the heron with her binoculars”   − VP “watched the heron”."""

    def names(phrases: Sequence[Phrase], place: Offsets) -> str:
        return " over ".join(control.labels.get(one.label, one.label) for one in phrases[::-1] if _place(one) == place)

    steps = []
    for place in dict.fromkeys(map(_place, (*change.added, *change.removed))):
        old, new = names(change.removed, place), names(change.added, place)
        step = f"{old} → {new}" if old and new else f"+ {new}" if new else f"− {old}"
        steps.append(f"{step} “{excerpt(document.text[slice(*place)].split(), 6)}”")
    return "   ".join(steps)


def _box(name: str, control: PhraseControl, lines: list[str]) -> Json:
    return {"id": name, "from_name": name, "to_name": control.to_name, "type": "textarea", "value": {"text": lines}}
