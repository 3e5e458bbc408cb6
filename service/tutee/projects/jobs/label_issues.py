"""The search for doubtful labels, which follows a review.

Comparing labels with one another is cheap, and is done each time. Testing every label against models trained without it
is dear, so after that the job rests eight times as long as it worked.
"""

from contextlib import suppress
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from tutee.core.data import Example, Json
from tutee.core.errors import Unusable
from tutee.evaluation.contradictions import Examiner, contradictions
from tutee.evaluation.label_issues import LabelIssue, disagreement, near_copies, passed_over, worst_first
from tutee.formats.exports import chosen_annotation, converted
from tutee.label_studio.protocol import timestamp
from tutee.projects.context import ProjectContext
from tutee.projects.examples import load_extras, load_labels
from tutee.projects.jobs.slices import SlicedRun
from tutee.projects.reports.quality import DOUBTS_NOTE, undismissed
from tutee.projects.runtime import JobContext
from tutee.projects.sync.labels import document_of, read_example
from tutee.store.notes import read_note, write_note
from tutee.store.tables.labels import Task
from tutee.store.work import enqueue

_REST = 8.0
_LISTED = 100
_EXAMINED_NOTE = "examined"

Digests = dict[str, str | None]  # Of the labelled tasks, by id.


def doubt(job: JobContext) -> str | None:
    context = ProjectContext(job.project())
    project = context.project
    with job.runtime.store.session() as db:
        progress, examined = SlicedRun.load(db, job.lease.job), read_note(db, project.id, _EXAMINED_NOTE)
        labelled = select(Task.id, Task.digest).where(Task.of(project.id, "labelled"))
        digests = {str(task_id): digest for task_id, digest in db.execute(labelled)}
        labels = load_labels(db, context)
        extras = load_extras(db, context, labels)
        disagreements = _disagreements(db, context)

    stale = bool(project.latest) and examined.get("revision") != project.trained_revision
    rest = progress.rest_left(_REST) if stale else 0.0
    working, found = bool(progress.subject) or (stale and rest <= 0), None
    with job.stage("doubt"):
        if working:
            progress.begin(progress.subject or {"revision": project.trained_revision, "digests": digests})
            found = _examine(context, extras, _unchanged(labels, progress.subject["digests"], digests), progress)
        if found is not None:
            examined = progress.subject | {"doubts": found}
        contradicted = [
            each
            for each in map(LabelIssue._make, examined.get("doubts", ()))
            if examined["digests"][each.name] == digests.get(each.name)
        ]
        doubts = worst_first(
            contradicted, near_copies(context.trainer, labels), disagreements, passed_over(context.trainer, labels)
        )
    with job.lease.session() as db:
        listed = undismissed(db, project.id, [_listed(each, digests) for each in doubts])[:_LISTED]
        write_note(db, project.id, DOUBTS_NOTE, {"doubts": listed})
        if working:
            write_note(db, project.id, _EXAMINED_NOTE, examined)
            progress.save(db, finished=found is not None)
        elif stale:
            enqueue(db, progress.job, rest)
    return None if found is None or not listed else f"found {len(listed)} doubtful labels among {len(labels)}"


def _unchanged(labels: list[Example[Any]], then: Digests, now: Digests) -> list[Example[Any]]:
    """A run keeps to the labels that it began with, so that it ends while people go on labelling."""
    return [label for label in labels if (name := label.document.id) in then and then[name] == now.get(name)]


def _examine(
    context: ProjectContext, extras: list[Example[Any]], labels: list[Example[Any]], progress: SlicedRun
) -> list[LabelIssue] | None:
    """None while there are folds left for another slice."""
    trainer, results = context.trainer, progress.results
    examiner = Examiner(trainer, [*extras, *labels], labels)
    if not progress.advance(trainer, examiner.first_folds(), examiner.opinion, "first"):
        return None
    if not progress.advance(trainer, examiner.second_folds(results["first"]), examiner.opinion, "second"):
        return None
    return contradictions(results["first"], results["second"])


def _disagreements(db: Session, context: ProjectContext) -> list[LabelIssue]:
    """Between the label that counts and each other person's last word.

    Marking a ground truth settles the matter, but only afterwards: Label Studio so marks every imported annotation.
    """
    several = (Task.of(context.project.id, "labelled"), Task.annotation_count > 1)
    doubts = []
    for task_id, stored, annotations in db.execute(select(Task.id, Task.document, Task.annotations).where(*several)):
        document, chosen = document_of(task_id, stored), chosen_annotation(annotations) or {}
        settled_at = timestamp(chosen["updated_at"]) if chosen["ground_truth"] else 0.0
        people = [each for each in annotations if not converted(each) and timestamp(each["updated_at"]) > settled_at]
        others = []
        for annotator in dict.fromkeys(each["completed_by"] for each in people):
            last = chosen_annotation([each for each in people if each["completed_by"] == annotator])
            if last and annotator != chosen["completed_by"]:
                with suppress(Unusable):
                    others.append(read_example(context, document, last))
        if found := disagreement(context.kind, read_example(context, document, chosen), others):
            doubts.append(found)
    return doubts


def _listed(doubt: LabelIssue, digests: Digests) -> Json:
    return {
        "task": int(doubt.name),
        "cause": doubt.cause,
        "reason": doubt.reason,
        "other": doubt.other and int(doubt.other),
        "digests": [digests.get(doubt.name), doubt.other and digests.get(doubt.other)],
    }
