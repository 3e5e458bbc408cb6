"""The OpenAI route against a real server: llama.cpp's, with the instruction model that TEACHER_GGUF names."""

import os

import pytest

import tutee
from tests.live.harness import answers, free_port, process, until
from tests.projects.rig import TEXTS
from tests.teachers.test_servers import labelled

pytestmark = pytest.mark.acceptance


def test_llama_cpp_marks_spans_and_answers_a_question(program, tmp_path, monkeypatch):
    monkeypatch.setenv("TUTEE_CACHE_DIR", str(tmp_path / "cache"))  # So that no answer comes from an earlier run.
    model, port = os.environ.get("TEACHER_GGUF") or pytest.skip("TEACHER_GGUF names no model"), free_port()
    command = [program("llama-server"), "--model", model, "--host", "127.0.0.1", "--port", str(port), "--threads", "1"]
    with process([*command, "--ctx-size", "4096", "--api-key", "hush"], tmp_path / "llama.log"):
        until(lambda: answers(f"http://127.0.0.1:{port}/health"))
        monkeypatch.setenv("LLAMA_KEY", "hush")
        rows = [row | {"choices": {"when": [row["text"].split()[-1]]}} for row in labelled(TEXTS[:4])]
        teacher = {"teacher": f"http://127.0.0.1:{port}/v1", "teacher_key_env": "LLAMA_KEY"}
        loop = tutee.ActiveLearner("slots", TEXTS[4:12], labelled=rows, encoder="none", **teacher)
        said = [(one.text, one.to_dict()["teacher"]) for one in loop.query(8)]
    print(*said, sep="\n")
    assert all(answer["choices"]["when"] in (["today"], ["soon"]) for _, answer in said)
    found = [
        labelled([text])[0]["spans"][0] in [[s["start"], s["end"], s["label"]] for s in answer["spans"]]
        for text, answer in said
    ]
    assert sum(found) >= 4
