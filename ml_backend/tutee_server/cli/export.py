"""`tutee export`."""

from pathlib import Path

import click

from tutee.projects.audit_log import record
from tutee.projects.correcting.export import diff_beside
from tutee.projects.reports import export as exporting
from tutee.projects.runtime import open_runtime
from tutee_server.cli import options
from tutee_server.cli.output import note, progress_bar

_FILE_OR_FOLDER = click.Path(writable=True, readable=False, path_type=Path)


@click.command()
@options.project_argument
@click.argument("contents", type=click.Choice([each.value for each in exporting.Contents if each != "small"]))
@click.option("--out", required=True, type=_FILE_OR_FOLDER, help="The file to write; its ending sets the format.")
@click.option(
    "--min-certainty",
    type=click.FloatRange(0, 1),
    default=0.0,
    help="For the pool: leave out the model's values below this, and report the precision of the rest.",
)
@click.option("--small", is_flag=True, help="For the model: distil it over the pool into one that runs no transformer.")
@options.most_loss_option
def export(project: int, contents: str, out: Path, min_certainty: float, small: bool, most_loss: float | None) -> None:
    """Write out people's labels, the serving model, or the whole pool filled in.

    \b
    labels   .jsonl for every kind; for slots .conll, .spacy, .parquet (Hugging Face) or .zip (brat);
             for trees .mrg; for forms .pl or .csv
    model    one file, which `tutee predict` runs on any machine
    pool     .csv, .tsv, .xlsx or .jsonl: a row for each task; or any format of the labels
    corpus   of a project made with --correct: its file or folder, corrected, with a diff beside it
    changes  just that diff
    """
    if (small and contents != "model") or (most_loss is not None and not small):
        raise click.UsageError("--small goes with `model`, and --most-loss with --small.")
    runtime, chosen = open_runtime(), exporting.Contents("small" if small else contents)
    with progress_bar("Exporting") as progress:
        notes = exporting.export(runtime, project, chosen, out, min_certainty, progress, most_loss)
    record(runtime.store, project, f"Exported the {'small ' * small}{contents} to {out.name}.")
    for line in notes:
        note(line)
    if contents == exporting.Contents.CORPUS:
        note(f"The changes are in {diff_beside(out)}.")
