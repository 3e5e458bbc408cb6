import json

import click
import pytest
from click.testing import CliRunner

from tests.slots.helpers import postings
from tutee.core.config import TrainingConfig
from tutee.core.errors import TuteeError
from tutee.kinds.slots.kind import SLOTS
from tutee.kinds.slots.limits import MAX_CHARACTERS
from tutee.training.configuring import configure
from tutee_server.cli import options
from tutee_server.cli.main import main
from tutee_server.cli.output import print_table


def tutee(*arguments, status=0, stdin=None):
    result = CliRunner().invoke(main, list(map(str, arguments)), input=stdin, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def rows(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("commands")
    SLOTS.write_labelled(folder / "few.jsonl", postings()[:4])
    SLOTS.write_labelled(folder / "train.jsonl", postings()[:60])
    SLOTS.write_labelled(folder / "test.jsonl", postings()[-30:])
    tutee("train", "slots", folder / "train.jsonl", "--out", folder / "model", "--encoder", "none")
    return folder


def test_predict_keeps_the_order_and_rank_sorts_it(folder):
    predicted = rows(tutee("predict", folder / "model", folder / "test.jsonl"))
    assert [row["id"] for row in predicted] == [example.document.id for example in postings()[-30:]]
    assert {tuple(row) for row in predicted} == {("id", "text", "certainty", "spans", "template", "record")}
    ranked = rows(tutee("rank", folder / "model", folder / "test.jsonl", "--top", 5))
    assert ranked == sorted(predicted, key=lambda row: row["certainty"])[:5]


def test_evaluate_gives_figures_by_label(folder):
    (report,) = rows(tutee("evaluate", folder / "model", folder / "test.jsonl", "--json"))
    assert 50 < report["score"] < 100
    assert set(report["labels"]) == set(SLOTS.sample.labels)
    assert f"F1 {report['score']:.1f} on 30" in tutee("evaluate", folder / "model", folder / "test.jsonl").stdout


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv", "out.xlsx"])
def test_predictions_are_a_labelled_file(folder, name):
    tutee("predict", folder / "model", folder / "test.jsonl", "--out", folder / name)
    assert rows(tutee("evaluate", folder / "model", folder / name, "--json"))[0]["score"] == 100


def test_an_unusable_row_does_not_stop_predict(folder):
    given = [{"id": 1}, {"id": 2, "text": "a" * (MAX_CHARACTERS + 1)}, {"id": 3, "text": "Carpenter wanted in Leeds."}]
    result = tutee("predict", folder / "model", "-", "--explain", stdin="\n".join(map(json.dumps, given)))
    missing, long, fine = rows(result)
    assert "empty" in missing["error"] and "limit" in long["error"] and "Text 2:" in result.stderr
    assert (fine["id"], fine["template"]["location"]) == (3, ["Leeds"])
    assert "Leeds" in [part["text"] for part in fine["parts"]]


def test_train_names_its_encoder_and_each_unusable_label(folder, tmp_path):
    (tmp_path / "bad.jsonl").write_text(
        '{"text": "Go to Oslo", "spans": [{"start": 6, "end": 10, "label": "location"}]}\n'
        '{"text": "Go to Oslo", "spans": [{"start": 6, "end": 99, "label": "location"}]}\n'
    )
    more = ["--labelled", folder / "few.jsonl"]
    result = tutee("train", "slots", tmp_path / "bad.jsonl", "--out", tmp_path / "new" / "model", *more)
    assert result.stdout == ""
    for said in ("bad.jsonl, line 2: The span 6-99", "Chose the english encoder", "on 5 examples"):
        assert said in result.stderr


@pytest.mark.parametrize(
    ("learner", "ends", "said"), [("rapier", [123, 125], "1 to 62 tokens"), ("crf", [7, 5, 3, 1], "inside 3 others")]
)
def test_train_names_each_label_that_is_past_its_learners_limits(tmp_path, learner, ends, said):
    row = json.dumps({"id": "long", "text": "a " * 70, "spans": [[0, end, "quote"] for end in ends]})
    result = tutee("train", "slots", "-", "--out", tmp_path / "m", "--learner", learner, "--encoder", "none", stdin=row)
    (_, remark, _) = result.stderr.splitlines()
    assert remark.startswith(f"Text long: {learner} does not learn the 'quote' span") and said in remark


def test_rules_are_printed_for_a_rule_learner_only(folder, tmp_path):
    tutee("train", "slots", folder / "few.jsonl", "--out", tmp_path / "model", "--learner", "rapier")
    assert "title" in tutee("rules", tmp_path / "model").stdout
    assert "--learner rapier" in tutee("rules", folder / "model", status=1).stderr


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train slots pool.txt --out model", "no usable examples"),
        ("train slots few.jsonl --out model --learner svm", "Choose from crf, rapier"),
        ("train slots few.jsonl --out few.jsonl", "would overwrite"),
        ("rank model pool.txt --out ranked.mrg", "End the name in .jsonl"),
        ("predict few.jsonl model", "few.jsonl: This is not a tutee model"),
    ],
)
def test_a_mistake_gets_one_line_and_harms_nothing(folder, monkeypatch, command, message):
    monkeypatch.chdir(folder)
    (folder / "pool.txt").write_text("One text\nAnother text\n")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    (line,) = tutee(*command.split(), status=1).stderr.splitlines()
    assert message in line
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_only_the_options_given_become_changes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lists").mkdir()
    (tmp_path / "lists" / "city.txt").write_bytes(b"Oslo\r\n\r\nNew York\r\n")
    (tmp_path / "lists" / "desktop.ini").write_text("[.ShellClassInfo]")
    (tmp_path / "more.json").write_text('{"city": ["Oslo", "Lima"], "day": ["Monday"]}')
    (tmp_path / "facts.pl").write_text("city(oslo).")
    command = click.command()(options.config_options(lambda changes: changes))
    assert command([], standalone_mode=False) == {}
    given = ["--seed=0", "--labels=a, b,", "--word-lists=lists", "--word-lists=more.json"]
    changes = command([*given, "--learner=rapier", "--set", "use-tags=true"], standalone_mode=False)
    lists = {"city": ["Oslo", "New York", "Lima"], "day": ["Monday"]}
    assert configure(TrainingConfig("slots", seed=5), changes) == TrainingConfig(
        "slots", "rapier", labels=["a", "b"], options={"word_lists": lists, "use_tags": True}
    )
    changes = command(["--facts=facts.pl"], standalone_mode=False)
    assert configure(TrainingConfig("forms"), changes).options == {"facts": "city(oslo)."}
    with pytest.raises(TuteeError, match="crf has no option 'facts'"):
        configure(TrainingConfig("slots"), changes)


def test_text_in_a_table_is_never_markup(capsys):
    print_table(["[b]label"], [["[/red] :smile: \x1b[2J"]])
    printed = capsys.readouterr().out
    assert "[b]label" in printed and "[/red] :smile: \\x1b[2J" in printed


def test_no_command_writes_on_one_of_its_inputs(folder, tmp_path):
    (tmp_path / "texts").mkdir()
    text, towns, link = tmp_path / "texts" / "a.jsonl", tmp_path / "town.txt", tmp_path / "link.jsonl"
    text.write_text('{"text": "To Oslo"}')
    towns.write_text("Oslo")
    link.hardlink_to(text)
    assert "input folder" in tutee("predict", folder / "model", text.parent, "--out", text, status=1).stderr
    assert "overwrite" in tutee("rank", folder / "model", text, "--out", link, status=1).stderr
    train = "train", "slots", folder / "few.jsonl", "--word-lists", towns
    assert "overwrite" in tutee(*train, "--out", towns, status=1).stderr
    assert (text.read_text(), towns.read_text()) == ('{"text": "To Oslo"}', "Oslo")
