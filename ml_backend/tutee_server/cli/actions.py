"""The commands that steer a connected project."""

import time

import click

from tutee.projects.admin import actions
from tutee.projects.runtime import open_runtime
from tutee.store.work import JobName
from tutee_server.cli import options

HELD_BACK = 3
NOT_FINISHED = 4


@click.command()
@options.project_argument
@click.option(
    "--cotrain/--no-cotrain",
    default=None,
    help="Also learn from the unlabelled tasks, by co-training; or withdraw the labels that co-training made.",
)
@click.option(
    "--tune/--no-tune",
    default=None,
    help="Fine-tune the encoder, which needs the extra `tune` where the slow worker runs; or withdraw what that made.",
)
@click.option("--cancel", is_flag=True, help="Only stop a fine-tuning that is waiting or under way.")
@click.option("--wait", is_flag=True, help="Wait for the result.")
@click.option("--timeout", type=click.FloatRange(min=0), metavar="SECONDS", help="The longest to wait.")
def retrain(
    project: int, cotrain: bool | None, tune: bool | None, cancel: bool, wait: bool, timeout: float | None
) -> None:
    """Read every task again and retrain from cold, in the background. Nothing is trained if nothing changed.

    With --wait the exit status is 0 if the serving model is up to date, 1 on a failure, 3 if the gate or a pin keeps
    the new model out of service, and 4 if the timeout came first.
    """
    if tune and cotrain:
        raise click.UsageError("Give --cotrain first, and --tune once that has finished.")
    store = open_runtime().store
    if cancel:
        click.echo(actions.cancel_tuning(store, project))
        return
    if tune is False:
        click.echo(actions.undo_tuning(store, project))
    job = JobName.TUNE if tune else JobName.COTRAIN if cotrain else JobName.RETRAIN
    asked_at = time.time()
    if cotrain is False:
        click.echo(actions.undo_cotraining(store, project))
    asked = actions.request(store, project, job)
    if not wait:
        click.echo(asked)
        return
    try:
        outcome, held_back = actions.wait_for(store, project, job, asked_at, timeout)
    except actions.NotFinished as error:
        click.echo(error)
        raise SystemExit(NOT_FINISHED) from None
    click.echo(f"{outcome.capitalize()}.")
    if held_back:
        click.echo(f"An earlier model stays in service; `tutee status {project}` says why.")
        raise SystemExit(HELD_BACK)


@click.command()
@options.project_argument
def pause(project: int) -> None:
    """Stop training. Labels are still read, and the queue is kept full from the serving model."""
    click.echo(actions.set_paused(open_runtime().store, project, True))


@click.command()
@options.project_argument
def resume(project: int) -> None:
    """Take a paused project up again, and try any job again that has failed or was given up."""
    click.echo(actions.set_paused(open_runtime().store, project, False))


@click.command()
@options.project_argument
@click.argument("version", type=options.ID, required=False)
@click.option("--release", is_flag=True, help="Serve the newest model again.")
def rollback(project: int, version: int | None, release: bool) -> None:
    """Pin model VERSION, by default the one before the serving one, until it is released. Training goes on."""
    store = open_runtime().store
    click.echo(actions.release(store, project) if release else actions.pin(store, project, version))


@click.command()
@options.project_argument
@click.argument("count", metavar="N", type=int, required=False)
@click.option(
    "--earlier-random/--no-earlier-random",
    default=None,
    help="Declare that the labels from before tutee was connected were drawn at random, so that they count as checks.",
)
def audit(project: int, count: int | None, earlier_random: bool | None) -> None:
    """Put N more check tasks, drawn at random, at the front of the queue."""
    store = open_runtime().store
    if earlier_random is not None:
        click.echo(actions.declare_earlier_random(store, project, earlier_random))
    if count is not None or earlier_random is None:
        click.echo(actions.audit(store, project, count or 0))
