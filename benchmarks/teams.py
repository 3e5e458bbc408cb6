"""Teams of simulated annotators: what the consensus is worth to a model, and who is named for what.

    python -m benchmarks.teams omitter|consensus|people CORPUS... [--trials N] [--crowd-kit PYTHON]

Annotations reach tutee as a Label Studio export, through the product's own reader.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Any

from benchmarks.corpora import CORPORA
from benchmarks.simulated_people import CARELESS, HONEST, Person, with_habits
from tutee.consensus.habits import HabitKind, accepts_everything
from tutee.consensus.polls import Opinion, Poll
from tutee.consensus.reliability import fit
from tutee.core.config import TrainingConfig
from tutee.core.data import Example, Json, Part, Prediction
from tutee.core.kind import Reading
from tutee.core.label_config import LabelConfig
from tutee.core.scoring import Tally
from tutee.evaluation.people import judge_by_consensus, judge_by_models
from tutee.kinds import find_kind
from tutee.kinds.slots.new_config import new_config
from tutee.kinds.slots.value import Choice, Slots, Span
from tutee.training.trainer import make_trainer

Examples = Sequence[Example[Any]]
_TEST_TEXTS = 400
_LONGEST_SENTENCE = 25


class Corpus:
    def __init__(self, name: str) -> None:
        self.name, self.kind = name, find_kind("trees" if name == "wsj" else "slots")
        self.pool, self.test = self._read("train"), self._read("test")[:_TEST_TEXTS]
        self.label_counts = Counter(part.label for one in self.pool for part in self.parts(one))
        self.asks = self.kind.name == "slots" and bool(self.pool[0].value.choices)
        labels = [] if self.asks else sorted(self.label_counts)
        config = TrainingConfig(self.kind.name, encoder="english", labels=labels)
        self.trainer = make_trainer(config)

    def parts(self, example: Example[Any]) -> list[Part]:
        return self.kind.parts(example.document, example.value)

    def sample(self, count: int, random: Random) -> Examples:
        """From the front of the pool, whose vectors are then soon cached."""
        return random.sample(self.pool[:600], count)

    def report(self, examples: Examples) -> Json:
        """The test figures of a model of these examples."""
        guesses = self.trainer.fit(examples).predict([example.document for example in self.test])
        return self.kind.report(self.test, [guess.value for guess in guesses], self.trainer.resources)

    def through_an_export(self, people: Sequence[Examples], order: int = 1) -> Examples:
        """What tutee learns from these people's labels of the same texts, submitted in this order."""
        editor, resources = self.kind.editor, self.trainer.resources
        if self.asks:
            xml = new_config([], False, self.kind.schema(resources, self.pool))
        else:
            xml = editor.config(sorted(self.label_counts))
        targets = editor.targets(LabelConfig.parse(xml))

        def annotation(turn: int, person: int, one: Example[Any]) -> Json:
            result = editor.to_result(targets, one.document, Prediction(one.value, 1.0), resources)
            return {"completed_by": person, "updated_at": f"2027-01-0{turn}", "lead_time": 9, "result": result}

        tasks = []
        for labels in zip(*people, strict=True):
            in_order = list(enumerate(labels, 1))[::order]
            annotations = [annotation(turn, *pair) for turn, pair in enumerate(in_order, 1)]
            tasks.append({"id": len(tasks), "data": {"text": labels[0].document.text}, "annotations": annotations})
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "export.json").write_text(json.dumps(tasks))
            return self.kind.read_labelled(Path(folder, "export.json"), Reading()).examples

    def _read(self, split: str) -> Examples:
        path = next((CORPORA / self.kind.name / self.name).glob(f"{split}.*"))
        examples = self.kind.read_labelled(path, Reading()).examples
        if self.kind.name != "trees":
            return examples
        short = [one for one in examples if len(one.value.words) <= _LONGEST_SENTENCE]
        if split == "test":
            return short
        drawn = [replace(one, value=one.value.without_tags()) for one in short[:800]]  # As the editor holds them.
        return [
            one for one in drawn if self.kind.words(one.document) == self.kind.words(one.document._replace(tokens=None))
        ]


def omitter(corpus: Corpus, random: Random, _: argparse.Namespace) -> dict[str, float]:
    """Two people label 60 texts. The second never marks the second commonest label, and clips articles."""
    omitted, careful = corpus.label_counts.most_common(2)[1][0], corpus.sample(60, random)
    habitual = [with_habits(example, omitted) for example in careful]
    sets = {
        "careful alone": careful,
        "last to submit": habitual,
        "tutee": corpus.through_an_export([careful, habitual]),
        "tutee, other order": corpus.through_an_export([careful, habitual], -1),
    }
    figures = {}
    for name, examples in sets.items():
        report = corpus.report(examples)
        figures |= {f"{name}: {omitted}": report["labels"][omitted]["score"], f"{name}: all": report["score"]}

    polls = [
        Poll(corpus.kind, one.document, [Opinion(1, one.value), Opinion(2, other.value)])
        for one, other in zip(careful, habitual, strict=True)
    ]
    named_at, wrongly = 99, False
    for count in range(60, 0, -1):
        rulings = fit([poll.ballot for poll in polls[:count]]).rulings
        judged = judge_by_consensus(corpus.kind, zip(polls, rulings, strict=False))
        named_at = count if any(habit.label == omitted for habit in judged[2].habits) else named_at
        wrongly |= bool(judged[1].habits)
    return figures | {
        "named after": named_at,
        "% named by 30": 100 * (named_at <= 30),
        "% careful named": 100 * wrongly,
    }


def consensus(corpus: Corpus, random: Random, options: argparse.Namespace) -> dict[str, float]:
    """Two honest people and a careless one label the same 200 texts."""
    truth = corpus.sample(200, random)
    team = [Person(rate, corpus.pool, random) for rate in (random.uniform(*HONEST), random.uniform(*HONEST), CARELESS)]
    people = [[person.label(example) for example in truth] for person in team]
    sets = {"truth": truth, "careless last": people[2], "majority": _majority(corpus, people)}
    if options.crowd_kit:
        sets["crowd-kit"] = _dawid_skene(corpus, people, options.crowd_kit)
    sets["tutee"] = corpus.through_an_export(people)
    figures = {}
    for name, examples in sets.items():
        pairs = zip(truth, examples, strict=True)
        figures[f"{name}: labels"] = Tally.total(Tally.of(*map(corpus.parts, pair)) for pair in pairs).score
        figures[f"{name}: model"] = corpus.report(examples)["score"]
    return figures


def people(corpus: Corpus, random: Random, _: argparse.Namespace) -> dict[str, float]:
    """Four honest people, a careless one and one who accepts everything take turns, each on texts of their own.

    All are judged after 20 and 30 labels each, and the honest ones after 60 too. A model that is retrained after
    every five turns makes the suggestions.
    """
    team = [Person(rate, corpus.pool, random) for rate in (*(random.uniform(*HONEST) for _ in range(4)), CARELESS)]
    careless, accepting = 4, 5
    labels: list[tuple[int, Example[Any]]] = []
    unchanged: list[dict[str, bool]] = [{} for _ in range(6)]
    named: dict[int, set[HabitKind]] = defaultdict(set)
    texts, model = iter(corpus.sample(360, random)), None
    for turn in range(1, 61):
        for person in range(6):
            example = next(texts)
            suggested = model.predict([example.document])[0].value if model else None
            if person == accepting and suggested is None:
                continue
            label = replace(example, value=suggested) if person == accepting else team[person].label(example)
            labels.append((person, label))
            if suggested is not None:
                unchanged[person][label.document.id] = label.value == suggested
        if turn % 5 == 0:
            model = corpus.trainer.fit([label for _, label in labels], model)
        for person in range(6) if turn in (20, 30) else range(4) if turn == 60 else ():
            own, others = ([label for by, label in labels if (by == person) == mine] for mine in (True, False))
            habits = judge_by_models(corpus.trainer, own, others, []).habits
            theirs = [same for other in range(6) if other != person for same in unchanged[other].values()]
            named[person] |= {habit.kind for habit in [*habits, accepts_everything(unchanged[person], theirs)] if habit}
    return {
        "% careless named": 100 * bool(named[careless]),
        "% accepting named": 100 * (HabitKind.ACCEPTS in named[accepting]),
        "% honest named": 25 * sum(bool(named[person]) for person in range(4)),
    }


def _built(corpus: Corpus, labels: Examples, parts: Sequence[Part]) -> Example[Any]:
    value = corpus.kind.from_parts(labels[0].document, parts, [label.value for label in labels])
    return Example(labels[0].document, value)


def _majority(corpus: Corpus, team: Sequence[Examples]) -> Examples:
    merged = []
    for labels in zip(*team, strict=True):
        votes = Counter(part for label in labels for part in set(corpus.parts(label)))
        merged.append(_built(corpus, labels, [part for part, count in votes.items() if 2 * count > len(labels)]))
    return merged


def _dawid_skene(corpus: Corpus, team: Sequence[Examples], python: str) -> Examples:
    """An item is a word with its BIO tag, a question with its answer, or a bracket with a yes or a no."""
    texts = list(zip(*team, strict=True))
    items_of = _bracket_items if corpus.kind.name == "trees" else _answer_items if corpus.asks else _word_items
    items = [[items_of(label, labels) for label in labels] for labels in texts]
    votes = [
        [f"{text} {item}", person, answer]
        for text, by_person in enumerate(items)
        for person, answers in enumerate(by_person)
        for item, answer in answers.items()
    ]
    script = Path(__file__).with_name("crowdkit_peer.py")
    reply = subprocess.run([python, script], input=json.dumps(votes), capture_output=True, text=True, check=True)
    chosen, merged = json.loads(reply.stdout), []
    for text, labels in enumerate(texts):
        answers = {item: chosen[f"{text} {item}"] for item in items[text][0]}
        if corpus.kind.name == "trees":
            merged.append(_built(corpus, labels, [part for part, answer in answers.items() if answer == "yes"]))
        elif corpus.asks:
            choices = tuple(Choice(asked, (answer,)) for asked, answer in answers.items())
            merged.append(replace(labels[0], value=replace(labels[0].value, choices=choices)))
        else:
            merged.append(Example(labels[0].document, _from_tags(answers)))
    return merged


def _bracket_items(label: Example[Any], labels: Examples) -> dict[Any, str]:
    own = label.value.parts()
    return {part: "yes" if part in own else "no" for other in labels for part in other.value.parts()}


def _answer_items(label: Example[Slots], _: Examples) -> dict[Any, str]:
    return {asked: answers[0] for asked, answers in label.value.choices}


def _word_items(label: Example[Slots], _: Examples) -> dict[Any, str]:
    tags = dict.fromkeys((word.span() for word in re.finditer(r"\w+|\S", label.document.text)), "O")
    for start, end, name in label.value.spans:
        inside = [word for word in tags if start < word[1] and word[0] < end]
        tags |= {word: f"{'I' if at else 'B'}-{name}" for at, word in enumerate(inside)}
    return tags


def _from_tags(tags: dict[tuple[int, int], str]) -> Slots:
    spans: list[Span] = []
    previous = "O"
    for (start, end), tag in tags.items():
        if tag.startswith("I-") and previous[2:] == tag[2:]:
            spans[-1] = spans[-1]._replace(end=end)
        elif tag != "O":
            spans.append(Span(start, end, tag[2:]))
        previous = tag
    return Slots(tuple(spans))


def main() -> None:
    studies: dict[str, Callable[..., dict[str, float]]] = {f.__name__: f for f in (omitter, consensus, people)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("corpora", nargs="+")
    parser.add_argument("--trials", type=int, default=5)
    parser.add_argument("--crowd-kit", metavar="PYTHON", help="An interpreter that has crowd-kit.")
    options = parser.parse_args()
    for corpus in map(Corpus, options.corpora):
        trials = [studies[options.study](corpus, Random(seed), options) for seed in range(options.trials)]
        print(f"{corpus.name}, mean of {len(trials)} trials of simulated annotators")
        for name in trials[0]:
            each = " ".join(f"{trial[name]:.1f}" for trial in trials)
            print(f"  {name:40} {fmean(trial[name] for trial in trials):6.1f}   ({each})")
        sys.stdout.flush()


if __name__ == "__main__":
    main()
