"""Fitting the span parser, from nothing or from the previous round's weights."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from hashlib import blake2b
from itertools import chain
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from tutee.core.data import Example
from tutee.core.learner import Capabilities, Floats, Model, Resources, Saved
from tutee.core.options import NoOptions
from tutee.kinds.trees.learners.span.chart import LONGEST
from tutee.kinds.trees.learners.span.descent import descend
from tutee.kinds.trees.learners.span.inputs import input_width, rows_of
from tutee.kinds.trees.learners.span.model import SpanModel
from tutee.kinds.trees.learners.span.network import Lesson, new_weights
from tutee.kinds.trees.tokens import plain_words_of
from tutee.kinds.trees.value import Tree

T = TypeVar("T", bound=Hashable)


class SpanLearner:
    capabilities = Capabilities(incremental=True, calibrated=True, needs_encoder=True, strong=True)
    options = NoOptions

    def fit(self, examples: Sequence[Example[Tree]], previous: Model[Tree] | None, resources: Resources) -> SpanModel:
        examples = [example for example in examples if example.weight > 0]
        learned = np.array([_fingerprint(example) for example in examples], np.uint64)
        random = np.random.default_rng([resources.seed % 2**32, len(examples)])
        start = _starting_point(previous, learned, resources, random)
        is_new = ~np.isin(learned, start.learned)
        if not is_new.any() and np.isin(start.learned, learned).all():
            return start
        model, lessons = _prepare(start, examples)
        new, old = (
            [piece for at in np.flatnonzero(group) for piece in _within_chart(lessons[at])]
            for group in (is_new, ~is_new)
        )
        descend(model.weights, new, old, random)
        return replace(model, learned=learned)

    def load(self, saved: Saved, resources: Resources) -> SpanModel:
        return SpanModel.load(saved, resources.encoder)


def _fingerprint(example: Example[Tree]) -> int:
    tree = example.value
    content = ascii((tree.words, [c[:3] for c in tree.constituents], tree.tags, float(example.weight)))
    return int.from_bytes(blake2b(content.encode(), digest_size=8).digest())


def _starting_point(
    previous: Model[Tree] | None, learned: NDArray[np.uint64], resources: Resources, random: np.random.Generator
) -> SpanModel:
    """The previous model, unless half of what it learned has been withdrawn."""
    encoder = resources.encoder
    if (
        isinstance(previous, SpanModel)
        and (previous.encoder and previous.encoder.name) == (encoder and encoder.name)
        and 2 * np.isin(previous.learned, learned).sum() > len(previous.learned)
    ):
        return previous
    return SpanModel(new_weights(input_width(encoder), random), (), (), (), "", learned[:0], encoder)


def _prepare(start: SpanModel, examples: Sequence[Example[Tree]]) -> tuple[SpanModel, list[Lesson]]:
    """A copy of the model with just the classes that the examples have, and the examples in its numbers."""
    trees = [example.value for example in examples]
    chains = [tree.chains() for tree in trees]
    tags = [tree.tags or () for tree in trees]
    roles = [_roles(tree) for tree in trees]
    weights = {name: array.copy() for name, array in start.weights.items()}
    chain_numbers, weights["chain"] = _classes((own.values() for own in chains), start.chains, weights["chain"])
    tag_numbers, weights["tag"] = _classes(tags, start.tags, weights["tag"])
    role_numbers, weights["role"] = _classes(roles, start.roles, weights["role"])
    inputs = rows_of([plain_words_of(example.document) for example in examples], start.encoder)
    offered = [e.known_labels and e.known_labels.union(*own.values()) for e, own in zip(examples, chains, strict=True)]
    silent = {
        known: np.array([bool(known and not known.issuperset(labels)) for labels in chain_numbers])
        for known in set(offered)
    }
    lessons = [
        Lesson(
            rows,
            np.array([(first, end - first) for first, end in chains[at]]),
            np.array([chain_numbers[labels] for labels in chains[at].values()]),
            np.array([tag_numbers[tag] for tag in tags[at]] or [-1] * len(rows)),
            np.array([role_numbers[role] for role in roles[at]]),
            examples[at].weight,
            silent[offered[at]],
        )
        for at, rows in enumerate(inputs)
    ]
    root = Counter(tree.constituents[-1].label for tree in trees).most_common(1)[0][0]
    model = replace(
        start,
        weights=weights,
        chains=tuple(chain_numbers),
        tags=tuple(tag_numbers),
        roles=tuple(role_numbers),
        root=root,
    )
    return model, lessons


def _classes(seen: Iterable[Iterable[T]], before: Sequence[T], layer: Floats) -> tuple[dict[T, int], Floats]:
    """The classes numbered, and their output layer, with the weights of those that were known before."""
    numbers = {name: number for number, name in enumerate(dict.fromkeys(chain.from_iterable(seen)))}
    grown = np.zeros((len(numbers), layer.shape[1]), np.float32)
    for name, row in zip(before, layer, strict=True):
        if name in numbers:
            grown[numbers[name]] = row
    return numbers, grown


def _roles(tree: Tree) -> list[str]:
    """A class for each word that needs no tags: its parent, the highest phrase that it starts, how many it ends."""
    started, ended = [""] * len(tree.words), [0] * len(tree.words)
    for start, end, label, _ in reversed(tree.constituents):
        started[start] = started[start] or label
        ended[end - 1] = min(ended[end - 1] + 1, 2)
    return [f"{parent} {top} {count}" for parent, top, count in zip(tree.parents(), started, ended, strict=True)]


def _within_chart(lesson: Lesson) -> Iterator[Lesson]:
    """The largest subtrees that fit the chart: nearly always, the tree itself."""
    starts, lengths = lesson.spans.T
    reached = len(lesson.rows)
    for start, length in reversed(lesson.spans.tolist()):
        if length <= LONGEST and start + length <= reached:
            inside, words = (starts >= start) & (starts + lengths <= start + length), slice(start, start + length)
            yield lesson._replace(
                rows=lesson.rows[words],
                spans=lesson.spans[inside] - (start, 0),
                chains=lesson.chains[inside],
                tags=lesson.tags[words],
                roles=lesson.roles[words],
            )
            reached = start
