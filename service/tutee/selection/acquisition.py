"""The `auto` strategy's acquisition score: the errors that labelling a text would correct, for the work it takes."""

import math
from collections import Counter
from collections.abc import Sequence, Sized
from statistics import median
from typing import Any

from tutee.core.data import Document, Part, Prediction
from tutee.selection.strategy import QueryContext

_RARE = 0.1  # A label is rare below this share of a usual label's examples.
_MOST_RARITY = 3.0
_FREE_PARTS = 8  # Opening and reading a task costs as much as checking this many parts.
_FREE_WORDS = 30  # Up to here a text is read at a glance.
_SHORT = 0.5  # Of the typical text. Anything shorter counts as this long, so that scraps cannot win by being cheap.
_LENGTH_POWER = 0.25
_NOT_WORDS = frozenset([*map(chr, range(128)), *map(str, range(100))])  # Any noise has these.
_LONG = 3.0  # Times the typical text. Past this, length costs more steeply.
_STRANGE = 0.4  # Of the typical text's share of familiar words.


class AcquisitionScore:
    """Scores a text against the labelled ones, so that no setting depends on the language or the corpus."""

    def __init__(self, context: QueryContext) -> None:
        kind = context.trainer.kind
        self._kind = kind
        parts = [kind.parts(example.document, example.value) for example in context.examples]
        texts = [kind.words(example.document) for example in context.examples]
        self._least_parts = max(_FREE_PARTS, _SHORT * _median_length(parts))
        typical_words = _median_length(texts)
        self._least_words = max(_FREE_WORDS, _SHORT * typical_words)
        self._long = max(_FREE_WORDS, _LONG * typical_words)
        self._order_only = not context.trainer.learner.capabilities.calibrated

        labels = Counter(part.label for some in parts for part in some)
        usual = sum(count * count for count in labels.values()) / max(1, labels.total())
        self._rarity = {
            label: min(_MOST_RARITY, max(1, _RARE * usual / count) ** 0.5) for label, count in labels.items()
        }

        vocabularies = [_vocabulary(words) for words in texts]
        texts_with = Counter(word for vocabulary in vocabularies for word in vocabulary)
        self._familiar = set(texts_with)
        shares = [sum(texts_with[word] > 1 for word in words) / len(words) for words in vocabularies if words]
        self._usual_familiarity = median(shares or [0.0])

    def doubts(self, guess: Prediction[Any]) -> dict[Part, float]:
        """Each part's chance of being wrong, which counts for more where its label has few examples."""
        rarity = self._rarity
        return {part: (1 - why.certainty) * rarity.get(part.label, _MOST_RARITY) for part, why in guess.parts.items()}

    def of(self, document: Document, guess: Prediction[Any]) -> float:
        """A text's score, given the model's guess for it. Higher is more useful."""
        words = self._kind.words(document)
        if self._order_only:  # A rule learner's certainties are counts on a scale, and do not add up to errors.
            return (1 - guess.certainty) * self.plausibility(words)
        # The whole text's certainty speaks for the parts that the guess may lack. A soft cap keeps its order.
        surprise = -math.log(max(guess.certainty, 1e-300))
        cap = 3 + len(guess.parts)
        errors = sum(self.doubts(guess).values()) + cap * surprise / (cap + surprise)
        work = max(len(guess.parts), self._least_parts) * max(len(words), self._least_words) ** _LENGTH_POWER
        work *= max(1.0, len(words) / self._long) ** 0.5
        return float(errors / work * self.plausibility(words))

    def plausibility(self, words: Sequence[str]) -> float:
        """1 for most texts; near 0 for one that has far fewer familiar words than the labelled texts have."""
        usual = self._usual_familiarity
        if not words:
            return 0.0
        if not usual:
            return 1.0
        vocabulary = _vocabulary(words)
        familiar = len(vocabulary & self._familiar)
        # A text of a word or two gets the benefit of the doubt; one of symbols or numbers alone gets little.
        share = (familiar + usual / 2) / (max(len(vocabulary), len(words) ** 0.5) + 0.5)
        return float(min(1.0, share / (_STRANGE * usual)) ** 2)


def _median_length(sequences: Sequence[Sized]) -> float:
    return median([len(sequence) for sequence in sequences] or [0])


def _vocabulary(words: Sequence[str]) -> set[str]:
    return set(map(str.lower, words)) - _NOT_WORDS
