"""The commands that work on files, with no server."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import click

from tutee.core.config import TrainingConfig
from tutee.core.data import A, Document, Example, Json, Prediction
from tutee.core.errors import TuteeError, Unusable
from tutee.core.kind import Reading
from tutee.core.learner import Model, RuleModel
from tutee.formats.records import write_json_lines
from tutee.formats.tables import TABLE_SUFFIXES, write_table
from tutee.kinds import find_kind
from tutee.kinds.base import BaseKind
from tutee.training.configuring import configure
from tutee.training.model_file import read_model, write_model
from tutee.training.predicting import explained_parts, predict_each, predicted_row
from tutee.training.trainer import Trainer, make_trainer
from tutee_server.cli import options
from tutee_server.cli.output import note, print_json, print_problems, print_table, printable, progress_bar

_file_argument = click.argument("file", type=options.INPUT)
_out_option = click.option("--out", type=options.OUTPUT, help="Write to this file: .jsonl, .csv, .tsv or .xlsx.")
_explain_option = click.option("--explain", is_flag=True, help="Add each part's certainty and reason, as `parts`.")


@click.command()
@options.kind_argument
@_file_argument
@click.option("--out", required=True, type=options.OUTPUT, metavar="MODEL", help="Where to write the model.")
@options.labelled_option
@options.config_options_except("strategy", "batch")
@options.reading_options
def train(kind: str, file: Path, out: Path, labelled: Path | None, changes: Json, reading: Reading) -> None:
    """Train a model on a labelled FILE. Labels that cannot be used are listed, and training goes on."""
    refuse_overwriting(out, file, labelled)
    examples = [each for path in (labelled, file) if path for each in read_examples(find_kind(kind), path, reading)]
    documents = [example.document for example in examples]
    config = configure(TrainingConfig(kind), changes)
    trainer = make_trainer(config, documents)
    if config.encoder == "auto" and trainer.learner.capabilities.needs_encoder:
        note(f"Chose the {trainer.config.encoder} encoder for these texts; --encoder names another.")
    print_passed_over(trainer, examples)
    with progress_bar("Encoding") as progress:
        trainer.encode(documents, progress)
    with progress_bar("Training"):
        write_model(out, trainer, trainer.fit(examples))
    note(f"Trained {trainer.config.learner} on {len(examples):,} examples, and wrote {out}.")


@click.command()
@options.model_argument
@_file_argument
@_out_option
@_explain_option
@options.reading_options
def predict(model_path: Path, file: Path, out: Path | None, explain: bool, reading: Reading) -> None:
    """Label each text of FILE, in order, as JSON Lines. A text that cannot be used gets an `error`."""
    refuse_overwriting(out, file, model_path)
    _write(_predicted_rows(model_path, file, reading, explain), out)


@click.command()
@options.model_argument
@_file_argument
@click.option("--top", type=options.POSITIVE, metavar="K", help="Only the K least certain.")
@_out_option
@_explain_option
@options.reading_options
def rank(model_path: Path, file: Path, top: int | None, out: Path | None, explain: bool, reading: Reading) -> None:
    """Label each text of FILE, least certain first. Texts that cannot be used are listed and left out."""
    refuse_overwriting(out, file, model_path)
    _write(_least_certain(_predicted_rows(model_path, file, reading, explain), top), out)


@click.command()
@options.model_argument
@_file_argument
@options.json_option
@options.reading_options
def evaluate(model_path: Path, file: Path, as_json: bool, reading: Reading) -> None:
    """Score a model on a labelled FILE, with precision and recall by label."""
    trainer, model = read_model(model_path)
    examples = read_examples(trainer.kind, file, reading)
    outcomes = _outcomes(trainer.kind, model, [example.document for example in examples])
    guesses = [outcome.value if isinstance(outcome, Prediction) else None for outcome in outcomes]
    report = trainer.kind.report(examples, guesses, trainer.resources)
    if as_json:
        print_json({"metric": trainer.kind.metric, "examples": len(examples)} | report)
        return
    labels = report.pop("labels")
    click.echo(f"{trainer.kind.metric} {report.pop('score'):.1f} on {len(examples):,} examples\n")
    print_table(["measure", "value"], _measures(report))
    click.echo()
    figures = ("precision", "recall", "score", "support")
    print_table(["label", *figures], [(label, *(row[name] for name in figures)) for label, row in labels.items()])


@click.command()
@options.model_argument
def rules(model_path: Path) -> None:
    """Print a model's rules, each with its coverage."""
    trainer, model = read_model(model_path)
    if not isinstance(model, RuleModel):
        raise TuteeError(
            f"A {trainer.config.learner} model has no rules. Train with --learner rapier (slots) or chill (forms)."
        )
    for rule in model.rules():
        click.echo(printable(rule))


def read_examples(kind: BaseKind[A], path: Path, reading: Reading) -> list[Example[A]]:
    """A labelled file's examples, of which there must be some. Its problems are printed."""
    corpus = kind.read_labelled(path, reading)
    if not corpus.examples:
        first = " First, {}: {}".format(*corpus.problems[0]) if corpus.problems else ""
        raise TuteeError(f"{path} has no usable examples labelled with {kind.name}.{first}")
    print_problems(corpus.problems)
    return corpus.examples


def print_passed_over(trainer: Trainer[A], examples: Sequence[Example[A]]) -> None:
    for text, remark in trainer.passed_over(examples):
        note(f"Text {text}: {remark}")


def _measures(report: Json, within: str = "") -> Iterator[tuple[str, object]]:
    for key, value in report.items():
        name = within + key.replace("_", " ")
        yield from _measures(value, f"{name}: ") if isinstance(value, dict) else [(name, value)]


def _outcomes(kind: BaseKind[A], model: Model[A], documents: Sequence[Document]) -> Iterator[Prediction[A] | Unusable]:
    with progress_bar("Predicting") as progress:
        for done, outcome in enumerate(predict_each(kind, model, documents)):
            if isinstance(outcome, Unusable):
                note(f"Text {documents[done].id}: {outcome}")
            progress(done + 1, len(documents))
            yield outcome


def _predicted_rows(model_path: Path, file: Path, reading: Reading, explain: bool) -> Iterator[Json]:
    trainer, model = read_model(model_path)
    pool = trainer.kind.read_pool(file, reading)
    if not pool:
        note(f"{file} holds no texts.")
    outcomes = _outcomes(trainer.kind, model, [item.document for item in pool])
    for outcome, (document, columns) in zip(outcomes, pool, strict=True):
        row = predicted_row(trainer.kind, document, outcome) | {"id": columns.get("id", document.id)}
        if explain and isinstance(outcome, Prediction):
            row["parts"] = explained_parts(trainer.kind, document, outcome)
        yield row


def _least_certain(rows: Iterable[Json], top: int | None) -> Iterator[Json]:
    """Lazy, so that a bad --out is refused before the work."""
    yield from sorted((row for row in rows if "error" not in row), key=lambda row: row["certainty"])[:top]


def _write(rows: Iterable[Json], out: Path | None) -> None:
    if out is None:
        for row in list(rows) if sys.stdout.isatty() else rows:  # On one screen, the progress bar must end first.
            print_json(row)
    elif out.suffix.lower() in TABLE_SUFFIXES:
        write_table(out, list(rows))
    elif out.suffix.lower() in ("", ".jsonl", ".ndjson"):
        write_json_lines(out, rows)
    else:
        raise TuteeError(f"Cannot write {out.name}. End the name in .jsonl, {', '.join(TABLE_SUFFIXES)}.")


def refuse_overwriting(out: Path | None, *inputs: Path | None) -> None:
    if out and any(path and path.resolve() == out.resolve() for path in inputs):
        raise TuteeError(f"--out would overwrite the input {out}. Choose another name.")
