"""Which column of a file holds the text."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from tutee.core.data import Json
from tutee.core.errors import TuteeError
from tutee.formats.records import Record

# `$undefined$` is where Label Studio puts plain text that was imported before the project had a config.
TEXT_NAMES = ("text", "$undefined$", "sentence", "question", "utterance", "content", "body")
QUESTION_NAMES = (
    "label", "labels", "class", "category", "intent", "intents", "sentiment", "topic", "emotion", "choice", "cats",
)  # fmt: skip
INTENT_NAMES = ("intent", "intents")  # The questions that are read beside spans too.
WORDS_NAMES = ("tokens", "words", "tokenized_text")
_LABEL_NAMES = ("tokens", "tags", "spans", "template", "alternatives", "tree", "form", "answer", "certainty")
OWN_NAMES = ("id", "text", *_LABEL_NAMES)

_PHRASE = re.compile(r"[^\W\d]\S*+\s[\W\d]*+\w|[^\W\d\0-\u024f]{2}")  # Several words, or letters that are not Latin.
_NUMBER = re.compile(r"\s*[0-9]{1,15}(\.[0-9]{0,20})?([eE]\+?[01]?[0-9])?\s*")


class NoTextColumn(TuteeError):
    pass


def plain(name: str) -> str:
    return name.strip().casefold()


def whole_number(value: Any) -> Any:
    """Read a whole number, which spreadsheets and data frames may have turned from 7 into "7", 7.0 or 7E+00."""
    is_number = isinstance(value, str | float) and _NUMBER.fullmatch(str(value))
    return int(float(value)) if is_number and float(value).is_integer() else value


def leaves(value: Any, prefix: str = "", depth: int = 5) -> Iterator[tuple[str, Any]]:
    """Yield every nested value under its dotted name, such as `posting.parts.0`."""
    for key, child in value.items() if isinstance(value, dict) else enumerate(value):
        yield f"{prefix}{key}", child
        is_span = isinstance(child, dict) and "start" in child and "end" in child
        if depth and isinstance(child, dict | list) and key not in _LABEL_NAMES and not is_span:
            yield from leaves(child, f"{prefix}{key}.", depth - 1)


def value_under(fields: Json, column: str) -> Any:
    nested = dict(leaves(fields)) if "." in column else fields
    return nested.get(column, fields.get("$undefined$"))


def text_column(records: Sequence[Record], wanted: str | None, name: str) -> str:
    """Find the text's column: the one asked for, else one with a usual name, else the only one of phrases."""
    keys = dict.fromkeys(key for record in records for key in record.fields)
    if (wanted or "text") in keys:
        return wanted or "text"
    if not wanted and isinstance(records[0].fields.get("tokens"), list):
        return "text"
    strings: dict[str, int] = {}  # For each column of strings, by how many its phrases outnumber its codes and numbers.
    for record in records:
        for key, value in leaves(record.fields):
            if isinstance(value, str) and value.strip() and key not in OWN_NAMES:
                strings[key] = strings.get(key, 0) + (1 if _PHRASE.search(value, 0, 200) else -1)
    if wanted:
        dotted = plain(wanted).removeprefix("$").replace("[", ".").replace("]", "")
        choices = [[key for key in {**keys, **strings} if plain(key) in (plain(wanted), dotted)]]
    else:
        choices = [[key for key in strings if plain(key).rpartition(".")[2] == usual] for usual in TEXT_NAMES]
        choices.append([key for key, lead in strings.items() if lead > 0])
    for choice in choices:
        if len(choice) == 1:
            return choice[0]
    cause = f"has no column {wanted!r}" if wanted else "has no column named 'text'"
    found = ", ".join(repr(key[:40]) for key in list(strings or keys)[:12])
    raise NoTextColumn(f"{name} {cause}; it has {found or 'none'}. Name the one that holds the text with --column.")
