"""A sentence as the parser reads it: at each word, the goals that the lexicon offers there."""

from collections.abc import Iterator
from typing import NamedTuple

from tutee.core.data import Document
from tutee.kinds.forms.learners.alignment import spelling_likeness, stem
from tutee.kinds.forms.learners.chill.direction import mirrored_match
from tutee.kinds.forms.learners.chill.lexicon import LONGEST_PHRASE, Lexicon, Template, typed_text
from tutee.kinds.forms.learners.chill.usage import (
    COLUMN_FILLS,
    CUES,
    FILLED,
    FILLS,
    NAME,
    SORT_FILLS,
    WORD,
    Usage,
    columns_of,
    symbol_of,
)
from tutee.kinds.forms.learners.names import SPELLINGS, Match, covered
from tutee.kinds.forms.terms import Number
from tutee.kinds.forms.words import question_words

_LONGEST_NEW_NAME = 4
_COPIED = "copied"


class Entry(NamedTuple):
    """Words `start` to `end` (exclusive) may introduce the template, with `match` as its first constant."""

    template: Template
    start: int
    end: int
    match: Match | None
    literals: list[str]  # What the lexicon knows of it.
    support: float  # Only to rank the entries at one place. Zero where nothing speaks for it.


class Buffer:
    def __init__(self, document: Document, lexicon: Lexicon, usage: Usage) -> None:
        self.document, self.lexicon, self.usage = document, lexicon, usage
        self.words = question_words(document)
        self.matches = lexicon.names.matches(self.words)
        if lexicon.backwards:
            self.words = self.words[::-1]
            self.matches = [mirrored_match(match, len(self.words)) for match in self.matches]
        self.stems = tuple([stem(word) for word in self.words])
        self._new_spans = list(self._unseen_runs())
        self._cues: dict[str, list[str]] = {}
        self.entries: list[list[Entry]] = [[] for _ in self.words]
        for entry in [*self._phrases(), *self._names(), *self._new_names()]:
            self.entries[entry.start].append(entry)
        self.later_names = [  # Where the names start that suit a slot other than a template's first.
            (match.start, slot)
            for template in lexicon.with_constants
            for slot in template.slots[1:]
            for match in self.matches
            if self._support(match, slot)
        ]
        self.tokens = [symbol_of(word) for word in self.stems]
        self.lookahead: list[Entry] = []  # The best supported entries, from left to right, for looking ahead.
        for at, entries in enumerate(self.entries):
            supported = [entry for entry in entries if entry.support]
            if supported and (not self.lookahead or at >= self.lookahead[-1].end):
                best = max(supported, key=lambda entry: (entry.end, entry.support))
                self.lookahead.append(best)
                if best.match:
                    self.tokens[at : best.end] = ["name(_)"] * (best.end - at)

    def token(self, at: int) -> str:
        return self.tokens[at] if 0 <= at < len(self.tokens) else "[]"

    def text(self, start: int, end: int) -> str:
        return typed_text(self.document, start, end, self.lexicon.backwards)

    def is_unseen(self, at: int) -> bool:
        return self.stems[at][:1].isalnum() and not self.usage(WORD, self.stems[at])

    def copies(self, slot: str) -> Iterator[Match]:
        """Offer the runs of unseen words as names, in the slot's usual spelling."""
        for start, end in self._new_spans if slot in self.lexicon.spellings else ():
            value = SPELLINGS[self.lexicon.spellings[slot]](self.text(start, end))
            if value is not None:
                yield Match(start, end, value, _COPIED)

    def describe(self, match: Match, slot: str) -> list[str]:
        """The literals that say how well a name suits a slot."""
        value, columns = symbol_of(match.value), columns_of(match.value, self.lexicon.names)
        literals = [f"found(X,{symbol_of(match.how)})" if columns or self.usage(NAME, value) else "new_name(X)"]
        literals += [f"column(X,{symbol_of(column)})" for column in columns]
        if isinstance(match.value, Number):
            literals.append(f"digits(X,{len(match.value.text)})")
        if self.usage(FILLS, value, slot):
            literals.append("seen_here(X)")
        if self._column_share(columns, slot) >= 0.8:
            literals.append("right_column(X)")
        if any(m.start <= match.start and match.end <= m.end and m[:2] != match[:2] for m in self.matches):
            literals.append("inside_name(X)")
        return literals

    def _column_share(self, columns: tuple[str, ...], slot: str) -> float:
        """The largest share of the slot's names that one of these columns holds."""
        most = max([self.usage(COLUMN_FILLS, column, slot) for column in columns], default=0)
        return most / max(1, self.usage(FILLED, slot))

    def _support(self, match: Match, slot: str) -> float:
        """Score a name for a slot: by its own uses there, then by those of names in the same columns of the facts."""
        columns = columns_of(match.value, self.lexicon.names)
        share = self._column_share(columns, slot)
        alike = self.usage(SORT_FILLS, " ".join(columns), slot)
        return 1000 * self.usage(FILLS, symbol_of(match.value), slot) + 2 * alike + (share if share >= 0.5 else 0)

    def _cues_for(self, template: Template) -> list[str]:
        """List the evidence for a template that a name introduces, from the sentence's other words."""
        if template.symbol not in self._cues:
            counts = [(self.usage(CUES, word, template.symbol), self.usage(WORD, word)) for word in self.stems]
            cues = [f"cued(X,{n})" for n in (1, 3) if any(cued >= max(n, 0.9 * seen) for cued, seen in counts)]
            if any(spelling_likeness(word.casefold(), template.term) for word in self.words):
                cues.append("predicate_named(X)")
            self._cues[template.symbol] = cues
        return self._cues[template.symbol]

    def _phrases(self) -> Iterator[Entry]:
        for start in range(len(self.stems)):
            for end in range(start + 1, min(len(self.stems), start + LONGEST_PHRASE) + 1):
                for rank, meaning in enumerate(self.lexicon.phrases.get(self.stems[start:end], ())):
                    literals = [f"reliable(X,{level})" for level in (0.5, 0.75, 0.95) if meaning.share >= level]
                    literals += ["phrase(X)", "usual(X)"] if rank == 0 else ["phrase(X)"]
                    yield Entry(self.lexicon.templates[meaning.template], start, end, None, literals, meaning.share)

    def _names(self) -> Iterator[Entry]:
        templates = self.lexicon.with_constants
        for match in self.matches:
            value = symbol_of(match.value)
            supports = [self._support(match, template.slots[0]) for template in templates]
            seen = [f"seen_in(X,{t.slots[0]})" for t in templates if self.usage(FILLS, value, t.slots[0])]
            new = not columns_of(match.value, self.lexicon.names) and not self.usage(NAME, value)
            for template, support in zip(templates, supports, strict=True):
                slot = template.slots[0]
                # In training, a name that only this pair has stands for the names that training never saw.
                as_if_new = new and self.lexicon.spellings.get(slot, "number") != "number"
                if support or as_if_new or (FILLS, value, slot) in self.usage.left_out:
                    literals = ["name(X)", *self.describe(match, slot), *seen, *self._cues_for(template)]
                    literals += ["usual(X)"] if 0 < support == max(supports) else []
                    yield Entry(template, match.start, match.end, match, literals, support)

    def _new_names(self) -> Iterator[Entry]:
        for template in self.lexicon.with_constants if self._new_spans else ():
            for match in self.copies(template.slots[0]):
                literals = ["name(X)", "new_name(X)", *self._cues_for(template)]
                yield Entry(template, match.start, match.end, match, literals, 0)

    def _unseen_runs(self) -> Iterator[tuple[int, int]]:
        named = covered(self.matches)
        unseen = [at not in named and self.is_unseen(at) for at in range(len(self.words))]
        for start in range(len(unseen)):
            end = start
            while end < min(len(unseen), start + _LONGEST_NEW_NAME) and unseen[end]:
                end += 1
            if end > start:
                yield start, end
