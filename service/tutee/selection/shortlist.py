"""The part of a large pool that a round ranks."""

import numpy as np
from numpy.typing import NDArray

from tutee.selection.strategy import Priorities


def shortlist(last_priorities: Priorities, size: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """Pick `size` indices, in order: half were the most useful when last scored, and half are a fresh sample.

    The sample takes texts that were never scored (NaN) first.
    """
    unscored = np.isnan(last_priorities)
    best = np.argsort(last_priorities, kind="stable")[: min(size // 2, np.count_nonzero(~unscored))]
    random_keys = rng.random(len(last_priorities)) - unscored
    random_keys[best] = -2
    return np.sort(np.argsort(random_keys)[:size])
