"""The team's report, as `tutee team`, the API and the Team page all give it. Reads only the store.

Scores and shares are in 0-100. Summaries and examples are plain text, which may quote users' words.
"""

from dataclasses import asdict
from typing import TypedDict

from tutee.consensus.habits import Habit, HabitKind
from tutee.core.data import Json
from tutee.core.errors import TuteeError
from tutee.core.settings import Settings
from tutee.projects.reports.quality import TaskLink
from tutee.projects.team.review import OUTVOTED, doubtful_labels
from tutee.projects.team.state import Person, Survey, Trial, Trials
from tutee.store import team
from tutee.store.ballots import count_shared
from tutee.store.database import Transaction
from tutee.store.labels import count_labels
from tutee.store.state import read_state
from tutee.store.tables.labels import Source
from tutee.store.tables.projects import Project
from tutee.store.tables.team import Standing

_WARNINGS = 3


class AccuracyReport(TypedDict):
    score: float
    low: float  # With `high`, the 95% interval.
    high: float
    tasks: int
    against: str  # gold, colleagues or models.


class ExampleReport(TaskLink):
    text: str


class HabitReport(TypedDict):
    kind: str  # A HabitKind.
    summary: str
    evidence: str
    examples: list[ExampleReport]


class PersonReport(TypedDict):
    id: int  # Label Studio's id of the user.
    name: str
    standing: str
    labels: int
    seconds: float | None  # The median time for a task.
    changed: float | None  # The share of suggestions that they changed.
    accuracy: AccuracyReport | None
    habits: list[HabitReport]


class TeamReport(TypedDict):
    """The keys are public, and docs/teams.md explains them."""

    project: int
    current: bool  # Whether `people` and `agreement` take in every change to the labels.
    people: list[PersonReport]
    agreement: Json | None  # The fields of `state.Agreement`.
    disputed: int
    outvoted: int
    doubtful: int
    settled: int
    second_opinions: float  # The share that is asked for,
    waiting: int  # and how many tasks wait for one.
    gold: int


def team_report(db: Transaction, settings: Settings, project: Project) -> TeamReport:
    survey, trials = read_state(db, project.id, Survey), read_state(db, project.id, Trials) or Trials()
    standings, disputed = team.standings(db, project.id), count_shared(db, project.id, least_doubt=1)

    def described(habit: Habit) -> HabitReport:
        examples = [
            ExampleReport(task=int(task), link=settings.task_link(project.id, int(task)), text=text)
            for task, text in habit.cases
        ]
        return HabitReport(kind=habit.kind, summary=habit.summary, evidence=habit.evidence, examples=examples)

    people = [
        PersonReport(
            id=person.id,
            name=name_of(survey, person.id),
            standing=standings.get(person.id, Standing.NORMAL),
            labels=person.labels,
            seconds=person.seconds,
            changed=100 * person.changed / person.suggestions if person.suggestions else None,
            accuracy=_accuracy(person, trials.by_person.get(person.id)),
            habits=[described(habit) for habit in _habits(person, trials.by_person.get(person.id))],
        )
        for person in (survey.people if survey else ())
    ]
    return TeamReport(
        project=project.id,
        current=survey is not None and survey.revision == project.revision,
        people=sorted(people, key=lambda person: -person["labels"]),
        agreement=asdict(survey.agreement) if survey and survey.agreement else None,
        disputed=disputed,
        outvoted=count_shared(db, project.id, OUTVOTED) - disputed,
        doubtful=len(doubtful_labels(db, project.id)),
        settled=team.count_verdicts(db, project.id),
        second_opinions=100 * (team.second_opinion_share(db, project.id) or 0),
        waiting=len(team.waiting_second_opinions(db, project.id)),
        gold=count_labels(db, project.id, Source.GOLD),
    )


def team_warnings(db: Transaction, project_id: int) -> list[str]:
    """For the status: the habits of people about whom the lead has decided nothing."""
    if (survey := read_state(db, project_id, Survey)) is None:
        return []
    trials, standings = read_state(db, project_id, Trials) or Trials(), team.standings(db, project_id)
    return [
        f"{name_of(survey, person.id)} {habits[0].summary}. See `tutee team {project_id}`."
        for person in survey.people
        if standings.get(person.id, Standing.NORMAL) == Standing.NORMAL
        and (habits := _habits(person, trials.by_person.get(person.id)))
    ][:_WARNINGS]


def name_of(survey: Survey | None, person: int) -> str:
    return (survey.names if survey else {}).get(person, f"User {person}")


def find_person(db: Transaction, project_id: int, name: str) -> int:
    """A person's id, from that id or from their name."""
    survey = read_state(db, project_id, Survey)
    names = survey.names if survey else {}
    if name.isdecimal() and len(name) < 10:
        return int(name)
    for person, known in names.items():
        if known.casefold() == name.casefold():
            return person
    raise TuteeError(
        f"Nobody in project {project_id} is called {name!r}. Give a name or an id from `tutee team {project_id}`."
    )


def _accuracy(person: Person, trial: Trial | None) -> AccuracyReport | None:
    """By the best reference that has enough of their tasks."""
    references = {"gold": person.on_gold, "colleagues": person.on_shared, "models": trial.assessment if trial else None}
    for against, assessment in references.items():
        if assessment and assessment.accuracy:
            score, low, high = assessment.accuracy
            return AccuracyReport(score=score, low=low, high=high, tasks=assessment.tasks, against=against)
    return None


def _habits(person: Person, trial: Trial | None) -> list[Habit]:
    """Each once, and the particular ones first."""
    found = [*(person.on_shared.habits if person.on_shared else ()), *(trial.assessment.habits if trial else ())]
    distinct: dict[tuple[str, str], Habit] = {}
    for habit in [person.accepts, *found] if person.accepts else found:
        key = habit.label if habit.kind == HabitKind.OMITS else habit.summary.removeprefix("often ")
        distinct.setdefault((habit.kind, key or ""), habit)
    return sorted(
        distinct.values(), key=lambda habit: (habit.kind != HabitKind.OMITS, habit.kind == HabitKind.CARELESS)
    )
