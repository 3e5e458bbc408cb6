"""Where tutee keeps its files."""

import os
from pathlib import Path


def home_folder() -> Path:
    return Path(os.environ.get("TUTEE_HOME") or "~/.tutee").expanduser().absolute()


def cache_folder() -> Path:
    """Holds only what can be made again: encoders, word vectors, compiled code."""
    return Path(os.environ.get("TUTEE_CACHE_DIR") or home_folder() / "cache").expanduser().absolute()
