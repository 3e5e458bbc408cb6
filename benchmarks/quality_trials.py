"""The simulated projects behind benchmarks.quality. They take long, so each is recorded once, as JSON."""

import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from random import Random
from typing import Any, NamedTuple

from benchmarks.corpora import CORPORA
from benchmarks.geography import facts
from tutee.core.config import TrainingConfig
from tutee.core.data import Example, Json
from tutee.core.kind import Reading
from tutee.core.learner import Model
from tutee.core.scoring import Tally
from tutee.evaluation.contradictions import find_contradictions
from tutee.evaluation.crossfit import make_folds, predict_folds
from tutee.evaluation.label_issues import near_copies, worst_first
from tutee.evaluation.snapshots import take_snapshot
from tutee.kinds.forms.printing import show
from tutee.kinds.forms.reading import read_term
from tutee.kinds.slots.value import Slots, Span
from tutee.kinds.trees.value import Tree
from tutee.selection.random_sampling import random_keys
from tutee.selection.strategy import lowest_first
from tutee.simulation.replay import Plan, replay
from tutee.training.trainer import Trainer, make_trainer

CARELESS_ROUNDS = 6
Examples = Sequence[Example[Any]]


class Corpus(NamedTuple):
    folder: str
    learner: str
    batch: int
    budget: int
    cross_fitted: range = range(0)  # The numbers of labels at which the first trial's rounds are cross-fitted.
    careless_from: int | None = None  # In the first trial.
    longest: int | None = None  # In words.


CORPUS = {
    "restaurant": Corpus("slots/restaurant", "crf", 20, 610, range(70, 340, 20), 130),
    "music": Corpus("slots/music", "crf", 20, 610, range(70, 340, 20), 130),
    "wiki-ai": Corpus("slots/wiki-ai", "crf", 20, 450, range(70, 340, 20), 130),
    "wiki-music": Corpus("slots/wiki-music", "crf", 20, 480, range(70, 340, 20), 130),
    "seminars": Corpus("slots/seminars", "crf", 20, 334),
    "wsj": Corpus("trees/wsj", "span", 250, 2260),
    "wsj-short": Corpus("trees/wsj", "collins", 20, 310, range(70, 340, 20), 130, longest=20),
    "geo880": Corpus("forms/geo880", "beam", 20, 250, range(90, 260, 40), 130),
}


class Trial:
    def __init__(self, name: str, seed: int) -> None:
        corpus = CORPUS[name]
        if seed:  # A trial's rounds share their check tasks, so later trials spend less on them.
            corpus = corpus._replace(cross_fitted=corpus.cross_fitted[2::4], careless_from=None)
        self.corpus = corpus
        kind, known = corpus.folder.split("/")[0], facts() if name == "geo880" else ""
        config = TrainingConfig(
            kind, corpus.learner, batch=corpus.batch, encoder="english", seed=seed, options={"facts": known}
        )
        self.trainer: Trainer[Any] = make_trainer(config)
        self.random = Random(seed)
        self.pool, self.test = self._read("train"), self._read("test")
        documents = [example.document for example in self.pool]
        self._at_random = [documents[place] for place in lowest_first(random_keys(documents, seed))]

    def record(self) -> Json:
        """A clean run; and a branch of it in which the same texts are labelled carelessly for some rounds."""
        corpus, clean, models = self.corpus, [], {}
        for round_ in replay(self.trainer, self.pool, Plan(corpus.budget, shortlist=6 * corpus.batch + 200)):
            labels, models[len(round_.labelled)] = round_.labelled, round_.context.model
            clean.append(self._evaluate(models[len(labels)], labels, round_.checks, len(labels) in corpus.cross_fitted))
        careless = []
        if start := corpus.careless_from:
            share, model = self.random.uniform(0.5, 1), models[start]
            botched = [*labels[:start], *(self.spoiled(label, share) for label in labels[start:])]
            for count in [count for count in models if count > start][:CARELESS_ROUNDS]:
                model = self.trainer.fit(botched[:count], model)
                careless.append(self._evaluate(model, botched[:count], round_.checks, count in corpus.cross_fitted))
        return {"clean": clean, "careless": careless, "pool": len(self.pool), "order": [e.document.id for e in labels]}

    def whole(self) -> Json:
        return {"score": self.score(self.trainer.fit(self.pool))}

    def label_issues(self, labels: Examples, share: float) -> Json:
        """Spoil this share of 5% of the labels, and count how many of as many top issues are those."""
        spoiled = {label.document.id for label in self.random.sample(labels, len(labels) // 20 if share else 0)}
        labels = [self.spoiled(label, share) if label.document.id in spoiled else label for label in labels]
        issues = worst_first(find_contradictions(self.trainer, labels, labels), near_copies(self.trainer, labels))
        return {"found": sum(issue.name in spoiled for issue in issues[: len(spoiled)]), "listed": len(issues)}

    def score(self, model: Model[Any]) -> float:
        kind, resources = self.trainer.kind, self.trainer.resources
        guesses = model.predict([example.document for example in self.test])
        return Tally.total(kind.tally(e, g.value, resources) for e, g in zip(self.test, guesses, strict=True)).score

    def spoiled(self, example: Example[Any], share: float) -> Example[Any]:
        """With about this share of its parts wrong, and at least one."""
        spoilers: dict[type, Callable[..., Any]] = {Slots: self._spoiled_slots, Tree: self._spoiled_tree}
        spoil: Callable[..., Any] = spoilers.get(type(example.value), self._spoiled_form)
        for _ in range(100):
            if (value := spoil(example, share)) != example.value:
                break
        return replace(example, value=value)

    def _evaluate(self, model: Model[Any], labels: Examples, is_check: Sequence[bool], cross_fit: bool) -> Json:
        checks = [label for label, check in zip(labels, is_check, strict=False) if check and cross_fit]
        predictions = predict_folds(self.trainer, make_folds(labels, checks))
        guesses, taken = {e.document.id: p.value for e, p in predictions}, {label.document.id for label in labels}
        unlabelled = [document for document in self._at_random if document.id not in taken]
        snapshot = take_snapshot(self.trainer, len(labels), model, labels, guesses, unlabelled)
        return {"snapshot": asdict(snapshot), "truth": self.score(model)}

    def _read(self, split: str) -> list[Example[Any]]:
        kind, longest = self.trainer.kind, self.corpus.longest
        examples = kind.read_labelled(next((CORPORA / self.corpus.folder).glob(f"{split}.*")), Reading()).examples
        return [example for example in examples if not longest or len(kind.words(example.document)) <= longest]

    def _picked(self, count: int, share: float) -> list[int]:
        return self.random.sample(range(count), min(count, max(1, round(share * count))))

    def _other(self) -> Any:
        return self.random.choice(self.pool).value

    def _spoiled_slots(self, example: Example[Slots], share: float) -> Slots:
        """A span is left out, mislabelled, or takes in the word before it."""
        spans = dict(enumerate(example.value.spans))
        for at in self._picked(len(spans), share):
            start, end, label = spans.pop(at)
            match self.random.randrange(3):
                case 0:
                    spans[at] = Span(start, end, self.random.choice(self._other().spans or [Span(0, 0, label)]).label)
                case 1:
                    wider = example.document.text[:start].rstrip().rfind(" ") + 1
                    if not any(other.start < start and other.end > wider for other in example.value.spans):
                        spans[at] = Span(wider, end, label)
        return Slots(tuple(sorted(spans.values())))

    def _spoiled_tree(self, example: Example[Tree], share: float) -> Tree:
        """A bracket is left out or mislabelled."""
        tree = example.value
        brackets = dict(enumerate(tree.constituents))
        for at in self._picked(len(brackets) - 1, share):
            if self.random.randrange(2):
                del brackets[at]
            else:
                brackets[at] = brackets[at]._replace(label=self.random.choice(self._other().constituents).label)
        return Tree(tree.words, tuple(brackets.values()), tree.tags)

    def _spoiled_form(self, example: Example[Any], share: float) -> Any:
        """Another question's form, or one predicate in another's place."""
        if self.random.random() < share:
            return self._other()
        text = show(example.value)
        mine, other = (list(re.finditer(r"\w+(?=\()", form)) for form in (text, show(self._other())))
        old, new = self.random.choice(mine[1:] or mine), self.random.choice(other[1:] or other)
        return read_term(text[: old.start()] + new[0] + text[old.end() :])
