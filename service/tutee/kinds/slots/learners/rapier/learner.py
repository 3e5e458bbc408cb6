"""From examples to each slot's fillers, and from those to a model."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from random import Random
from typing import Annotated

import numpy as np

from tutee.core.data import Example
from tutee.core.learner import Capabilities, Model, Resources, Saved
from tutee.formats.options import WORD_LISTS
from tutee.kinds.slots.learners.rapier.matching import Index
from tutee.kinds.slots.learners.rapier.misses import FillerWords
from tutee.kinds.slots.learners.rapier.model import RapierModel
from tutee.kinds.slots.learners.rapier.patterns import WIDEST
from tutee.kinds.slots.learners.rapier.slot import Filler, update_rules
from tutee.kinds.slots.learners.rapier.texts import END, START, TEXTS_KEPT, Lexicon, Text, read
from tutee.kinds.slots.learners.trims import learn_trims
from tutee.kinds.slots.value import Slots, Span


@dataclass(frozen=True)
class RapierOptions:
    word_lists: Annotated[dict[str, list[str]], WORD_LISTS] = field(default_factory=dict)  # Class name to phrases.
    use_tags: bool = False  # Whether rules may constrain the input's part-of-speech tags.


class Rapier:
    capabilities = Capabilities(incremental=True, rules=True)
    options = RapierOptions

    def fit(
        self, examples: Sequence[Example[Slots]], previous: Model[Slots] | None, resources: Resources
    ) -> RapierModel:
        options = resources.typed(RapierOptions)
        lexicon = Lexicon.of(options.word_lists, options.use_tags)
        old = previous.slots if isinstance(previous, RapierModel) and previous.lexicon == lexicon else {}
        examples = [example for example in examples if example.weight > 0]
        texts = [read(example.document, lexicon) for example in examples]
        index = Index(texts)
        fillers: defaultdict[str, list[Filler]] = defaultdict(list)
        filled: defaultdict[str, set[int]] = defaultdict(set)
        overlaps: set[tuple[str, str]] = set()
        for number, (example, text) in enumerate(zip(examples, texts, strict=True)):
            for span, (key, start, length) in _placed(text, example.value.spans).items():
                fillers[span.label].append(Filler(key, text, number, start, length))
            for span in example.value.spans:
                filled[span.label].add(number)
            overlaps |= _overlaps(example.value.spans)

        weights = np.array([example.weight for example in examples], float)
        slots, empty = {}, {}
        for label in sorted({*resources.labels, *filled}):
            offered = np.array([e.known_labels is None or label in e.known_labels for e in examples], bool)
            is_filled = np.isin(np.arange(len(examples)), list(filled[label]))
            empty[label] = float(weights[offered & ~is_filled].sum())
            if fillers[label]:
                random = Random(f"{resources.seed} {label} {len(examples)}")
                rules = [counted.rule for counted in old.get(label, ()) if counted.rule.sources]
                slots[label] = update_rules(rules, index, fillers[label], weights * (offered | is_filled), random)
        words = FillerWords.learn(index, [[span[:2] for span in e.value.spans] for e in examples], weights)
        trims = learn_trims(examples)
        return RapierModel(lexicon, slots, empty, frozenset(overlaps), trims, float(weights.sum()), words)

    def passed_over(self, example: Example[Slots]) -> list[str]:
        placed = _placed(read(example.document, Lexicon.of({}, use_tags=False)), example.value.spans)
        return [
            f"rapier does not learn the {span.label!r} span {example.document.text[span.start : span.end][:60]!r}: "
            f"a filler must have 1 to {WIDEST} tokens and line breaks. Mark less, or use --learner crf."
            for span in example.value.spans
            if span not in placed
        ]

    def load(self, saved: Saved, resources: Resources) -> RapierModel:
        return RapierModel.load(saved)


@lru_cache(maxsize=TEXTS_KEPT)
def _placed(text: Text, spans: tuple[Span, ...]) -> dict[Span, tuple[str, int, int]]:
    """The key, first token and length of each span that a rule could extract.

    A span that cuts a token is learned as the whole token, and the model's trims cut it again.
    """
    tokens = np.flatnonzero(text.rows[:, START] >= 0)  # Not the line breaks.
    firsts = np.searchsorted(text.rows[tokens, END], [span.start for span in spans], "right")
    lasts = np.searchsorted(text.rows[tokens, START], [span.end for span in spans]) - 1
    places = [
        (span, int(tokens[first]), int(tokens[last]))
        for span, first, last in zip(spans, firsts, lasts, strict=True)
        if first <= last
    ]
    return {
        span: (f"{text.key}:{first}:{last}", first, last - first + 1)
        for span, first, last in places
        if last - first < WIDEST
    }


@lru_cache(maxsize=TEXTS_KEPT)
def _overlaps(spans: tuple[Span, ...]) -> frozenset[tuple[str, str]]:
    """The pairs of different slots that share some text, both ways round."""
    pairs: set[tuple[str, str]] = set()
    ends: dict[str, int] = {}
    for start, end, label in spans:
        for other, other_end in ends.items():
            if other_end > start and other != label:
                pairs |= {(label, other), (other, label)}
        ends[label] = max(end, ends.get(label, 0))
    return frozenset(pairs)
