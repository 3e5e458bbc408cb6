"""A file's text, and writing that never harms the file that it replaces."""

import math
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from charset_normalizer import from_bytes

from tutee.core.errors import TuteeError

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_GARBLED = 0.2  # charset-normalizer's own threshold.


def read_text(path: Path) -> str:
    """Read a file, or `-` for standard input. Line endings stay as they are, since offsets count them."""
    data = sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()
    readings = from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    best = min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding), default=None)
    if best is None or (best.encoding == "cp1252" and best.chaos > _GARBLED) or "\0" in str(best)[:4]:
        raise TuteeError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return str(best)


@contextmanager
def saved_stdin() -> Iterator[Path]:
    """Save standard input as a file, for a reader that must look at it before it knows the format."""
    with tempfile.TemporaryDirectory() as folder:
        (copy := Path(folder, "stdin")).write_bytes(sys.stdin.buffer.read())
        yield copy


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` once it is whole."""
    if path.exists() and not path.is_file():  # A pipe or a device is written to, not replaced.
        with path.open("wb") as stream:
            yield stream
        return
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        with draft.open("wb") as stream:
            if target.exists():
                shutil.copymode(target, draft)  # First, so that the draft is never open to more people.
            yield stream
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as stream:
        stream.write(text.encode())
