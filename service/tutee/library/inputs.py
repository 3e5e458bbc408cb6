"""The library's inputs: data in any of its shapes, and the options that say how to read it and how to learn."""

import json
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from tutee.core.config import TrainingConfig
from tutee.core.data import Document, Example
from tutee.core.errors import TuteeError
from tutee.core.kind import PoolItem, Reading
from tutee.kinds import find_kind
from tutee.kinds.base import BaseKind
from tutee.library.monitor import Monitor
from tutee.training.configuring import configure
from tutee.training.trainer import Trainer, make_trainer

StrPath = str | PathLike[str]
Data = StrPath | Iterable[Any]  # A file or a folder; a pandas frame; or rows: texts, dicts, predictions, nltk trees.


class Reader:
    """Reads data as a kind's texts or examples."""

    def __init__(self, kind: BaseKind[Any], options: Mapping[str, Any], monitor: Monitor) -> None:
        if unknown := sorted(options.keys() - set(Reading._fields)):
            raise TuteeError(
                f"There is no option {unknown[0]!r} for reading. Choose from {', '.join(Reading._fields)}."
            )
        self.kind = kind
        self._reading = Reading(**options)
        self._monitor = monitor

    def pool(self, data: Data) -> list[PoolItem]:
        """The texts, labelled or not, in their order."""
        with _as_file(data) as path:
            return self.kind.read_pool(path, self._reading)

    def examples(self, data: Data | None) -> list[Example[Any]]:
        """The labelled examples, of which there must be some if there is data. What is left out is reported."""
        if data is None:
            return []
        with _as_file(data) as path:
            corpus = self.kind.read_labelled(path, self._reading)
        if not corpus.examples:
            first = " First, {}: {}".format(*corpus.problems[0]) if corpus.problems else ""
            raise TuteeError(f"{name_of(data)} has no usable examples labelled with {self.kind.name}.{first}")
        for where, cause in corpus.problems:
            self._monitor.warn(f"{where}: {cause}")
        return corpus.examples


def split_options(
    kind: str, options: Mapping[str, Any], monitor: Monitor, partners: Iterable[str] = ()
) -> tuple[Reader, TrainingConfig]:
    """Check a call's keywords, and part those for reading from those for learning. None is the same as left out."""
    given = {name: value for name, value in options.items() if value is not None}
    reading = {name: given.pop(name) for name in Reading._fields if name in given}
    return Reader(find_kind(kind), reading, monitor), configure(TrainingConfig(kind), given, partners)


def prepare_trainer(
    config: TrainingConfig, examples: Sequence[Example[Any]], others: Sequence[Document], monitor: Monitor
) -> Trainer[Any]:
    """Make a trainer, report the labels that it will pass over, and encode the examples' texts and the others."""
    documents = [*(example.document for example in examples), *others]
    trainer = make_trainer(config, documents, examples)
    if config.encoder == "auto" and trainer.config.encoder != "none":
        monitor.inform(f"Chose the {trainer.config.encoder} encoder for these texts; --encoder names another.")
    report_passed_over(trainer, examples, monitor)
    with monitor.progress("Encoding") as progress:
        trainer.encode(documents, progress)
    return trainer


def report_passed_over(trainer: Trainer[Any], examples: Sequence[Example[Any]], monitor: Monitor) -> None:
    for text, remark in trainer.passed_over(examples):
        monitor.warn(f"Text {text}: {remark}")


def name_of(data: Data) -> str:
    """What a message calls the data."""
    return str(data) if isinstance(data, str | PathLike) else "The data"


@contextmanager
def _as_file(data: Data) -> Iterator[Path]:
    """Rows in memory pass through a private temporary file, so that they are read by just the rules of files."""
    if isinstance(data, str | PathLike):
        if str(data) != "-" and not os.access(data, os.F_OK):  # Path.exists raises for a long text.
            raise TuteeError(f"There is no file {str(data)[:200]!r}. If that is a text, put it in a list.")
        yield Path(data)
        return
    if isinstance(data, Mapping):
        raise TuteeError("The data is one dict. Put a row in a list, or make a pandas frame of columns.")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.json")
        path.write_text(_json_array(data), encoding="ascii")
        yield path


def _json_array(rows: Any) -> str:
    if hasattr(rows, "iloc"):  # A pandas frame or series, which knows its own dates and missing values.
        return str(rows.to_json(orient="records", date_format="iso", double_precision=15, default_handler=str))
    return json.dumps(list(map(_row, rows)), default=_plain)


def _row(row: Any) -> Any:
    if hasattr(row, "treepositions"):
        from tutee.kinds.trees.nltk_trees import nltk_brackets

        return {"text": "", "tree": nltk_brackets(row)}
    return row.to_dict() if hasattr(row, "to_dict") else row


def _plain(value: Any) -> Any:
    """What JSON lacks: numpy's numbers and arrays, other mappings, and, as text, dates and the rest."""
    if isinstance(value, Mapping):
        return dict(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)
