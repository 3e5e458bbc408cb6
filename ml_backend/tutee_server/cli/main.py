"""The `tutee` command. A command's module is imported when it runs, so that `--help` is instant."""

import atexit
import gc
import os
import signal
import sys
from pkgutil import resolve_name
from typing import Any, cast

import click

from tutee.core.errors import TuteeError

COMMANDS = {
    "Run": {
        "demo": ("demo:demo", "Start Label Studio, tutee and a sample project."),
        "up": ("running:up", "Start the server, the workers and the scheduler."),
        "serve": ("running:serve", "Start the server alone."),
        "worker": ("running:worker", "Start one worker."),
        "scheduler": ("running:scheduler", "Start the scheduler alone."),
        "health": ("running:health", "Check that a process on this host is alive."),
        "secret": ("running:secret", "Print the password of the dashboard and the API."),
        "plugins": ("plugins:plugins", "List the kinds, learners, strategies and encoders."),
        "token": ("access:token", "Make, list and revoke named tokens."),
        "log": ("access:log", "Print who did what."),
        "encoder": ("encoder:encoder", "Prepare encoders for a machine that is offline."),
    },
    "Projects": {
        "new": ("connecting:new", "Make a Label Studio project from a file, and connect it."),
        "connect": ("connecting:connect", "Adopt a Label Studio project, or change its settings."),
        "disconnect": ("connecting:disconnect_command", "Give a project its old settings back."),
        "add-label": ("connecting:add_label_command", "Add a label to a project that tutee made."),
        "rename-label": ("labels:rename_label", "Read a label that the config has lost as another."),
        "lost": ("labels:lost", "Save the annotations that a restored Label Studio lacks."),
        "forget": ("labels:forget", "Erase a project, or its deleted tasks, from tutee."),
        "doctor": ("connecting:doctor", "Check the way to Label Studio and back."),
        "status": ("status:status", "Say what is happening."),
        "retrain": ("actions:retrain", "Sync everything and retrain from cold."),
        "pause": ("actions:pause", "Stop retraining a project."),
        "resume": ("actions:resume", "Take a paused or failing project up again."),
        "models": ("status:models", "List a project's models."),
        "rollback": ("actions:rollback", "Pin an earlier model, or release it."),
        "audit": ("actions:audit", "Queue more check tasks."),
        "team": ("team:team", "Say how the annotators agree, and settle their disputes."),
        "export": ("export:export", "Write out the labels, the model or the filled-in pool."),
    },
    "Files": {
        "train": ("files:train", "Train a model on a labelled file."),
        "predict": ("files:predict", "Label a file with a model."),
        "rank": ("files:rank", "The same, least certain first."),
        "evaluate": ("files:evaluate", "Score a model on a labelled file."),
        "convert": ("files:convert", "Write a labelled file in another format."),
        "rules": ("files:rules", "Print a model's rules."),
        "info": ("files:info", "Say what a model file holds, and where it came from."),
        "ask": ("ask:ask", "Turn a question into a form, and run it."),
        "simulate": ("simulate:simulate", "Replay a labelled file to measure the labels saved."),
        "cotrain": ("cotrain:cotrain", "Let learners teach each other on unlabelled text."),
    },
}
_PLACES = {name: place for section in COMMANDS.values() for name, (place, _) in section.items()}


class Commands(click.Group):
    """The commands of the table above, with expected errors printed as one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_PLACES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        place = _PLACES.get(cmd_name)
        return cast(click.Command, resolve_name(f"tutee_server.cli.{place}")) if place else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in COMMANDS.items():
            with formatter.section(title):
                formatter.write_dl([(name, summary) for name, (_, summary) in section.items()])

    def invoke(self, ctx: click.Context) -> Any:
        # By default SIGTERM would skip every `finally`, and leave half-written drafts behind.
        previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        # Before a command's module loads numpy, and for the processes that it starts. See core/matrix_threads.py.
        for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
            os.environ.setdefault(variable, "1")
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when a reader such as `head` has had enough.
        except (TuteeError, OSError) as error:
            raise click.ClickException(str(error)) from error
        finally:
            signal.signal(signal.SIGTERM, previous)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(package_name="tutee")
def main() -> None:
    """Active learning for Label Studio: template slots, parse trees and logical forms."""
    # Imports and caches make many objects that live on. Searching them for garbage takes a sixth of a short command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
