"""numba, set up once: kernels are serial, release the GIL, and are cached under TUTEE_HOME."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from tutee.core.home import cache_folder

F = TypeVar("F", bound=Callable[..., Any])


def _cache_place() -> str:
    """numba looks for changes only in a kernel's own file, and would keep running old code that it calls."""
    sources = sorted(Path(__file__).parents[1].glob("kinds/*/learners/**/*.py"))
    edition = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]
    return str(Path(numba.config.CACHE_DIR or cache_folder() / "compiled", edition))


numba.config.CACHE_DIR = _cache_place()


def kernel(function: F) -> F:
    """Compile with strict floating point, so that infinities keep their meaning."""
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def fast_kernel(function: F) -> F:
    """Compile with sums free to be reordered, which lets dot products use SIMD."""
    flags = {"reassoc", "contract", "nsz", "arcp"}
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=flags)(function))
