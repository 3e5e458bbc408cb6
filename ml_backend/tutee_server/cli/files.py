"""The commands that work on files, with no server."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

import tutee
from tutee.core.data import Json
from tutee.core.kind import Reading
from tutee.library.writing import check_writable
from tutee.training.model_file import read_info
from tutee_server.cli import options
from tutee_server.cli.output import TERMINAL, note, print_json, print_table, printable

_file_argument = click.argument("file", type=options.INPUT)
_AS_LABELS = "for slots .conll, .spacy, .parquet (Hugging Face) or .zip (brat); for trees .mrg; for forms .pl"
_out_option = click.option(
    "--out", type=options.OUTPUT, help=f"The file to write: .jsonl, .csv, .tsv, .xlsx; {_AS_LABELS}."
)
_explain_option = click.option("--explain", is_flag=True, help="Add each part's certainty and reason, as `parts`.")


@click.command()
@options.kind_argument
@_file_argument
@click.option("--out", required=True, type=options.OUTPUT, metavar="MODEL", help="Where to write the model.")
@click.option("--small", is_flag=True, help="Distil the model over the --pool into one that runs no transformer.")
@options.most_loss_option
@click.option("--tune", is_flag=True, help="Fine-tune the encoder too: slower, and better. It needs the extra `tune`.")
@click.option("--epochs", type=options.POSITIVE, metavar="N", help="Of fine-tuning; by default, fewer for more labels.")
@options.labelled_option
@click.option("--pool", type=options.INPUT, metavar="FILE", help="Unlabelled texts, for a teacher or --small.")
@options.config_options_except("strategy", "batch")
@options.teacher_options
@options.reading_options
def train(kind: str, file: Path, out: Path, changes: Json, teaching: Json, reading: Reading, **training: Any) -> None:
    """Train a model on a labelled FILE. Labels that cannot be used are listed, and training goes on."""
    model = tutee.train(kind, file, monitor=TERMINAL, **training, **changes, **teaching, **reading._asdict())
    model.save(out)
    note(f"Trained {model.info.learner} on {model.info.trained_on:,} examples, and wrote {out}.")


@click.command()
@options.model_argument
@_file_argument
@_out_option
@_explain_option
@options.teacher_options
@options.reading_options
def predict(model_path: Path, file: Path, out: Path | None, explain: bool, teaching: Json, reading: Reading) -> None:
    """Label each text of FILE, in order, as JSON Lines. A text that cannot be used gets an `error`."""
    predictions = _load_for(model_path, out).stream(file, monitor=TERMINAL, **teaching, **reading._asdict())
    _write(predictions, out, explain)


@click.command()
@options.model_argument
@_file_argument
@click.option("--top", type=options.POSITIVE, metavar="K", help="Only the K least certain.")
@_out_option
@_explain_option
@options.teacher_options
@options.reading_options
def rank(
    model_path: Path, file: Path, top: int | None, out: Path | None, explain: bool, teaching: Json, reading: Reading
) -> None:
    """Label each text of FILE, least certain first. Texts that cannot be used are listed and left out."""
    predictions = tutee.rank(
        _load_for(model_path, out), file, top=top, monitor=TERMINAL, **teaching, **reading._asdict()
    )
    _write(predictions, out, explain)


@click.command()
@options.model_argument
@_file_argument
@options.json_option
@options.tag_names_option
@options.teacher_options
@options.reading_options
def evaluate(model_path: Path, file: Path, as_json: bool, teaching: Json, reading: Reading) -> None:
    """Score a model on a labelled FILE, with precision and recall by label."""
    report = tutee.evaluate(model_path, file, monitor=TERMINAL, **teaching, **reading._asdict())
    if as_json:
        print_json(report)
        return
    labels, targets = report.pop("labels"), report.pop("targets", {})
    click.echo(f"{report.pop('metric')} {report.pop('score'):.1f} on {report.pop('examples'):,} examples\n")
    print_table(["measure", "value"], _measures(report))
    click.echo()
    figures = ("precision", "recall", "score", "support")
    if len(targets) > 1:
        columns = ("metric", *figures)
        print_table(["target", *columns], [(name, *(row[key] for key in columns)) for name, row in targets.items()])
        click.echo()
    print_table(["label", *figures], [(label, *(row[name] for name in figures)) for label, row in labels.items()])


@click.command()
@options.kind_argument
@_file_argument
@click.option("--out", required=True, type=options.OUTPUT, help=f"The file to write: .jsonl; {_AS_LABELS}.")
@options.tag_names_option
@options.reading_options
def convert(kind: str, file: Path, out: Path, reading: Reading) -> None:
    """Write the labels of FILE in another format. As JSON Lines, they show just what tutee reads in it."""
    tutee.convert(kind, file, out, monitor=TERMINAL, **reading._asdict())
    note(f"Wrote {out}.")


@click.command()
@options.model_argument
def rules(model_path: Path) -> None:
    """Print a model's rules, each with its coverage."""
    for rule in tutee.load(model_path).rules():
        click.echo(printable(rule))


@click.command()
@options.model_argument
@options.json_option
def info(model_path: Path, as_json: bool) -> None:
    """Say what a model file holds: its learner, labels and date, and an export's project, version and score."""
    about = asdict(read_info(model_path))
    if as_json:
        print_json(about)
        return
    for name, value in (
        about | {"labels": ", ".join(about["labels"]) or None, "tuned": "yes" if about["tuned"] else None}
    ).items():
        if value is not None:
            click.echo(printable(f"{name.replace('_', ' ')}: {round(value, 1) if isinstance(value, float) else value}"))


def _measures(report: Json, within: str = "") -> Iterator[tuple[str, object]]:
    for key, value in report.items():
        name = within + key.replace("_", " ")
        yield from _measures(value, f"{name}: ") if isinstance(value, dict) else [(name, value)]


def _load_for(model_path: Path, out: Path | None) -> tutee.Model:
    model = tutee.load(model_path)
    if out:
        check_writable(model.trainer.kind, out)
    return model


def _write(predictions: Iterable[tutee.Prediction], out: Path | None, explain: bool) -> None:
    if out:
        tutee.write(predictions, out, explain=explain, monitor=TERMINAL)
        return
    for one in list(predictions) if sys.stdout.isatty() else predictions:  # On one screen, the bar must end first.
        print_json(one.to_dict(explain))
