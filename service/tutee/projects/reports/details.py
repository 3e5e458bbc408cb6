"""The longer lists behind a project's status: its queue, models, runs and rules; and its model on any text."""

from collections.abc import Sequence
from typing import Any, TypedDict

from tutee.core.data import Document, Json, Prediction
from tutee.core.errors import TuteeError, Unusable
from tutee.core.learner import RuleModel
from tutee.evaluation.estimate import FIRM_CHECKS
from tutee.evaluation.gate import GateVerdict
from tutee.kinds.base import BaseKind, Recorder
from tutee.projects.models import open_serving
from tutee.projects.reports.quality import TaskLink
from tutee.projects.runtime import Runtime
from tutee.store.database import get_project
from tutee.store.models import kept_models
from tutee.store.queue import live_entries
from tutee.store.runs import recent_runs
from tutee.store.tables.models import Cause
from tutee.store.tasks import load_documents
from tutee.training.predicting import explained_parts, predict_each, predicted_row

_LISTED_RUNS = 100
_SNIPPET_LENGTH = 160


class QueuedTask(TaskLink):
    text: str
    reason: str


class KeptModel(TypedDict):
    version: int
    learner: str | None
    tuned: bool
    created_at: float
    cause: Cause
    trained_on: int
    bytes: int
    score: float | None
    rough: bool  # Whether the score rests on fewer checks than a firm figure needs.
    gate: GateVerdict | None
    roles: list[str]


class RecentRun(TypedDict):
    id: str
    job: str
    started_at: float
    seconds: float
    stages: dict[str, float]
    outcome: str
    error: str | None


def snippets(runtime: Runtime, project_id: int, task_ids: Sequence[int]) -> dict[int, str]:
    """The beginning of each task's text, on one line."""
    with runtime.store.session() as db:
        return {int(document.id): _snippet(document.text) for document in load_documents(db, project_id, task_ids)}


def queue(runtime: Runtime, project_id: int) -> list[QueuedTask]:
    """The tasks that annotators get next, in order."""
    with runtime.store.session() as db:
        get_project(db, project_id)
        entries = live_entries(db, project_id)
    texts = snippets(runtime, project_id, [entry.task_id for entry in entries])
    return [
        QueuedTask(
            task=entry.task_id,
            link=runtime.settings.task_link(project_id, entry.task_id),
            text=texts.get(entry.task_id, ""),
            reason=entry.reason,
        )
        for entry in entries
    ]


def models(runtime: Runtime, project_id: int) -> list[KeptModel]:
    """The models that can still be served, newest first."""
    with runtime.store.session() as db:
        project = get_project(db, project_id)
        records = kept_models(db, project_id)
    holders = {"serving": project.serving, "pinned": project.pinned, "best": project.best}
    return [
        KeptModel(
            version=record.version,
            learner=record.learner,
            tuned=record.tuned is not None,
            created_at=record.created_at,
            cause=Cause(record.cause),
            trained_on=record.trained_on,
            bytes=record.size,
            score=record.estimate.score if record.estimate else None,
            rough=record.estimate is not None and record.estimate.checks < FIRM_CHECKS,
            gate=record.evaluation.verdict if record.evaluation else None,
            roles=[role for role, version in holders.items() if version == record.version],
        )
        for record in records
    ]


def runs(runtime: Runtime, project_id: int) -> list[RecentRun]:
    """The last runs of a project's jobs, newest first."""
    with runtime.store.session() as db:
        get_project(db, project_id)
        recent = recent_runs(db, project_id, _LISTED_RUNS)
    return [
        RecentRun(
            id=run.id,
            job=run.job,
            started_at=run.started_at,
            seconds=run.seconds,
            stages=run.stages,
            outcome=run.outcome,
            error=run.error,
        )
        for run in recent
    ]


def rules(runtime: Runtime, project_id: int) -> list[str]:
    """The serving model's rules, if it is made of rules."""
    serving = open_serving(runtime.store, runtime.store.project(project_id))
    return serving[1].rules() if serving and isinstance(serving[1], RuleModel) else []


def predict(runtime: Runtime, project_id: int, texts: Sequence[str]) -> list[Json]:
    """The serving model's rows, as `tutee predict --explain` gives them."""
    documents = [Document(str(number), text) for number, text in enumerate(texts, 1)]
    version, kind, recorder, outcomes = _outcomes(runtime, project_id, documents)
    return [_row(version, kind, recorder, *pair) for pair in zip(documents, outcomes, strict=True)]


def draw_prediction(runtime: Runtime, project_id: int, text: str) -> Json:
    """The row for one text, with its value drawn as `html`, and whether the model `found` a value at all."""
    if not text.strip():
        raise TuteeError("There are no words in that. Type or paste a text.")
    document = Document("1", text)
    version, kind, recorder, [outcome] = _outcomes(runtime, project_id, [document])
    if isinstance(outcome, Unusable):
        raise outcome
    drawn = {"html": kind.to_html(document, outcome.value), "found": outcome.value is not None}
    return _row(version, kind, recorder, document, outcome) | drawn


def _outcomes(
    runtime: Runtime, project_id: int, documents: Sequence[Document]
) -> tuple[int, BaseKind[Any], Recorder, list[Prediction[Any] | Unusable]]:
    """The serving model's version, kind and recorder, and what it makes of each text."""
    project = runtime.store.project(project_id)
    serving = open_serving(runtime.store, project)
    if serving is None or project.serving is None:
        raise TuteeError(f"Project {project_id} has no model yet. Label a few tasks first.")
    trainer, model = serving
    recorder = trainer.kind.recorder(trainer.resources, model)
    return project.serving, trainer.kind, recorder, list(predict_each(trainer.kind, model, documents))


def _row(
    version: int, kind: BaseKind[Any], recorder: Recorder, document: Document, outcome: Prediction[Any] | Unusable
) -> Json:
    row = predicted_row(kind, document, outcome, recorder) | {"model": version}
    if isinstance(outcome, Prediction):
        row["parts"] = explained_parts(kind, document, outcome)
    return row


def _snippet(text: str) -> str:
    flat = " ".join(text[: 4 * _SNIPPET_LENGTH].split())
    return flat if len(flat) <= _SNIPPET_LENGTH else f"{flat[:_SNIPPET_LENGTH]}…"
