"""Priorities of tasks as the store keeps them, and the strategy that gives them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from tutee.projects.context import ProjectContext
from tutee.projects.examples import load_labels, with_extras
from tutee.projects.models import open_model
from tutee.selection import make_strategy
from tutee.selection.strategy import Priorities, QueryContext, Strategy
from tutee.store.database import Store
from tutee.store.tables.labels import Source
from tutee.training.distillation import small_trainer
from tutee.training.trainer import Trainer

Ids = NDArray[np.int64]

_SCORE = np.dtype([("id", "<i8"), ("priority", "<f8")])


def pack(ids: Ids | Sequence[int], priorities: Priorities) -> bytes:
    """The stored form of the priorities that are known."""
    scores = np.empty(len(ids), _SCORE)
    scores["id"], scores["priority"] = ids, priorities
    return scores[~np.isnan(priorities)].tobytes()


def unpack(ids: Ids, packed: Sequence[bytes]) -> Priorities:
    """The priority of each of `ids`, the later of `packed` counting, and NaN where there is none."""
    scores = np.frombuffer(b"".join(packed), _SCORE)[::-1]
    _, here, there = np.intersect1d(ids, scores["id"], return_indices=True)
    priorities = np.full(len(ids), np.nan)
    priorities[here] = scores["priority"][there]
    return priorities


def ranking_strategy(
    store: Store, context: ProjectContext, rough: bool = False
) -> tuple[Trainer[object], Strategy] | None:
    """The project's strategy of today, on the ranking model, which may be a pinned one of another config.

    A `rough` one runs no transformer, on a model of its own. Not every project has one.
    """
    project = context.project
    if not project.ranker:
        return None
    return _strategy(
        store,
        project.id,
        project.ranker,
        context.config.strategy,
        rough,
        (project.created_at, project.trained_revision),
    )


@lru_cache(maxsize=3)  # Every shard of a sweep needs the same one, and a committee has members to train.
def _strategy(
    store: Store, project_id: int, version: int, name: str, rough: bool, _labels: object
) -> tuple[Trainer[object], Strategy] | None:
    context = ProjectContext(store.project(project_id))
    trainer, model = open_model(store, project_id, version)
    trainer = replace(trainer, config=replace(trainer.config, strategy=name))
    with store.session() as db:
        labels = load_labels(db, context)
        examples = with_extras(db, context, labels, Source.GIVEN)
    if rough:
        if (small := small_trainer(trainer, examples)) is None:
            return None
        trainer, model = small, small.fit(examples)
    return trainer, make_strategy(QueryContext(trainer, model, examples))
