"""The longer lists behind a project's status: its queue, models, runs and rules; and its model on any text."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from tutee.core.data import Document, Json, Prediction
from tutee.core.errors import TuteeError
from tutee.core.learner import RuleModel
from tutee.projects.models import open_serving
from tutee.projects.runtime import Runtime
from tutee.store.queue import live_entries
from tutee.store.tables.models import ModelRecord
from tutee.store.tables.work import Run
from tutee.store.tasks import load_documents
from tutee.training.predicting import explained_parts, predict_each, predicted_row

_LISTED = 100
_SNIPPET = 160


def snippets(db: Session, project_id: int, task_ids: Sequence[int]) -> dict[int, str]:
    documents = load_documents(db, project_id, task_ids)
    return {int(each.id): _snippet(each.text) for each in documents}


def queue(runtime: Runtime, project_id: int) -> list[Json]:
    runtime.store.project(project_id)
    with runtime.store.session() as db:
        entries = live_entries(db, project_id)
        texts = snippets(db, project_id, [entry.task_id for entry in entries])
    link = runtime.settings.task_link
    return [
        {"task": e.task_id, "link": link(project_id, e.task_id), "text": texts.get(e.task_id, ""), "reason": e.reason}
        for e in entries
    ]


def models(runtime: Runtime, project_id: int) -> list[Json]:
    """Those that can still be served, newest first."""
    project = runtime.store.project(project_id)
    kept = select(ModelRecord).where(ModelRecord.project_id == project_id, ModelRecord.size > 0)
    with runtime.store.session() as db:
        records = db.scalars(kept.order_by(ModelRecord.version.desc())).all()
    return [
        {
            "version": record.version,
            "created_at": record.created_at,
            "cause": record.cause,
            "trained_on": record.trained_on,
            "bytes": record.size,
            "score": record.estimate and record.estimate.score,
            "gate": record.evaluation and record.evaluation.verdict,
            "learner": record.learner,
            "roles": [role for role in ("serving", "pinned", "best") if getattr(project, role) == record.version],
        }
        for record in records
    ]


def runs(runtime: Runtime, project_id: int) -> list[Json]:
    """Newest first."""
    runtime.store.project(project_id)
    recent = select(Run).where(Run.project_id == project_id).order_by(Run.started_at.desc()).limit(_LISTED)
    names = ("id", "job", "started_at", "seconds", "stages", "outcome", "error")
    with runtime.store.session() as db:
        return [{name: getattr(run, name) for name in names} for run in db.scalars(recent)]


def rules(runtime: Runtime, project_id: int) -> list[str]:
    """Empty unless the serving model is made of rules."""
    serving = open_serving(runtime.store, runtime.store.project(project_id))
    return serving[1].rules() if serving and isinstance(serving[1], RuleModel) else []


def predict(runtime: Runtime, project_id: int, texts: Sequence[str], drawn: bool = False) -> list[Json]:
    """Rows as `tutee predict --explain` gives them; if `drawn`, with the value as `html` too."""
    project = runtime.store.project(project_id)
    if not (serving := open_serving(runtime.store, project)):
        raise TuteeError(f"Project {project_id} has no model yet. Label a few tasks first.")
    kind, documents = serving[0].kind, [Document(str(number), text) for number, text in enumerate(texts, 1)]
    rows = []
    for document, outcome in zip(documents, predict_each(kind, serving[1], documents), strict=True):
        rows.append(predicted_row(kind, document, outcome) | {"model": project.serving})
        if isinstance(outcome, Prediction):
            rows[-1]["parts"] = explained_parts(kind, document, outcome)
            if drawn:
                rows[-1]["html"] = kind.to_html(document, outcome.value)
    return rows


def _snippet(text: str) -> str:
    flat = " ".join(text[: 4 * _SNIPPET].split())
    return flat if len(flat) <= _SNIPPET else f"{flat[:_SNIPPET]}…"
