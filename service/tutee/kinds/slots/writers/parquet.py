"""Slots written as Hugging Face's rows of words and tags, in a Parquet file that names its classes for `datasets`."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tutee.core.data import Example, Json
from tutee.formats.columns import OWN_NAMES, plain
from tutee.formats.parquet import OWN_KEY
from tutee.formats.text import replacing
from tutee.kinds.base import Certainties, Written
from tutee.kinds.slots.files import to_row
from tutee.kinds.slots.value import Slots
from tutee.kinds.slots.writers.tagging import Tagged, overlap_notes, tagged

_TAKEN = (*OWN_NAMES, "ner_tags", "pos_tags", "relations", "choices", "known_labels", "disputed", "teacher")


def write_parquet(path: Path, examples: Sequence[Example[Slots]], certainties: Certainties) -> Written:
    """Write `tokens` and `ner_tags`, a column for each question, and beside them `spans` and `relations`, whole."""
    import pyarrow
    from pyarrow import parquet

    texts = tagged(examples, certainties)
    rows = [_row(text) for text in texts]
    keys = dict.fromkeys(["id", "text", *(key for row in rows for key in row)])
    columns = {key: [row.get(key) for row in rows] for key in keys}
    numbered: dict[str, tuple[Any, Json]] = {}
    if "tokens" in columns:
        labels = sorted({span.label for example in examples for span in example.value.spans})
        tags = ["O", *(f"{role}-{label}" for label in labels for role in "BI")]
        numbered["ner_tags"] = _classes([text.tags if text.whole else None for text in texts], tags, several=True)
    answers = [example.value.answers() for example in examples]
    questions = {
        f"choices.{question}" if plain(question) in _TAKEN else question: question
        for question in dict.fromkeys(question for given in answers for question in given)
    }
    for column, question in questions.items():
        cells = [given.get(question) for given in answers]
        names = sorted({answer for cell in cells for answer in cell or ()})
        numbered[column] = _classes(cells, names, several=any(cell is not None and len(cell) != 1 for cell in cells))

    features = {column: feature for column, (_, feature) in numbered.items()}
    own = {"questions": questions, "own_tokens": any(example.document.tokens for example in examples)}
    metadata = {"huggingface": json.dumps({"info": {"features": features}}), OWN_KEY: json.dumps(own)}
    table = pyarrow.table(columns | {column: array for column, (array, _) in numbered.items()}, metadata=metadata)
    with replacing(path) as stream:
        parquet.write_table(table, stream)
    notes = overlap_notes([text for text in texts if text.whole], "`ner_tags`. The column `spans` has them all")
    if "tokens" in columns and (partial := sum(not text.whole for text in texts)):
        notes.append(
            f"{partial:,} texts say nothing about some or all of the spans' labels, so they have no `ner_tags`."
        )
    return Written(len(texts), notes)


def _row(text: Tagged) -> Json:
    document, value = text.example.document, text.example.value
    row: Json = {"id": document.id, "text": document.text}
    if value.spans_known:
        row["tokens"] = text.words
        if text.parts_of_speech:
            row["tags"] = text.parts_of_speech
        fields = to_row(document, replace(value, fillers=None))
        row |= {key: fields[key] for key in ("spans", "relations") if key in fields}
    if text.example.known_labels is not None:
        row["known_labels"] = sorted(text.example.known_labels)
    return row


def _classes(cells: Sequence[Sequence[str] | None], names: list[str], several: bool) -> tuple[Any, Json]:
    """A column of numbered classes, with one or several in a cell, and the feature that names them."""
    import pyarrow

    numbers = {name: number for number, name in enumerate(names)}
    lists = [None if cell is None else [numbers[name] for name in cell] for cell in cells]
    feature = {"names": names, "_type": "ClassLabel"}
    if several:
        return pyarrow.array(lists, pyarrow.list_(pyarrow.int64())), {"feature": feature, "_type": "Sequence"}
    return pyarrow.array([cell[0] if cell else None for cell in lists], pyarrow.int64()), feature
