"""Second opinions and people's names, against a real Label Studio."""

import json

from tests.projects.rig import Rig
from tests.team.helpers import SYNC, careful, start


def test_a_second_person_is_served_the_task_blind_and_the_first_is_not(studio, tmp_path):
    with Rig(tmp_path, studio) as rig:
        start(rig, 12)
        first = {task["id"] for task in rig.label(4, result=careful)}
        rig.tutee("team", rig.project, "--second-opinions", 0.5)
        rig.settle(within=0, only=SYNC)
        assert studio.next_task(rig.project)["id"] not in first

        second = studio.colleague("second")
        [task] = rig.label(1, second, careful)
        assert task["id"] in first and not task["annotations"]
        assert [prediction["result"] for prediction in task["predictions"]] == [[]]

        rig.tutee("team", rig.project, "--second-opinions", 0)
        rig.settle(within=0, only=SYNC)
        assert second.next_task(rig.project)["id"] not in first
        report = json.loads(rig.tutee("team", rig.project, "--json"))
        assert report["agreement"]["tasks"] == 1
        assert all("@" in person["name"] for person in report["people"])
