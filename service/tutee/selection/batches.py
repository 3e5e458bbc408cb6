"""How many labels to wait for before retraining."""

_FIRST = 5
_LARGEST = 30
_GROWTH = 20  # A batch adds a twentieth to the labels: each then changes the model about as much as the last.


def batch_size(labelled: int, fixed: int | None) -> int:
    """The batch that follows so many labels, unless the user has `fixed` one."""
    return fixed or min(max(_FIRST, labelled // _GROWTH), _LARGEST)
