"""The phrase lexicon: which words call for which template.

Each goal starts from the word that the alignment gave it. The word grows into a phrase, over neighbours that no other
goal needs, where the phrase predicts the template clearly better. A goal whose best phrase predicts it poorly is
*implied*: it has no words, and only the control rules introduce it.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypedDict

from tutee.core.data import Document
from tutee.kinds.forms.learners.alignment import Anchors, stem
from tutee.kinds.forms.learners.chill.usage import hole, symbol_of
from tutee.kinds.forms.learners.names import SPELLINGS, Names, SavedNames, covered
from tutee.kinds.forms.learners.templates import Goal, Holes, Pair, all_goals
from tutee.kinds.forms.reading import read_term
from tutee.kinds.forms.terms import Term
from tutee.kinds.forms.words import span_text, word_offsets

LONGEST_PHRASE = 3
_CLEARLY_BETTER = 0.2
_MIN_SHARE = 0.25
_MIN_USES = 3  # Of a phrase of several words.
Phrase = tuple[str, ...]  # Stems.
Span = tuple[int, int]


class Template(NamedTuple):
    term: Term
    symbol: str  # The term as rules spell it.
    variables: int
    slots: tuple[str, ...]
    bodies: int
    shape: str  # How many holes it has for variables, constants and goals: all that rules know of its like.

    @classmethod
    def of(cls, term: Term) -> Template:
        variables, constants, bodies = Holes.of(term)
        slots = tuple([hole(symbol_of(term), index) for index in range(constants)])
        return cls(term, symbol_of(term), variables, slots, bodies, f"holes({variables},{constants},{bodies})")


class Meaning(NamedTuple):
    template: str
    uses: int
    share: float  # Of the phrase's occurrences.


class SavedLexicon(TypedDict):
    templates: list[str]
    phrases: list[tuple[Phrase, Sequence[Meaning]]]
    names: SavedNames
    spellings: Mapping[str, str]
    backwards: bool


@dataclass(frozen=True)
class Lexicon:
    templates: Mapping[str, Template]
    phrases: Mapping[Phrase, Sequence[Meaning]]  # The commonest meaning first. Implied goals are under ().
    names: Names
    spellings: Mapping[str, str]  # For each slot, the one of SPELLINGS that a new name gets in it.
    backwards: bool  # Whether sentences, and so the phrases above, run from the last word to the first.

    @cached_property
    def with_constants(self) -> list[Template]:
        return [template for template in self.templates.values() if template.slots]

    def to_json(self) -> SavedLexicon:
        return {
            "templates": list(self.templates),
            "phrases": sorted(self.phrases.items()),
            "names": self.names.to_json(),
            "spellings": self.spellings,
            "backwards": self.backwards,
        }

    @classmethod
    def from_json(cls, saved: SavedLexicon) -> Lexicon:
        return cls(
            {text: Template.of(read_term(text)) for text in saved["templates"]},
            {tuple(phrase): [Meaning(*meaning) for meaning in meanings] for phrase, meanings in saved["phrases"]},
            Names.from_json(saved["names"]),
            saved["spellings"],
            saved["backwards"],
        )


def typed_text(document: Document, start: int, end: int, backwards: bool) -> str:
    """Words `start` to `end` (exclusive), as they were typed."""
    if backwards:
        length = len(word_offsets(document))
        start, end = length - end, length - start
    return span_text(document, start, end)


class _Sentence(NamedTuple):
    stems: Phrase
    goals: list[tuple[Goal, int | None]]  # Each with its anchor.
    taken: set[int]  # The words that goals have so far.

    @classmethod
    def of(cls, pair: Pair, anchors: Anchors) -> _Sentence:
        goals = list(all_goals(pair.goals))
        taken = covered(match for goal in goals for match in goal.constants) | {at for at in anchors if at is not None}
        return cls(tuple(map(stem, pair.words)), list(zip(goals, anchors, strict=True)), taken)


def learn_lexicon(
    pairs: Sequence[Pair], anchors: Sequence[Anchors], names: Names, backwards: bool
) -> tuple[Lexicon, list[list[Span | None]]]:
    """Return the lexicon, and the words of each of `all_goals` in each pair (None for an implied goal)."""
    sentences = list(map(_Sentence.of, pairs, anchors, strict=True))
    occurrences = Counter(
        stems[at : at + size]
        for stems, _, _ in sentences
        for size in range(1, LONGEST_PHRASE + 1)
        for at in range(len(stems) - size + 1)
    )
    offered = Counter(
        (stems[start:end], goal.template)
        for stems, goals, taken in sentences
        for goal, at in goals
        if at is not None and not goal.constants
        for start, end in _spans_around(at, len(stems), taken)
    )
    spans = [list(_chosen_spans(sentence, offered, occurrences)) for sentence in sentences]
    meanings: dict[Phrase, Counter[str]] = defaultdict(Counter)
    for (stems, goals, _), chosen in zip(sentences, spans, strict=True):
        for (goal, _), span in zip(goals, chosen, strict=True):
            if not goal.constants:
                meanings[stems[slice(*span)] if span else ()][symbol_of(goal.template)] += 1
    phrases = {
        phrase: [
            Meaning(template, uses, uses / (occurrences[phrase] or len(pairs)))
            for template, uses in counts.most_common()
        ]
        for phrase, counts in meanings.items()
    }
    terms = dict.fromkeys(goal.template for sentence in sentences for goal, _ in sentence.goals)
    templates = {symbol_of(term): Template.of(term) for term in terms}
    return Lexicon(templates, phrases, names, _spellings(pairs, backwards), backwards), spans


def _chosen_spans(
    sentence: _Sentence, offered: Counter[tuple[Phrase, Term]], occurrences: Counter[Phrase]
) -> Iterator[Span | None]:
    """Choose each goal's words in turn. `offered` counts the phrases that lie around a template's anchors."""
    stems, goals, taken = sentence
    for goal, at in goals:
        if goal.constants:
            yield goal.constants[0].start, goal.constants[0].end
            continue
        best, to_beat = None, _MIN_SHARE
        for start, end in () if at is None else _spans_around(at, len(stems), taken):
            uses, seen = offered[stems[start:end], goal.template], occurrences[stems[start:end]]
            if uses / seen >= to_beat and (end - start == 1 or uses >= _MIN_USES):
                best, to_beat = (start, end), uses / seen + _CLEARLY_BETTER
        if best:
            taken.update(range(*best))
        yield best


def _spans_around(at: int, length: int, taken: set[int]) -> Iterator[Span]:
    """Yield the free spans that hold word `at`, shortest first."""
    for size in range(1, LONGEST_PHRASE + 1):
        for start in range(max(0, at - size + 1), min(at, length - size) + 1):
            if all(other == at or other not in taken for other in range(start, start + size)):
                yield start, start + size


def _spellings(pairs: Sequence[Pair], backwards: bool) -> dict[str, str]:
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for pair in pairs:
        for goal in all_goals(pair.goals):
            for index, match in enumerate(goal.constants):
                text = typed_text(pair.example.document, match.start, match.end, backwards)
                fitting = [name for name, spell in SPELLINGS.items() if spell(text) == match.value]
                votes[hole(symbol_of(goal.template), index)].update(fitting)
    return {slot: max(SPELLINGS, key=counts.__getitem__) for slot, counts in votes.items() if counts}
