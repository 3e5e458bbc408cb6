"""Settings as the environment gives them."""

import os
from pathlib import Path

from tutee.core.errors import TuteeError


def setting(name: str) -> str | None:
    """The variable `name`, or the contents of the file that `name`_FILE points at, as containers pass secrets."""
    if path := os.environ.get(f"{name}_FILE"):
        return Path(path).read_text(encoding="utf-8-sig").strip() or None
    return os.environ.get(name, "").strip() or None


def number_setting(name: str, default: float) -> float:
    """A setting that must be a number above zero."""
    value = setting(name)
    try:
        number = default if value is None else float(value)
    except ValueError:
        number = 0
    if not 0 < number < float("inf"):
        raise TuteeError(f"{name} is {value!r}. Set it to a number above zero, or leave it out.")
    return number


def threads() -> int:
    """How many cores this process may keep busy."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, int(number_setting("TUTEE_THREADS", cores)))
