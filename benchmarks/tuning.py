"""Fine-tuning against the quick learners: python -m benchmarks.tuning [NAME[:LABELS]...] [--dev] [--seed N] [--live].

Each model is trained on the first rows of a corpus, through `tutee.train`. Times are CPU time. It needs the extra tune.
"""

import argparse
import json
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
_SUBMITS = 5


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
    """Seconds from a Submit to the new head of the queue, as the median and the 95th percentile, at each stage."""
    from benchmarks.live import Bench, label_studio_on
    from tests.databases import postgres_server

    with tempfile.TemporaryDirectory() as scratch, postgres_server() as postgres, ExitStack() as running:
        studio = running.enter_context(label_studio_on(postgres, Path(scratch)))
        bench = Bench(studio, postgres.new_database(), Path(scratch), running)
        bench.start_background()
        bench.start("worker", "--queue", "slow")
        bench.connect(500, labels)
        bench.stack.tutee("connect", bench.project, "--encoder", encoder)
        bench.stack.tutee("audit", bench.project, "--earlier-random")
        bench.wait(lambda report: report["state"] == "idle" and not report["background"])

        def time_submits(stage: str) -> Json:
            times, report = bench.submits(_SUBMITS), bench.stack.status(bench.project)
            print(json.dumps({"stage": stage, "tuned": report["tuned"], "to_new_head": times["to_new_head"]}))
            return dict(report)

        report = time_submits("before")
        bench.stack.tutee("retrain", bench.project, "--tune")
        while "tuned model" not in report["gate"]["summary"]:
            report = time_submits("while tuning")
        print(time_submits("after")["gate"]["summary"])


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
