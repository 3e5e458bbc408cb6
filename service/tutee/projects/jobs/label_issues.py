"""The search for label issues, which follows an evaluation.

Comparing labels with one another is cheap, and is done each time. Testing every label against models trained without it
is dear, so after that the job rests eight times as long as it worked.
"""

from tutee.core.data import Example
from tutee.evaluation.contradictions import ContradictionFinder, contradictions
from tutee.evaluation.label_issues import IssueCause, LabelIssue, disagreement, near_copies, passed_over, worst_first
from tutee.projects.context import ProjectContext
from tutee.projects.jobs.slices import Slice
from tutee.projects.quality_state import ContradictionSearch, Judgement, LabelIssues, ListedIssue
from tutee.projects.reports.quality import LISTED_ISSUES
from tutee.projects.runtime import JobContext
from tutee.projects.sync.reading import SharedTask, read_stored_tasks
from tutee.projects.training_data import TrainingData
from tutee.store.ballots import shared_ids
from tutee.store.database import Transaction, get_project
from tutee.store.dismissals import list_dismissals
from tutee.store.labels import digests
from tutee.store.people import has_several_people
from tutee.store.state import delete_state, read_state, write_state
from tutee.store.work import Job, JobName, enqueue

_REST = 8.0
_RUNNING, _FINISHED = "running", "finished"


def find_label_issues(job: JobContext) -> str | None:
    """List the issues of the labels as they are now, after a slice of the search for contradictions if one is due."""
    context = ProjectContext(job.project())
    project, trainer = context.project, context.trainer
    with job.runtime.store.session() as db:
        turn = Slice(db, job.lease.job)
        digest_of = digests(db, project.id)
        data = TrainingData.load(db, context)
        running, finished = (read_state(db, project.id, ContradictionSearch, key) for key in (_RUNNING, _FINISHED))
        disagreements = _disagreements(db, context)
        suspects = _suspects(db, project.id, digest_of)

    is_due = project.latest is not None and not (finished and finished.revision == project.trained_revision)
    rest = turn.rest_left(_REST)
    if is_due and not running and rest <= 0:
        running = ContradictionSearch(project.trained_revision, digest_of)
    with job.stage("doubt"):
        if running and _search(context, data, running, digest_of, turn):
            finished = running
        contradicted = {each.name: each for each in (*_still_standing(finished, digest_of), *suspects)}
        issues = worst_first(
            contradicted.values(), near_copies(trainer, data.labels), disagreements, passed_over(trainer, data.labels)
        )

    with job.lease.session() as db:
        if get_project(db, project.id).forgotten_revision > project.revision:  # The reasons quote deleted texts.
            return None
        room = LISTED_ISSUES + len(list_dismissals(db, project.id))
        write_state(db, project.id, LabelIssues([_listed(issue, digest_of) for issue in issues[:room]]))
        if has_several_people(db, project.id):
            enqueue(db, Job(project.id, JobName.TEAM))
        if running:
            delete_state(db, project.id, ContradictionSearch, _RUNNING)
            write_state(db, project.id, running, _RUNNING if turn.cut_short else _FINISHED)
            turn.end(db)
        elif is_due:
            enqueue(db, job.lease.job, rest)
    if running and issues and not turn.cut_short:
        return f"found {len(issues)} doubtful labels among {len(data.labels)}"
    return None


def _search(
    context: ProjectContext, data: TrainingData, search: ContradictionSearch, digest_of: dict[int, str], turn: Slice
) -> bool:
    """Take the search a slice further, and say whether it has ended.

    It keeps to the labels that it began with, so that it ends while people go on labelling.
    """
    labels = [label for label in data.labels if _is_unchanged(label.document.id, search, digest_of)]
    finder = ContradictionFinder(context.trainer, [*data.given, *data.machine, *labels], labels)
    for label, prediction in turn.predict(context.trainer, finder.first_folds(), search.first):
        search.first[label.document.id] = finder.opinion(label, prediction)
    if not turn.cut_short:
        for label, prediction in turn.predict(context.trainer, finder.second_folds(search.first), search.second):
            search.second[label.document.id] = finder.opinion(label, prediction)
    if not turn.cut_short:
        search.found = contradictions(search.first, search.second)
        search.first, search.second = {}, {}
    return not turn.cut_short


def _is_unchanged(name: str, search: ContradictionSearch, digest_of: dict[int, str]) -> bool:
    return int(name) in search.digests and search.digests[int(name)] == digest_of.get(int(name))


def _still_standing(search: ContradictionSearch | None, digest_of: dict[int, str]) -> list[LabelIssue]:
    return [issue for issue in search.found if _is_unchanged(issue.name, search, digest_of)] if search else []


def _suspects(db: Transaction, project_id: int, digest_of: dict[int, str]) -> list[LabelIssue]:
    """The labels behind a tripped gate that the best model contradicts. Many wrong labels hide from cross-fitting."""
    judgement = read_state(db, project_id, Judgement)
    return [
        LabelIssue(str(suspect.task), suspect.chance, IssueCause.CONTRADICTED, suspect.reason)
        for suspect in (judgement.suspects if judgement else ())
        if suspect.chance and suspect.digest == digest_of.get(suspect.task)
    ]


def _disagreements(db: Transaction, context: ProjectContext) -> list[LabelIssue]:
    """The worst of the tasks on which the consensus leaves something in dispute."""
    issues = []
    disputed = shared_ids(db, context.project.id, least_doubt=1, limit=2 * LISTED_ISSUES)
    for shared in read_stored_tasks(db, context, disputed).values():
        if isinstance(shared, SharedTask):
            first, *others = (Example(shared.poll.document, opinion.value) for opinion in shared.poll.opinions)
            issues.append(disagreement(context.kind, first, others))
    return [issue for issue in issues if issue]


def _listed(issue: LabelIssue, digest_of: dict[int, str]) -> ListedIssue:
    task, other = int(issue.name), int(issue.other) if issue.other else None
    return ListedIssue(task, issue.cause, issue.reason, other, digest_of.get(task), digest_of.get(other or 0))
