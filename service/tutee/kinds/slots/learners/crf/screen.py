"""A cheap first stage, which picks the passages of a text that are worth encoding.

It is a chain with one track, for a span of any label, over the sparse features alone. A passage is the tokens that it
finds at all likely, with a margin. How likely is settled by cross-validation, so that next to no span is passed over.
"""

from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from tutee.core.compiled import kernel
from tutee.core.data import Example
from tutee.core.learner import Floats
from tutee.kinds.slots.learners.crf.chain import Chain, Track
from tutee.kinds.slots.learners.crf.features import FeatureBatch, batch_slices, make_batch
from tutee.kinds.slots.learners.crf.lattice import Cells, Indices
from tutee.kinds.slots.learners.crf.marks import Mark, MarkedExample
from tutee.kinds.slots.learners.crf.training import TrainingBatch, fit_chain, marginals_of
from tutee.kinds.slots.learners.word_lists import WordLists
from tutee.kinds.slots.value import Slots
from tutee.text.batches import batches
from tutee.text.tokens import words_of

TRACKS = (Track(""),)

_MARGIN = 3  # Tokens on each side, for the encoder's context.
_SHORT = 20  # A text of so few tokens is read whole or not at all.
_WEIGHT = 0.1  # Of each example. A loose fit tells better which of the unlikely tokens are the likeliest.
_FOLDS = 4
_MOST_TOKENS = 150_000  # Of the examples.
_MOST_LOST = 0.01  # Of the held-out spans,
_MOST_LOST_OF_LABEL = 0.03  # and of each label's.
_MOST_READ = 0.6  # Of the held-out tokens. A screen that lets more through is not worth its risk.


class Screen(NamedTuple):
    chain: Chain
    least: float  # The probability from which a token is read.

    def passes(self, batch: FeatureBatch) -> Cells:
        """Which tokens are to be read."""
        return _promise(self.chain, batch) >= self.least


def fit_screen(marked: Sequence[MarkedExample], lists: WordLists, seed: int) -> Screen | None:
    """None if the examples are too few to vouch for a screen, or if it would save little."""
    marked = _distinct(marked)
    if sum(len(one.marks) for one in marked) * _MOST_LOST < 1 or len(marked) < _FOLDS:
        return None
    if _least_read(marked) > _MOST_READ:
        return None
    of_tokens, of_spans, label_order = [], [], []
    for fold in range(_FOLDS):
        chain = _fit([one for at, one in enumerate(marked) if at % _FOLDS != fold], lists, seed)
        held_out = marked[fold::_FOLDS]
        batch = make_batch([one.example.document for one in held_out], None, lists)
        of_tokens.append(promise := _promise(chain, batch))
        for one, start in zip(held_out, batch.bounds.tolist(), strict=False):
            of_spans += [promise[start + mark.first : start + mark.last + 1].min() for mark in one.marks]
            label_order += [mark.track.label for mark in one.marks]
    promises, labels = np.array(of_spans), np.array(label_order)
    of_labels = (_threshold(promises[labels == label], _MOST_LOST_OF_LABEL) for label in set(label_order))
    least = min(_threshold(promises, _MOST_LOST), *of_labels)
    read = np.mean(np.concatenate(of_tokens) >= least)
    return Screen(_fit(marked, lists, seed), least) if read <= _MOST_READ else None


def _distinct(marked: Sequence[MarkedExample]) -> list[MarkedExample]:
    """The newest examples, each text once: a copy in another fold would make the screen look better than it is."""
    distinct = list({one.example.document.text: one for one in reversed(marked)}.values())
    sizes = (len(words_of(one.example.document)) for one in distinct)
    return distinct[next(batches(sizes, _MOST_TOKENS), slice(0))]


def _least_read(marked: Sequence[MarkedExample]) -> float:
    """The share of the tokens that even a perfect screen would let through."""
    bounds = np.cumsum([0, *(len(words_of(one.example.document)) for one in marked)])
    in_span = np.zeros(bounds[-1], np.float32)
    for one, start in zip(marked, bounds.tolist(), strict=False):
        for first, last, _ in one.marks:
            in_span[start + first : start + last + 1] = 1
    return float(_widened(in_span, bounds, _MARGIN, _SHORT).mean())


def _threshold(promises: Floats, most_lost: float) -> float:
    """The highest that loses no more than that share of these spans."""
    return float(np.sort(promises)[int(most_lost * len(promises))])


def _fit(marked: Sequence[MarkedExample], lists: WordLists, seed: int) -> Chain:
    merged = [MarkedExample(Example(one.example.document, Slots(), _WEIGHT), _merged(one.marks), []) for one in marked]
    documents = [one.example.document for one in marked]
    parts = [
        TrainingBatch(merged[run], cache(partial(make_batch, documents[run], None, lists)))
        for run in batch_slices(documents)
    ]
    return fit_chain(Chain.blank(TRACKS, 0), parts, 1.0, seed)


def _merged(marks: Sequence[Mark]) -> list[Mark]:
    """The marks on the one track, those that overlap as one."""
    merged: list[Mark] = []
    for first, last, _ in marks:
        if merged and first <= merged[-1].last:
            merged[-1] = merged[-1]._replace(last=max(last, merged[-1].last))
        else:
            merged.append(Mark(first, last, TRACKS[0]))
    return merged


def _promise(chain: Chain, batch: FeatureBatch) -> Floats:
    """For each token, the highest probability of being in a span that it or a token near it has."""
    chances: Floats = marginals_of(chain, batch)[:, 1:].sum(axis=1)
    for first, last, _ in batch.listed:
        chances[first : last + 1] = 1
    return _widened(chances, batch.bounds, _MARGIN, _SHORT)


@kernel
def _widened(chances: Floats, bounds: Indices, margin: int, short: int) -> Floats:
    widened = np.empty_like(chances)
    for text in range(len(bounds) - 1):
        start, end = bounds[text], bounds[text + 1]
        reach = short if end - start <= short else margin
        for t in range(start, end):
            widened[t] = chances[max(start, t - reach) : min(end, t + reach + 1)].max()
    return widened
