import pytest

from tutee.core.config import TrainingConfig
from tutee.core.kind import Reading
from tutee.kinds.slots.kind import SLOTS
from tutee.simulation.curves import Curve
from tutee.simulation.experiment import Split, Trial, compare
from tutee.simulation.replay import Plan

pytestmark = pytest.mark.acceptance


def test_fifty_labels_make_a_useful_model_and_chosen_ones_a_better(corpora):
    files = (corpora / "slots" / "restaurant" / f"{part}.jsonl" for part in ("train", "test"))
    split = Split(*(SLOTS.read_labelled(file, Reading()).examples for file in files))
    trials = [
        Trial(TrainingConfig("slots", batch=10, encoder="english", seed=seed), split, Plan(50)) for seed in range(5)
    ]
    auto, chance = (Curve(points).mean("score")[-1] for points in compare(["auto", "random"], trials).values())
    assert chance >= 78
    assert auto >= 83.7  # What the CRFsuite loop has at 200 labels.
