"""Turn what a user gave, on the command line or in Python, into a checked TrainingConfig."""

from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from typing import Any

import msgspec

from tutee.core.config import TrainingConfig
from tutee.core.data import Json
from tutee.core.errors import TuteeError
from tutee.core.options import Option, options_of
from tutee.encoders.pretrained import pin_encoder
from tutee.kinds import find_kind, find_learner

_GENERAL = {field.name for field in fields(TrainingConfig)} - {"kind", "options", "schema"}


def configure(config: TrainingConfig, changes: Mapping[str, Any], partners: Iterable[str] = ()) -> TrainingConfig:
    """Apply `changes`: fields of the config, and options, which may also stand together under the key `set`.

    An option must belong to the kind or to a learner in use: the config's own, a member of its committee, or one of
    the `partners` in co-training. Files that options name are read, and the encoder is pinned to its revision.
    """
    general = {name: value for name, value in changes.items() if name in _GENERAL}
    if isinstance(general.get("labels"), str):
        general["labels"] = split_labels(general["labels"])
    try:
        config = msgspec.convert(config.to_json() | general, TrainingConfig, strict=False)
    except msgspec.ValidationError as error:
        raise TuteeError(f"A setting has a wrong value: {error}.") from error
    kind = find_kind(config.kind)
    learners = dict.fromkeys([config.learner or kind.default_learner, *committee_members(config.strategy), *partners])
    declared = options_of(kind.options, *(find_learner(kind, name).options for name in learners))
    given = {name: value for name, value in changes.items() if name not in (*_GENERAL, "set")}
    options = parse_options(declared, {**changes.get("set", {}), **given}, " or ".join(learners))
    return replace(config, encoder=pin_encoder(config.encoder), options=config.options | options)


def parse_options(declared: Mapping[str, Option], given: Mapping[str, Any], learner: str) -> Json:
    """The given options as plain JSON. One that is not declared is an error, whose message names `learner`."""
    for name in given:
        if name not in declared:
            raise TuteeError(
                f"The learner {learner} has no option {name!r}. Its options: {', '.join(declared) or 'none'}. "
                "`tutee plugins` lists those of each learner."
            )
    return {name: declared[name].parse(value) for name, value in given.items()}


def split_labels(listed: str) -> list[str]:
    """The distinct names in a text such as `title, company`."""
    return list(dict.fromkeys(name.strip() for name in listed.split(",") if name.strip()))


def committee_members(strategy: str) -> list[str]:
    """The learners that a strategy such as `committee:crf+rapier` names."""
    return [name for name in strategy.partition(":")[2].split("+") if name]
