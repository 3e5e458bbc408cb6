"""A learner of slots that remembers the phrases that were marked, and marks them again."""

import re
from collections import Counter
from dataclasses import dataclass

from tutee.core.data import Evidence, Part, Prediction
from tutee.core.learner import Capabilities, Saved
from tutee.kinds.slots.value import Slots, Span


@dataclass(frozen=True)
class Options:
    min_count: int = 1  # How often a phrase must have been marked.


@dataclass(frozen=True)
class PhraseModel:
    phrases: list  # Each is a phrase, its label and its count.

    def predict(self, documents):
        return [self.mark(document.text) for document in documents]

    def mark(self, text):
        parts = {
            Part(label, match.span()): Evidence(count / (count + 1), f"marked {count:g} times")
            for phrase, label, count in self.phrases
            for match in re.finditer(rf"(?<!\w){re.escape(phrase)}(?!\w)", text)
        }
        spans = tuple(sorted(Span(*part.place, part.label) for part in parts))
        return Prediction(Slots(spans), min((why.certainty for why in parts.values()), default=0.0), parts)

    def save(self):
        return Saved({"phrases": self.phrases}, {})


class PhraseLearner:
    capabilities = Capabilities()
    options = Options

    def fit(self, examples, previous, resources):
        counts = Counter()
        for example in examples:
            for span in example.value.spans:
                counts[example.document.text[span.start : span.end], span.label] += example.weight
        least = resources.typed(Options).min_count
        return PhraseModel([[*key, count] for key, count in counts.items() if count >= least])

    def load(self, saved, resources):
        return PhraseModel(saved.meta["phrases"])


LEARNER = PhraseLearner()
