import json

import pytest
from click.testing import CliRunner

from tutee.core.kind import Reading
from tutee.kinds.forms.kind import FORMS
from tutee.kinds.slots.kind import SLOTS
from tutee.kinds.trees.kind import TREES
from tutee.semisupervised.cotraining import Cotraining
from tutee.training.model_file import read_model
from tutee_server.cli.main import main


def tutee(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def trees(tmp_path):
    """The command's arguments. The pool holds the development sentences too."""
    examples = TREES.read_labelled(TREES.sample.labelled, Reading()).examples
    TREES.write_labelled(tmp_path / "seed.mrg", examples[:20])
    TREES.write_labelled(tmp_path / "dev.mrg", examples[50:])
    files = [tmp_path / "seed.mrg", TREES.sample.labelled, "--dev", tmp_path / "dev.mrg", "--out", tmp_path / "model"]
    return ["cotrain", "trees", *files, "--learners", "collins,ltag", "--rounds", 3, "--cache", 10, "--json"]


def test_the_model_written_is_the_first_learners_of_the_best_round(trees, tmp_path):
    result = tutee(*trees)
    curve = [json.loads(line) for line in result.stdout.splitlines()]
    assert [point["round"] for point in curve] == [0, 1, 2, 3]
    assert "30 of 64 unlabelled" in result.stderr
    (kept,) = [point for point in curve if point["kept"]]
    assert kept["score"] == max(point["score"] for point in curve)
    assert read_model(tmp_path / "model")[0].config.learner == "collins"
    evaluated = json.loads(tutee("evaluate", tmp_path / "model", tmp_path / "dev.mrg", "--json").stdout)
    assert evaluated["score"] == kept["score"]
    assert not (tmp_path / "model.checkpoint").exists()


def interrupt(arguments, monkeypatch):
    run_round = Cotraining.run_round
    with monkeypatch.context() as patch:
        patch.setattr("tutee.semisupervised.run._WORK_FOR_A_SAVE", 0)

        def up_to_two(self, state, pool):
            if state.round == 2:
                raise KeyboardInterrupt
            return run_round(self, state, pool)

        patch.setattr(Cotraining, "run_round", up_to_two)
        assert tutee(*arguments).exit_code == 1


def test_an_interrupted_run_resumes_and_ends_as_a_whole_one_does(trees, monkeypatch):
    whole = tutee(*trees)
    interrupt(trees, monkeypatch)
    resumed = tutee(*trees)
    assert "Resuming after round 2" in resumed.stderr
    assert "Round 2 of" not in resumed.stderr
    assert resumed.stdout == whole.stdout


def test_a_checkpoint_of_another_run_or_a_damaged_one_is_not_used(trees, tmp_path, monkeypatch):
    interrupt(trees, monkeypatch)
    assert "Starting afresh" in tutee(*trees, "--seed", 1, "--rounds", 1).stderr
    (tmp_path / "model.checkpoint").write_bytes(b"PK, but no more")
    assert "Starting afresh" in tutee(*trees, "--rounds", 1).stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--learners", "collins,crf"], "no learner 'crf' for trees"),
        (["--learners", "collins,ltag,pcfg"], "Give two"),
        (["--select", "best"], "no selection method 'best'"),
        (["--learners", "collins", "--select", "difference"], "compares two learners"),
        (["--select", "top", "--threshold", 0.5], "--share"),
        (["--exclude", TREES.sample.labelled], "no usable text"),
        (["--out", TREES.sample.labelled], "would overwrite"),
    ],
)
def test_a_mistake_gets_its_cause(trees, tmp_path, options, message):
    result = tutee(*trees, *options)
    assert result.exit_code == 1
    assert message in result.stderr
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (SLOTS, ["--learners", "crf,rapier", "--threshold", 0.3]),
        (FORMS, ["--learners", "chill,beam", "--facts", FORMS.sample.options["facts"]]),
    ],
)
def test_slots_and_forms_are_co_trained_too(kind, options, tmp_path):
    seed, model = tmp_path / "seed.jsonl", tmp_path / "model"
    kind.write_labelled(seed, kind.read_labelled(kind.sample.pool, Reading()).examples[:12])
    settings = ["--encoder", "none", "--rounds", 2, "--cache", 8, "--json"]
    result = tutee("cotrain", kind.name, seed, kind.sample.pool, "--out", model, *options, *settings)
    assert json.loads(result.stdout.splitlines()[-1])["taught"] > 0
    assert len(tutee("predict", model, seed).stdout.splitlines()) == 12
