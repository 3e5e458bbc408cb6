"""Files that are too large to hold."""

import csv
import json
from contextlib import nullcontext

import pytest

import tutee
from tutee.core.errors import TuteeError
from tutee.library import inputs
from tutee.library.monitor import Monitor
from tutee.training import predicting


@pytest.fixture(scope="module")
def model(rows):
    return tutee.train("slots", rows[:10], encoder="none")


@pytest.fixture
def large(rows, tmp_path, monkeypatch):
    """A file that is many times what is held, and many batches."""
    monkeypatch.setattr(inputs, "_CHARACTERS_HELD", 2000)
    monkeypatch.setattr(predicting, "_CHARACTERS_AT_ONCE", 1000)
    texts = [{"text": "" if n == 70 else row["text"], "n": n} for n, row in enumerate(rows[:150])]
    (tmp_path / "large.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in texts))
    return tmp_path / "large.jsonl"


def test_rows_come_in_order_with_progress_and_few_are_read_ahead(model, rows, large, monkeypatch):
    read, reported = [], []

    def stream_pool(*arguments, real=model.trainer.kind.stream_pool):
        read.clear()
        for item in real(*arguments):
            read.append(item)
            yield item

    class Counting(Monitor):
        def progress(self, description):
            return nullcontext(lambda done, total: reported.append((done, total)))

    monkeypatch.setattr(model.trainer.kind, "stream_pool", stream_pool)
    streamed = []
    for prediction in model.stream(large, monitor=Counting()):
        streamed.append(prediction)
        assert len(read) < len(streamed) + 50
    assert [one.to_dict()["n"] for one in streamed] == [*range(150)]
    assert reported == [(done, 150) for done in range(1, 151)]
    assert [n for n, one in enumerate(streamed) if one.error] == [70]
    assert all(one.value == model.predict([one.text])[0].value for one in streamed[71::10])


def test_a_fault_on_the_last_line_is_found_before_any_prediction(model, large):
    large.write_text(large.read_text() + '{"text": ')
    with pytest.raises(TuteeError, match="line 151"):
        next(model.stream(large))


def test_a_table_has_a_column_that_only_its_last_row_has(model, large, tmp_path):
    large.write_text(large.read_text() + '{"text": "Cook wanted", "late": "yes"}')
    tutee.write(model.stream(large), tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as stream:
        assert [row["late"] for row in csv.DictReader(stream)] == [""] * 150 + ["yes"]


def test_the_least_certain_few_are_those_of_the_whole_ranking(model, large):
    assert tutee.rank(model, large, top=5) == tutee.rank(model, large)[:5]
