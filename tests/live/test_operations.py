"""What operators rely on, where it takes real processes or the real Label Studio."""

import httpx

from tests.live.annotator import Annotator
from tests.live.harness import Stack


def test_a_worker_exports_the_pool_for_the_api(stack, studio):
    annotator = Annotator.for_stock_project()
    project, _ = studio.make_project(annotator.config(), annotator.tasks(0, 6, labelled=True) + annotator.tasks(6, 16))
    stack.tutee("connect", project, "--encoder", "none")
    stack.settled(project, trained_on=6)
    address = f"{stack.url}/api/projects/{project}/export/pool.jsonl"
    response = httpx.get(address, auth=("", stack.runtime.secret), timeout=180, trust_env=False)
    assert len(response.text.splitlines()) == 16
    assert "6 filled in by people, 10 by model" in response.headers["X-Tutee-Notes"]


def test_a_personal_access_token_works_from_a_file(studio, tmp_path):
    (tmp_path / "key").write_text(studio.colleague("ops").call("POST", "token/")["token"] + "\n")
    project, _ = studio.make_project(Annotator.for_stock_project().config(), [])
    stack = Stack(studio, tmp_path, LABEL_STUDIO_API_KEY="", LABEL_STUDIO_API_KEY_FILE=str(tmp_path / "key"))
    assert "Connected" in stack.tutee("connect", project, "--poll-only")
