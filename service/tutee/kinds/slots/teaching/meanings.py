"""Which of the project's labels each of a teacher's stands for: by what it meets among the examples, and by name."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import regex

from tutee.core.data import Example
from tutee.core.learner import Resources
from tutee.core.schema import SPANS, Schema
from tutee.kinds.slots.teaching.reading import said_to, teacher_value
from tutee.kinds.slots.value import Slots

_NOT_ALPHANUMERIC = regex.compile(r"[^\p{L}\p{M}\p{N}+]+")
_SHORTEST_ABBREVIATION = 3
_SYNONYMS = (  # What public taggers call the usual types.
    {"per", "person", "people", "name"},
    {"org", "organization", "organisation", "company"},
    {"loc", "gpe", "location", "place"},
)
_NAME_WORTH = 3.5  # In meetings.
_LEAST_SHARE = 0.4  # Of its meetings. A label of the teacher's that meets none of the project's so often means none.

Meeting = tuple[str, str, str | None]  # A target, what the teacher said, and what a person said in that place.


@dataclass(frozen=True)
class Meanings:
    learned: Mapping[str, Mapping[str, str]]  # By target and the teacher's label, where that is not its namesake.

    def position(self, target: str, said: str, options: tuple[str, ...]) -> int | None:
        """Where among a target's labels or answers the one is that the teacher means."""
        meant = self.learned.get(target, {}).get(said)
        return options.index(meant) if meant in options else namesake(said, options)


def learn_meanings(met: Counter[Meeting], options: Mapping[str, tuple[str, ...]]) -> Meanings:
    """`options` has each target's labels or answers."""
    votes: dict[tuple[str, str], dict[str | None, float]] = {}
    for (target, said, given), count in met.items():
        votes.setdefault((target, said), {})[given] = count
    learned: dict[str, dict[str, str]] = {}
    for (target, said), counts in votes.items():
        offered = options.get(target, ())
        position = namesake(said, offered)
        named = None if position is None else offered[position]
        counts[named] = counts.get(named, 0) + (_NAME_WORTH if named else 0)
        best = max(offered, key=lambda option: counts.get(option, 0), default=None)
        if best and best != named and counts.get(best, 0) > _LEAST_SHARE * sum(counts.values()):
            learned.setdefault(target, {})[said] = best
    return Meanings(learned)


def span_labels(resources: Resources, examples: Iterable[Example[Slots]]) -> tuple[str, ...]:
    return resources.labels or tuple(sorted({span.label for example in examples for span in example.value.spans}))


def options_of(schema: Schema, labels: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    return {SPANS: labels} | {question.name: question.answers for question in schema.questions}


def meetings(examples: Iterable[Example[Slots]], schema: Schema) -> Counter[Meeting]:
    return Counter(meeting for example in examples for meeting in _meetings(example, schema))


def _meetings(example: Example[Slots], schema: Schema) -> Iterator[Meeting]:
    answer, value = teacher_value(example.document) or Slots(), example.value
    marked = {span[:2]: span.label for span in value.spans}
    yield from ((SPANS, span.label, marked.get(span[:2])) for span in answer.spans if value.spans_known)
    for question in schema.questions:
        if (given := value.answers().get(question.name)) is not None:
            for said in said_to(question, schema, answer) or ():
                met: Sequence[str | None] = [said] if said in given else given or [None]
                yield from ((question.name, said, one) for one in met)


@lru_cache(maxsize=10_000)
def namesake(name: str, labels: tuple[str, ...]) -> int | None:
    """The position of the one label that has this name: exactly, in another spelling, as a synonym or written out."""
    key, keys = _key(name), list(map(_key, labels))
    synonyms = next((some for some in _SYNONYMS if key in some), set())
    for matches in (
        [label == name for label in labels],
        [bool(key) and other == key for other in keys],
        [any(other == word or _abbreviates(other, word) for word in synonyms) for other in keys],
        [_abbreviates(key, other) for other in keys],
    ):
        if sum(matches) == 1:
            return matches.index(True)
    return None


def _abbreviates(short: str, long: str) -> bool:
    return len(short) >= _SHORTEST_ABBREVIATION and long.startswith(short)


def _key(name: str) -> str:
    return str(_NOT_ALPHANUMERIC.sub("", name.casefold()))
