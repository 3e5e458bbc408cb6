"""Fetching sources, and the splits that a source does not give."""

import json
import shutil
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from urllib.request import urlretrieve

from benchmarks.corpora import CORPORA

# By corpus and split, the numbers of its rows in the source, in the order that the benchmarks read them.
SPLITS = json.loads(Path(__file__).with_name("splits.json").read_text())


def fetched(name: str, address: str) -> Path:
    """The folder of an archive's files, under CORPORA/sources. One that is there already is used as it is."""
    folder = CORPORA / "sources" / name
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder.parent) as scratch:
            shutil.unpack_archive(urlretrieve(address, Path(scratch, "source.zip"))[0], Path(scratch, "files"))
            Path(scratch, "files").rename(folder)
    return folder


def github(repository: str) -> Path:
    return fetched(repository, f"https://github.com/{repository}/archive/HEAD.zip")


def files(folder: Path, *patterns: str) -> list[Path]:
    """The files that match the first pattern that any does, at any depth."""
    for pattern in patterns:
        if found := sorted(path for path in folder.rglob(pattern) if path.is_file()):
            return found
    raise SystemExit(f"{folder} has no file like {patterns[0]}. Its source may have changed.")


def text_of(path: Path) -> str:
    """A file's text. A few of the sources have a stray byte."""
    return path.read_text(encoding="utf-8", errors="replace")


def shuffled[T](items: list[T]) -> list[T]:
    Random(0).shuffle(items)
    return items
