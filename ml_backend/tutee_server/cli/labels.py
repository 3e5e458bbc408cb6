"""The commands that settle what becomes of labels that were renamed, lost or deleted."""

from pathlib import Path

import click

from tutee.core.errors import TuteeError
from tutee.projects.admin.forget import forget_deleted_tasks, forget_project
from tutee.projects.runtime import open_runtime
from tutee.projects.sync import label_config
from tutee.projects.sync.lost import discard_lost, write_lost
from tutee_server.cli import options
from tutee_server.cli.output import note


@click.command()
@options.project_argument
@click.argument("old")
@click.argument("new", required=False)
@click.option("--undo", is_flag=True, help="Say that OLD was removed, not renamed. Its spans are then left out.")
def rename_label(project: int, old: str, new: str | None, undo: bool) -> None:
    """Read the label OLD, which the labelling config no longer has, as NEW. No annotation is changed."""
    if (new is None) != undo:
        raise TuteeError("Give either the label's new name or --undo.")
    note(label_config.rename_label(open_runtime().store, project, old, new))


@click.command()
@options.project_argument
@click.option("--out", type=options.OUTPUT, metavar="FILE.json", help="Write them as tasks to import.")
@click.option("--discard", is_flag=True, help="Delete tutee's copy of them, after writing any --out.")
def lost(project: int, out: Path | None, discard: bool) -> None:
    """Save the annotations that Label Studio lost when it was restored from an older backup."""
    if not (out or discard):
        raise TuteeError("Give --out FILE.json to save them, or --discard.")
    store = open_runtime().store
    if out and not (count := write_lost(store, project, out)):
        note("No annotation is lost, so nothing was written.")
    elif out:
        note(f"Wrote {count:,} annotations. Import the file in Label Studio, or give it to `tutee connect --labelled`.")
    if discard:
        discard_lost(store, project)
        note("tutee's copy is deleted.")


@click.command()
@options.project_argument
@click.option("--deleted", is_flag=True, help="Keep the project, and forget only the tasks that were deleted from it.")
def forget(project: int, deleted: bool) -> None:
    """Erase a disconnected PROJECT from tutee: its tasks, labels and models, and this host's cache of vectors.

    With --deleted, every model so far is erased too, since it may hold those tasks' words, and a new one is trained.
    A project that corrects a corpus also loses those items from its copy of the file, and so from its exports.
    """
    if deleted:
        models = forget_deleted_tasks(open_runtime(), project)
        retrained = " The next round trains a new one." if models else ""
        note(f"Forgot the deleted tasks, and {models:,} models.{retrained}")
    else:
        forget_project(open_runtime(), project)
        note(f"Forgot project {project}. Label Studio still has its tasks and annotations.")
