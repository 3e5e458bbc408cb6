"""Teach a model a few new examples, in a time that does not grow with the old ones.

The model's weights are held, and a correction is fitted on top, under the usual prior. It is fitted to the new examples
and to a sample of the old, which keeps it from undoing what those taught. The next full fit starts from the sum.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tutee.core.data import Example
from tutee.core.learner import Resources
from tutee.kinds.slots.learners.crf.chain import Chain
from tutee.kinds.slots.learners.crf.features import FeatureBatch, make_batch
from tutee.kinds.slots.learners.crf.labeller import corrected_labeller
from tutee.kinds.slots.learners.crf.lbfgs import minimise
from tutee.kinds.slots.learners.crf.marks import MarkedExample, mark_example, overlaps
from tutee.kinds.slots.learners.crf.model import CrfModel
from tutee.kinds.slots.learners.crf.objective import Objective
from tutee.kinds.slots.learners.crf.spread import size_of, spread_of
from tutee.kinds.slots.learners.crf.training import TrainingBatch
from tutee.kinds.slots.value import Slots

_REPLAYED_CHARACTERS = 6000
_SPARE_CELLS = 1000
_STEPS = 10
_CONVERGED = 0.02


def update_model(model: CrfModel, examples: Sequence[Example[Slots]], resources: Resources) -> CrfModel | None:
    """The model with `resources.fresh` learned. None if they have a label or an overlap that its chains lack."""
    rng = np.random.default_rng([resources.seed, len(examples)])
    old = [example for example in examples if example.document not in resources.fresh]
    order = rng.permutation(len(old))
    within = np.cumsum([len(old[at].document.text) for at in order]) <= _REPLAYED_CHARACTERS
    fresh = [example for example in examples if example.document in resources.fresh]
    marked = [mark_example(example) for example in (*fresh, *(old[at] for at in order[within])) if example.weight > 0]

    chain_of = {track: number for number, chain in enumerate(model.chains) for track in chain.tracks}
    if any(mark.track not in chain_of for one in marked for mark in one.marks):
        return None
    if any((one.label, other.label) not in model.overlapping for one, other in overlaps(marked)):
        return None
    if not marked:
        return model
    batch = make_batch([one.example.document for one in marked], resources.encoder, model.lists)
    labellers = tuple(
        labeller and corrected_labeller(labeller, chain.tracks, marked, batch, resources.fresh)
        for chain, labeller in zip(model.chains, model.labellers, strict=True)
    )
    chains = tuple(_corrected(chain, marked, batch, rng) for chain in model.chains)
    return replace(model, chains=chains, labellers=labellers)


def _corrected(chain: Chain, marked: Sequence[MarkedExample], batch: FeatureBatch, rng: np.random.Generator) -> Chain:
    vectors = np.empty_like(batch.vectors)
    work = TrainingBatch(marked, lambda: batch).working_set(chain, _SPARE_CELLS, rng, vectors, held=True)
    vectors = vectors[: len(work.tags)]
    blank = Chain.blank(chain.tracks, vectors.shape[1])
    objective = Objective(blank, work, vectors, spread_of(vectors, size_of(batch.vectors)), chain.transitions)
    point, _ = minimise(objective, objective.start(), objective.preconditioner(), _STEPS, _CONVERGED)
    return chain.plus(objective.chain_at(point))
