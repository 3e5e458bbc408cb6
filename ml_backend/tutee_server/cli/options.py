"""The options that several commands share, each defined once."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from tutee.core.kind import Reading
from tutee.formats.detection import FORMAT_NAMES
from tutee.formats.text import refuse_overwriting
from tutee.kinds import KINDS
from tutee.library.inputs import with_tag_names
from tutee.training.configuring import split_labels
from tutee.training.teachers import DEFAULT_BUDGET

Command = Callable[..., Any]

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
INPUT = click.Path(exists=True, allow_dash=True, path_type=Path)  # A file, a folder or standard input.
OUTPUT = click.Path(dir_okay=False, writable=True, readable=False, path_type=Path)
POSITIVE = click.IntRange(min=1)
KIND = click.Choice(KINDS.names(), case_sensitive=False)

kind_argument = click.argument("kind", type=KIND)
model_argument = click.argument("model_path", metavar="MODEL", type=FILE)
ID = click.IntRange(1, 2**31 - 1)
project_argument = click.argument("project", type=ID)
optional_project_argument = click.argument("project", type=ID, required=False)
most_loss_option = click.option(
    "--most-loss",
    type=click.FloatRange(0, 100),
    metavar="POINTS",
    help="Refuse a small model that scores more than this far below the full one.  [default: 5]",
)
labelled_option = click.option("--labelled", type=INPUT, metavar="FILE", help="Labelled examples to start from.")
gold_option = click.option("--gold", type=INPUT, metavar="FILE", help="A test set for the estimate; never trained on.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


_CONFIG_OPTIONS = {
    "learner": click.option(
        "--learner",
        metavar="NAME",
        help="Slots: crf, rapier. Trees: span, collins, ltag, pcfg. Forms: beam, chill. The first is the default. "
        "`tutee plugins` lists any others.",
    ),
    "strategy": click.option(
        "--strategy", metavar="NAME", help="How texts are chosen: auto (default), certainty, committee, whisk, random."
    ),
    "batch": click.option(
        "--batch",
        type=POSITIVE,
        metavar="N",
        help="Labels a round. By default a project learns each label as it comes, and a simulation takes 5 to 30.",
    ),
    "encoder": click.option(
        "--encoder",
        metavar="NAME",
        help="Word vectors: auto (default), english, multilingual, none; a name on Hugging Face; or a folder.",
    ),
    "labels": click.option(
        "--labels",
        type=split_labels,
        metavar="A,B",
        help="The labels that annotators choose from; or the tags that a file's numbers stand for, as in O,B-A,I-A.",
    ),
    "choices": click.option(
        "--choices", multiple=True, metavar="QUESTION=A,B", help="A question and its answers. May be repeated."
    ),
    "relations": click.option(
        "--relations", type=split_labels, metavar="A,B", help="The types of relation between spans."
    ),
    "only": click.option(
        "--only",
        type=split_labels,
        metavar="A,B",
        help="Learn just these: spans, relations, or a control's or question's name.",
    ),
    "facts": click.option("--facts", type=FILE, metavar="FILE.pl", help="Prolog facts and rules that forms run on."),
    "word_lists": click.option(
        "--word-lists",
        type=click.Path(exists=True, path_type=Path),
        multiple=True,
        help="Semantic classes: a text file for each, a folder of them, or one JSON file. May be repeated.",
    ),
    "head_rules": click.option("--head-rules", type=FILE, help="Head rules for the lexicalised parsers."),
    "use_tags": click.option("--use-tags/--no-use-tags", default=None, help="Let rules test the input's word tags."),
    "seed": click.option("--seed", type=click.IntRange(0, 2**32 - 1), metavar="N", help="Seed of all random choices."),
    "set": click.option(
        "--set", multiple=True, metavar="NAME=VALUE", help="An option of the learner; `tutee plugins` lists them."
    ),
}


def config_options_except(*left_out: str) -> Callable[[Command], Command]:
    """Add the options of training. The command gets those that the user gave as `changes`, for `configure`."""
    options = {field: option for field, option in _CONFIG_OPTIONS.items() if field not in left_out}

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(*arguments: Any, **values: Any) -> Any:
            given = {field: value for field in options if (value := values.pop(field)) not in (None, ())}
            if "choices" in given:
                given["choices"] = dict(map(_question, given["choices"]))
            if "set" in given:
                given["set"] = dict(map(_assignment, given["set"]))
            return command(*arguments, changes=given, **values)

        for option in reversed(options.values()):
            option(run)
        return run

    return decorate


config_options = config_options_except()


TEACHER_OPTIONS = {
    "teacher": click.option(
        "--teacher",
        metavar="SOURCE",
        help="Another model, whose answers are evidence: predictions[:VERSION] (default: those that the project or the "
        "file has), the URL of an OpenAI-compatible server or an ML backend, hf:NAME, gliner:NAME, or none.",
    ),
    "teacher_model": click.option("--teacher-model", metavar="NAME", help="The model, of a server that has several."),
    "teacher_key_env": click.option(
        "--teacher-key-env", metavar="VARIABLE", help="The environment variable that holds the teacher's key."
    ),
    "teacher_budget": click.option(
        "--teacher-budget",
        type=POSITIVE,
        metavar="N",
        help=f"The most texts to ask it about; {DEFAULT_BUDGET} by default.",
    ),
}


def teacher_options(command: Command) -> Command:
    """Add the options that choose a teacher. The command gets those that the user gave as `teaching`."""

    @wraps(command)
    def run(*arguments: Any, **values: Any) -> Any:
        given = {name: value for name in TEACHER_OPTIONS if (value := values.pop(name)) is not None}
        return command(*arguments, teaching=given, **values)

    for option in reversed(TEACHER_OPTIONS.values()):
        option(run)
    return run


def _question(text: str) -> tuple[str, list[str]]:
    name, _, answers = text.partition("=")
    if not name.strip() or not split_labels(answers):
        raise click.BadParameter(f"{text!r} lists no answers. Write it as QUESTION=A,B.", param_hint="--choices")
    return name.strip(), split_labels(answers)


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise click.BadParameter(f"{text!r} has no value. Write it as NAME=VALUE.", param_hint="--set")
    return name.strip().replace("-", "_"), value


_READING_OPTIONS = {
    "format": click.option(
        "--format",
        type=click.Choice(FORMAT_NAMES, case_sensitive=False),
        metavar="NAME",
        help=f"What the input is, where its name and contents leave a doubt: {', '.join(FORMAT_NAMES)}.",
    ),
    "encoding": click.option(
        "--encoding", metavar="NAME", help="The input's encoding, if not UTF-8: cp1252, utf-16..."
    ),
    "column": click.option(
        "--column", metavar="NAME", help="The column or key that holds the text, if it is not `text`."
    ),
    "spans_from": click.option(
        "--spans-from", type=split_labels, metavar="A,B", help="The columns that hold the spans, where several could."
    ),
    "tokens": click.option(
        "--tokens", type=click.Choice(["whitespace"]), help="The text is already split into tokens."
    ),
    "skip_empty": click.option(
        "--skip-empty", is_flag=True, help="Take a text with nothing marked on it as unlabelled."
    ),
}
tag_names_option = click.option(
    "--labels", "tag_names", type=split_labels, metavar="O,B-A,I-A", help="The tags that a file's numbers stand for."
)


def reading_options(command: Command) -> Command:
    """Add the options for reading a file, which the command gets as `reading`, and keep it from writing on one."""

    @wraps(command)
    def run(*arguments: Any, tag_names: list[str] | None = None, **values: Any) -> Any:
        _refuse_overwriting_inputs(click.get_current_context())
        if "changes" in values:
            values["changes"] = with_tag_names(values["changes"])
            tag_names = values["changes"].pop("tag_names", None)
        given = {field: values.pop(field) or None for field in _READING_OPTIONS}
        return command(*arguments, reading=Reading(**given, tag_names=tag_names), **values)

    for option in reversed(_READING_OPTIONS.values()):
        option(run)
    return run


def _refuse_overwriting_inputs(context: click.Context) -> None:
    """Check each path that the command writes against every one that it reads."""
    outputs: list[Path] = []
    inputs: list[Path] = []
    for parameter in context.command.params:
        given = context.params.get(parameter.name or "")
        if isinstance(parameter.type, click.Path) and given:
            paths = list(given) if isinstance(given, tuple) else [given]
            (inputs if parameter.type.exists else outputs).extend(paths)
    for out in outputs:
        refuse_overwriting(out, inputs)
