"""Every learner through every interface: the command, HTTP and a live round. Wall seconds, as a user waits.

    python -m benchmarks.interfaces [LEARNER ...]

A learner's first use compiles its kernels. The corpora's word vectors are cached beforehand; benchmarks.encoding gives
what a new text adds.
"""

import json
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import httpx

from benchmarks.corpora import CORPORA
from tests.live.harness import Stack, any_label_studio
from tutee.core.config import TrainingConfig
from tutee.core.data import Example, Json, Prediction
from tutee.core.home import cache_folder
from tutee.core.kind import Kind, Reading
from tutee.kinds import find_kind
from tutee.projects.context import ProjectContext
from tutee.projects.reports.details import runs
from tutee.projects.sync.reading import read_document
from tutee.training.trainer import make_trainer

_FILES = {
    "slots": ("music/train.jsonl", "restaurant/train.jsonl"),
    "trees": ("wsj/train.mrg",),
    "forms": ("jobs640/train.jsonl", "geo880/train.jsonl"),
}
_SIZES = {"small": 30, "usual": 300, "large": 3000}  # The forms have only 1,100.
_POOL = 200


def _seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return round(time.perf_counter() - started, 2)


def _commands(stack: Any, kind: str, learner: str) -> Json:
    def train(name: str) -> float:
        return _seconds(lambda: stack.tutee("train", kind, f"{name}.jsonl", "--learner", learner, "--out", name))

    def predict(name: str, model: str = "usual") -> float:
        return _seconds(lambda: stack.tutee("predict", model, f"{name}.jsonl"))

    def predict_new_text() -> float:
        (stack.folder / "one.jsonl").write_text(json.dumps({"text": f"Show me number {time.time_ns()} in Austin ."}))
        return predict("one")

    figures = {"first_use": round(train("small") + predict("small", "small"), 2)}
    figures |= {f"train_{name}": train(name) for name in _SIZES}
    figures["predict_one"] = statistics.median(predict_new_text() for _ in range(3))
    return figures | {f"predict_{name}": predict(name) for name in ("usual", "large")}


def _live(stack: Any, kind: Kind[Any], learner: str, pool: Sequence[Example[Any]]) -> Json:
    project = stack.new(kind.name, "pool.jsonl", "--learner", learner, "--labelled", "usual.jsonl", "--batch", 5)
    stack.wait(project, lambda report: report["state"] == "idle" and not report["background"])
    setup, answers = ProjectContext(stack.runtime.store.project(project)), {e.document.text: e.value for e in pool}
    for _ in range(5):
        task = stack.studio.next_task(project)
        document = read_document(setup, task["id"], task["data"])
        answer = Prediction(answers[document.text], 1.0)
        stack.studio.submit(task, kind.editor.to_result(setup.targets, document, answer, setup.trainer.resources))
    stack.wait(project, lambda report: report["state"] == "idle" and report["model"] > 1 and not report["background"])
    stages = next(run["stages"] for run in runs(stack.runtime, project) if "train" in run["stages"])

    texts = [example.document.text for example in pool]
    with httpx.Client(auth=("", stack.runtime.secret), timeout=120, trust_env=False) as client:
        first, *later, many = (
            client.post(f"{stack.url}/api/projects/{project}/predict", json={"texts": some})
            .raise_for_status()
            .elapsed.total_seconds()
            for some in (*([text] for text in texts[:11]), texts)
        )
    stack.forget_projects()
    figures = {"round": sum(stages[stage] for stage in ("sync", "train", "rank")), "http_first": first}
    figures |= {"http_one": statistics.median(later), "http_pool": many}
    return {name: round(seconds, 3) for name, seconds in figures.items()}


def _measure(stack: Any, kind: Kind[Any], learners: Sequence[str]) -> None:
    paths = [CORPORA / kind.name / name for name in _FILES[kind.name]]
    examples = [example for path in paths for example in kind.read_labelled(path, Reading()).examples]
    pool = examples[_SIZES["usual"] :][:_POOL]
    for name, chosen in {"pool": pool, **{name: examples[:size] for name, size in _SIZES.items()}}.items():
        kind.write_labelled(stack.folder / f"{name}.jsonl", chosen)
    make_trainer(TrainingConfig(kind.name, encoder="english")).encode(
        [each.document for each in examples[: _SIZES["large"]]]
    )
    for learner in learners:
        figures = _commands(stack, kind.name, learner) | _live(stack, kind, learner, pool)
        print(json.dumps({"learner": learner} | figures), flush=True)


def main() -> None:
    os.environ["TUTEE_CACHE_DIR"] = str(cache_folder())
    with (
        tempfile.TemporaryDirectory() as folder,
        any_label_studio(Path(folder)) as studio,
        Stack(studio, Path(folder), NUMBA_CACHE_DIR=f"{folder}/compiled").running() as stack,
    ):
        print(json.dumps({"help": min(_seconds(lambda: stack.tutee("--help")) for _ in range(5))}))
        for kind in map(find_kind, _FILES):
            if learners := [name for name in kind.learners if name in sys.argv[1:] or not sys.argv[1:]]:
                _measure(stack, kind, learners)


if __name__ == "__main__":
    main()
