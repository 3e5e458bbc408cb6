"""The team's job, which follows the search for label issues wherever several people label.

It surveys the team, has models judge the people whose turn it is, and finds an alternative to each doubtful label.
It then rests eight times as long as it worked.
"""

import math
import time
from collections import defaultdict
from contextlib import suppress
from typing import Any

from tutee.core.data import Example
from tutee.evaluation.crossfit import Fold
from tutee.evaluation.people import FEWEST_LABELS, JUDGED_LABELS, judge_by_models
from tutee.label_studio.errors import LabelStudioError
from tutee.projects.context import ProjectContext, digest
from tutee.projects.jobs.slices import SLICE_SECONDS, Slice
from tutee.projects.runtime import JobContext, Runtime
from tutee.projects.team.review import doubtful_labels
from tutee.projects.team.state import Alternatives, Survey, Trial, Trials
from tutee.projects.team.survey import survey_team
from tutee.projects.training_data import TrainingData
from tutee.store import people
from tutee.store.database import get_project
from tutee.store.labels import digests
from tutee.store.leases import holding
from tutee.store.state import read_state, write_state
from tutee.store.tables.labels import Source
from tutee.store.team import count_verdicts
from tutee.store.work import Job, JobName, enqueue

_REST = 8.0
_GROWTH = 1.25  # A person is judged again once the others have so many times the labels, or their own have changed.


def study_team(job: JobContext) -> str | None:
    context = ProjectContext(job.project())
    project = context.project
    with job.lease.session() as db:
        turn, old = Slice(db, job.lease.job), read_state(db, project.id, Survey)
        doubtful = {issue.task: issue.digest or "" for issue in doubtful_labels(db, project.id)}
        made_from = [people.activity(db, project.id), count_verdicts(db, project.id), project.revision, doubtful]
        basis = digest(made_from)
        if old and old.basis == basis:
            return None
        if (rest := turn.rest_left(_REST)) > 0:
            enqueue(db, job.lease.job, rest)
            return None

    with job.stage("team"):
        with job.runtime.store.session() as db:
            persons, agreement = survey_team(db, context)
            data, digest_of = TrainingData.load(db, context), digests(db, project.id)
            author_of = people.sole_annotators(db, project.id, Source.PERSON)
            trials = read_state(db, project.id, Trials) or Trials()
            alternatives = read_state(db, project.id, Alternatives) or Alternatives()
        names = _names(job, [person.id for person in persons], old.names if old else {})
        if not doubtful.items() <= alternatives.digests.items():
            alternatives = _alternatives(context, data, doubtful)
        turn.cut_short = _hold_trials(context, data, author_of, digest_of, trials)

    with job.lease.session() as db:
        if get_project(db, project.id).forgotten_revision > project.revision:  # The examples quote deleted texts.
            return None
        survey = Survey("" if turn.cut_short else basis, project.revision, names, persons, agreement)
        for document in (survey, trials, alternatives):
            write_state(db, project.id, document)
        turn.end(db)
    return None if turn.cut_short else f"compared {len(persons)} people" if len(persons) > 1 else None


def study_team_now(runtime: Runtime, project_id: int) -> None:
    """Survey in this process if no job will: at first, and where one person labels."""
    project = runtime.store.project(project_id)
    with runtime.store.session() as db:
        survey = read_state(db, project_id, Survey)
        is_tended = survey and (survey.revision == project.revision or people.has_several_people(db, project_id))
    if project.connected and not is_tended:
        with holding(runtime.store, Job(project_id, JobName.TEAM)) as lease:
            study_team(JobContext(runtime, lease))


def _names(job: JobContext, persons: list[int], known: dict[int, str]) -> dict[int, str]:
    """People's names, which are asked for when somebody new appears. Without one, a person goes by their number."""
    studio = job.runtime.label_studio
    if not known.keys() >= set(persons):
        with suppress(LabelStudioError):
            known = known | studio.member_names(studio.project(job.project_id)["organization"])
    return {person: known[person] for person in persons if person in known}


def _hold_trials(
    context: ProjectContext, data: TrainingData, author_of: dict[int, int], digest_of: dict[int, str], trials: Trials
) -> bool:
    """Judge those who are due, the longest waiting first, for one slice. Returns whether some are left."""
    own_labels: dict[int, list[Example[Any]]] = defaultdict(list)
    for label in data.labels:
        if (author := author_of.get(int(label.document.id))) is not None:
            own_labels[author].append(label)
    judged = {person: own for person, own in own_labels.items() if len(own) >= FEWEST_LABELS}
    trials.by_person = {person: trial for person, trial in trials.by_person.items() if person in judged}

    deadline = time.monotonic() + SLICE_SECONDS
    for person in sorted(judged, key=lambda one: trials.by_person[one].at if one in trials.by_person else 0.0):
        others = [label for label in data.labels if author_of.get(int(label.document.id), person) != person]
        if len(others) < FEWEST_LABELS:
            trials.by_person.pop(person, None)
            continue
        latest = [
            (digest_of.get(int(one.document.id)), one.known_labels is None) for one in judged[person][-JUDGED_LABELS:]
        ]
        basis = digest([latest, int(math.log(len(others), _GROWTH)), context.config_hash])
        if person in trials.by_person and trials.by_person[person].basis == basis:
            continue
        if time.monotonic() > deadline:
            return True
        assessment = judge_by_models(context.trainer, judged[person], others, data.given)
        trials.by_person[person] = Trial(basis, time.time(), assessment)
    return False


def _alternatives(context: ProjectContext, data: TrainingData, doubtful: dict[int, str]) -> Alternatives:
    held_out = [label for label in data.labels if int(label.document.id) in doubtful]
    training = data.without(held_out).examples
    predicted = Fold(held_out, training).predict(context.trainer) if training and held_out else []
    rows = {
        int(label.document.id): context.kind.to_row(label.document, prediction.value)
        for label, prediction in predicted
        if prediction.value is not None
    }
    return Alternatives(doubtful, rows)
