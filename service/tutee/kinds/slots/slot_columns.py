"""A table that has a column for each slot, read as filled templates.

A column is a slot if most of its cells quote their row's text. Others, such as a source or a date, are not labels.
In a table with no slot, a column with a name such as `label` or `intent` holds the answers to a question.
"""

import re
from collections import Counter
from typing import Any

from tutee.core.data import Json, Problem
from tutee.core.errors import Unusable
from tutee.formats.columns import INTENT_NAMES, OWN_NAMES, QUESTION_NAMES, plain
from tutee.formats.rows import Row
from tutee.kinds.slots.files import LABEL_FIELDS
from tutee.kinds.slots.limits import checked_words
from tutee.kinds.slots.templates import Finder

_BETWEEN_FILLERS = re.compile(r"[;|\n]")
_NEVER_SLOTS = (*INTENT_NAMES, "sentiment")  # Their answers are often words of the text.
_NO_FILLER = re.compile(r"\s*([-–—]*|#?n/a)\s*", re.IGNORECASE)


def with_slot_columns(rows: list[Row], where: str) -> tuple[list[Row], list[Problem]]:
    """The rows with a `template` each, and a notice for each column that is left out though some cells do quote."""
    if any(map(_has_labels, rows)):
        return rows, []
    filled: Counter[str] = Counter()
    quoting: Counter[str] = Counter()
    templates: list[dict[str, list[str]]] = []
    for row in rows:
        try:
            checked_words(row.document)
        except Unusable:  # It will be reported, and is too long to search.
            templates.append({})
            continue
        finder = Finder(row.document.text)
        template = {name: _cell_fillers(cell, finder) for name, cell in row.fields.items() if name not in OWN_NAMES}
        filled.update(name for name, fillers in template.items() if fillers)
        quoted = (name for name, fillers in template.items() if any(map(finder.places, fillers)))
        quoting.update(name for name in quoted if plain(name) not in _NEVER_SLOTS)
        templates.append(template)
    slots = [name for name in filled if 2 * quoting[name] > filled[name]]
    notices = [
        Problem(
            where,
            f"The column {name!r} is not read as a slot: only {count} of its {filled[name]} filled cells quote their "
            "row's text. If it is one, spell its cells as the texts do.",
        )
        for name, count in quoting.items()
        if name not in slots
    ]
    if slots:
        intents = [name for name in filled if plain(name) in INTENT_NAMES]
        rows = [
            row._replace(fields={"template": {slot: template.get(slot) for slot in slots}} | _choices(row, intents))
            for row, template in zip(rows, templates, strict=True)
        ]
    elif questions := [name for name in filled if plain(name) in QUESTION_NAMES]:
        return [row._replace(fields=_choices(row, questions)) for row in rows], []
    return rows, notices


def _choices(row: Row, columns: list[str]) -> Json:
    return {"choices": {name: _answers(row, name) for name in columns}}


def _answers(row: Row, column: str) -> Any:
    cell = row.fields.get(column)
    return [answer for answer in cell.split(" | ") if answer.strip()] or None if isinstance(cell, str) else cell


def _has_labels(row: Row) -> bool:
    fields = (value for name, value in row.fields.items() if plain(name) in LABEL_FIELDS)
    return row.annotations is not None or any(isinstance(value, list | dict) for value in fields)


def _cell_fillers(cell: Any, finder: Finder) -> list[str]:
    if isinstance(cell, list):
        return [item for item in cell if isinstance(item, str)]
    whole = str(cell) if isinstance(cell, str | int | float) else ""
    parts = [whole] if finder.places(whole) else _BETWEEN_FILLERS.split(whole)
    return [filler for part in parts if not _NO_FILLER.fullmatch(part) for filler in _between_commas(part, finder)]


def _between_commas(part: str, finder: Finder) -> list[str]:
    """Split a cell at its commas, if the text has each of the pieces and not the whole."""
    pieces = part.split(", ")
    return pieces if len(pieces) > 1 and not finder.places(part) and all(map(finder.places, pieces)) else [part]
