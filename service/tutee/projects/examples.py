"""The examples that a project's models train on, from the labels in the store."""

from collections.abc import Iterable, Mapping, Sequence
from threading import Lock
from typing import Any

from cachetools import LRUCache, cached

from tutee.core.data import Example
from tutee.formats.annotations import converted_weight
from tutee.formats.shared import known_without
from tutee.kinds.base import BaseKind
from tutee.projects.context import ProjectContext
from tutee.store.ballots import BlindSpots
from tutee.store.database import Transaction
from tutee.store.labels import ExtraLabel, StoredLabel, extra_labels, replace_extra_labels, stored_labels
from tutee.store.state import read_state
from tutee.store.tables.labels import Source
from tutee.training.training_set import copy_key

_KEPT_LABELS = 20_000
_OPEN_TAB_SECONDS = 24 * 3600  # How long a page may have stayed open, without the button of a new label.


def load_labels(db: Transaction, context: ProjectContext) -> list[Example[Any]]:
    """One example for each task that is labelled in Label Studio, oldest first. A document's id is its task's."""
    blind_spots = read_state(db, context.project.id, BlindSpots) or BlindSpots()
    return examples_of(context, stored_labels(db, context.project.id), blind_spots.labels)


def examples_of(
    context: ProjectContext, labels: Sequence[StoredLabel], blind_spots: Mapping[int, list[str]]
) -> list[Example[Any]]:
    """The examples of all of a project's labels. `blind_spots` has the labels that each person never marks."""
    values = [_value_of(context.kind, label) for label in labels]
    converted = sum(label.source == Source.CONVERTED for label in labels)
    weights = {Source.CONVERTED.value: converted_weight(len(labels) - converted, converted)}
    names, examples = context.targets.label_names, []
    for label, value, known in zip(labels, values, _known_labels(context, labels, values), strict=True):
        disputes = label.disputes or ()
        unmarked = blind_spots.get(label.annotator, ()) if label.annotator and label.source == Source.PERSON else ()
        if disputes or unmarked:
            known = known_without(known, names, disputes, unmarked)
        example = Example(label.document, value, weights.get(label.source, 1.0), known, disputes)
        examples.append(context.kind.without_unknown(example))
    return examples


@cached(LRUCache(_KEPT_LABELS), key=lambda kind, label: (kind.name, label.document, label.digest), lock=Lock())
def _value_of(kind: BaseKind[Any], label: StoredLabel) -> Any:
    """A label's value. Every round needs them all, and only the newest have changed."""
    return kind.from_row(label.document, label.row)


def load_extras(
    db: Transaction, context: ProjectContext, labels: Sequence[Example[Any]], *sources: Source
) -> list[Example[Any]]:
    """The examples that are not in Label Studio, by default of both sources. Each gives way to a label of its text."""
    labelled, renames = {example.document.text for example in labels}, context.history.renames
    examples = []
    for document, row, weight, names in extra_labels(
        db, context.project.id, *sources or (Source.GIVEN, Source.MACHINE)
    ):
        if document.text not in labelled:
            value = context.kind.from_row(document, row)
            value = context.kind.renamed(value, renames) if renames else value
            known = frozenset(renames.get(name, name) for name in names)
            is_complete = known.issuperset(context.targets.label_names)
            examples.append(Example(document, value, weight, None if is_complete else known))
    return examples


def with_extras(
    db: Transaction, context: ProjectContext, labels: Sequence[Example[Any]], *sources: Source
) -> list[Example[Any]]:
    """What a model trains on. People's labels come last."""
    return without_gold([*load_extras(db, context, labels, *sources), *labels], load_gold(db, context))


def load_gold(db: Transaction, context: ProjectContext) -> list[Example[Any]]:
    """The team's own test set, if it has given one."""
    return load_extras(db, context, [], Source.GOLD)


def without_gold(examples: list[Example[Any]], gold: Sequence[Example[Any]]) -> list[Example[Any]]:
    """Leave out the gold texts and their copies, whoever labelled them."""
    barred = {copy_key(example.document) for example in gold}
    return [example for example in examples if copy_key(example.document) not in barred] if barred else examples


def replace_extras(db: Transaction, context: ProjectContext, source: Source, examples: Iterable[Example[Any]]) -> int:
    """Store the examples of one source in place of the earlier ones, and return how many those were."""
    labels = (
        ExtraLabel(
            one.document,
            context.kind.to_row(one.document, one.value),
            one.weight,
            sorted(one.known_labels or context.targets.label_names),
        )
        for one in examples
    )
    return replace_extra_labels(db, context.project.id, source, labels)


def _known_labels(
    context: ProjectContext, labels: Sequence[StoredLabel], values: Sequence[Any]
) -> list[frozenset[str] | None]:
    """For each label, the names that its annotator could choose from; None where that is all of them.

    A page gets a new label's button only when it is reloaded. So a person knows it once they have used it, or a day
    after it was added.
    """
    additions = context.history.additions
    if not additions:
        return [None] * len(labels)
    used = [{part.label for part in context.kind.parts(one.document, v)} for one, v in zip(labels, values, strict=True)]
    known_from = {name: addition.noticed_at + _OPEN_TAB_SECONDS for name, addition in additions.items()}
    first_use: dict[tuple[int | None, str], float] = {}
    for label, names in zip(labels, used, strict=True):
        for name in names & additions.keys():
            if additions[name].after < label.saved_at < first_use.get((label.annotator, name), known_from[name]):
                first_use[label.annotator, name] = label.saved_at

    def known(label: StoredLabel, names: set[str]) -> frozenset[str] | None:
        unknown = {n for n in additions if label.saved_at < first_use.get((label.annotator, n), known_from[n])} - names
        return frozenset(context.targets.label_names) - unknown if unknown else None

    return [known(label, names) for label, names in zip(labels, used, strict=True)]
