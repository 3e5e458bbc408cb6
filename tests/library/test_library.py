import json
import sys
from datetime import date
from pathlib import Path

import nltk
import numpy as np
import pandas
import pytest
from click.testing import CliRunner
from hypothesis import given
from threadpoolctl import threadpool_info, threadpool_limits

import tutee
from tests.projects.rig import tasks
from tests.trees.helpers import trees
from tutee.core.config import TrainingConfig
from tutee.core.data import Document
from tutee.kinds.slots.learners.crf import LEARNER
from tutee.library.inputs import Reader
from tutee.projects.reports.export import Contents, export
from tutee.simulation.replay import Plan, replay
from tutee.text.tokens import words_of
from tutee.training.trainer import make_trainer
from tutee_server.cli.main import main


@pytest.fixture(scope="module")
def model(rows):
    return tutee.train("slots", rows[:20], encoder="none")


def command(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_the_example_loads_no_server_and_changes_no_setting(python):
    python("-c", Path(__file__).with_name("example.py").read_text(), "encoder=none")


def test_importing_tutee_loads_nothing_else(python):
    loaded = python("-c", "import sys; old = set(sys.modules); import tutee; print(*set(sys.modules) - old)").stdout
    assert not {name for name in loaded.split() if name.partition(".")[0] not in sys.stdlib_module_names} - {"tutee"}
    assert all(getattr(tutee, name) for name in tutee.__all__)


def test_a_file_rows_and_a_frame_give_the_commands_model(model, rows, tmp_path):
    (file := tmp_path / "train.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows[:20]))
    command("train", "slots", file, "--encoder", "none", "--out", tmp_path / "model")
    printed = [json.loads(line) for line in command("predict", tmp_path / "model", file).splitlines()]
    for data in (file, str(file), iter(rows[:20]), pandas.DataFrame(rows[:20])):
        assert [one.to_dict() for one in tutee.train("slots", data, encoder="none").predict(file)] == printed
    assert tutee.evaluate(model, rows[:20]) == json.loads(command("evaluate", tmp_path / "model", file, "--json"))


def test_a_prediction_keeps_the_other_keys_but_not_the_old_labels(model, rows):
    given = {"id": np.int64(7), "text": rows[0]["text"], "day": date(2020, 1, 2), "meta": {"n": [1]}, "error": "none"}
    [prediction] = tutee.rank(model, [given | {"spans": [], "certainty": 5}])
    row = prediction.to_dict()
    assert row.items() >= (given | {"day": "2020-01-02"}).items()
    assert row["spans"] and row["certainty"] <= 1


def test_gaps_in_a_frame_cost_only_their_rows(model, caplog):
    frame = pandas.DataFrame({"body": ["Cook wanted", None, "Nurse"], "pay": pandas.array([1, None, 3], "Int64")})
    for predictions in (model.predict(frame, column="body"), model.predict(frame["body"])):
        assert [bool(one.error) for one in predictions] == [False, True, False]
    assert [one.to_dict()["pay"] for one in model.predict(frame, column="body")] == [1, None, 3]
    assert "Text 2: Its text is missing" in caplog.text
    assert model.predict([]) == []


def test_a_label_that_cannot_be_used_is_reported(rows, caplog):
    bad = {"text": "Cook", "spans": [{"start": 0, "end": 99, "label": "title"}]}
    assert tutee.train("slots", [*rows[:3], bad], encoder="none").info.trained_on == 3
    assert "item 4" in caplog.text and "left out" in caplog.text


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.predict("Cook wanted in Leeds. " * 50), "put it in a list"),
        (lambda model: model.predict({"text": "Cook"}), "one dict"),
        (lambda model: model.predict(["Cook"], colum="text"), "no option 'colum'"),
        (lambda model: tutee.train("slots", ["Cook"]), "no usable examples"),
        (lambda model: tutee.train("slot", []), "no kind 'slot'"),
        (lambda model: tutee.train("slots", [], use_tags=True), "crf has no option 'use_tags'"),
        (lambda model: tutee.train("slots", [], learner="rapier", use_tags="perhaps"), "use_tags cannot be"),
        (lambda model: tutee.train("slots", [], seed=-1), "seed"),
        (lambda model: tutee.ask(model, "What?"), "not of forms"),
    ],
)
def test_a_mistake_names_its_cause(model, call, message):
    with pytest.raises(tutee.TuteeError, match=message):
        call(model)


def test_the_active_learner_asks_for_what_the_simulator_labels(rows):
    pool = [row | {"id": str(number)} for number, row in enumerate(rows[:40])]
    loop, asked = tutee.ActiveLearner("slots", pool, encoder="none", seed=3), []
    assert loop.model is None
    for _ in range(3):
        batch = loop.query()
        assert [one.id for one in loop.query()] == [one.id for one in batch] and all(one.reason for one in batch)
        asked += [one.id for one in batch]
        loop.teach(pool[int(one.id)] for one in batch)
    trainer = make_trainer(TrainingConfig("slots", encoder="none", seed=3))
    *_, last = replay(trainer, Reader(trainer.kind, {}, tutee.Monitor()).examples(pool), Plan(15, bootstrap=5))
    assert asked == [example.document.id for example in last.labelled]


def test_teaching_takes_one_copy_out_of_the_pool_and_teaching_again_corrects():
    loop = tutee.ActiveLearner("slots", ["To Oslo", "To Lima", "To Lima", " "], encoder="none")
    span = {"start": 3, "end": 7}
    loop.teach([{"id": "3", "text": "To Lima", "spans": [span | {"label": "town"}]}])
    assert sorted(one.id for one in loop.query(9)) == ["1", "2"]
    loop.teach([{"id": "3", "text": "To Lima", "spans": [span | {"label": "city"}]}, {"text": "Away", "spans": []}])
    assert (loop.model.info.trained_on, loop.model.info.labels) == (2, ("city",))
    loop.teach(loop.query(9))
    assert loop.query(9) == []


def test_a_question_that_is_first_taught_late_is_learned_and_saved(tmp_path):
    texts = [f"To {city} {when}" for city in ("Oslo", "Lima", "Riga") for when in ("today", "soon")]
    loop = tutee.ActiveLearner("slots", texts, encoder="none")
    loop.teach([{"text": texts[0], "spans": []}])
    assert loop.model.info.metric == "F1"
    loop.teach({"text": text, "spans": [], "choices": {"when": text.split()[-1:]}} for text in texts[:4])
    loop.model.save(tmp_path / "model")
    loaded = tutee.load(tmp_path / "model")
    assert loaded.info.metric == "accuracy"
    assert loaded.predict(texts[-1:])[0].to_dict()["choices"] == {"when": ["soon"]}


def test_word_lists_give_suggestions_before_any_label():
    loop = tutee.ActiveLearner("slots", ["To Oslo"], encoder="none", word_lists={"city": ["Oslo"]})
    assert loop.query(1)[0].to_dict()["template"] == {"city": ["Oslo"]}


def test_a_notebook_gets_drawings_in_which_text_stays_text(model, rows):
    drawn = model.predict([rows[0]["text"] + " <script>"])[0]._repr_html_()
    assert "<mark" in drawn and "<script>" not in drawn
    result = tutee.simulate("slots", rows[:20], rows[20:25], budget=12, trials=1, encoder="none")
    assert "data:image/png;base64,iVBOR" in result._repr_html_() and "F1 by examples" in repr(result)


def test_a_saved_spacy_pipeline_needs_no_other_file(model, rows, tmp_path):
    import spacy

    model.save(file := tmp_path / "jobs.tutee")
    nlp = spacy.blank("en")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "EARLIER", "pattern": rows[0]["text"].split()[0]}])
    nlp.add_pipe("tutee", config={"model": str(file)})
    nlp.to_disk(tmp_path / "pipeline")
    file.unlink()
    doc, empty = spacy.load(tmp_path / "pipeline").pipe([rows[0]["text"], ""])
    assert [span.label_ for span in doc.spans["tutee"]] == [span["label"] for span in rows[0]["spans"]]
    assert doc.ents[0].label_ == "EARLIER" and doc.ents[-1].text == doc.spans["tutee"][-1].text
    assert doc._.tutee["certainty"] > 0 and not empty.ents


@given(trees(labels=("S", "NP", "ROOT", "名詞句")))
def test_a_tree_survives_the_trip_through_nltk(tree):
    assert tutee.to_nltk(tree).leaves() == list(tree.words)
    assert tutee.from_nltk(tutee.to_nltk(tree)) == tree


def test_an_nltk_tree_is_read_as_a_treebank_is():
    tree = tutee.from_nltk(nltk.Tree.fromstring("( (S (NP-SBJ (-NONE- *)) (VP-TMP (VB Go) (-LRB- -LRB-))))"))
    assert (tree.words, tree.tags) == (("Go", "-LRB-"), ("VB", "-LRB-"))
    assert [one.label for one in tree.constituents] == ["VP", "S"]


def test_a_model_file_says_what_it_is(model, tmp_path):
    model.save(tmp_path / "model")
    info = json.loads(command("info", tmp_path / "model", "--json"))
    assert info.items() >= {"kind": "slots", "learner": "crf", "trained_on": 20, "project": None}.items()
    assert "title" in info["labels"] and date.fromisoformat(info["date"])
    assert tutee.load(tmp_path / "model").info == model.info
    assert "learner: chill" in command("info", Path(__file__).parents[1] / "released" / "models-1" / "chill.tutee")


def test_training_holds_the_matrix_library_to_one_thread_and_puts_the_setting_back(rows, monkeypatch):
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if "numpy" in pool["filepath"]}

    seen, fit = [], LEARNER.fit
    monkeypatch.setattr(LEARNER, "fit", lambda *arguments: seen.append(threads()) or fit(*arguments))
    with threadpool_limits(2):
        tutee.train("slots", rows[:3], encoder="none")
        assert (seen, threads()) == ([{1}], {2})


def test_the_command_holds_the_matrix_library_to_one_thread_before_it_loads(python):
    script = """if True:
        from threadpoolctl import threadpool_info
        from tutee_server.cli.main import main
        main(["predict", "--help"], standalone_mode=False)
        assert {pool["num_threads"] for pool in threadpool_info()} == {1}
    """
    python("-c", script)


def test_long_texts_do_not_fill_the_cache_of_words():
    for number in range(25):
        words_of(Document(str(number), "a " * 100_000))
    assert sum(map(len, words_of.cache.values())) <= 2_000_000
    words_of.cache_clear()


def test_an_exported_model_names_its_project_and_has_its_score(rig, tmp_path):
    project = rig.start(tasks(0, 100))
    for _ in range(8):
        rig.label(5)
        rig.settle()
    export(rig.runtime, project, Contents.MODEL, tmp_path / "model")
    info, status = tutee.load(tmp_path / "model").info, rig.status()
    assert (info.project, info.version, info.trained_on, info.labels) == (project, status["model"], 40, ("city",))
    assert (info.score, info.low, info.checks) == tuple(status["estimate"][key] for key in ("score", "low", "checks"))
