"""How far the correcting of a corpus has come, and how many errors it probably still has.

The estimate rests on the front of the tasks' one random order, as far as people have looked at all of it. Every task
is shown in the same way, so one that came up for its doubts counts there just as a check task does.
"""

from typing import TypedDict

from tutee.evaluation.estimate import FEWEST_CHECKS, wilson
from tutee.evaluation.stopping import Recommendation
from tutee.projects.correcting.state import Reviews, Search
from tutee.store import corpora, queue
from tutee.store.database import Transaction
from tutee.store.state import read_state
from tutee.store.tables.projects import Project

_RECENT = 50
_FEW = 1  # Corrections among so many recent reviews, at which looking further hardly pays.
_QUANTILE = 1.96


class ErrorRate(TypedDict):
    """The share of the file's items that were wrong, with its 95% interval, in 0-100."""

    share: float
    low: float
    high: float


class CorrectionReport(TypedDict):
    reviewed: int
    corrected: int
    checks: int  # The reviewed items that are a random sample of the corpus.
    error_rate: ErrorRate | None
    summary: str
    searching: bool  # Whether the order may still improve.
    advice: Recommendation
    advice_summary: str


def correction_report(db: Transaction, project: Project, open_tasks: int) -> CorrectionReport | None:
    """None if the project corrects no corpus."""
    if not project.corrects:
        return None
    project_id = project.id
    reviews = read_state(db, project_id, Reviews) or Reviews()
    corrected = {task: review.corrected for task, review in reviews.tasks}
    taken = [entry.task_id for entry in queue.taken_entries(db, project_id)]
    sample = [corrected[task] for task in corpora.random_front(db, project_id, taken) if task in corrected]
    searching = not (read_state(db, project_id, Search) or Search()).is_finished
    rate, summary = _error_rate(project_id, sample, reviews.corrected, len(corrected), open_tasks)
    advice, advice_summary = _advice(list(corrected.values())[-_RECENT:], searching, open_tasks)
    return CorrectionReport(
        reviewed=len(corrected),
        corrected=reviews.corrected,
        checks=len(sample),
        error_rate=rate,
        summary=summary,
        searching=searching,
        advice=advice,
        advice_summary=advice_summary,
    )


def _error_rate(
    project_id: int, sample: list[bool], corrected: int, reviewed: int, open_tasks: int
) -> tuple[ErrorRate | None, str]:
    if reviewed and not open_tasks:
        share = 100 * corrected / reviewed
        return ErrorRate(share=share, low=share, high=share), f"{share:.1f}% of the items needed a correction."
    if len(sample) < FEWEST_CHECKS:
        return None, (
            f"Too few items have been drawn at random for a figure: {len(sample)} of {FEWEST_CHECKS}. "
            f"Keep going, or queue more with `tutee audit {project_id} {FEWEST_CHECKS}`."
        )
    share = sum(sample) / len(sample)
    low, high = (max(0.0, bound) for bound in wilson(share, len(sample), _QUANTILE))
    fewest, most = (min(open_tasks, max(0, round(one * (reviewed + open_tasks)) - corrected)) for one in (low, high))
    return ErrorRate(share=100 * share, low=100 * low, high=100 * high), (
        f"{sum(sample):,} of {len(sample):,} items that were drawn at random needed a correction. So {low:.1%} to "
        f"{high:.1%} of the file was wrong, with 95% confidence, and {fewest:,} to {most:,} errors are left."
    )


def _advice(recent: list[bool], searching: bool, open_tasks: int) -> tuple[Recommendation, str]:
    if not open_tasks:
        return Recommendation.STOP, "No item is left to look at."
    if len(recent) < _RECENT:
        return Recommendation.UNKNOWN, f"Too early to say: advice follows {_RECENT} reviews."
    found = f"{sum(recent)} of the last {len(recent)} items needed a correction."
    if sum(recent) > _FEW or searching:
        return Recommendation.CONTINUE, found
    return Recommendation.STOP, f"{found} The errors that are left are hardly easier to find than by reading it all."
