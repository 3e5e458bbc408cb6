"""Keep the labels of shared tasks equal to the consensus of all the annotations that there are now.

One more annotation changes how reliable people have proved, and so may change other tasks' labels. The fit reads only
the stored ballots, and only the tasks whose ruling has changed are read again.
"""

from collections.abc import Mapping

from tutee.consensus.ballots import Ballot
from tutee.consensus.reliability import Consensus, fit
from tutee.projects.context import ProjectContext
from tutee.projects.sync.reading import SharedTask, read_stored_tasks
from tutee.store import labels
from tutee.store.ballots import BlindSpots, RuledBallot, load_ballots
from tutee.store.database import Transaction
from tutee.store.state import read_state, write_state


def update_consensus(db: Transaction, context: ProjectContext, changed: Mapping[int, Ballot | None]) -> dict[int, str]:
    """Fit the consensus with the `changed` ballots, and return their rulings. None is a task that is not shared now.

    The labels of the other shared tasks are brought up to date.
    """
    if not changed:
        return {}
    project = context.project
    stored = load_ballots(db, project.id)
    consensus, rulings = refit(stored, changed)

    moved = [task_id for task_id, old in stored.items() if task_id not in changed and old.ruling != rulings[task_id]]
    their_labels = labels.find_labels(db, project.id, moved)
    for task_id, shared in read_stored_tasks(db, context, moved).items():
        # A task whose ballot is no longer the stored one is about to be read again, with a later group of tasks.
        if isinstance(shared, SharedTask) and shared.poll.ballot == stored[task_id].ballot:
            labels.change_label(project, their_labels[task_id], shared.label(rulings[task_id]), text_changed=False)

    blind_spots = BlindSpots(consensus.blind_spots())
    if blind_spots != (read_state(db, project.id, BlindSpots) or BlindSpots()):
        write_state(db, project.id, blind_spots)
        labels.revise(project, 1)
    return rulings


def refit(stored: Mapping[int, RuledBallot], changed: Mapping[int, Ballot | None]) -> tuple[Consensus, dict[int, str]]:
    """The consensus of the stored ballots after some changes, and its rulings by task."""
    present = {task_id: old.ballot for task_id, old in stored.items()} | dict(changed)
    ballots = {task_id: ballot for task_id, ballot in sorted(present.items()) if ballot}
    consensus = fit([*ballots.values()])
    return consensus, dict(zip(ballots, consensus.rulings, strict=True))
