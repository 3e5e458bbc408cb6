"""Fine-tuning with real processes and a real Label Studio, while someone labels."""

import pytest

from tests.encoders.tiny import write_tiny_bert
from tests.live.annotator import Annotator
from tests.live.harness import Stack, answers, until
from tutee.text.tokens import split

pytest.importorskip("torch", reason="It needs the extra tune: make test EXTRAS=dev,tune")

ANNOTATOR = Annotator.for_stock_project()


@pytest.mark.acceptance
def test_a_tuning_survives_its_worker_and_goes_live_while_labelling_goes_on(studio, tmp_path):
    words = sorted({text[start:end] for text in ANNOTATOR.answers for start, end in split(text)})
    bert, stack = write_tiny_bert(tmp_path / "bert", words), Stack(studio, tmp_path)
    pool = ANNOTATOR.tasks(0, 50, labelled=True) + ANNOTATOR.tasks(50, 150)
    project, _ = studio.make_project(ANNOTATOR.config(), pool)

    def is_tuning(report):
        return any(job["job"] == "tuning" and "done" in job for job in report["background"])

    with (
        stack.start("serve", "--port", stack.port),
        stack.start("scheduler"),
        stack.start("worker", "--queue", "rounds"),
        stack.start("worker", "--queue", "background"),
    ):
        until(lambda: answers(f"{stack.url}/ready"), what=stack.log.read_text)
        stack.tutee("connect", project, "--encoder", bert)
        stack.tutee("audit", project, "--earlier-random")
        with stack.start("worker", "--queue", "slow") as doomed:
            stack.tutee("retrain", project, "--tune")
            stack.wait(project, is_tuning)
            doomed.kill()
        with stack.start("worker", "--queue", "slow"):
            ANNOTATOR.label_next(studio, project, 3)
            stack.wait(project, lambda report: report["tuned"])
            assert "serves on it" in stack.tutee("retrain", project, "--tune", "--wait")
            served = ANNOTATOR.label_next(studio, project, 5)
            report = stack.wait(project, lambda report: report["tuned"] and report["trained_on"] > 45)
    assert all(task["predictions"] for task in served) and not report["errors"]
    assert "worker died" in stack.log.read_text()
