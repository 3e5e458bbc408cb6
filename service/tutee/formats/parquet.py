"""Parquet files. Where Hugging Face's `datasets` wrote one, its numbered classes get their names."""

import json
from collections.abc import Iterator
from typing import Any

from tutee.core.data import Json
from tutee.formats.records import Record, Source, reporting_damage

OWN_KEY = b"tutee"  # In the metadata of a file that tutee wrote: its questions' columns, and whose the tokens are.
_ROWS_AT_ONCE = 2000


def parquet_records(source: Source) -> Iterator[Record]:
    from pyarrow.parquet import ParquetFile

    with source.path.open("rb") as stream, reporting_damage(source, "a Parquet file"):
        file = ParquetFile(stream)
        metadata = file.schema_arrow.metadata or {}
        features = json.loads(metadata.get(b"huggingface", "{}")).get("info", {}).get("features", {})
        classes = {column: names for column, feature in features.items() if (names := _class_names(feature))}
        own = json.loads(metadata.get(OWN_KEY, "{}"))
        batches = file.iter_batches(_ROWS_AT_ONCE, use_threads=False)
        rows = (row for batch in batches for row in _plain(batch.to_pylist()))
        for number, row in enumerate(rows, 1):
            row |= {column: _named(row[column], names) for column, names in classes.items() if column in row}
            if own.get("own_tokens") is False:
                row = {column: value for column, value in row.items() if column not in ("tokens", "ner_tags")}
            if questions := own.get("questions"):
                row["choices"] = {question: row.pop(column, None) for column, question in questions.items()}
            yield Record(f"{source.name}, row {number}", row)


def _plain(rows: list[Json]) -> Any:
    """The rows as JSON would hold them: dates are text, and NaN is nothing."""
    return json.loads(json.dumps(rows, default=str), parse_constant=lambda name: None)


def _class_names(feature: Any) -> list[str] | None:
    """The names of a ClassLabel, or of a list of them."""
    if isinstance(feature, list) and feature:
        return _class_names(feature[0])
    return feature.get("names") or _class_names(feature.get("feature")) if isinstance(feature, dict) else None


def _named(value: Any, names: list[str]) -> Any:
    if isinstance(value, list):
        return [_named(item, names) for item in value]
    if type(value) is not int:
        return value
    return names[value] if value >= 0 else None  # A test set's labels are hidden as -1.
