"""Choices, relations and records, scored on the test files, with simpler methods beside them.

python -m benchmarks.template [intents] [emotions] [support] [relations] [records] [round] [peers] [--trials N]

`peers` needs scikit-learn.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np

from benchmarks.slots import read_split
from tutee.core.config import TrainingConfig
from tutee.core.data import Document, Example
from tutee.core.learner import Model
from tutee.encoders.sentences import open_sentence_encoder
from tutee.kinds.slots.kind import SLOTS
from tutee.kinds.slots.normalising import normal_form
from tutee.kinds.slots.value import Asked, Choice, Slots
from tutee.selection import make_strategy
from tutee.selection.strategy import QueryContext
from tutee.simulation.experiment import Split
from tutee.simulation.replay import Plan, replay
from tutee.training.trainer import Trainer, make_trainer

Scores = dict[int, dict[str, float]]  # By the number of labels, and then by target.

_DRAWS = 4  # Of the first labels, for each trial: they are cheap, and vary much.


def trainer_for(split: Split, **settings: Any) -> Trainer[Slots]:
    return make_trainer(TrainingConfig("slots", encoder="english", **settings), (), split.pool)


def scores(trainer: Trainer[Slots], model: Model[Slots], test: Sequence[Example[Slots]]) -> dict[str, float]:
    guesses = [guess.value for guess in model.predict([example.document for example in test])]
    report = SLOTS.report(test, guesses, trainer.resources)
    return {name: target["score"] for name, target in report.get("targets", {"spans": report}).items()}


def curves(title: str, split: Split, counts: Sequence[int], trials: int, shortlist: int, **settings: Any) -> Scores:
    """The live loop's rounds, check tasks included. The first batch is random, and as large as the others."""
    found: defaultdict[int, list[dict[str, float]]] = defaultdict(list)
    for seed in range(trials):
        trainer = trainer_for(split, seed=seed, **settings)
        for round_ in replay(trainer, split.pool, Plan(max(counts), settings["batch"], shortlist=shortlist)):
            if len(round_.labelled) in counts:
                found[len(round_.labelled)].append(scores(trainer, round_.context.model, split.test))
    means = {count: {name: fmean(one[name] for one in some) for name in some[0]} for count, some in found.items()}
    show(title, means)
    return means


def show(title: str, by_count: Scores) -> None:
    for target in next(iter(by_count.values())):
        points = "  ".join(f"{count}: {row[target]:.1f}" for count, row in by_count.items())
        print(f"{title}, {target}  {points}", flush=True)


def first_labels(corpus: str, split: Split, trials: int) -> None:
    """From no label to a few random ones, where a careless learner falls below the names alone."""
    trainer, by_count = trainer_for(split), {}
    for count in (0, 1, 3, 5, 10, 20):
        seeds = range(_DRAWS * trials if count else 1)
        draws = [np.random.default_rng(seed).choice(len(split.pool), count, False) for seed in seeds]
        found = [scores(trainer, trainer.fit([split.pool[n] for n in drawn]), split.test) for drawn in draws]
        by_count[count] = {name: fmean(one[name] for one in found) for name in found[0]}
    show(f"{corpus}, the first labels", by_count)


def intents(trials: int) -> None:
    split = read_split("banking-intents")
    first_labels("banking-intents", split, trials)
    curves("banking-intents, auto", split, (35, 70, 175, 385, 770), trials, 4000, batch=35)
    curves("banking-intents, random", split, (385, 770), trials, 385, batch=385, strategy="random")


def emotions(trials: int) -> None:
    split = read_split("tweet-emotions")
    first_labels("tweet-emotions", split, trials)
    curves("tweet-emotions, auto", split, (30, 50, 100), trials, 4000, batch=10)
    curves("tweet-emotions, random", split, (50, 100), trials, 100, batch=50, strategy="random")


def support(trials: int) -> None:
    split = read_split("banking-support")
    curves("banking-support, together", split, (100, 300, 500), trials, 4000, batch=25)
    curves("banking-support, slots alone", split, (100, 300, 500), trials, 4000, batch=25, options={"only": ["spans"]})


def relations(trials: int) -> None:
    split = read_split("news-relations")
    chosen = curves("news-relations, auto", split, (100, 160, 180, 200, 220, 240, 300), trials, 4000, batch=20)
    random = curves("news-relations, random", split, (100, 200, 300), trials, 100, batch=100, strategy="random")
    needed = next((count for count, row in chosen.items() if row["relations"] >= random[300]["relations"]), None)
    print(f"auto reaches the relation F1 of 300 random labels by {needed}")
    trainer = trainer_for(split)
    show("news-relations, all", {len(split.pool): scores(trainer, trainer.fit(split.pool), split.test)})


def records(trials: int) -> None:
    """A value is right if it is a labelled filler, as text or as a time. So is no value where there is none."""
    split = read_split("seminars")
    trainer = trainer_for(split)
    model = trainer.fit(split.pool)
    recorder = SLOTS.recorder(trainer.resources, model)
    guesses = model.predict([example.document for example in split.test])
    for slot in ("stime", "etime", "location", "speaker"):
        several = right_in_record = right_as_surest = 0
        for example, guess in zip(split.test, guesses, strict=True):
            text = example.document.text
            wanted = [text[start:end] for start, end, label in example.value.spans if label == slot]
            held = recorder(example.document, guess)["record"][slot]
            entries = held if isinstance(held, list) else [held] if held else []
            several += len(entries) > 1
            entry = max(entries, key=lambda each: each["certainty"], default=None)
            right_in_record += _is_right(entry and entry["text"], wanted)
            parts = [part for part in guess.parts if part.label == slot]
            surest = max(parts, key=guess.parts.__getitem__, default=None)
            right_as_surest += _is_right(surest and SLOTS.describe(example.document, surest), wanted)
        print(
            f"seminars, {slot} {model.shapes[slot]}: of {len(guesses)} records, {several} have several values and "
            f"{right_in_record} are right; the most certain span is right in {right_as_surest}"
        )


def _is_right(given: str | None, wanted: Sequence[str]) -> bool:
    def forms(text: str) -> set[str]:
        return {" ".join(text.casefold().split()), normal_form(text, "time-12")} - {None}

    return any(forms(given) & forms(text) for text in wanted) if given else not wanted


def round_(trials: int) -> None:
    """One round with 300 labels. The pool repeats the news sentences, and a question is made of their spans."""
    split = read_split("news-relations")
    labels = [
        replace(one, value=replace(one.value, choices=(Choice(Asked("first"), (one.value.spans[0].label,)),)))
        for one in split.pool[:300]
    ]
    texts = [example.document.text for example in (*split.pool[300:], *split.test)]
    pool = [Document(str(number), texts[number % len(texts)]) for number in range(10_000)]
    for name, options in (("spans, a question and relations", {}), ("spans alone", {"only": ["spans"]})):
        trainer = trainer_for(Split(labels, []), options=options)
        trainer.encode([*pool, *(example.document for example in labels)])
        model = trainer.fit(labels[:285])
        model.predict(pool)
        started = time.process_time()
        model = trainer.fit(labels, model)
        trained = time.process_time()
        strategy = make_strategy(QueryContext(trainer, model, labels))
        strategy.choose(pool, strategy.priorities(pool), 60)
        print(f"{name}: {trained - started:.2f} CPU s to train, {time.process_time() - trained:.2f} to rank 10,000")


def peers(trials: int) -> None:
    """Logistic regression on TF-IDF and on the frozen sentence encoder, at random and by the smallest margin."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    encoder = open_sentence_encoder("english")
    for corpus, batch, counts in (("banking-intents", 77, (385, 770)), ("tweet-emotions", 10, (100,))):
        split = read_split(corpus)
        texts = [example.document.text for example in (*split.pool, *split.test)]
        answers = np.array([example.value.choices[0].answers[0] for example in (*split.pool, *split.test)])
        size = len(split.pool)
        tf_idf = TfidfVectorizer(sublinear_tf=True, min_df=2).fit(texts[:size]).transform(texts)
        for name, features in (("TF-IDF", tf_idf), ("MiniLM", encoder.encode(texts))):
            for by_margin in (False, True):
                runs = [dict(_peer(features, answers, size, batch, counts, by_margin, seed)) for seed in range(trials)]
                means = {count: {"accuracy": fmean(run[count] for run in runs)} for count in counts}
                show(f"{corpus}, {name}, {'smallest margin' if by_margin else 'random'}", means)


def _peer(
    features: Any, answers: Any, size: int, batch: int, counts: Sequence[int], by_margin: bool, seed: int
) -> Iterator[tuple[int, float]]:
    from sklearn.linear_model import LogisticRegression

    order = np.random.default_rng(seed).permutation(size)
    for count in range(batch, max(counts) + 1, batch) if by_margin else counts:
        model = LogisticRegression(C=30, max_iter=200).fit(features[order[:count]], answers[order[:count]])
        if count in counts:
            yield count, 100 * model.score(features[size:], answers[size:])
        if by_margin:
            best_two = np.sort(model.predict_proba(features[order[count:]]), axis=1)[:, -2:]
            order[count:] = order[count:][np.argsort(best_two[:, 1] - best_two[:, 0])]


def main() -> None:
    parts = {part.__name__.strip("_"): part for part in (intents, emotions, support, relations, records, round_, peers)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[name for name in parts if name != "peers"])
    parser.add_argument("--trials", type=int, default=3)
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](arguments.trials)


if __name__ == "__main__":
    main()
