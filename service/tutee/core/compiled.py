"""Decorators that compile a function with numba. Kernels are serial, release the GIL, and are cached on disk."""

import hashlib
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba

from tutee.core.home import cache_folder


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile with strict floating point, so that infinities keep their meaning."""
    return _compile(function)


def fast_kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile with sums free to be reordered, which lets dot products use SIMD."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz", "arcp"})


def _compile[F: Callable[..., Any]](function: F, **options: Any) -> F:
    # numba reads its cache folder only while it decorates, so the user's own setting can be put back.
    users_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(Path(users_folder or cache_folder() / "compiled", _source_hash(function.__module__)))
    try:
        return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy", **options)(function))
    finally:
        numba.config.CACHE_DIR = users_folder


@cache
def _source_hash(module: str) -> str:
    """A hash of a module and of all that it imports from its own package and the packages beside that.

    numba looks for changes only in a kernel's own file, and would keep running old code that the kernel calls.
    """
    imports = re.compile(rf"^from ({module.rsplit('.', 2)[0]}[\w.]*) import (\w*)", re.MULTILINE)
    sources: dict[str, str] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name not in sources and (file := getattr(sys.modules.get(name), "__file__", None)):
            sources[name] = Path(file).read_text(encoding="utf-8")
            for origin, first in imports.findall(sources[name]):
                waiting += [origin, f"{origin}.{first}"]
    return hashlib.sha256("".join(sources[name] for name in sorted(sources)).encode()).hexdigest()[:12]
