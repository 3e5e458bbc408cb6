"""How early `--correct` queues errors in the WSJ training trees: python -m benchmarks.correcting [planted|untouched].

`planted` spoils 5% of the trees, and counts how many of those the first tenth of the queue holds, its check tasks
included. Both list the first 20 trees that were not spoiled. `--folds N` measures on the trees of the first N folds
alone. Each fold's verdicts are kept under artifacts/, so that a run can be taken up again.
"""

import argparse
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from random import Random

import msgspec

from benchmarks.corpora import CORPORA
from benchmarks.planting import SORTS, plant
from tutee.core.config import TrainingConfig
from tutee.core.kind import Reading
from tutee.core.suspicion import Finding
from tutee.evaluation.corpus_errors import corpus_folds, judge_fold, suspicions
from tutee.kinds.trees.kind import TREES
from tutee.projects.correcting.search import with_checks
from tutee.training.trainer import make_trainer

KEPT = Path(__file__).parents[1] / "artifacts" / "correcting"


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("corpus", choices=["planted", "untouched"], nargs="?", default="planted")
    parser.add_argument("--folds", type=int)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    items = TREES.read_labelled(CORPORA / "trees/wsj/train.mrg", Reading()).examples
    planted = plant([item.value for item in items], 0.05 * (arguments.corpus == "planted"), Random(arguments.seed))
    items = [replace(item, value=planted[at][1]) if at in planted else item for at, item in enumerate(items)]
    trainer, verdicts = make_trainer(TrainingConfig("trees", encoder="english")), {}
    KEPT.mkdir(parents=True, exist_ok=True)
    for number, fold in enumerate(corpus_folds(items)[: arguments.folds], 1):
        if not (kept := KEPT / f"{arguments.corpus}-{arguments.seed}-{number}.json").exists():
            began = time.process_time()
            kept.write_bytes(msgspec.json.encode(judge_fold(trainer, items, fold)))
            print(f"Fold {number}: {time.process_time() - began:.0f} CPU s", flush=True)
        verdicts |= msgspec.json.decode(kept.read_bytes(), type=dict[str, Finding])

    began = time.process_time()
    found = suspicions(trainer, items, verdicts)
    print(f"Comparing the trees: {time.process_time() - began:.1f} CPU s")
    alone = suspicions(trainer, items, {})
    judged = [at for at, item in enumerate(items) if item.document.id in verdicts]
    drawn = Random("the random order").sample(judged, len(judged))
    weights = {
        "at random": lambda at: 0,
        "longest first": lambda at: len(items[at].value.words),
        "variation alone": lambda at: alone[items[at].document.id].weight,
        "models alone": lambda at: verdicts[items[at].document.id].weight,
        "both, as in a project": lambda at: found[items[at].document.id].weight,
    }
    errors = Counter(planted[at][0] for at in judged if at in planted)
    print(f"{len(judged):,} trees, with {dict(errors)}")
    for name, weight in weights.items():
        queue = with_checks(sorted(drawn, key=weight, reverse=True), drawn)
        for share in (0.1, 0.2) if errors else ():
            early = Counter(planted[at][0] for at in queue[: round(share * len(queue))] if at in planted)
            sorts = ", ".join(f"{sort} {early[sort] / errors[sort]:.0%}" for sort in SORTS)
            print(f"{name}: the first {share:.0%} holds {early.total() / errors.total():.1%} ({sorts})")
    for at in [at for at in sorted(judged, key=weight, reverse=True) if at not in planted][:20]:
        print(f"\nline {at + 1}: {items[at].document.text}")
        print(*(f"  {finding.reason}" for finding in found[items[at].document.id].findings), sep="\n")


if __name__ == "__main__":
    main()
