"""The main job, from a pool to a good model, as any installation must do it."""

from tutee.selection.checks import checks_due
from tutee.selection.planning import CHECK_REASON


def run_main_job(stack, annotator, count, pool_size=None):
    """Labels five tasks, then one at a time, and checks that each is served as tutee said. Returns the project."""
    studio, pool = stack.studio, annotator.pool_file(stack.folder, pool_size)
    project = stack.new("slots", pool, "--labels", ",".join(annotator.labels))
    report = stack.wait(project, lambda report: report["state"] == "idle" and not report["background"])
    assert report["model"] is None
    assert report["reasons"][:5] == [CHECK_REASON] * 5

    suggested = []
    for labelled in range(5, count + 1):
        step = 5 if labelled == 5 else 1
        assert studio.queue(project) == report["queue"]
        served = annotator.label_next(studio, project, step)
        assert [task["id"] for task in served] == report["queue"][:step]
        for task, reason in zip(served, report["reasons"], strict=False):
            [prediction] = task["predictions"]
            if reason == CHECK_REASON:
                assert prediction["result"] == []
            else:
                assert all(0 <= region["score"] <= 1 for region in prediction["result"])
                suggested.append(task)
        stack.settled(project, trained_on=labelled)
        report = stack.wait(project, lambda report: report["state"] == "idle" and not report["background"])

    assert (report["labelled"], report["ranked"]) == (count, report["pool"])
    assert report["checks"] == checks_due(count, 5)
    assert report["errors"] == report["warnings"] == report["problems"] == []
    return project, suggested
