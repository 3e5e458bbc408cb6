"""The Team page and the round's consensus at scale, on the fake Label Studio with simulated annotators.

python -m benchmarks.team_page [TASKS [LABELLED]]
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from random import Random
from statistics import median

from tests.projects.rig import TEXTS, Rig
from tests.team.helpers import CONFIG, careful, long_cities, no_days
from tutee.projects.context import ProjectContext
from tutee.projects.sync.merging import update_consensus
from tutee.projects.sync.reconcile import catch_up
from tutee.store.work import JobName
from tutee_server.http.app import create_app

PEOPLE = 20


def milliseconds(action: Callable[[], object]) -> str:
    """The medians of nine runs."""
    walls, processors = [], []
    for _ in range(9):
        wall, processor = time.perf_counter(), time.thread_time()
        action()
        walls.append(1000 * (time.perf_counter() - wall))
        processors.append(1000 * (time.thread_time() - processor))
    return f"{median(walls):.0f} ms ({median(processors):.0f} ms of processor time)"


def main(tasks: int = 100_000, labelled: int = 5000) -> None:
    random = Random(0)
    with tempfile.TemporaryDirectory() as home, Rig(Path(home)) as rig:
        people = [rig.studio, *(rig.studio.colleague(str(number)) for number in range(1, PEOPLE))]
        texts = [f"{number} {TEXTS[number % len(TEXTS)]}" for number in range(tasks)]
        project, ids = rig.studio.make_project(CONFIG, [{"data": {"text": text}} for text in texts])
        for task_id, text in zip(ids[:labelled], texts, strict=False):
            for person in random.sample(people, 2):
                person.submit({"id": task_id}, random.choices([careful, long_cities, no_days], [8, 1, 1])[0](text))
        rig.connect(project, config={"learner": "rapier"}, poll_only=True)
        catch_up(rig.runtime, project, whole_pool=True)
        rig.run(JobName.TEAM)
        print(f"{tasks:,} tasks, of which {labelled:,} are labelled by two of {PEOPLE} people")

        client = create_app(rig.runtime).test_client()

        def open_page() -> None:
            page = client.get(f"/projects/{project}/team", auth=("", rig.runtime.secret))
            assert page.text.count("This is right") >= 20 and f"user{PEOPLE}@" in page.text

        def refit() -> None:
            with rig.store.session() as db:
                update_consensus(db, ProjectContext(rig.store.project(project)), {0: None})

        print("The Team page:", milliseconds(open_page))
        print("A refit, in a round that takes in a shared task:", milliseconds(refit))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
