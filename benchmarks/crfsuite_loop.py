"""The baseline for slots: the least-confidence loop that a team would write around CRFsuite.

Features are computed once, beforehand, and are not counted in a round's time.
"""

import re
import tempfile
import time
from collections.abc import Sequence
from functools import cache
from typing import Any

import pycrfsuite  # type: ignore[import-untyped]

from tutee.core.data import Document, Example, Offsets
from tutee.core.learner import Resources
from tutee.core.scoring import Tally
from tutee.kinds.slots.kind import SLOTS
from tutee.kinds.slots.value import Slots, Span
from tutee.selection.random_sampling import random_keys
from tutee.selection.strategy import lowest_first
from tutee.simulation.experiment import Point, Split

_TOKEN = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]|[^\W\d_\u3040-\u30ff\u4e00-\u9fff]+|\d+|\S")


@cache
def _shape(word: str) -> str:
    word = re.sub(r"\d", "d", re.sub("[a-z]", "x", re.sub("[A-Z]", "X", word)))
    return re.sub(r"(.)\1+", r"\1\1", word)


@cache
def _tokens(document: Document) -> list[Offsets]:
    return [match.span() for match in _TOKEN.finditer(document.text)]


@cache
def _features(document: Document) -> Any:
    text, tokens = document.text, _tokens(document)
    words = [text[start:end] for start, end in tokens]
    rows, line_head = [], ""
    for i, word in enumerate(words):
        starts_line = i == 0 or "\n" in text[tokens[i - 1][1] : tokens[i][0]]
        if starts_line:
            line_head = word.lower()
        row = ["bias", f"p={word[:3].lower()}", f"s={word[-3:].lower()}", f"h={line_head}", f"nl={starts_line}"]
        for offset in range(max(-3, -i), min(4, len(words) - i)):
            row.append(f"w{offset}={words[i + offset].lower()}")
            if abs(offset) < 3:
                row.append(f"sh{offset}={_shape(words[i + offset])}")
        rows.append(row)
    return pycrfsuite.ItemSequence(rows)


@cache
def _tags(example: Example[Slots]) -> list[str]:
    tokens = _tokens(example.document)
    tags = ["O"] * len(tokens)
    for span in example.value.spans:
        inside = [i for i, (start, end) in enumerate(tokens) if start >= span.start and end <= span.end]
        for n, i in enumerate(inside):
            tags[i] = ("I-" if n else "B-") + span.label
    return tags


def _guess(tagger: Any, document: Document) -> Slots:
    spans: list[Span] = []
    before = "O"
    for (start, end), tag in zip(_tokens(document), tagger.tag(_features(document)), strict=True):
        if tag == f"I-{before[2:]}":
            spans[-1] = spans[-1]._replace(end=end)
        elif tag != "O":
            spans.append(Span(start, end, tag[2:]))
        before = tag
    return Slots(tuple(spans))


def _train(examples: Sequence[Example[Slots]], path: str) -> Any:
    trainer = pycrfsuite.Trainer(verbose=False)
    for example in examples:
        trainer.append(_features(example.document), _tags(example))
    trainer.set_params({"c1": 0.05, "c2": 0.01, "max_iterations": 100, "feature.possible_transitions": True})
    trainer.train(path)
    tagger = pycrfsuite.Tagger()
    tagger.open(path)
    return tagger


def run_trial(split: Split, batch: int, budget: int, seed: int) -> list[Point]:
    """Starts from the same random batch as tutee's trial with this seed."""
    pool = [
        split.pool[place] for place in lowest_first(random_keys([example.document for example in split.pool], seed))
    ]
    for example in pool:
        _features(example.document), _tags(example)
    labelled: list[Example[Slots]] = []
    points = []
    with tempfile.TemporaryDirectory() as folder:
        while pool and len(labelled) < budget:
            labelled, pool = labelled + pool[:batch], pool[batch:]
            started = time.process_time()
            tagger = _train(labelled, f"{folder}/{len(labelled)}.crfsuite")
            pool.sort(key=lambda example: tagger.probability(tagger.tag(_features(example.document))))
            seconds = time.process_time() - started
            tally = Tally.total(SLOTS.tally(one, _guess(tagger, one.document), Resources()) for one in split.test)
            words = sum(len(SLOTS.words(example.document)) for example in labelled)
            parts = sum(len(example.value.spans) for example in labelled)
            points.append(Point(len(labelled), words, parts, parts, tally.score, seconds))
    return points
