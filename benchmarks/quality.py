"""The estimate, the advice on stopping, the doubts and the gate, against the truth in simulated projects.

The projects are recorded in a folder on first use, so a change to the statistics can be tried in seconds. Empty the
folder after a change to a learner, a strategy or the search for doubts.
"""

import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import mean

import click
import msgspec
import numpy as np

from benchmarks import estimate_trials
from benchmarks.quality_trials import Trial
from tutee.core.data import Json
from tutee.evaluation.gate import GateResult, judge
from tutee.evaluation.snapshots import Snapshot
from tutee.evaluation.stopping import History, advise

TRIALS = {"restaurant": 3, "music": 3, "seminars": 1, "wsj": 1, "wsj-short": 2, "geo880": 1}
UNSEEN = {"wiki-ai": 2, "wiki-music": 2}  # No threshold was chosen on these.
DOUBT_TRIALS = {"restaurant": 2, "music": 2, "geo880": 1}
SHARES = {"whole labels": 1.0, "a third of a label": 1 / 3}


def recorded(folder: Path, name: str, make: Callable[[], Json]) -> Json:
    if not (path := folder / f"{name}.json").exists():
        folder.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(make()))
    recording: Json = json.loads(path.read_text())
    return recording


def trials(folder: Path, corpus: str) -> Iterator[Json]:
    for seed in range((TRIALS | UNSEEN)[corpus]):
        yield recorded(folder, f"{corpus}-{seed}", lambda seed=seed: Trial(corpus, seed).record())  # type: ignore[misc]


def rounds(recording: list[Json]) -> list[tuple[Snapshot, float]]:
    """Each round's snapshot, and its model's score on the test file."""
    return [(msgspec.convert(each["snapshot"], Snapshot), each["truth"]) for each in recording]


def row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells), "|")


@click.group(chain=True, help=__doc__)
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.pass_context
def main(context: click.Context, folder: Path) -> None:
    context.obj = folder


@main.command()
@click.pass_obj
def estimate(folder: Path) -> None:
    row("corpus", "rounds", "held, %", "at 50 labels: checks", "held, %", "width", "width at 170", "estimate - test")
    for name, source in estimate_trials.SOURCES.items():
        found = [
            each
            for seed in range(source.trials)
            for each in recorded(folder, f"estimate-{name}-{seed}", partial(estimate_trials.record, name, seed))[
                "rounds"
            ]
        ]
        first, last = ([each for each in found if each["labels"] == count] for count in (50, 170))
        checks = mean(float(each["checks"]) for each in first)
        error = mean(each["bounds"][0] - each["truth"] for each in found)
        row(name, len(found), held(found), checks, held(first), width(first), width(last), error)


def held(rounds: list[Json]) -> float:
    return mean(100.0 * (each["bounds"][1] <= each["truth"] <= each["bounds"][2]) for each in rounds)


def width(rounds: list[Json]) -> float:
    return mean(float(each["bounds"][2] - each["bounds"][1]) for each in rounds)


unseen_option = click.option("--unseen", is_flag=True, help="Use the corpora on which no threshold was chosen.")


@main.command()
@unseen_option
@click.pass_obj
def stopping(folder: Path, unseen: bool) -> None:
    row("corpus", "stops at", "of", "score", "whole pool", "next 100: expected", "true", "mean miss")
    for corpus in UNSEEN if unseen else ("restaurant", "music", "seminars", "wsj"):
        whole = recorded(folder, f"{corpus}-whole", lambda corpus=corpus: Trial(corpus, 0).whole())  # type: ignore[misc]
        for trial in trials(folder, corpus):
            history, stop, gains = History(), None, []
            truths = {len(snapshot.labels): truth for snapshot, truth in rounds(trial["clean"])}
            for snapshot, truth in rounds(trial["clean"]):
                history, count = history.after(snapshot), len(snapshot.labels)
                advice = advise(history, count, trial["pool"] - count)
                stop = stop or ((count, truth) if advice.advice == "stop" else None)
                if advice.gain is not None and count + 100 <= max(truths):
                    gains.append(
                        (advice.gain, float(np.interp(count + 100, list(truths), list(truths.values()))) - truth)
                    )
            count, truth = stop or (0, 0.0)
            misses = mean(abs(expected - true) for expected, true in gains)
            row(
                corpus,
                count or "never",
                trial["pool"],
                truth,
                whole["score"],
                *map(mean, zip(*gains, strict=True)),
                misses,
            )


def verdicts(snapshots: list[Snapshot]) -> list[GateResult]:
    best, found = None, list[GateResult]()
    for snapshot in snapshots:
        found.append(judge(best, snapshot, bool(found) and found[-1].tripped))
        best = snapshot if found[-1].new_best else best
    return found


@main.command()
@unseen_option
@click.pass_obj
def gate(folder: Path, unseen: bool) -> None:
    row("corpus", "clean rounds", "tripped", "careless rounds: points lost (* tripped)")
    for corpus in UNSEEN if unseen else TRIALS:
        clean, careless = [], []
        for trial in trials(folder, corpus):
            good, bad = ([each for each in rounds(trial[run]) if each[0].checks] for run in ("clean", "careless"))
            clean += [
                verdict for verdict in verdicts([snapshot for snapshot, _ in good]) if verdict.verdict != "skipped"
            ]
            if before := [each for each in good if bad and each[0].model < trial["careless"][0]["snapshot"]["model"]]:
                found = verdicts([snapshot for snapshot, _ in before + bad])[len(before) :]
                careless += [
                    f"{before[-1][1] - truth:.0f}{'*' * v.tripped}" for (_, truth), v in zip(bad, found, strict=True)
                ]
        if clean:
            row(corpus, len(clean), sum(verdict.tripped for verdict in clean), ", ".join(careless))


@main.command()
@click.pass_obj
def doubts(folder: Path) -> None:
    def search(corpus: str, seed: int, count: int, share: float) -> Json:
        def make() -> Json:
            trial = Trial(corpus, seed)
            return trial.label_issues(trial.random.sample(trial.pool, count), share)

        return recorded(folder, f"{corpus}-{seed}-issues-{count}-{share:.2f}", make)

    row("corpus", "trials", *(f"{name} spoiled" for name in SHARES), "listed among 60 right labels")
    for corpus, trial_count in DOUBT_TRIALS.items():
        seeds = range(trial_count)
        found = [mean(search(corpus, seed, 300, share)["found"] for seed in seeds) for share in SHARES.values()]
        listed = mean(float(search(corpus, seed, 60, 0)["listed"]) for seed in seeds)
        row(corpus, trial_count, *(f"{each / 15:.0%}" for each in found), listed)


if __name__ == "__main__":
    main()
