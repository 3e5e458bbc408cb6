"""Things as numbers, for compiled code: hashes, numberings and the types of arrays."""

import zlib
from collections.abc import Callable, Hashable, Iterable
from typing import Any, cast

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Doubles = NDArray[np.float64]
Records = NDArray[Any]


def jitable[F: Callable[..., Any]](function: F) -> F:
    """Compile into the kernels that call it. It allocates nothing, so it is spared numba's reference counting."""
    return cast(F, register_jitable(_nrt=False, error_model="numpy")(function))


def hash_text(text: str) -> int:
    """Hash a text to a positive number that is the same in every process, unlike `hash`."""
    return zlib.crc32(text.encode(errors="surrogatepass")) + 1


@jitable
def mix(*parts: int) -> int:
    key = 0
    for part in parts:
        key = (key + part + 0x2545F4914F6CDD1D) * 0x5851F42D4C957F2D
        key ^= key >> 29
    return key


class Numbering[K: Hashable]:
    """Numbers for things, in the order first seen. A number is never taken back, as counts are keyed by it."""

    def __init__(self, values: Iterable[K] = ()) -> None:
        self.values = list(values)
        self._numbers = {value: number for number, value in enumerate(self.values)}

    def __call__(self, value: K) -> int:
        number = self._numbers.setdefault(value, len(self.values))
        if number == len(self.values):
            self.values.append(value)
        return number
