"""Put one question to a model of forms."""

from pathlib import Path

import click

from tutee.core.data import Document
from tutee.core.errors import TuteeError
from tutee.formats.labelled import check_text
from tutee.formats.text import read_text
from tutee.kinds.forms.kind import FORMS
from tutee.kinds.forms.options import facts_of
from tutee.kinds.forms.printing import show
from tutee.kinds.forms.sandbox import Answer, run_form
from tutee.training.model_file import read_model
from tutee_server.cli import options
from tutee_server.cli.output import note, print_json, printable


@click.command()
@options.model_argument
@click.argument("question", nargs=-1, required=True)
@click.option("--facts", type=options.FILE, metavar="FILE.pl", help="Run the form on these, not the model's own.")
@options.json_option
def ask(model_path: Path, question: tuple[str, ...], facts: Path | None, as_json: bool) -> None:
    """Print the form of QUESTION and then its answer, a value a line."""
    trainer, model = read_model(model_path)
    if trainer.kind is not FORMS:
        raise TuteeError(f"{model_path} is a model of {trainer.kind.name}, not of forms. Use `tutee predict`.")
    document = Document("question", " ".join(question))
    check_text(FORMS, document)
    [prediction] = model.predict([document])
    if prediction.value is None:
        raise TuteeError("The model has no parse for this question. Reword it, or train on more like it.")
    source = read_text(facts) if facts else facts_of(trainer.resources)
    answer = None
    try:
        answer = run_form(prediction.value, source) if source else None
    finally:  # A form that does not run is still shown, before the error.
        _print(document.text, show(prediction.value), prediction.certainty, answer, as_json)
    if answer is None:
        note("There are no facts to run the form on. Give them with --facts.")
    elif not answer.total:
        note("Nothing in the facts matches.")
    elif unlisted := answer.total - len(answer.values):
        note(f"And {unlisted:,} more.")


def _print(text: str, form: str, certainty: float, answer: Answer | None, as_json: bool) -> None:
    if as_json:
        print_json({"text": text, "form": form, "certainty": certainty, "answer": answer.values if answer else None})
    else:
        click.echo(printable("\n".join([form, *(answer.values if answer else ())])))
