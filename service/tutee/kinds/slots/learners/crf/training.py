"""Fit a chain in stages, each on the cells that are in contention.

Nearly all of a token's tags are hopeless, and so are all but outside on most tokens of a long document. A stage
scores everything once, keeps the annotated cells and those with some probability, and runs L-BFGS on these alone.
The next stage takes in whatever has risen meanwhile, and fitting ends when little has and the gradient is small.
"""

import logging
from collections.abc import Callable, Sequence

import numpy as np

from tutee.core.learner import Floats
from tutee.kinds.slots.learners.crf.chain import Chain
from tutee.kinds.slots.learners.crf.features import FeatureBatch, Vectors
from tutee.kinds.slots.learners.crf.lattice import Cells, Indices, expect
from tutee.kinds.slots.learners.crf.lbfgs import minimise
from tutee.kinds.slots.learners.crf.marks import MarkedExample, tag_tokens
from tutee.kinds.slots.learners.crf.objective import Objective, WorkingSet
from tutee.kinds.slots.learners.crf.spread import spread_of
from tutee.text.tokens import words_of

log = logging.getLogger(__name__)

_STEPS = (10, 10, 12, 12, *[16] * 8, *[50] * 8)  # The most, by stage. A warm start seldom needs more than one.
_CONTENDS = 2e-4  # The probability at which a cell joins the working set,
_STAYS = 1e-6  # and that below which it leaves again.
_RIVALS = 4  # The most cells that join in a stage, for each annotated token,
_SPARE_CELLS = 4_000  # and for all the other tokens together.
_RISEN = 0.02  # The probability at which a cell outside the working set counts as missed.
_SETTLED = 0.01  # Fitting ends once the missed probability is this small a share of the annotated tokens,
_CONVERGED = 0.05  # and the loss is falling, and promises to fall, by no more than this share.
_MISS_MARGIN = 0.7  # A span must beat "outside" by this much more, or few examples give far less recall than precision.
_LEAST_DOUBT = 0.02
_FIRST_PART = 3


class TrainingBatch:
    """One batch's examples, for one chain. The batch is made anew each time, since its word vectors are large."""

    def __init__(self, marked: Sequence[MarkedExample], make_batch: Callable[[], FeatureBatch]) -> None:
        self._marked, self._make_batch = marked, make_batch
        self._live: Cells | None = None
        self.tokens = sum(len(words_of(one.example.document)) for one in marked)
        self.risen = 0.0

    def working_set(
        self, chain: Chain, spare: int, rng: np.random.Generator, vectors: Vectors, held: bool = False
    ) -> WorkingSet:
        """Choose the batch's cells in contention. Their tokens' word vectors are written to the start of `vectors`.

        If the chain's weights are `held`, their scores count among the fixed ones.
        """
        batch = self._make_batch()
        tags, allowed = tag_tokens(self._marked, batch.bounds, chain.tracks)
        marginals = marginals_of(chain, batch)
        live = self._choose_cells(marginals, tags, spare, rng)
        rows = np.flatnonzero(live[:, 1:].any(axis=1))
        texts = batch.bounds.searchsorted(rows, "right") - 1
        starts = np.flatnonzero(np.diff(rows + texts, prepend=-2) > 1)
        weights = np.array([one.example.weight for one in self._marked], np.float64)
        prior_scores = (chain.scores(batch) if held else chain.prior_scores(batch))[rows]
        prior_scores[:, 0] += _MISS_MARGIN * (tags[rows] > 0)
        vectors[: len(rows)] = batch.vectors[rows]
        return WorkingSet(
            lengths=np.diff(starts, append=len(rows)),
            weights=weights[texts[starts]],
            features=batch.features[rows],
            prior_scores=prior_scores,
            tags=tags[rows],
            doubts=(marginals[rows] * (1 - marginals[rows]) + _LEAST_DOUBT) * live[rows],
            live=live[rows],
            allowed=allowed[rows] & live[rows],
        )

    def _choose_cells(self, marginals: Floats, tags: Indices, spare: int, rng: np.random.Generator) -> Cells:
        live = np.zeros(marginals.shape, np.bool_) if self._live is None else self._live & (marginals > _STAYS)
        live[:, 0] = live[np.arange(len(tags)), tags] = True
        new = np.flatnonzero((marginals > _CONTENDS) & ~live)
        probabilities = marginals.ravel()[new]
        self.risen = float(probabilities[probabilities > _RISEN].sum())
        room = _RIVALS * np.count_nonzero(tags) + spare
        if len(new) > room:  # A sample in proportion to probability, which spreads out where all are alike.
            new = new[np.argpartition(rng.standard_exponential(len(new)) / probabilities, room)[:room]]
        live.ravel()[new] = True
        self._live = live
        return live


def marginals_of(chain: Chain, batch: FeatureBatch) -> Floats:
    """The probability of each tag of each token."""
    scores = chain.scores(batch)
    marginals = np.zeros_like(scores)
    everything = np.ones(scores.shape, np.bool_)
    weights = np.ones(len(batch.documents))
    expect(scores, everything, batch.bounds, weights, chain.moves, marginals, np.zeros_like(chain.moves))
    return marginals


def fit_chain(chain: Chain, batches: Sequence[TrainingBatch], size: float, seed: int) -> Chain:
    """Fit from `chain`'s weights. `size` is that of the word vectors."""
    if not batches:
        return chain
    if not chain.sparse.size and len(batches) > 2:  # From cold, a part of the data finds the way at a part of the cost.
        chain = fit_chain(chain, batches[::_FIRST_PART], size, seed)
    rng = np.random.default_rng(seed)
    spread, converged = None, False
    for steps in _STEPS:
        work, vectors = _working_set(chain, batches, rng)
        risen = sum(batch.risen for batch in batches) / max(1, int(np.count_nonzero(work.tags)))
        if converged and risen <= _SETTLED:
            return chain
        spread = spread or spread_of(vectors, size)
        objective = Objective(chain, work, vectors, spread)
        point, converged = minimise(objective, objective.start(), objective.preconditioner(), steps, _CONVERGED)
        chain = objective.chain_at(point)
        del work, vectors, objective  # Two working sets would double the peak of memory.
    log.warning("The CRF's training ended before it had converged, so the model may be weaker than it could be.")
    return chain


def _working_set(
    chain: Chain, batches: Sequence[TrainingBatch], rng: np.random.Generator
) -> tuple[WorkingSet, Vectors]:
    # Vectors are the bulk of a working set, so they are gathered in place. Pages that stay unwritten cost nothing.
    vectors = np.empty((sum(batch.tokens for batch in batches), chain.dense.shape[1]), np.int8)
    rows = 0
    parts = []
    for batch in batches:
        parts.append(batch.working_set(chain, _SPARE_CELLS // len(batches), rng, vectors[rows:]))
        rows += len(parts[-1].tags)
    return WorkingSet(*map(np.concatenate, zip(*parts, strict=True))), vectors[:rows]
