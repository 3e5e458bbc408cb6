"""The time that suggestions have saved a team, at the pace that its own lead times show."""

from typing import TypedDict

from tutee.evaluation.effort import FEWEST_TIMED, Pace, TimedTask, fit_pace
from tutee.store.database import Transaction
from tutee.store.labels import latest_timed, total_effort

_MOST_TIMED = 500  # The latest, since people get quicker.


class TimeReport(TypedDict):
    """Times are in seconds, and modelled: a task that was left open does not swell them."""

    pace: dict[str, float]
    timed: int  # The tasks that the pace is fitted to.
    spent: float
    saved: float  # Against marking every part unaided. It is negative if correcting has been more work than that.
    summary: str


def time_report(db: Transaction, project_id: int) -> TimeReport | None:
    """None until enough tasks have been timed."""
    timed = [TimedTask(*task) for task in latest_timed(db, project_id, _MOST_TIMED)]
    if len(timed) < FEWEST_TIMED:
        return None
    pace = fit_pace(timed)
    tasks, words, parts, edits = total_effort(db, project_id)
    spent, unaided = pace.seconds(tasks, words, edits), pace.seconds(tasks, words, parts)
    return TimeReport(
        pace=pace._asdict(),
        timed=len(timed),
        spent=spent,
        saved=unaided - spent,
        summary=_summary(pace, spent, unaided),
    )


def _summary(pace: Pace, spent: float, unaided: float) -> str:
    difference = abs(unaided - spent)
    return (
        f"Suggestions have {'saved' if spent <= unaided else 'cost'} about {_in_words(difference)}, "
        f"{difference / unaided:.0%} of the {_in_words(unaided)} that these labels would take without them. "
        f"People take {pace.task:.1f} s a task, {pace.word:.2f} s a word and {pace.edit:.1f} s an edit."
    )


def _in_words(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"
