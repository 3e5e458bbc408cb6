"""Holding numpy's matrix library to one thread while tutee works.

tutee's products are small, and it spreads its own work over cores. The library's threads wait for one another by
spinning, which on busy cores makes training several times slower.
"""

import threading
from contextlib import ContextDecorator
from functools import cache
from typing import Any

import numpy  # noqa: F401  The controller finds only the libraries that are loaded.
from threadpoolctl import ThreadpoolController


class _OneThread(ContextDecorator):
    """Limits the whole process's matrix threads. The first to enter sets it; the last to leave restores the user's."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._limit: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit = _controller().limit(limits=1, user_api="blas")
            self._users += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.restore_original_limits()


@cache
def _controller() -> Any:
    return ThreadpoolController()


one_matrix_thread = _OneThread()  # A context manager, and a decorator.
