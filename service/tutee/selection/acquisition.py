"""What `auto` makes of one text: the errors that labelling it would correct, and the work that it would take."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import median
from typing import Any

from tutee.core.data import Document, Prediction, expected_misses
from tutee.core.schema import SPANS
from tutee.selection.strategy import QueryContext

_TASK_WORDS, _ERROR_WORDS = 14, 5  # The work of opening a task, and of mending an error, in words read.
_MOST_MISSED = 0.25  # For each word of work. A model that knows nothing thus has no reason to prefer a text.
_RARE = 0.1  # A label is rare below this share of a usual label's examples.
_MOST_RARITY = 3.0
_NOT_WORDS = frozenset([*map(chr, range(128)), *map(str, range(100))])  # Any noise has these.
_STRANGE = 0.4  # Of the typical text's share of familiar words.


class Acquisition:
    """Measures a text against the labelled ones, so that no setting depends on the language or the corpus."""

    def __init__(self, context: QueryContext) -> None:
        self._kind = kind = context.trainer.kind
        self._order_only = not context.trainer.learner.capabilities.calibrated
        self._target_of = context.trainer.resources.schema.target_of

        counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for example in context.examples:
            for part in kind.parts(example.document, example.value):
                counts[self._target_of.get(part.label, SPANS)][part.label] += 1
        # The score is the mean of the targets' scores, so an error counts for more in a target that has few parts.
        texts = len(context.examples)
        self._weights = {target: (texts + 5) / (some.total() + 5) for target, some in counts.items()}
        self._rarity: dict[str, float] = {}
        for some in counts.values():
            usual = sum(count * count for count in some.values()) / some.total()
            self._rarity |= {label: min(_MOST_RARITY, max(1, _RARE * usual / n) ** 0.5) for label, n in some.items()}

        vocabularies = [_vocabulary(kind.words(example.document)) for example in context.examples]
        texts_with = Counter(word for vocabulary in vocabularies for word in vocabulary)
        self._familiar = set(texts_with)
        shares = [sum(texts_with[word] > 1 for word in words) / len(words) for words in vocabularies if words]
        self._usual_familiarity = median(shares or [0.0])

    def of(self, document: Document, guess: Prediction[Any]) -> float:
        """A text's expected errors for the work, given the model's guess for it. Higher is more useful."""
        words = self._kind.words(document)
        if self._order_only:  # A rule learner's certainties are counts on a scale, and do not add up to errors.
            return (1 - guess.certainty) * self.plausibility(words)
        errors = sum([errors * self.weight(target) for target, errors in self.misses(words, guess).items()])
        for (label, _), why in guess.parts.items():
            errors += (1 - why.certainty) * self.rarity(label) * self.weight(self.target(label))
        return errors * self.value(words, guess)

    def value(self, words: Sequence[str], guess: Prediction[Any]) -> float:
        """What a text's gain is multiplied by: less if it takes long, and next to nothing if it looks like junk."""
        wrong = sum([1 - why.certainty for why in guess.parts.values()])
        return self.plausibility(words) / (_TASK_WORDS + len(words) + _ERROR_WORDS * wrong)

    def misses(self, words: Sequence[str], guess: Prediction[Any]) -> dict[str, float]:
        """The parts that a guess is expected to lack, by target."""
        most = _MOST_MISSED * (len(words) + _TASK_WORDS)
        return {target: min(n, most) for target, n in (guess.missed or {SPANS: expected_misses(guess)}).items()}

    def target(self, label: str) -> str:
        return self._target_of.get(label, SPANS)

    def weight(self, target: str) -> float:
        return self._weights.get(target, 1.0)

    def rarity(self, label: str) -> float:
        """1 for most labels, and more for one with few examples."""
        return self._rarity.get(label, _MOST_RARITY)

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


def _vocabulary(words: Sequence[str]) -> set[str]:
    return set(map(str.lower, words)) - _NOT_WORDS
