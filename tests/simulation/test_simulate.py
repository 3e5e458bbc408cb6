import json
from itertools import pairwise

import pytest
from click.testing import CliRunner

from tutee.core.config import TrainingConfig
from tutee.core.kind import Reading
from tutee.kinds import find_kind
from tutee.kinds.slots.kind import SLOTS
from tutee.simulation.experiment import make_splits
from tutee.simulation.replay import Plan, replay
from tutee.training.trainer import make_trainer
from tutee_server.cli.main import main

QUICK = ["--encoder", "none", "--bootstrap", "5", "--budget", "15", "--trials", "2", "--jobs", "1"]


@pytest.fixture(scope="module")
def postings():
    return SLOTS.read_labelled(SLOTS.sample.pool, Reading()).examples


def simulate(*arguments, kind="slots", file=SLOTS.sample.pool):
    return CliRunner().invoke(main, ["simulate", kind, str(file), *QUICK, *map(str, arguments)])


def rows_of(result):
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


def rounds(strategy, pool, plan, head_start=()):
    return list(
        replay(
            make_trainer(TrainingConfig("slots", strategy=strategy, batch=10, encoder="none")), pool, plan, head_start
        )
    )


def test_strategies_share_their_check_tasks_and_differ_in_the_rest(postings):
    auto, chance = (rounds(name, postings[:80], Plan(25, 5))[-1] for name in ("auto", "random"))
    checks = [[one for one, check in zip(last.labelled, last.checks, strict=True) if check] for last in (auto, chance)]
    assert checks[0] == checks[1] and len(checks[0]) == 9
    assert set(auto.labelled) != set(chance.labelled)
    assert sum(rounds("auto", postings[:80], Plan(25, 5, checks=False))[-1].checks) == 5


@pytest.mark.parametrize("shortlist", [None, 4])
def test_a_small_pool_is_labelled_to_its_end(postings, shortlist):
    trial = rounds("auto", postings[:22], Plan(100, 5, shortlist=shortlist), head_start=postings[50:53])
    assert [len(one.labelled) for one in trial] == [5, 15, 22]
    assert set(trial[-1].context.examples) == {*postings[:22], *postings[50:53]}
    assert all(later.labelled[: len(one.labelled)] == one.labelled for one, later in pairwise(trial))


def test_a_check_costs_all_its_parts_and_a_suggestion_only_its_mistakes(postings):
    first, second = rounds("auto", postings[:80], Plan(40, 30, checks=False))
    assert first.edits == sum(len(one.value.parts) for one in first.labelled)
    guesses = first.context.model.predict([one.document for one in second.labelled[30:]])
    wrong = [
        {*guess.value.parts} ^ {*one.value.parts} for guess, one in zip(guesses, second.labelled[30:], strict=True)
    ]
    assert second.edits - first.edits == sum(len({part.place for part in parts}) for parts in wrong) > 0


def test_folds_test_each_example_once_and_never_train_on_it(postings):
    folds = make_splits(postings[:23], 5, seed=0)
    assert sorted(one.document.id for fold in folds for one in fold.test) == [one.document.id for one in postings[:23]]
    assert all(len(fold.pool) + len(fold.test) == len({*fold.pool, *fold.test}) == 23 for fold in folds)


def test_json_has_a_line_for_each_strategy_and_round_whatever_the_jobs():
    alone, spread = (rows_of(simulate("--json", "--jobs", jobs)) for jobs in (1, 2))
    assert [(row["strategy"], row["examples"]) for row in alone] == [
        (s, n) for s in ("auto", "random") for n in (5, 10, 15)
    ]
    assert all(row.pop("round_cpu_s") > 0 for row in alone + spread)
    assert alone == spread
    assert alone[0]["words"] < alone[2]["words"] and alone[0]["score"] < alone[2]["score"] <= alone[2]["high"]


def test_tables_and_a_plot(tmp_path):
    result = simulate(SLOTS.sample.pool, "--strategy", "certainty", "--trials", 1, "--plot", tmp_path / "curves.png")
    assert all(word in result.stdout for word in ("F1 by examples", "certainty", "area", "saved", "pre-filling"))
    assert (tmp_path / "curves.png").read_bytes().startswith(b"\x89PNG")


def test_other_kinds_and_scoring_only_some_rounds():
    options = ["--learner", "pcfg", "--batch", 2, "--score-every", 3, "--no-baseline", "--trials", 1, "--json"]
    options += ["--pace", "1,0,2"]
    rows = rows_of(simulate(*options, kind="trees", file=find_kind("trees").sample.labelled))
    assert [row["examples"] for row in rows] == [5, 11, 15]
    assert rows[-1]["seconds"] == 15 + 2 * rows[-1]["edits"]
    assert rows[-1]["parts"] > 15 and rows[-1]["low"] is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--strategy", "auto,best"], "no strategy 'best'"),
        (["--budget", 3], "less than --bootstrap"),
        (["--pace", "2,fast"], "a task, a word and an edit"),
        (["--pace", "0,0,0"], "a task, a word and an edit"),
        (["--folds", 999], "cannot make 999 folds"),
        ([SLOTS.sample.pool, "--folds", 3], "either TEST or --folds"),
        (["--plot", "curves.doc"], "End the name in"),
        (["--plot", "no/such/curves.png"], "no folder"),
    ],
)
def test_a_mistake_gets_one_line(arguments, message):
    result = simulate(*arguments)
    assert result.exit_code == 1 and message in result.stderr.splitlines()[-1]
