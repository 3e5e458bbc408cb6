"""The roles that a project's models hold, and the one table of how events change them.

Nothing here touches the database: `store.models.change_roles` applies an event to a stored project.
"""

from dataclasses import asdict, dataclass, replace


@dataclass(frozen=True)
class Roles:
    """Each role is held by one model version, or by none."""

    latest: int | None = None  # The newest model of the rounds.
    candidate: int | None = None  # Trained in the background, and waiting for a round to take it over.
    evaluating: int | None = None  # Under evaluation, or to be evaluated at once.
    best: int | None = None  # What the gate compares new models with.
    fallback: int | None = None  # The best model, while the gate holds newer ones back.
    champion: int | None = None  # A slow learner's model that has passed the gate.
    pinned: int | None = None  # Chosen by a person.

    @property
    def serving(self) -> int | None:
        """The model that suggests, predicts and is exported."""
        return self.pinned or self.champion or self.fallback or self.latest

    @property
    def ranker(self) -> int | None:
        """The model that ranks the pool. A slow learner's would lag behind the labels."""
        return self.pinned or self.fallback or self.latest

    @property
    def holders(self) -> set[int]:
        return {version for version in asdict(self).values() if version}


@dataclass(frozen=True)
class Trained:
    """A round has made a model. It had seen the candidate `took_over`, if there was one."""

    version: int
    took_over: int | None = None
    to_gate: bool = False  # Whether it is to be evaluated at once, as someone may be waiting for the verdict.


@dataclass(frozen=True)
class Emptied:
    """A round found nothing to learn from."""


@dataclass(frozen=True)
class Proposed:
    """A refit, a retrain or co-training has made a model."""

    version: int


@dataclass(frozen=True)
class EvaluationBegan:
    version: int


@dataclass(frozen=True)
class EvaluationEnded:
    version: int


@dataclass(frozen=True)
class Passed:
    """The gate let a model through, or had too little evidence to stop it."""

    version: int
    new_best: bool


@dataclass(frozen=True)
class Tripped:
    """The gate found a model clearly worse than the best."""


@dataclass(frozen=True)
class HandedOver:
    """The gate has chosen among a slow learner's models. None leaves service to the quick learner."""

    version: int | None


@dataclass(frozen=True)
class Pinned:
    version: int


@dataclass(frozen=True)
class Released:
    """A person has taken the pin off."""


@dataclass(frozen=True)
class Lost:
    """These models are damaged or deleted."""

    versions: frozenset[int]


Event = (
    Trained | Emptied | Proposed | EvaluationBegan | EvaluationEnded | Passed | Tripped | HandedOver | Pinned | Released
    | Lost
)  # fmt: skip


def after(roles: Roles, event: Event) -> Roles:
    """The roles that follow an event."""
    match event:
        case Trained(version, took_over, to_gate):  # A candidate that came meanwhile waits on.
            candidate = None if roles.candidate == took_over else roles.candidate
            evaluating = version if to_gate else roles.evaluating
            return replace(roles, latest=version, candidate=candidate, evaluating=evaluating)
        case Emptied():
            return Roles(pinned=roles.pinned)
        case Proposed(version):
            return replace(roles, candidate=version)
        case EvaluationBegan(version):
            return replace(roles, evaluating=version)
        case EvaluationEnded(version):  # A round may have asked for another evaluation meanwhile.
            return replace(roles, evaluating=None) if roles.evaluating == version else roles
        case Passed(version, new_best):
            return replace(roles, fallback=None, best=version if new_best else roles.best)
        case Tripped():
            return replace(roles, fallback=roles.best)
        case HandedOver(version):
            return replace(roles, champion=version)
        case Pinned(version):
            return replace(roles, pinned=version)
        case Released():
            return replace(roles, pinned=None)
        case Lost(versions):
            return Roles(**{role: holder for role, holder in asdict(roles).items() if holder not in versions})
