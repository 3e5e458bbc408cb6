"""Check tasks are drawn at random, so that quality can be estimated on them: the first batch, then one in ten."""

_EVERY = 10


def checks_due(labelled: int, first_batch: int) -> int:
    """How many of the first `labelled` tasks should be check tasks."""
    return min(labelled, first_batch) + max(0, labelled - first_batch) // _EVERY
