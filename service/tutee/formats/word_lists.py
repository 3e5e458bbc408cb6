"""Word lists: the phrases of each semantic class."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tutee.core.errors import TuteeError
from tutee.formats.folders import visible_files
from tutee.formats.records import Source, json_values
from tutee.formats.text import LINE_END, read_text


def read_word_lists(paths: Iterable[Path]) -> dict[str, list[str]]:
    """Read JSON files of {"class": ["phrase", ...]}, text files named for their class, and folders of either."""
    lists: dict[str, list[str]] = {}
    for path in paths:
        for file in visible_files(path).values() if path.is_dir() else [path]:
            for name, phrases in _classes(file):
                lists.setdefault(name, []).extend(phrase.strip() for phrase in phrases if phrase.strip())
    return {name: list(dict.fromkeys(phrases)) for name, phrases in lists.items()}


def _classes(path: Path) -> list[tuple[str, list[str]]]:
    if path.suffix.lower() != ".json":
        return [(path.stem, LINE_END.split(read_text(path)))]
    values = [value for _, value in json_values(Source(path, path.name))]
    classes: list[Any] = [
        item for value in values for item in (value.items() if isinstance(value, dict) else [("", None)])
    ]
    if not all(isinstance(phrases, list) and all(isinstance(p, str) for p in phrases) for _, phrases in classes):
        raise TuteeError(f'{path} must give a list of phrases for each class, as in {{"city": ["Oslo", "New York"]}}.')
    return classes
