"""Which texts to label next. Strategies know only `Kind` and `Model`, so each serves every kind."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from tutee.core.errors import TuteeError
from tutee.core.learner import RuleModel
from tutee.selection.certainty import Certainty
from tutee.selection.committee import Committee, member_trainers
from tutee.selection.coverage import auto_for
from tutee.selection.random_sampling import RandomSampling
from tutee.selection.strategy import QueryContext, Strategy
from tutee.selection.whisk import Whisk
from tutee.training.trainer import Trainer

STRATEGIES: dict[str, Callable[[QueryContext], Strategy]] = {
    "auto": auto_for,
    "certainty": Certainty,
    "committee": Committee,
    "whisk": Whisk,
    "random": RandomSampling,
}


def make_strategy(context: QueryContext) -> Strategy:
    return _find(context.trainer.config.strategy)(context)


def check_strategy(trainer: Trainer[Any]) -> None:
    """Raises TuteeError unless the config's strategy exists and suits its learner."""
    strategy = _find(trainer.config.strategy)
    if strategy is Committee:
        member_trainers(trainer)
    if strategy is Whisk:
        untaught = trainer.learner.fit([], None, replace(trainer.resources, encoder=None))
        if not isinstance(untaught, RuleModel):
            raise TuteeError(
                f"The strategy whisk needs rules, and the learner {trainer.config.learner} makes none. "
                "Choose another --strategy, or a rule learner: rapier for slots, chill for forms."
            )


def _find(name: str) -> Callable[[QueryContext], Strategy]:
    if name.startswith("committee:"):
        return Committee
    if name not in STRATEGIES:
        raise TuteeError(f"There is no strategy {name!r}. Choose from {', '.join(STRATEGIES)}.")
    return STRATEGIES[name]
