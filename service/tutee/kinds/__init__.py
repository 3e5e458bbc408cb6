"""The registries of kinds and of their learners, which are named KIND.NAME."""

from typing import TYPE_CHECKING, Any

from tutee.core.plugins import Registry

if TYPE_CHECKING:
    from tutee.core.kind import Kind
    from tutee.core.learner import Learner
    from tutee.kinds.base import BaseKind

DEFAULT_KIND = "slots"
KINDS: Registry[BaseKind[Any]] = Registry("tutee.kinds", "kind", ("name", "default_learner", "editor", "sample"))
LEARNERS: Registry[Learner[Any]] = Registry(
    "tutee.learners", "learner", ("fit", "load", "capabilities.slow", "options")
)


def find_kind(name: str) -> BaseKind[Any]:
    return KINDS.load(name)


def find_learner(kind: Kind[Any], name: str) -> Learner[Any]:
    return LEARNERS.load(name, prefix=f"{kind.name}.")
