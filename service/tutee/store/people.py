"""Who labelled what: queries on the annotations and labels, which other modules write."""

from collections import Counter
from collections.abc import Container, Iterable
from typing import Any

from sqlalchemy import ColumnElement, func, select

from tutee.store.database import Transaction
from tutee.store.tables.labels import AnnotationRecord, Label, Source, Task


def has_several_people(db: Transaction, project_id: int) -> bool:
    """Whether several people have annotated. It takes two looks into an index, whatever the project's size."""
    mine = AnnotationRecord.project_id == project_id
    first, last = (db.scalar(select(end(AnnotationRecord.annotator)).where(mine)) for end in (func.min, func.max))
    return bool(first != last)


def activity(db: Transaction, project_id: int) -> list[Any]:
    """Figures that change whenever an annotation is made, changed or deleted."""
    figures = select(func.count(), func.max(AnnotationRecord.updated_at)).where(
        AnnotationRecord.project_id == project_id
    )
    return list(db.execute(figures).one())


def count_by_person(db: Transaction, project_id: int) -> dict[int, int]:
    """How many tasks each person has labelled."""
    counts = select(AnnotationRecord.annotator, func.count(AnnotationRecord.task_id.distinct())).where(
        _work(project_id)
    )
    rows: Iterable[Any] = db.execute(
        counts.group_by(AnnotationRecord.annotator).order_by(AnnotationRecord.annotator)
    ).all()
    return dict(rows)


def count_shared_by_person(db: Transaction, project_id: int) -> Counter[int | None]:
    """How many of each person's annotations are on shared tasks."""
    shared = select(Label.task_id).where(Label.project_id == project_id, Label.doubt >= 0)
    counts = select(AnnotationRecord.annotator, func.count()).where(
        _work(project_id), AnnotationRecord.task_id.in_(shared)
    )
    return Counter(dict(db.execute(counts.group_by(AnnotationRecord.annotator)).all()))


def tasks_of(db: Transaction, project_id: int, person: int, limit: int | None = None) -> list[int]:
    """The tasks that a person has an annotation on, the latest first."""
    own = (AnnotationRecord.project_id == project_id, AnnotationRecord.annotator == person)
    wanted = select(AnnotationRecord.task_id).where(*own, ~AnnotationRecord.skipped)
    return list(dict.fromkeys(db.scalars(wanted.order_by(AnnotationRecord.updated_at.desc()).limit(limit))))


def sole_annotators(db: Transaction, project_id: int, source: Source) -> dict[int, int]:
    """By task, oldest first, the author of each label that is one person's alone."""
    own = (Label.project_id == project_id, Label.source == source, Label.annotator > 0)
    rows: Iterable[Any] = db.execute(
        select(Label.task_id, Label.annotator).where(*own).order_by(Label.labelled_at)
    ).all()
    return dict(rows)


def labelled_with_texts(db: Transaction, project_id: int, texts: Container[str]) -> list[int]:
    """The tasks that somebody has labelled, and whose text is one of these."""
    labelled = Task.id.in_(select(AnnotationRecord.task_id).where(_work(project_id)))
    rows = db.execute(select(Task.id, Task.document).where(Task.project_id == project_id, labelled))
    return [task_id for task_id, document in rows if document and document[0] in texts]


def _work(project_id: int) -> ColumnElement[bool]:
    """The annotations that a known person made by labelling."""
    record = AnnotationRecord
    return (record.project_id == project_id) & record.annotator.is_not(None) & ~record.skipped & ~record.converted
