"""Fitting the span parser, from nothing or from the previous round's weights."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from hashlib import blake2b
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from tutee.core.data import Example
from tutee.core.learner import Capabilities, Floats, Model, Resources, Saved
from tutee.core.options import NoOptions
from tutee.kinds.trees.learners.span.chart import LONGEST, Indices
from tutee.kinds.trees.learners.span.functions import Functions, Variants
from tutee.kinds.trees.learners.span.inputs import input_width, rows_of
from tutee.kinds.trees.learners.span.model import SpanModel
from tutee.kinds.trees.learners.span.network import Instance, new_weights
from tutee.kinds.trees.learners.span.optimisation import train
from tutee.kinds.trees.learners.span.spelling import count_spellings
from tutee.kinds.trees.tokens import plain_words_of
from tutee.kinds.trees.value import NO_TAG, Tree


class SpanLearner:
    capabilities = Capabilities(incremental=True, calibrated=True, needs_encoder=True, strong=True)
    options = NoOptions

    def fit(self, examples: Sequence[Example[Tree]], previous: Model[Tree] | None, resources: Resources) -> SpanModel:
        examples = [example for example in examples if example.weight > 0]
        fingerprints = np.array([_fingerprint(example) for example in examples], np.uint64)
        rng = np.random.default_rng([resources.seed % 2**32, len(examples)])
        start = _starting_point(previous, fingerprints, resources, rng)
        is_new = ~np.isin(fingerprints, start.fingerprints)
        if not is_new.any() and np.isin(start.fingerprints, fingerprints).all():
            return start
        model, instances = _prepare(start, examples)
        new, old = (
            [piece for at in np.flatnonzero(group) for piece in _within_chart(instances[at])]
            for group in (is_new, ~is_new)
        )
        train(model.weights, model.variants, new, old, rng)
        return replace(model, fingerprints=fingerprints)

    def load(self, saved: Saved, resources: Resources) -> SpanModel:
        return SpanModel.load(saved, resources.encoder)


def _fingerprint(example: Example[Tree]) -> int:
    tree = example.value
    brackets = [(c.start, c.end, c.label, *c.functions) for c in tree.constituents]
    content = ascii((tree.words, brackets, tree.tags, float(example.weight)))
    return int.from_bytes(blake2b(content.encode(), digest_size=8).digest())


def _starting_point(
    previous: Model[Tree] | None, fingerprints: NDArray[np.uint64], resources: Resources, rng: np.random.Generator
) -> SpanModel:
    """Return the previous model, or a new one if half of what that learned has been withdrawn."""
    encoder = resources.encoder
    if (
        isinstance(previous, SpanModel)
        and (previous.encoder and previous.encoder.name) == (encoder and encoder.name)
        and 2 * np.isin(previous.fingerprints, fingerprints).sum() > len(previous.fingerprints)
    ):
        return previous
    return SpanModel(
        new_weights(input_width(encoder), rng),
        (),
        Variants(),
        (),
        count_spellings(()),
        (),
        "",
        fingerprints[:0],
        encoder,
    )


def _prepare(start: SpanModel, examples: Sequence[Example[Tree]]) -> tuple[SpanModel, list[Instance]]:
    """Copy the model with just the classes that the examples have, and encode the examples in its numbers."""
    trees = [example.value for example in examples]
    chains = [tree.chains() for tree in trees]
    tags = [tree.tags or (NO_TAG,) * len(tree.words) for tree in trees]
    roles = [_roles(tree) for tree in trees]
    weights = {name: array.copy() for name, array in start.weights.items()}
    chain_numbers, weights["chain"] = _classes((own.values() for own in chains), start.chains, weights["chain"])
    tag_numbers, weights["tag"] = _classes(
        ([t for t in own if t != NO_TAG] for own in tags), start.tags, weights["tag"]
    )
    variants = Variants([(c.label, c.functions) for tree in trees if tree.has_functions for c in tree.constituents])
    variant_numbers = {pair: number for number, pair in enumerate(variants.pairs)}
    _, weights["function"] = _classes([variants.functions], start.variants.functions, weights["function"])
    role_numbers, weights["role"] = _classes(roles, start.roles, weights["role"])
    sentences = [plain_words_of(example.document) for example in examples]
    inputs = rows_of(sentences, start.encoder)
    tagged = zip(chain.from_iterable(sentences), chain.from_iterable(tags), strict=True)
    offered = [e.known_labels and e.known_labels.union(*own.values()) for e, own in zip(examples, chains, strict=True)]
    unoffered = {
        known: np.array([bool(known and not known.issuperset(labels)) for labels in chain_numbers])
        for known in set(offered)
    }
    instances = [
        Instance(
            rows,
            np.array([(first, end - first) for first, end in chains[at]]),
            np.array([chain_numbers[labels] for labels in chains[at].values()]),
            _variants_of(trees[at], variant_numbers),
            np.array([tag_numbers.get(tag, -1) for tag in tags[at]]),
            np.array([role_numbers[role] for role in roles[at]]),
            examples[at].weight,
            unoffered[offered[at]],
            _disputed_spans(examples[at]),
        )
        for at, rows in enumerate(inputs)
    ]
    root = Counter(tree.constituents[-1].label for tree in trees).most_common(1)[0][0]
    model = replace(
        start,
        weights=weights,
        chains=tuple(chain_numbers),
        variants=variants,
        tags=tuple(tag_numbers),
        spellings=count_spellings((word, tag_numbers[tag]) for word, tag in tagged if tag != NO_TAG),
        roles=tuple(role_numbers),
        root=root,
    )
    return model, instances


def _classes[T: Hashable](
    seen: Iterable[Iterable[T]], before: Sequence[T], layer: Floats
) -> tuple[dict[T, int], Floats]:
    """Number the classes, and make their output layer, keeping the weights of those that were known before."""
    numbers = {name: number for number, name in enumerate(dict.fromkeys(chain.from_iterable(seen)))}
    grown = np.zeros((len(numbers), layer.shape[1]), np.float32)
    for name, row in zip(before, layer, strict=True):
        if name in numbers:
            grown[numbers[name]] = row
    return numbers, grown


def _variants_of(tree: Tree, numbers: Mapping[tuple[str, Functions], int]) -> Indices:
    spans = {span: position for position, span in enumerate(tree.chains())}
    known = tree.constituents if tree.has_functions else ()
    return np.array([(spans[c.start, c.end], numbers[c.label, c.functions]) for c in known], np.int64).reshape(-1, 2)


def _roles(tree: Tree) -> list[str]:
    """Classify each word without tags: by its parent, the highest phrase that it starts, and how many it ends."""
    started, ended = [""] * len(tree.words), [0] * len(tree.words)
    for start, end, label, _ in reversed(tree.constituents):
        started[start] = started[start] or label
        ended[end - 1] = min(ended[end - 1] + 1, 2)
    return [f"{parent} {top} {count}" for parent, top, count in zip(tree.parents(), started, ended, strict=True)]


def _within_chart(instance: Instance) -> Iterator[Instance]:
    """Yield the largest subtrees that fit the chart: nearly always, the tree itself."""
    starts, lengths = instance.spans.T
    reached = len(instance.rows)
    for start, length in reversed(instance.spans.tolist()):
        if length <= LONGEST and start + length <= reached:
            inside, words = (starts >= start) & (starts + lengths <= start + length), slice(start, start + length)
            owners, numbers = instance.variants[inside[instance.variants[:, 0]]].T
            yield instance._replace(
                rows=instance.rows[words],
                spans=instance.spans[inside] - (start, 0),
                chains=instance.chains[inside],
                variants=np.column_stack([np.cumsum(inside)[owners] - 1, numbers]),
                tags=instance.tags[words],
                roles=instance.roles[words],
            )
            reached = start


def _disputed_spans(example: Example[Tree]) -> list[tuple[int, int]]:
    places = (dispute.place for dispute in example.disputes if dispute.place)
    return [(start, end - start) for start, end in places if 0 <= start < end <= len(example.value.words)]
