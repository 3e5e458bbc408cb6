"""Turn what a user gave, on the command line or in Python, into a checked TrainingConfig."""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any

import msgspec

from tutee.core.config import TrainingConfig
from tutee.core.errors import TuteeError
from tutee.core.options import options_of
from tutee.kinds import find_kind, find_learner

_GENERAL = {field.name for field in fields(TrainingConfig)} - {"kind", "options"}


def configure(config: TrainingConfig, changes: Mapping[str, Any], partners: Iterable[str] = ()) -> TrainingConfig:
    """Apply `changes`, each of which is a field of the config or an option. Files that options name are read.

    An option must belong to the kind or to a learner in use: the config's own, a member of its committee, or one of
    the `partners` in co-training.
    """
    general = {name: value for name, value in changes.items() if name in _GENERAL}
    try:
        config = msgspec.convert(config.to_json() | general, TrainingConfig, strict=False)
    except msgspec.ValidationError as error:
        raise TuteeError(f"A setting has the wrong type: {error}.") from error
    kind = find_kind(config.kind)
    committee = filter(None, config.strategy.partition(":")[2].split("+"))
    learners = list(dict.fromkeys([config.learner or kind.default_learner, *committee, *partners]))
    known = options_of(kind.options, *(find_learner(kind, name).options for name in learners))
    for name in changes.keys() - _GENERAL:
        if name not in known:
            raise TuteeError(
                f"The learner {' or '.join(learners)} has no option {name!r}. "
                f"Its options: {', '.join(known) or 'none'}. `tutee plugins` lists those of each learner."
            )
        config.options[name] = known[name].parse(changes[name])
    return config
