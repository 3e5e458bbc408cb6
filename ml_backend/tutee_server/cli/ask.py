"""Put one question to a model of forms."""

from pathlib import Path

import click

import tutee
from tutee.core.data import Json
from tutee.kinds.forms.sandbox import Answer
from tutee_server.cli import options
from tutee_server.cli.output import note, print_json, printable


@click.command()
@options.model_argument
@click.argument("question", nargs=-1, required=True)
@click.option("--facts", type=options.FILE, metavar="FILE.pl", help="Run the form on these, not the model's own.")
@options.json_option
def ask(model_path: Path, question: tuple[str, ...], facts: Path | None, as_json: bool) -> None:
    """Print the form of QUESTION and then its answer, a value a line."""
    parsed = tutee.ask(model_path, " ".join(question), facts=facts)
    answer = None
    try:
        answer = parsed.answer()
    finally:  # A form that does not run is still shown, before the error.
        _print(parsed.prediction.to_dict(), answer, as_json)
    if answer is None:
        note("There are no facts to run the form on. Give them with --facts.")
    elif not answer.total:
        note("Nothing in the facts matches.")
    elif unlisted := answer.total - len(answer.values):
        note(f"And {unlisted:,} more.")


def _print(row: Json, answer: Answer | None, as_json: bool) -> None:
    if as_json:
        print_json({key: row[key] for key in ("text", "form", "certainty")} | {"answer": answer and answer.values})
    else:
        click.echo(printable("\n".join([row["form"], *(answer.values if answer else ())])))
