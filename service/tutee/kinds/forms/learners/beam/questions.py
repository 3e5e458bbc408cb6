"""A question as the kernels take it: tables of its words and spans, its word vectors, and its priors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from tutee.core.data import Document
from tutee.core.learner import Floats
from tutee.kinds.forms.learners.beam import features as f
from tutee.kinds.forms.learners.beam.features import ABSENT, Integers, hashed
from tutee.kinds.forms.learners.beam.grammar import Grammar
from tutee.kinds.forms.learners.beam.lexicon import Lexicon, Senses, WordAttributes, constant_role, padded
from tutee.kinds.forms.learners.beam.pca import Pca
from tutee.kinds.forms.learners.beam.priors import Priors
from tutee.kinds.forms.learners.names import SPELLINGS, Match
from tutee.kinds.forms.printing import show
from tutee.kinds.forms.terms import Constant
from tutee.kinds.forms.words import question_words, span_text

# Numbers are found beforehand, so that every span can be copied in every one of these ways.
COPYING = {name: cast("Callable[[str], Constant]", spell) for name, spell in SPELLINGS.items() if name != "number"}


class LeftOut(NamedTuple):
    """What a training question itself taught, which must not be used to describe it."""

    senses: Senses
    anchor_sums: Floats | None
    hidden: frozenset[int]  # Words to be taken for new ones.


_NOTHING = LeftOut({}, None, frozenset())


class Question(NamedTuple):
    document: Document
    words: WordAttributes
    known: list[Match]  # The first rows of `mentions`; the others are spans to copy.
    mentions: Integers
    vectors: Floats
    priors: Floats


@dataclass(frozen=True)
class Featuriser:
    grammar: Grammar
    lexicon: Lexicon
    pca: Pca
    priors: Priors
    spellings: tuple[str, ...]
    longest_copy: int

    def read(
        self, document: Document, encoded: NDArray[np.int8], known: list[Match], left_out: LeftOut = _NOTHING
    ) -> Question:
        words = question_words(document)
        rows, taken = [], np.zeros((len(words), len(self.grammar.templates)), np.float32)
        for match in known:
            places = [hashed(place) for place in self.lexicon.places(match, left_out.senses)]
            value = hashed(show(match.value))
            rows.append([match.start, match.end, hashed(match.how), value, *padded(places, len(f.VALUE_PLACES))])
            for role, count in (roles := self.lexicon.roles(match, left_out.senses)).items():
                if role in self._first_roles:
                    taken[match.start, self._first_roles[role]] = count / (roles.total() + 0.5)
        copies = _copies(len(words), self.longest_copy, self.spellings)
        mentions = np.concatenate([np.array(rows, np.int64).reshape(-1, f.MENTION_COLUMNS), copies])
        vectors = self.pca.reduce(encoded)
        priors = self.priors.of(words, encoded - self.pca.mean, vectors, left_out.anchor_sums, taken)
        attributes = self.lexicon.describe(words, known, left_out.senses, left_out.hidden)
        return Question(document, attributes, known, mentions, vectors, priors)

    def match(self, question: Question, mention: int) -> Match:
        if mention < len(question.known):
            return question.known[mention]
        start, end = question.mentions[mention, :2].tolist()
        spelling = self.spellings[(mention - len(question.known)) % len(self.spellings)]
        return Match(start, end, COPYING[spelling](span_text(question.document, start, end)), spelling)

    def mention(self, question: Question, match: Match) -> int:
        """Find the first row of `mentions` that gives this constant from these words."""
        rows = np.flatnonzero((question.mentions[:, 0] == match.start) & (question.mentions[:, 1] == match.end))
        return next(row for row in rows.tolist() if self.match(question, row).value == match.value)

    @cached_property
    def _first_roles(self) -> dict[str, int]:
        return {constant_role(template, 0): index for index, template in enumerate(self.grammar.templates)}


def spelling_of(document: Document, match: Match) -> str | None:
    text = span_text(document, match.start, match.end)
    return next((name for name, spell in COPYING.items() if spell(text) == match.value), None)


@lru_cache(maxsize=64)
def _copies(words: int, longest: int, spellings: Sequence[str]) -> Integers:
    rows = [
        [start, end, hashed(spelling), *[ABSENT] * (f.MENTION_COLUMNS - 3)]
        for start in range(words)
        for end in range(start + 1, min(words, start + longest) + 1)
        for spelling in spellings
    ]
    return np.array(rows, np.int64).reshape(-1, f.MENTION_COLUMNS)
