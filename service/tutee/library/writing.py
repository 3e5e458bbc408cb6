"""Writing predictions and labels as files, in the format that a name's suffix says."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

from tutee.core.errors import TuteeError
from tutee.formats.records import write_json_lines
from tutee.formats.tables import TABLE_SUFFIXES, with_record_columns, write_table
from tutee.formats.text import refuse_overwriting
from tutee.kinds import find_kind
from tutee.kinds.base import BaseKind
from tutee.library.inputs import Data, Reader, StrPath
from tutee.library.monitor import LOGGING, Monitor
from tutee.library.prediction import Prediction

_LINES_SUFFIXES = ("", ".jsonl", ".ndjson")


def write(
    predictions: Iterable[Prediction], path: StrPath, *, explain: bool = False, monitor: Monitor = LOGGING
) -> None:
    """Write predictions as rows, in JSON Lines or a table, or in one of the formats that their kind's labels have."""
    out = Path(path)
    rows = (prediction.to_dict(explain) for prediction in predictions)
    if out.suffix.lower() in _LINES_SUFFIXES:
        write_json_lines(out, rows)
    elif out.suffix.lower() in TABLE_SUFFIXES:
        write_table(out, with_record_columns(rows))
    else:
        _write_as_labels(list(predictions), out, monitor)


def check_writable(kind: BaseKind[Any], out: Path) -> None:
    """Refuse a name that `write` would, before the work of predicting, which can be long."""
    suffixes = dict.fromkeys([*_LINES_SUFFIXES, *TABLE_SUFFIXES, *kind.label_suffixes])
    if out.suffix.lower() not in suffixes:
        raise TuteeError(f"Cannot write {out.name}. End the name in {', '.join(filter(None, suffixes))}.")


def convert(kind: str, data: Data, path: StrPath, *, monitor: Monitor = LOGGING, **reading: Any) -> None:
    """Write the labelled examples of `data` in another format."""
    refuse_overwriting(Path(path), [Path(data)] if isinstance(data, str | PathLike) else [])
    reader = Reader(find_kind(kind), reading, monitor)
    for note in reader.kind.write_labelled(Path(path), reader.examples(data)).notes:
        monitor.warn(note)


def _write_as_labels(predictions: list[Prediction], out: Path, monitor: Monitor) -> None:
    if not predictions:
        raise TuteeError(f"There are no texts to write to {out.name}.")
    answered = [prediction for prediction in predictions if prediction.value is not None]
    examples, certainties = [one.to_example() for one in answered], [one.parts for one in answered]
    notes = list(predictions[0].kind.write_labelled(out, examples, certainties).notes)
    if unanswered := len(predictions) - len(answered):
        notes.append(f"{unanswered:,} texts have no prediction, and are left out. A .jsonl file has a row for each.")
    for note in notes:
        monitor.warn(note)
