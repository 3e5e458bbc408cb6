"""How many tasks are check tasks: drawn at random and labelled unaided, so that quality can be estimated on them.

They are the first batch, then one task in five until there are ten more, for an early figure, and in the long run one
in ten.
"""

CHECK_SPACING = 5  # Once a model exists, no run of this many tasks has two checks.
_EARLY_CHECKS = 10
_LONG_RUN_SPACING = 10


def checks_due(labelled: int, first_batch: int) -> int:
    """How many of the first `labelled` tasks should be check tasks."""
    later = max(0, labelled - first_batch)
    early = min(later // CHECK_SPACING, _EARLY_CHECKS)
    return min(labelled, first_batch) + max(early, later // _LONG_RUN_SPACING)


def held_back(pool_size: int, first_batch: int) -> int:
    """How many tasks at the front of the pool's random order are kept from the strategy, for checks to be drawn from.

    Were the strategy free to take the hard texts among them, the checks would flatter the model.
    """
    return checks_due(pool_size, first_batch)
