"""Feature templates, and the keys of the features that they make.

A feature's key is the sum of its atoms, each times a number of the template's own. So the parts of a key that come from
a host, from a dependent and from the words between can be worked out apart, and added where they meet.
"""

from collections.abc import Mapping
from hashlib import blake2b

import numpy as np
from numpy.typing import ArrayLike

from tutee.kinds.trees.learners.symbolic.numbers import Ints


class Templates:
    def __init__(self, text: str) -> None:
        """Read templates that are separated by commas. Each is the names of the atoms that it combines."""
        templates = [template.split() for template in text.split(",")]
        self.own = np.array([_number(*template) for template in templates])  # The part of a key that tells them apart.
        self.factors = {
            name: np.array([_number(name, "in", *template) if name in template else 0 for template in templates])
            for name in {name for template in templates for name in template}
        }

    def keys(self, atoms: Mapping[str, ArrayLike]) -> Ints:
        """The part of each template's key that these atoms give. They have one shape, and the templates come last."""
        names = [name for name in atoms if name in self.factors]
        columns = np.array([atoms[name] for name in names], np.int64)
        keys: Ints = columns.reshape(len(names), -1).T @ np.array([self.factors[name] for name in names])
        return keys.reshape(*columns.shape[1:], len(self.own))


def _number(*words: str) -> int:
    return int.from_bytes(blake2b(" ".join(words).encode(), digest_size=8).digest(), signed=True) | 1
