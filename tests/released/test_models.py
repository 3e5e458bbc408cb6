"""Model files of released versions give the predictions that they gave then."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from tutee_server.cli.main import main

MODELS = sorted(Path(__file__).parent.glob("models-*/*.tutee"))


@pytest.mark.parametrize("model", MODELS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_released_model_predicts_what_it_did(model):
    recorded = model.with_suffix(".jsonl")
    printed = CliRunner().invoke(main, ["predict", str(model), str(recorded)], catch_exceptions=False).stdout
    for now, then in zip(printed.splitlines(), recorded.read_text().splitlines(), strict=True):
        now, then = json.loads(now), json.loads(then)
        assert now["certainty"] == pytest.approx(then.pop("certainty"), abs=0.02)  # Processors round differently.
        assert {key: now[key] for key in then} == then
