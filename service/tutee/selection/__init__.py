"""Which texts to label next. Strategies know only `Kind` and `Model`, so each serves every kind."""

from collections.abc import Callable
from typing import Any

from tutee.core.errors import TuteeError
from tutee.core.plugins import Registry
from tutee.selection.committee import Committee, member_trainers
from tutee.selection.strategy import QueryContext, Strategy
from tutee.selection.whisk import Whisk
from tutee.training.trainer import Trainer

STRATEGIES: Registry[Callable[[QueryContext], Strategy]] = Registry("tutee.strategies", "strategy")


def make_strategy(context: QueryContext) -> Strategy:
    return _find(context.trainer.config.strategy)(context)


def check_strategy(trainer: Trainer[Any]) -> None:
    """Raises TuteeError unless the config's strategy exists and suits its learner."""
    strategy = _find(trainer.config.strategy)
    if strategy is Committee:
        member_trainers(trainer)
    if strategy is Whisk and not trainer.learner.capabilities.rules:
        raise TuteeError(
            f"The strategy whisk needs rules, and the learner {trainer.config.learner} makes none. "
            "Choose another --strategy, or a rule learner: rapier for slots, chill for forms."
        )


def _find(name: str) -> Callable[[QueryContext], Strategy]:
    return Committee if name.startswith("committee:") else STRATEGIES.load(name)
