"""The marginal probabilities of spans other than the chosen ones, to be weighed with other evidence."""

from collections.abc import Sequence

import numpy as np

from tutee.core.data import Offsets
from tutee.kinds.slots.learners.crf.chain import Chain
from tutee.kinds.slots.learners.crf.decoding import revised_chances
from tutee.kinds.slots.learners.crf.features import FeatureBatch
from tutee.kinds.slots.learners.crf.labeller import Labeller
from tutee.kinds.slots.learners.crf.lattice import Indices, chances_of, likely_spans
from tutee.kinds.slots.learners.span_chances import LEAST_CHANCE, SpanChances


def span_chances(
    chains: Sequence[Chain],
    labellers: Sequence[Labeller | None],
    batch: FeatureBatch,
    asked: Sequence[Sequence[Offsets]],
) -> list[SpanChances]:
    """For each text of a batch: the runs of tokens that may be a span, and the stretches that were asked about."""
    scores = [chain.scores(batch) for chain in chains]
    runs: list[dict[Offsets, tuple[int, int]]] = [{} for _ in asked]  # By stretch, its first and last token.
    for chain, its_scores in zip(chains, scores, strict=True):
        likely = likely_spans(its_scores, batch.bounds, chain.moves, LEAST_CHANCE)[0]
        starts, ends = batch.offsets[likely[:, 1], 0].tolist(), batch.offsets[likely[:, 2], 1].tolist()
        for (text, first, last), start, end in zip(likely.tolist(), starts, ends, strict=True):
            runs[text][start, end] = first, last
    for text, stretches in enumerate(asked):
        runs[text] |= _touched(batch, text, stretches)
    spans: Indices = np.array([(text, *run) for text, some in enumerate(runs) for run in some.values()], np.int64)
    spans = spans.reshape(-1, 3)

    labels = tuple(dict.fromkeys(track.label for chain in chains for track in chain.tracks))
    chances = np.zeros((len(spans), len(labels)))
    for chain, labeller, its_scores in zip(chains, labellers, scores, strict=True):
        by_track = chances_of(spans, its_scores, batch.bounds, chain.moves)
        if labeller:
            by_track = revised_chances(chain, labeller, batch, spans, by_track)
        np.add.at(chances.T, [labels.index(track.label) for track in chain.tracks], by_track.T)
    by_text = np.split(chances.clip(0, 1), np.cumsum(list(map(len, runs)))[:-1])
    return [SpanChances(list(some), labels, rows) for some, rows in zip(runs, by_text, strict=True)]


def _touched(batch: FeatureBatch, text: int, stretches: Sequence[Offsets]) -> dict[Offsets, tuple[int, int]]:
    """The first and last token of each stretch that touches any."""
    shift = int(batch.bounds[text])
    tokens, edges = batch.offsets[shift : batch.bounds[text + 1]], np.reshape(stretches, (-1, 2))
    firsts, stops = tokens[:, 1].searchsorted(edges[:, 0], "right"), tokens[:, 0].searchsorted(edges[:, 1])
    found = zip(stretches, firsts.tolist(), stops.tolist(), strict=True)
    return {stretch: (shift + first, shift + stop - 1) for stretch, first, stop in found if first < stop}
