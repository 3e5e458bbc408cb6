"""Marks for options that users give as files."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from tutee.core.options import FromFile
from tutee.formats.text import read_text
from tutee.formats.word_lists import read_word_lists


def _word_lists(given: Any) -> Any:
    """Read word lists from one path or several. In Python, the lists themselves can be given."""
    if isinstance(given, Mapping):
        return given
    return read_word_lists(map(Path, [given] if isinstance(given, str | PathLike) else given))


FILE_TEXT = FromFile(lambda path: read_text(Path(path)))
WORD_LISTS = FromFile(_word_lists)
