"""The classes of the network's output for function tags."""

from collections.abc import Sequence

import numpy as np

from tutee.core.learner import Floats

Functions = tuple[str, ...]


class Variants:
    """The pairs of a label and its function tags that training has shown.

    A class is a set of function tags, so that NP-TMP and PP-TMP learn from each other. A phrase chooses among the
    classes that its label was seen with.
    """

    def __init__(self, pairs: Sequence[tuple[str, Functions]] = ()) -> None:
        self.pairs = tuple(dict.fromkeys(pairs))
        self.functions = tuple(dict.fromkeys(functions for _, functions in self.pairs))
        self.classes = np.array([self.functions.index(functions) for _, functions in self.pairs], np.int64)
        self._of_label = {label: np.ones(len(self.functions), np.bool_) for label, _ in self.pairs}
        for (label, _), number in zip(self.pairs, self.classes, strict=True):
            self._of_label[label][number] = False
        rows = [self._of_label[label] for label, _ in self.pairs]
        self.forbidden = np.array(rows, np.bool_).reshape(len(self.pairs), len(self.functions))

    def best(self, label: str, scores: Floats) -> Functions:
        if label not in self._of_label:
            return ()
        return self.functions[np.where(self._of_label[label], -np.inf, scores).argmax()]
