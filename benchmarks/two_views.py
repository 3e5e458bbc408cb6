"""How `collins` and `ltag` differ, and the selection methods: python -m benchmarks.two_views [SEED ...].

Both learn 100 trees and parse 600 more sentences. Then `collins` is taught once by each method, and by itself, and is
scored on every second WSJ test sentence of up to 40 words.
"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import mean

import numpy as np

from benchmarks.cotraining import SMALL, Row, examples, prepare
from tutee.core.data import Example, Prediction
from tutee.core.learner import Model
from tutee.core.scoring import Tally
from tutee.kinds.trees import metric
from tutee.kinds.trees.value import Tree
from tutee.semisupervised.cotraining import guess
from tutee.semisupervised.methods import METHODS
from tutee.simulation.curves import margin

Guesses = Sequence[Prediction[Tree]]

ROW = Row("collins,ltag", 100, settings=SMALL | {"rounds": 1, "cache": 600})
SHARES = {"intersection": 2 / 3}  # At 0.9 it would be nearly `top`.


def f1(golds: Sequence[Tree], trees: Sequence[Tree | None]) -> float:
    return Tally.total(map(metric.tally, golds, trees, strict=True)).score


def differences(golds: Sequence[Tree], collins: Guesses, ltag: Guesses) -> dict[str, float]:
    """Each parser's F1 and abstentions, and the shares of `collins`'s wrong brackets and tags that `ltag` has too."""
    figures, brackets, tags = {}, [], []
    for name, guesses in (("collins", collins), ("ltag", ltag)):
        pairs = [(gold, one.value) for gold, one in zip(golds, guesses, strict=True) if one.value]
        figures[f"{name}'s F1"] = f1(golds, [one.value for one in guesses])
        figures[f"{name} abstains, %"] = 100 * mean(one.certainty == 0 for one in guesses)
        brackets.append({(gold, part) for gold, tree in pairs for part in set(tree.parts()) - set(gold.parts())})
        tags.append({(gold, part) for gold, tree in pairs for part in set(tree.tag_parts()) - set(gold.tag_parts())})
    for name, (own, other) in (("brackets", brackets), ("tags", tags)):
        figures[f"wrong {name} shared, %"] = 100 * len(own & other) / len(own)
    return figures


def trial(seed: int) -> Iterator[tuple[str, float]]:
    cotraining, cache, test = prepare(ROW, seed, None)
    gold = {example.document: example.value for example in examples(ROW.corpus.format("train"))}
    start = cotraining.start()
    guesses = [guess(cotraining.kind, model, cache) for model in start.models]
    yield from differences([gold[document] for document in cache], *guesses).items()

    def score(model: Model[Tree], some: Sequence[Example[Tree]] = test[::2]) -> float:
        predictions = model.predict([example.document for example in some])
        return f1([example.value for example in some], [one.value for one in predictions])

    yield "start", (before := score(start.models[0]))
    for name in ("itself", *METHODS):
        own = name == "itself"
        settings = replace(cotraining.settings, select="top" if own else name, share=SHARES.get(name, 0.9))
        state = replace(cotraining, settings=settings).teach(start, cache, [guesses[0]] * 2 if own else guesses)
        taught = state.taught[0]
        yield f"{name}: trees", len(taught)
        yield f"{name}: their F1", f1([gold[document] for document in taught], list(taught.values()))
        yield f"{name}: gain", score(state.models[0]) - before


def main() -> None:
    trials = [dict(trial(int(seed))) for seed in sys.argv[1:] or range(3)]
    for name in trials[0]:
        values = np.array([one[name] for one in trials])
        print(f"{name}: {values.mean():.1f}" + ("" if (reach := margin(values)) is None else f" ± {reach:.1f}"))


if __name__ == "__main__":
    main()
