"""Choose one chain's spans: its best path, or with a labeller, those that are likely enough to raise F1."""

import numpy as np

from tutee.kinds.slots.learners.crf.chain import Chain
from tutee.kinds.slots.learners.crf.features import FeatureBatch
from tutee.kinds.slots.learners.crf.labeller import Labeller
from tutee.kinds.slots.learners.crf.lattice import Doubles, Indices, decode, likely_spans, take_disjoint

_SURE = 0.8  # A stretch this likely to be a span is kept, however unsure its label: renaming is quicker than drawing.


def choose_spans(chain: Chain, labeller: Labeller | None, batch: FeatureBatch) -> tuple[Indices, Doubles, Doubles]:
    """Rows of (text, first token, last token, track), their probabilities, and that of each text's whole choice."""
    scores = chain.scores(batch)
    if labeller is None:
        return decode(scores, batch.bounds, chain.moves)
    least = float(labeller.least)
    spans, chances, log_partitions = likely_spans(scores, batch.bounds, chain.moves, least)
    chances = revised_chances(chain, labeller, batch, spans, chances)
    best, of_any = chances.max(axis=1), chances.sum(axis=1)
    order = np.argsort(-best, kind="stable")
    log_masses = np.zeros(len(log_partitions))
    likely = order[((best >= least) | (of_any >= _SURE))[order]]
    taken = take_disjoint(spans, likely, scores, batch.bounds, chain.moves, log_masses)
    log_masses += np.bincount(spans[taken, 0], np.log(best / of_any)[taken], len(log_masses))
    rows = np.column_stack([spans, chances.argmax(axis=1)])
    return rows[taken], best[taken].clip(0, 1), np.exp(np.minimum(log_masses - log_partitions, 0))


def revised_chances(chain: Chain, labeller: Labeller, batch: FeatureBatch, spans: Indices, chances: Doubles) -> Doubles:
    """The labeller's view of `chances`. It knows nothing of word lists, so their phrases are left to the chain."""
    revised = labeller.revised(batch, spans, chances)
    if phrases := {match[:2] for match in batch.listed}:
        listed = np.array([(first, last) in phrases for _, first, last in spans.tolist()], np.bool_)
        revised[listed] = chances[listed]
    return revised
