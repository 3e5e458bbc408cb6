"""The library's inputs: data in any of its shapes, and the options that say how to read it and how to learn."""

import json
import math
import os
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from tutee.core.config import TrainingConfig
from tutee.core.data import Corpus, Document, Example
from tutee.core.errors import TuteeError
from tutee.core.kind import PoolItem, Reading
from tutee.formats.detection import TOOLS
from tutee.formats.tags import labels_among
from tutee.formats.text import rereadable
from tutee.kinds import find_kind
from tutee.kinds.base import BaseKind
from tutee.library.monitor import Monitor
from tutee.training.configuring import configure, split_labels
from tutee.training.trainer import Trainer, make_trainer

StrPath = str | PathLike[str]
Data = StrPath | Iterable[Any]  # A file or a folder; a pandas frame; or rows: texts, dicts, predictions, nltk trees.
_CHARACTERS_HELD = 10_000_000
_ROW_CHARACTERS = 500  # What a row takes in memory beside its text.
_MOST_NAMED = 20  # Labels, in the line that says what was read.


class Reader:
    """Reads data as a kind's texts or examples."""

    def __init__(self, kind: BaseKind[Any], options: Mapping[str, Any], monitor: Monitor) -> None:
        options = {name: value for name, value in with_tag_names(options).items() if name != "labels"}
        if unknown := sorted(options.keys() - set(Reading._fields)):
            raise TuteeError(
                f"There is no option {unknown[0]!r} for reading. Choose from {', '.join(Reading._fields)}."
            )
        self.kind = kind
        self._reading = Reading(**{name: _listed(name, value) for name, value in options.items()})
        self._monitor = monitor

    def pool(self, data: Data) -> list[PoolItem]:
        """The texts, labelled or not, in their order."""
        with self.stream(data, held_whole=True) as (items, _):
            return list(items)

    @contextmanager
    def stream(self, data: Data, held_whole: bool = False) -> Iterator[tuple[Iterable[PoolItem], int]]:
        """The texts and their count. Those of a large file are read again as they are asked for.

        All is read once first, so that a fault on the last line is found before any long work.
        """
        with _as_file(data, self._reading) as (path, reading):
            items, count, room = [], 0, math.inf if held_whole else _CHARACTERS_HELD
            with self._monitor.progress("Reading"):
                for item in self.kind.stream_pool(path, reading):
                    count += 1
                    if (room := room - len(item.document.text) - _ROW_CHARACTERS) >= 0:
                        items.append(item)
            if count and isinstance(data, str | PathLike):
                self._monitor.inform(
                    f"Read {_texts(count)} from {name_of(data)}, as {self.kind.format_of(path, reading)}."
                )
            yield items if room >= 0 else self.kind.stream_pool(path, reading), count

    def examples(self, data: Data | None) -> list[Example[Any]]:
        """The labelled examples, of which there must be some if there is data. What is left out is reported."""
        if data is None:
            return []
        with _as_file(data, self._reading) as (path, reading):
            corpus = self.kind.read_labelled(path, reading)
            read_as = f", as {self.kind.format_of(path, reading)}" if isinstance(data, str | PathLike) else ""
        labels = [[part.label for part in self.kind.parts(one.document, one.value)] for one in corpus.examples]
        _check_not_lost(corpus, sum(map(bool, labels)), name_of(data))
        examples = [one for one, some in zip(corpus.examples, labels, strict=True) if some or not reading.skip_empty]
        if not examples:
            first = " First, {}: {}".format(*corpus.problems[0]) if corpus.problems else ""
            raise TuteeError(f"{name_of(data)} has no usable examples labelled with {self.kind.name}{read_as}.{first}")
        for where, cause in corpus.problems:
            self._monitor.warn(f"{where}: {cause}")
        source = f" from {name_of(data)}{read_as}" if read_as else ""
        self._monitor.inform(f"Read {_texts(len(examples))}{source}: {_counted(labels, bool(reading.skip_empty))}.")
        return examples


def _check_not_lost(corpus: Corpus[Any], kept: int, name: str) -> None:
    """Refuse a file in which more texts lost their labels than kept them: it is being read wrongly."""
    if len(corpus.lost) > kept and corpus.examples:
        raise TuteeError(
            f"{name} has labels on {_texts(len(corpus.lost) + kept)}, and those of {len(corpus.lost):,} cannot be "
            f"read. First, {corpus.lost[0].where}: {corpus.lost[0].cause}"
        )


def _texts(count: int) -> str:
    return f"{count:,} text{'s' * (count != 1)}"


def _counted(labels: Sequence[Sequence[str]], skip_empty: bool) -> str:
    """Each label by name with its count, the commonest first, and the texts that have none."""
    counts = Counter(label for some in labels for label in some)
    named = [f"{label[:40]} {count:,}" for label, count in counts.most_common(_MOST_NAMED)]
    if len(counts) > _MOST_NAMED:
        named.append(f"and {len(counts) - _MOST_NAMED:,} more labels")
    empty = sum(not some for some in labels)
    rest = f"; {_texts(empty)} with nothing marked{' left out' * skip_empty}" if empty and counts else ""
    return (", ".join(named) or "nothing is marked") + rest


def _listed(option: str, value: Any) -> Any:
    """The options that are lists can be given as the command's are."""
    return split_labels(value) if option in ("spans_from", "tag_names") and isinstance(value, str) else value


def with_tag_names(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options, with `labels` parted in two: as given it names a file's numbered tags, such as O,B-city,I-city."""
    if not options.get("labels"):
        return dict(options)
    names = list(_listed("tag_names", options["labels"]))
    return {**options, "labels": labels_among(names), "tag_names": options.get("tag_names") or names}


def split_options(
    kind: str, options: Mapping[str, Any], monitor: Monitor, partners: Iterable[str] = ()
) -> tuple[Reader, TrainingConfig]:
    """Check a call's keywords, and part those for reading from those for learning. None is the same as left out."""
    given = {name: value for name, value in with_tag_names(options).items() if value is not None}
    reading = {name: given.pop(name) for name in Reading._fields if name in given}
    return Reader(find_kind(kind), reading, monitor), configure(TrainingConfig(kind), given, partners)


def prepare_trainer(
    config: TrainingConfig, examples: Sequence[Example[Any]], others: Sequence[Document], monitor: Monitor
) -> Trainer[Any]:
    """Settle a trainer, and encode the examples' texts and the others."""
    trainer = settle_trainer(config, examples, others, monitor)
    with monitor.progress("Encoding") as progress:
        trainer.encode([*(example.document for example in examples), *others], progress)
    return trainer


def settle_trainer(
    config: TrainingConfig, examples: Sequence[Example[Any]], others: Sequence[Document], monitor: Monitor
) -> Trainer[Any]:
    """Make a trainer for these texts, and report the labels that it will pass over."""
    documents = [*(example.document for example in examples), *others]
    trainer = make_trainer(config, documents, examples)
    if config.encoder == "auto" and trainer.config.encoder != "none":
        monitor.inform(f"Chose the {trainer.config.encoder} encoder for these texts; --encoder names another.")
    report_passed_over(trainer, examples, monitor)
    return trainer


def report_passed_over(trainer: Trainer[Any], examples: Sequence[Example[Any]], monitor: Monitor) -> None:
    for text, remark in trainer.passed_over(examples):
        monitor.warn(f"Text {text}: {remark}")


def name_of(data: Data) -> str:
    """What a message calls the data."""
    if not isinstance(data, str | PathLike):
        return "The data"
    return "stdin" if str(data) == "-" else str(data)


@contextmanager
def _as_file(data: Data, reading: Reading) -> Iterator[tuple[Path, Reading]]:
    """Rows in memory pass through a private temporary file, so that they are read by just the rules of files."""
    if isinstance(data, str | PathLike):
        if str(data) != "-" and not os.access(data, os.F_OK):  # Path.exists raises for a long text.
            raise TuteeError(f"There is no file {str(data)[:200]!r}. If that is a text, put it in a list.")
        with rereadable(Path(data)) as path:
            yield path, reading
        return
    if isinstance(data, Mapping):
        raise TuteeError("The data is one dict. Put a row in a list, or make a pandas frame of columns.")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.json")
        path.write_text(_json_array(data), encoding="ascii")
        yield path, reading._replace(format=reading.format if reading.format in TOOLS else None, encoding=None)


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
