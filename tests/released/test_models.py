"""Model files of released versions give the predictions that they gave then."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from tutee.core.kind import Reading
from tutee.training.model_file import read_model
from tutee_server.cli.main import main

MODELS = sorted(Path(__file__).parent.glob("models-*/*.tutee"))
RELEARNED = Path(__file__).parent / "models-1" / "ltag.tutee"  # Today's `ltag` is another parser.
MODELS.remove(RELEARNED)


@pytest.mark.parametrize("model", MODELS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_released_model_predicts_what_it_did(model):
    recorded = model.with_suffix(".jsonl")
    printed = CliRunner().invoke(main, ["predict", str(model), str(recorded)], catch_exceptions=False).stdout
    for now, then in zip(printed.splitlines(), recorded.read_text().splitlines(), strict=True):
        now, then = json.loads(now), json.loads(then)
        assert now["certainty"] == pytest.approx(then.pop("certainty"), abs=0.02)  # Processors round differently.
        assert {key: now[key] for key in then} == then


def test_a_released_ltag_model_becomes_the_model_of_all_its_trees():
    trainer, opened = read_model(RELEARNED)
    trees = trainer.kind.read_labelled(trainer.kind.sample.labelled, Reading()).examples
    recorded = trainer.kind.read_labelled(RELEARNED.with_suffix(".jsonl"), Reading()).examples
    documents = [example.document for example in recorded]
    assert opened.predict(documents) == trainer.fit(trees).predict(documents)
    guesses = [guess.value for guess in opened.predict([example.document for example in trees])]
    assert trainer.kind.report(trees, guesses, trainer.resources)["score"] > 85
