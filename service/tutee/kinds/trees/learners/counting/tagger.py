"""The tags that each word of a sentence may have, for the parser to choose among.

P(tag | word) backs off from the word to its endings and its shape. Those are counted once for each distinct word and
tag, so that they describe rare words, and a new word is simply one whose own count is zero. A trigram hidden Markov
model then weighs each word's candidates in context, and the hopeless ones are dropped.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache

import numpy as np

from tutee.core.compiled import kernel
from tutee.kinds.trees.learners.counting.tables import (
    Counts,
    EventCounts,
    Table,
    add,
    backoff,
    count,
    from_rows,
    to_rows,
)
from tutee.kinds.trees.learners.symbolic.numbers import Doubles, Ints, Records, hash_text, jitable, mix

LEAF = np.dtype(
    [
        ("position", "i8"),
        ("tag", "i8"),
        ("word", "i8"),  # The hash of its lower case.
        ("posterior", "f8"),  # P(tag | sentence).
        ("emission", "f8"),  # P(word | tag).
        ("weight", "f8"),  # What the neighbours say for this tag, over the word's usual emission, against underflow.
    ]
)

_CANDIDATES = 7
_MIN_SHARE = 1e-3
_MIN_POSTERIOR = 1e-3
_CONTEXT_POWER = 0.3  # The parser sees much of the same context, so the tagger's view of it is discounted.
_EDGE = -1  # The tag beyond either end.
_EXACT, _LOWER, _PLAIN, _FIRST_FEATURE = range(4)  # The columns of `_features`.
_TAGS, _FREQUENCY, _TRANSITION = range(3)
_CELLS_PER_WORD = 40


def _shape(word: str) -> str:
    """Runs of capitals, small letters, caseless letters and digits as one sign each: "Mid-1980s" is "Aa-0a"."""
    return re.sub(r"(.)\1+", r"\1", "".join(map(_sign, word)))


def _sign(character: str) -> str:
    classes = (("A", str.isupper), ("a", str.islower), ("x", str.isalpha), ("0", str.isdigit))
    return next((sign for sign, holds in classes if holds(character)), character)


@lru_cache(maxsize=100_000)
def _features(word: str, opens: bool) -> tuple[int, ...]:
    """Hash a word's features: the word, then its shape and endings, the most general first. Zero is no feature."""
    lower, form = word.lower(), _shape(word)
    case = "^" if opens and word[:1].isupper() else form[:1]
    family = f"{case}{'0' in form:d}{'-' in form:d}"
    endings = [f"{family} {lower[-size:]}" if len(word) > size else "" for size in range(1, 5)]
    capitals_say_little = word != lower and (opens or word.isupper())
    texts = [f"={word}", f"~{lower}", f"={lower}" if capitals_say_little else "", "any", family, f"{case}:{form[:5]}"]
    return tuple([hash_text(text) if text else 0 for text in texts + endings])


def _features_of(words: Sequence[str]) -> Ints:
    first = next((position for position, word in enumerate(words) if word[:1].isalnum()), 0)
    return np.array([_features(word, position == first) for position, word in enumerate(words)], np.int64)


class Tagger:
    def __init__(self, counts: Counts, uses: EventCounts) -> None:
        self._counts, self._uses = counts, uses

    @classmethod
    def empty(cls) -> Tagger:
        return cls(Counts.empty(), Counter())

    @classmethod
    def restore(cls, arrays: Mapping[str, Ints]) -> Tagger:
        return cls(Counts.from_rows(arrays["tagger"]), from_rows(arrays["tags"]))

    def arrays(self) -> dict[str, Ints]:
        return {"tagger": self._counts.rows(), "tags": to_rows(self._uses, 2)}

    def copy(self) -> Tagger:
        return Tagger(self._counts.copy(), self._uses.copy())

    def learn(self, words: Sequence[str], tags: Sequence[int], parents: Sequence[str], weight: int) -> Records:
        """Count a tagged sentence, with the label above each word, and return its leaves."""
        features = _features_of(words)
        _learn(self._counts.adding(weight, _CELLS_PER_WORD * (len(words) + 1)), features, np.array(tags, np.int64))
        for tag, parent in zip(tags, parents, strict=True):
            self._uses[tag, hash_text(parent)] += weight
        self.__dict__.pop("_totals", None)
        leaves = np.ones(len(words), LEAF)
        leaves["position"], leaves["tag"], leaves["word"] = np.arange(len(words)), tags, features[:, _LOWER]
        return leaves

    @cached_property
    def _totals(self) -> Counter[int]:
        totals: Counter[int] = Counter()
        for (tag, _), uses in self._uses.items():
            totals[tag] += uses
        return +totals

    def tag(self, words: Sequence[str], parents: Sequence[str]) -> list[int]:
        """Choose the best tags for words whose tree is known."""
        best = [(0.0, 0)] * len(words)
        for position, tag, posterior in self.candidates(words)[["position", "tag", "posterior"]].tolist():
            fit = self._uses[tag, hash_text(parents[position])] / self._totals[tag] + 1e-3
            best[position] = max(best[position], (posterior * fit, tag))
        return [tag for _, tag in best]

    def candidates(self, words: Sequence[str]) -> Records:
        """List each word's possible tags as leaves: at least one, in the words' order, the likeliest first."""
        features, table, tags = _features_of(words), self._counts.reading(), np.array(sorted(self._totals))
        shares, priors, frequencies = np.empty((len(words), len(tags))), np.empty(len(tags)), np.empty(len(words))
        _look_up(table, features, tags, shares, priors, frequencies)
        best = np.argsort(-shares, axis=1, kind="stable")[:, :_CANDIDATES]
        shares = np.take_along_axis(shares, best, axis=1)
        shares[shares < _MIN_SHARE * shares[:, :1]] = 0
        ratios = shares / priors[best]
        posteriors = _posteriors(table, features, tags[best], ratios)

        positions, columns = np.nonzero(posteriors >= _MIN_POSTERIOR)
        order = np.lexsort((-posteriors[positions, columns], positions))
        kept = positions[order], columns[order]
        leaves = np.empty(len(order), LEAF)
        leaves["position"], leaves["tag"], leaves["word"] = kept[0], tags[best[kept]], features[kept[0], _LOWER]
        leaves["posterior"] = posteriors[kept]
        leaves["emission"] = np.minimum(ratios[kept] * frequencies[kept[0]], 1)
        leaves["weight"] = (posteriors[kept] / shares[kept]) ** _CONTEXT_POWER / frequencies[kept[0]]
        return leaves


def _posteriors(table: Table, features: Ints, tags: Ints, ratios: Doubles) -> Doubles:
    rows, width = len(tags) + 3, tags.shape[1]
    lattice, scores = np.full((rows, width), _EDGE), np.zeros((rows, width))
    scores[:, 0] = 1
    lattice[2:-1], scores[2:-1] = tags, ratios
    forward, backward = np.zeros((2, rows, width, width))
    _forward_backward(table, features, lattice, scores, np.zeros((rows, width, width, width)), forward, backward)
    return np.asarray((forward * backward).sum(axis=1)[2:-1])


@jitable
def _transition(table: Table, earlier: int, last: int, last_word: int, tag: int) -> float:
    prob = backoff(table, mix(_TRANSITION, 0), tag, 1e-3, 1.0)
    prob = backoff(table, mix(_TRANSITION, 1, last), tag, prob, 3.0)
    prob = backoff(table, mix(_TRANSITION, 2, last, earlier), tag, prob, 5.0)
    return backoff(table, mix(_TRANSITION, 3, last, last_word), tag, prob, 8.0)


@kernel
def _learn(table: Table, features: Ints, tags: Ints) -> None:
    earlier, last, last_word = _EDGE, _EDGE, 0
    for position in range(len(tags)):
        tag = tags[position]
        add(table, mix(_TAGS, 0), tag, table.weight)
        add(table, mix(_TAGS, features[position, _EXACT]), tag, table.weight)
        add(table, mix(_FREQUENCY, features[position, _LOWER]), 0, table.weight)
        word_type = mix(_TAGS, features[position, _EXACT], features[position, _FIRST_FEATURE + 1])
        novelty = add(table, word_type, tag, table.weight)
        for column in range(_FIRST_FEATURE, features.shape[1]):
            if features[position, column] != 0:
                add(table, mix(_TAGS, features[position, column]), tag, novelty)
        _transition(table, earlier, last, last_word, tag)
        earlier, last, last_word = last, tag, features[position, _LOWER]
    _transition(table, earlier, last, last_word, _EDGE)


@kernel
def _look_up(table: Table, features: Ints, tags: Ints, shares: Doubles, priors: Doubles, frequencies: Doubles) -> None:
    """Fill in P(tag | word), P(tag) and P(word)."""
    for index in range(len(tags)):
        priors[index] = backoff(table, mix(_TAGS, 0), tags[index], 1 / len(tags), 0.1)
    for position in range(len(features)):
        seen = count(table, mix(_FREQUENCY, features[position, _LOWER]))
        frequencies[position] = (seen + 0.3) / (count(table, mix(_TAGS, 0)) + 1)
        for index in range(len(tags)):
            share = 1 / len(tags)
            for column in range(_FIRST_FEATURE, features.shape[1]):
                if features[position, column] != 0:
                    share = backoff(table, mix(_TAGS, features[position, column]), tags[index], share, 2.0)
            if features[position, _PLAIN] != 0:
                share = backoff(table, mix(_TAGS, features[position, _PLAIN]), tags[index], share, 0.5)
            shares[position, index] = backoff(table, mix(_TAGS, features[position, _EXACT]), tags[index], share, 0.4)


@kernel
def _forward_backward(
    table: Table, features: Ints, lattice: Ints, scores: Doubles, probs: Doubles, forward: Doubles, backward: Doubles
) -> None:
    """Run forward-backward over pairs of tags. The lattice has two rows of edge before the words, and one after."""
    rows, width = lattice.shape
    forward[1, 0, 0] = 1.0
    for row in range(2, rows):
        last_word = features[row - 3, _LOWER] if row > 2 else 0
        total = 0.0
        for a in range(width):
            for b in range(width):
                for c in range(width):
                    if forward[row - 1, a, b] > 0 and scores[row, c] > 0:
                        prob = _transition(table, lattice[row - 2, a], lattice[row - 1, b], last_word, lattice[row, c])
                        probs[row, a, b, c] = prob * scores[row, c]
                        total += forward[row - 1, a, b] * probs[row, a, b, c]
        for a in range(width):
            for b in range(width):
                for c in range(width):
                    probs[row, a, b, c] /= total
                    forward[row, b, c] += forward[row - 1, a, b] * probs[row, a, b, c]
    for row in range(rows - 1, 1, -1):
        for a in range(width):
            for b in range(width):
                for c in range(width):
                    after = backward[row, b, c] if row < rows - 1 else 1.0
                    backward[row - 1, a, b] += probs[row, a, b, c] * after
