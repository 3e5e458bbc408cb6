"""Fine-tuning against the quick learners: python -m benchmarks.tuning [NAME[:LABELS]...] [--dev] [--seed N] [--live].

Each model is trained on the first rows of a corpus, through `tutee.train`. Times are CPU time. It needs the extra tune.
"""

import argparse
import json
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import tutee
from benchmarks.corpora import CORPORA
from tutee.core.data import Json
from tutee.core.kind import Reading
from tutee.kinds import find_kind
from tutee.kinds.trees.metric import SHORT_SENTENCE

RUNS = (
    "wiki-ai:100", "wiki-literature:100", "wiki-music:100", "wsj:125", "news-relations:300", "banking-intents:770",
    "tweet-emotions:300",
)  # fmt: skip
_DEV_ROWS = 300


def rows_of(corpus: str, part: str) -> list[Json]:
    if corpus != "wsj":
        return list(map(json.loads, (CORPORA / "slots" / corpus / f"{part}.jsonl").read_text().splitlines()))
    kind = find_kind("trees")
    examples = kind.read_labelled(CORPORA / "trees" / "wsj" / f"{part}.mrg", Reading()).examples
    return [
        {"text": one.document.text} | kind.to_row(one.document, one.value)
        for one in examples
        if part == "train" or len(one.value.words) <= SHORT_SENTENCE
    ]


def compare(run: str, dev: bool, **options: Any) -> None:
    corpus, _, labels = run.partition(":")
    rows = rows_of(corpus, "train")
    if corpus == "banking-intents":  # Its file is in order of intent.
        rows = [rows[at * 7919 % len(rows)] for at in range(len(rows))]
    train, test = rows[: int(labels or 100)], rows[-_DEV_ROWS:] if dev else rows_of(corpus, "test")
    for tune in (True, False):
        began = time.process_time()
        model = tutee.train("trees" if corpus == "wsj" else "slots", train, tune=tune, **options)
        trained = time.process_time()
        report = tutee.evaluate(model, test)
        scores = {name: round(target["score"], 1) for name, target in report.get("targets", {}).items()}
        times = {"train_s": round(trained - began), "predict_s": round(time.process_time() - trained)}
        print(
            json.dumps({"run": run, "tuned": tune, "score": round(report["score"], 2), **scores, **times}), flush=True
        )


def live(encoder: str, labels: int = 60) -> None:
    """Seconds from a Submit to the end of the round that learns from it: before, while and after tuning."""
    from benchmarks.live import Bench, label_studio_on
    from tests.databases import postgres_server

    with tempfile.TemporaryDirectory() as scratch, postgres_server() as postgres, ExitStack() as running:
        studio = running.enter_context(label_studio_on(postgres, Path(scratch)))
        bench = Bench(studio, postgres.new_database(), Path(scratch), running)
        bench.start_background()
        bench.start("worker", "--queue", "slow")
        bench.connect(500, labels)
        bench.stack.tutee("connect", bench.project, "--encoder", encoder, "--batch", 1)
        bench.stack.tutee("audit", bench.project, "--earlier-random")
        bench.wait(lambda report: report["state"] == "idle" and not report["background"])

        def label() -> float:
            bench.annotator.label_next(studio, bench.project)
            submitted, runs = time.time(), list[Json]()
            while not (runs and runs[0]["started_at"] + runs[0]["seconds"] > submitted):
                time.sleep(0.2)
                runs = [run for run in bench.runs("round") if "train" in run["stages"]]
            time.sleep(1)
            return float(runs[0]["started_at"] + runs[0]["seconds"] - submitted)

        waits = {"before": [label() for _ in range(9)][1:], "while_tuning": []}
        bench.stack.tutee("retrain", bench.project, "--tune")
        while "tuned model" not in bench.stack.status(bench.project)["gate"]["summary"]:
            waits["while_tuning"].append(label())
            time.sleep(3)
        waits["after"] = [label() for _ in range(8)]
        for name, seconds in waits.items():
            print(f"{name}: median {statistics.median(seconds):.2f} s, longest {max(seconds):.2f} s, of {len(seconds)}")
        print(bench.stack.status(bench.project)["gate"]["summary"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", default=RUNS)
    parser.add_argument("--dev", action="store_true", help="score on the end of the training file")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--encoder", default="english")
    parser.add_argument("--live", action="store_true", help="time a live project's rounds instead")
    arguments = parser.parse_args()
    if arguments.live:
        live(arguments.encoder)
    for run in () if arguments.live else arguments.runs:
        compare(run, arguments.dev, seed=arguments.seed, encoder=arguments.encoder)


if __name__ == "__main__":
    main()
