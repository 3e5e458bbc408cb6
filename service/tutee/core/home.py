"""Where tutee keeps its files. They hold people's texts, so only their owner may read them."""

import os
from contextlib import suppress
from pathlib import Path


def home_folder() -> Path:
    return Path(os.environ.get("TUTEE_HOME") or "~/.tutee").expanduser().absolute()


def cache_folder() -> Path:
    """The folder of what can be made again: encoders, word vectors, compiled code. It is made if it is missing."""
    folder = Path(os.environ.get("TUTEE_CACHE_DIR") or home_folder() / "cache").expanduser().absolute()
    with suppress(OSError):  # Whatever then writes there reports the error, or does without a cache.
        make_private_folder(folder)
    return folder


def make_private_folder(folder: Path) -> None:
    """Make a folder, and those above it that are missing, for their owner alone."""
    for each in (*reversed(folder.parents), folder):
        if not each.exists():
            each.mkdir(mode=0o700, exist_ok=True)


def make_private_file(path: Path) -> None:
    """Make an empty file for its owner alone, unless it exists."""
    if not path.exists():
        make_private_folder(path.parent)
        path.touch(mode=0o600)
