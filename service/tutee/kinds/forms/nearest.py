"""The labelled questions that are most like a new one."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from heapq import nlargest
from itertools import pairwise
from math import fsum, log

from tutee.core.data import Document, Example
from tutee.kinds.forms.facts import read_facts
from tutee.kinds.forms.terms import Term
from tutee.kinds.forms.words import question_words

_PUNCTUATION = frozenset("?.!,;:¿¡？。！，؟")


@lru_cache(maxsize=50_000)
def masked_words(document: Document, facts: str) -> tuple[str, ...]:
    """A question's words, without case or punctuation, and with one mark in place of each of the database's names."""
    masked = read_facts(facts).masked(question_words(document))
    return tuple([word for word in masked if word not in _PUNCTUATION])


class Neighbours:
    """Compares questions by the words and pairs of words that they share, names aside. Rare ones count for more."""

    def __init__(self, examples: Sequence[Example[Term]], facts: str) -> None:
        self._facts = facts
        self._examples = {self._features(example.document): example for example in examples}  # One of each wording.
        counts = Counter(feature for features in self._examples for feature in features)
        self._weights = {feature: log(1 + len(self._examples) / count) for feature, count in counts.items()}

    def nearest(self, document: Document, count: int) -> list[Example[Term]]:
        own = self._features(document)

        def likeness(other: frozenset[str]) -> float:
            return self._weigh(own & other) / (self._weigh(own | other) or 1)

        # The question's own label, from a colleague, is not for this annotator to see.
        others = (features for features, one in self._examples.items() if one.document.text != document.text)
        return [self._examples[features] for features in nlargest(count, others, key=likeness)]

    def _features(self, document: Document) -> frozenset[str]:
        words = masked_words(document, self._facts)
        return frozenset([*words, *map(" ".join, pairwise(words))])

    def _weigh(self, features: frozenset[str]) -> float:
        return fsum(self._weights.get(feature, 0.0) for feature in features)
