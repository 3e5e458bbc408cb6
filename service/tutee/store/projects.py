"""Projects: what their users chose, and their connection to Label Studio."""

import time
from dataclasses import replace
from typing import TypedDict

from sqlalchemy import delete, select

from tutee.core.config import TrainingConfig
from tutee.core.data import Json
from tutee.store.database import Transaction
from tutee.store.tables.projects import Project, Wiring


class ProjectOptions(TypedDict, total=False):
    """The choices that are not about training."""

    poll_only: bool
    prefill_checks: bool
    schedule: str | None
    time_zone: str
    scheduled_at: float | None
    cotrain: bool
    tune: bool
    partner: str
    teacher: str
    teacher_model: str | None
    teacher_key_env: str | None
    teacher_budget: int


def find_project(db: Transaction, project_id: int) -> Project | None:
    return db.get(Project, project_id)


def connected_ids(db: Transaction) -> list[int]:
    return list(db.scalars(select(Project.id).where(Project.connected).order_by(Project.id)))


def unsaved_project(project_id: int, created_at: str, title: str, label_config: str, config: TrainingConfig) -> Project:
    """A project with the default options, which is not in the store yet."""
    return Project(
        id=project_id,
        created_at=created_at,
        title=title,
        label_config=label_config,
        config=config.to_json(),
        connected=False,
        time_zone="UTC",
    )


def add_project(db: Transaction, project: Project) -> Project:
    """Store a project unless it is there, and return its row. Another one with the same id is deleted."""
    db.execute(delete(Project).where(Project.id == project.id, Project.created_at != project.created_at))
    if stored := db.get(Project, project.id):
        return stored
    stored = db.merge(project)
    db.flush()
    return stored


def set_choices(project: Project, config: TrainingConfig, options: ProjectOptions, choose_encoder: bool) -> None:
    """Write what the user chose. With `choose_encoder`, the encoder that `auto` settled on is forgotten."""
    project.config = config.to_json()
    if choose_encoder:
        project.encoder = None
    for name, value in options.items():
        setattr(project, name, value)


def train_at_once(project: Project) -> None:
    """Have the next round train, without waiting for a batch or for the pause after a failure."""
    project.revision += 1
    project.revised_at = 0.0
    project.training_failure = None


def mark_connected(project: Project, old_settings: Json) -> None:
    project.connected = True
    project.old_settings = old_settings


def mark_disconnected(project: Project) -> None:
    project.connected = False
    project.wiring = None


def set_wiring(project: Project, wiring: Wiring | None) -> None:
    project.wiring = wiring


def mark_wiring_checked(project: Project) -> None:
    if project.wiring:
        project.wiring = replace(project.wiring, checked_at=time.time())


def delete_project(db: Transaction, project_id: int) -> None:
    """Delete a project, with its tasks, labels, models and queue."""
    db.execute(delete(Project).where(Project.id == project_id))
