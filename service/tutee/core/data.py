"""Texts, labelled examples and predictions. `A` is a kind's value: spans, a tree or a form."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

Json = dict[str, Any]
Offsets = tuple[int, int]  # Code points; the end is exclusive.


class Document(NamedTuple):
    """A text to label. Equal documents are interchangeable, so they can key a cache."""

    id: str
    text: str
    tokens: tuple[Offsets, ...] | None = None  # The user's own; otherwise the kind splits the text.
    tags: tuple[str, ...] | None = None  # Part-of-speech tags of those tokens, where the input has them.
    teacher: str | None = None  # Another model's answer, as a row in JSON. It is evidence, never a label.


class Dispute(NamedTuple):
    """A part that some annotators marked and others did not, and that is neither ruled in nor out."""

    label: str
    text: str  # The words that it covers.
    place: Offsets | None = None  # In the kind's units: characters for a span, words for a bracket.


@dataclass(frozen=True)
class Example[A]:
    """A labelled text. Hashable, so a learner can tell what changed since its previous model."""

    document: Document
    value: A
    weight: float = 1.0
    known_labels: frozenset[str] | None = None  # What the annotator could choose from; None is everything.
    disputes: tuple[Dispute, ...] = ()  # Their labels are not among the known ones.


class Part(NamedTuple):
    """One comparable piece of a value: a span, a bracket, a goal."""

    label: str
    place: Hashable


class Evidence(NamedTuple):
    """How sure a model is of one part, and why, in words for an annotator."""

    certainty: float
    reason: str = ""


@dataclass(frozen=True, slots=True)
class Prediction[A]:
    """A model's guess. The value is None only when there is no parse at all."""

    value: A | None
    certainty: float
    parts: Mapping[Part, Evidence] = field(default_factory=dict)
    # The parts that it is expected to lack, by target, where it has several.
    missed: Mapping[str, float] | None = field(default=None, compare=False)
    # Works out the next-best values, the most useful first. It is called only for a text that someone is to see.
    alternatives: Callable[[], Sequence[A]] = field(default=tuple, compare=False, repr=False, kw_only=True)


def expected_misses(prediction: Prediction[Any]) -> float:
    """Roughly how many parts a guess lacks, from the doubt about the whole that its parts do not account for."""
    of_parts = math.prod([why.certainty for why in prediction.parts.values()])
    return max(0.0, math.log(max(of_parts, 1e-300) / max(prediction.certainty, 1e-300)) / 2)


class Problem(NamedTuple):
    """Something that was left out or needs a look, and where it is."""

    where: str
    cause: str


@dataclass
class Corpus[A]:
    """What a labelled file held: the examples, and what was wrong with the rest."""

    examples: list[Example[A]]
    problems: list[Problem] = field(default_factory=list)
    lost: list[Problem] = field(default_factory=list)  # Of the problems, one for each text that lost all its labels.
