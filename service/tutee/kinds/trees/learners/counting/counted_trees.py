"""The trees that a model has counted, so that the next one can tell what changed."""

import json
import zlib
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutee.kinds.trees.value import Constituent, Tree


class Entry(NamedTuple):
    weight: int
    tags: tuple[str, ...]  # As counted: the tree's own, or predicted, or induced.


class CountedTrees:
    """The counted trees. Saved ones are unpacked only for more training, since predicting has no use for them."""

    def __init__(self, packed: NDArray[np.uint8] | None = None) -> None:
        self._held: dict[Tree, Entry] | NDArray[np.uint8] = {} if packed is None else packed

    def entries(self) -> dict[Tree, Entry]:
        held = self._held
        if not isinstance(held, dict):
            self._held = held = {
                Tree(
                    tuple(words),
                    tuple([Constituent(start, end, label, tuple(functions)) for start, end, label, functions in spans]),
                    own_tags and tuple(own_tags),
                ): Entry(weight, tuple(tags))
                for words, spans, own_tags, weight, tags in json.loads(zlib.decompress(held.tobytes()))
            }
        return held

    def copy(self) -> CountedTrees:
        trees = CountedTrees()
        trees._held = self.entries().copy()
        return trees

    def pack(self) -> NDArray[np.uint8]:
        rows = [(tree.words, tree.constituents, tree.tags, *entry) for tree, entry in self.entries().items()]
        return np.frombuffer(zlib.compress(json.dumps(rows).encode(), 1), np.uint8)
