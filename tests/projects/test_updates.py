"""Every label is learned at once, by a quick update where the labels are many, and a refit follows."""

import pytest

from tests.projects.rig import CONFIG, TEXTS, answer, tasks
from tutee.kinds.slots.kind import SLOTS
from tutee.projects.reports import details
from tutee.store.work import JobName

PADDING = "Please see the notes. " * 25  # So that sixty labels are too many to fit in a round.
NOVEL = "zzyx ."


def long_tasks(start, stop, labelled=False):
    return [
        {"data": {"text": PADDING + text}, "annotations": [{"result": answer(PADDING + text)}] * labelled}
        for text in TEXTS[start:stop]
    ]


def rounds(rig):
    """Run what is due now, as annotators see it. Returns the model's number of labels."""
    rig.settle(within=0, poll=False, only=[JobName.ROUND])
    return rig.status()["trained_on"]


def spans(rig, text):
    [row] = details.predict(rig.runtime, rig.project, [text])
    return [(text[span["start"] : span["end"]], span["label"]) for span in row["spans"]]


def teach(rig, text, label="city"):
    [task] = rig.studio.add_tasks(rig.project, [{"data": {"text": text}}])
    return rig.studio.submit({"id": task}, answer(text, label))


@pytest.fixture
def large(rig):
    rig.start(long_tasks(0, 60, labelled=True) + long_tasks(60, 90), SLOTS.editor.config(["city", "desert"]))
    return rig


def test_each_label_is_learned_without_a_wait_unless_the_batch_is_fixed(rig):
    rig.start(tasks(0, 10, labelled=True) + tasks(10, 60), CONFIG)
    for count in (11, 12):
        rig.label()
        assert rounds(rig) == count
    rig.connect(rig.project, config={"batch": 3})
    rig.settle()
    for count in (12, 12, 15):
        rig.label()
        assert rounds(rig) == count
    assert not any(job.name == JobName.REFIT for job in rig.settle())


def test_an_update_learns_a_correction_and_one_refit_follows_several(large):
    assert spans(large, NOVEL) == []
    teach(large, NOVEL)
    assert rounds(large) == 61
    assert spans(large, NOVEL) == [("zzyx", "city")]
    large.label()
    assert rounds(large) == 62

    assert [job.name for job in large.settle()].count(JobName.REFIT) == 1
    refit = next(run for run in details.runs(large.runtime, large.project) if run["job"] == JobName.REFIT)
    assert refit["outcome"] == f"refitted model {large.status()['model']} on 62 labels"
    assert spans(large, NOVEL) == [("zzyx", "city")]


def test_a_label_that_comes_during_the_refit_is_not_lost_by_it(large):
    large.label()
    rounds(large)
    large.run(JobName.REFIT)
    teach(large, NOVEL)
    assert rounds(large) == 62
    assert spans(large, NOVEL) == [("zzyx", "city")]


def test_an_update_takes_a_labels_first_use_and_forgets_a_deleted_label(large):
    annotation = teach(large, NOVEL, "desert")
    assert rounds(large) == 61
    large.studio.delete_annotation(annotation["id"])
    assert rounds(large) == 60
    assert spans(large, NOVEL) == []
