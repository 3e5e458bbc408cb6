"""The registry of kinds. A kind and its learners are imported on first use, which keeps the command quick."""

from pkgutil import resolve_name
from typing import Any, cast

from tutee.core.errors import TuteeError
from tutee.core.kind import Kind
from tutee.core.learner import Learner

KINDS = {
    "slots": "tutee.kinds.slots.kind:SLOTS",
    "trees": "tutee.kinds.trees.kind:TREES",
    "forms": "tutee.kinds.forms.kind:FORMS",
}


def find_kind(name: str) -> Kind[Any]:
    if name not in KINDS:
        raise TuteeError(f"There is no kind {name!r}. Choose from {', '.join(KINDS)}.")
    return cast("Kind[Any]", resolve_name(KINDS[name]))


def find_learner(kind: Kind[Any], name: str) -> Learner[Any]:
    if name not in kind.learners:
        raise TuteeError(f"There is no learner {name!r} for {kind.name}. Choose from {', '.join(kind.learners)}.")
    return cast("Learner[Any]", resolve_name(kind.learners[name]))
