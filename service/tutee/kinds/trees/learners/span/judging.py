"""How likely the span parser finds each bracket and tag of a given tree, and those that it would have instead."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from tutee.core.data import Example, Part
from tutee.kinds.trees.learners.span.chart import LONGEST, span_marginals
from tutee.kinds.trees.learners.span.inputs import Rows, rows_of
from tutee.kinds.trees.learners.span.network import Forward, softmax, spans_where
from tutee.kinds.trees.tokens import plain_words_of
from tutee.kinds.trees.value import Tree

if TYPE_CHECKING:
    from tutee.kinds.trees.learners.span.model import SpanModel

_LIKELY = 0.5
_AT_ONCE = 500  # Sentences whose vectors are in memory.


def part_chances(
    model: SpanModel, examples: Sequence[Example[Tree]], inverse_temperature: np.float32
) -> list[dict[Part, float]]:
    """A sentence that is too long for one chart gets none."""
    found = []
    for first in range(0, len(examples), _AT_ONCE):
        some = examples[first : first + _AT_ONCE]
        inputs = rows_of([plain_words_of(example.document) for example in some], model.encoder)
        for example, rows in zip(some, inputs, strict=True):
            is_judged = model.chains and len(rows) <= LONGEST
            found.append(_chances(model, example.value, rows, inverse_temperature) if is_judged else {})
    return found


def _chances(model: SpanModel, tree: Tree, rows: Rows, inverse_temperature: np.float32) -> dict[Part, float]:
    net = Forward(model.weights, [rows])
    probs = span_marginals(net.scores * inverse_temperature, net.firsts)
    wanted, own = probs > _LIKELY, tree.chains()
    for start, end in own:
        wanted[start, end - start] = True
    spans = spans_where(wanted)
    chain_probs = softmax(net.span_units(spans) @ model.weights["chain"].T * inverse_temperature)
    chances = {}
    for (start, length), row in zip(spans.tolist(), chain_probs, strict=True):
        place = (start, start + length)
        counts = Counter(model.chains[row.argmax()])
        counts.update({label: count - counts[label] for label, count in Counter(own.get(place, ())).items()})
        for label, count in counts.items():
            having = [chain.count(label) >= count for chain in model.chains]
            chances[Part(label, place)] = float(probs[start, length] * row[having].sum())
    if model.tags and tree.tags:
        for position, row in enumerate(softmax(net.words @ model.weights["tag"].T * inverse_temperature).tolist()):
            of_tag = dict(zip(model.tags, row, strict=True))
            for tag in (tree.tags[position], max(of_tag, key=of_tag.__getitem__)):
                chances[Part(tag, position)] = of_tag.get(tag, 0.0)
    return chances
