"""The search for doubtful labels, which follows a review.

Comparing labels with one another is cheap, and is done each time. Testing every label against models trained without it
is dear, so after that the job rests eight times as long as it worked.
"""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from sqlalchemy.orm import Session

from tutee.core.data import Example, Json
from tutee.core.errors import Unusable
from tutee.evaluation.contradictions import Examiner, contradictions
from tutee.evaluation.label_issues import LabelIssue, disagreement, near_copies, passed_over, worst_first
from tutee.formats.annotations import chosen_annotation
from tutee.projects.context import ProjectContext
from tutee.projects.examples import load_extras, load_labels
from tutee.projects.jobs.slices import SlicedRun
from tutee.projects.reports.quality import DOUBTS_NOTE, undismissed
from tutee.projects.runtime import JobContext
from tutee.projects.sync.reading import read_answer
from tutee.store.labels import digests as label_digests
from tutee.store.notes import read_note, write_note
from tutee.store.tasks import annotated_ids, load_annotations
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
        digests: Digests = {str(task_id): digest for task_id, digest in label_digests(db, project.id).items()}
        labels = load_labels(db, context)
        extras = load_extras(db, context, labels)
        disagreements = _disagreements(db, context, labels)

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


def _disagreements(db: Session, context: ProjectContext, labels: list[Example[Any]]) -> list[LabelIssue]:
    """Between the label that counts and each other person's last word.

    Marking a ground truth settles the matter, but only afterwards: Label Studio so marks every imported annotation.
    """
    project_id, by_task, doubts = context.project.id, {int(label.document.id): label for label in labels}, []
    several = by_task.keys() & annotated_ids(db, project_id, at_least=2)
    for task_id, annotations in load_annotations(db, project_id, sorted(several)).items():
        label, chosen = by_task[task_id], chosen_annotation(annotations)
        assert chosen
        settled_at = chosen.updated_at if chosen.ground_truth else 0.0
        people = [each for each in annotations if not each.converted and each.updated_at > settled_at]
        others = []
        for annotator in dict.fromkeys(each.annotator for each in people):
            last = chosen_annotation([each for each in people if each.annotator == annotator])
            if last and annotator != chosen.annotator:
                with suppress(Unusable):
                    others.append(replace(label, value=read_answer(context, label.document, last).value))
        if found := disagreement(context.kind, label, others):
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
