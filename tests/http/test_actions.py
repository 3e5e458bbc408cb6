import pytest

from tests.projects.rig import tasks
from tutee_server.http.app import create_app


@pytest.mark.parametrize("action", ["dismiss", "undismiss", "team/unsettle"])
def test_an_action_takes_any_task_id_that_the_store_can_hold(rig, action):
    rig.start(pool=tasks(0, 5))
    client = create_app(rig.runtime).test_client()

    def error(task):
        address = f"/api/projects/{rig.project}/{action}"
        return client.post(address, json={"task": task}, auth=("", rig.runtime.secret)).json["error"]

    assert "5000000000" in error(5_000_000_000)
    assert "whole number" in error(10**19)
    assert "whole number" in error("twelve")
