"""Polls: several answers to one text, set out part by part as a ballot, and put together again by its ruling.

A kind that cannot build a value from parts is merged whole: each distinct value is then one part.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

from tutee.consensus.ballots import Ballot, Contest, Vote
from tutee.core.data import Dispute, Document, Part
from tutee.core.kind import Kind, MergesParts

WHOLE = "whole answer"  # The label of the one part of a value that is merged whole.
_LONGEST_QUOTE = 200


@dataclass(frozen=True)
class Opinion[A]:
    """One voter's value. Those of the highest rank decide every part on which they agree."""

    voter: int
    value: A
    rank: int = 0


class Merged(NamedTuple):
    value: Any  # None if whole values are in dispute.
    disputes: tuple[Dispute, ...]


class Poll[A]:
    """The opinions on one text. Nothing depends on the order in which they are given."""

    def __init__(self, kind: Kind[A], document: Document, opinions: Sequence[Opinion[A]]) -> None:
        self.document = document
        self.opinions = sorted(opinions, key=lambda opinion: opinion.voter)
        self._kind = kind
        self._merger = cast("MergesParts[A]", kind) if hasattr(kind, "from_parts") else None
        self._held = [Counter(self._parts(opinion.value)) for opinion in self.opinions]

        # A part can occur twice in a value, as in a unary chain, so each occurrence has its own votes.
        occurrences = {(part, nth) for held in self._held for part, count in held.items() for nth in range(count)}
        self.agreed: list[Part] = []
        self.contested: list[Part] = []
        votes = []
        for part, nth in sorted(occurrences, key=repr):
            cast_votes = self._votes(part, nth)
            if cast_votes.strip(Vote.YES):
                self.contested.append(part)
                votes.append(cast_votes)
            else:
                self.agreed.append(part)
        self.ballot = Ballot(
            tuple(opinion.voter for opinion in self.opinions),
            dict(Counter(part.label for part in self.agreed)),
            tuple(self._contest(at, votes) for at in range(len(votes))),
            is_whole=self._merger is None,
        )

    def merge(self, ruling: str) -> Merged:
        """The value that has the parts that are agreed or ruled in."""
        ruled = list(zip(self.contested, ruling, strict=True))
        parts = self.agreed + [part for part, vote in ruled if vote == Vote.YES]
        values = [opinion.value for opinion in self.opinions]
        if self._merger is None:
            return Merged(next((value for value in values if self._parts(value) == parts), None), ())
        disputes = (
            Dispute(part.label, self._merger.describe(self.document, part)[:_LONGEST_QUOTE], _offsets(part))
            for part, vote in ruled
            if vote == Vote.UNKNOWN
        )
        # What is not a part, such as a tree's tags, goes by numbers. The highest rank has to outnumber the rest there.
        highest = max(opinion.rank for opinion in self.opinions)
        leading = [opinion.value for opinion in self.opinions if opinion.rank == highest]
        values += leading * (len(values) - len(leading))
        return Merged(self._merger.from_parts(self.document, parts, values), tuple(disputes))

    def _parts(self, value: A) -> list[Part]:
        parts = self._kind.parts(self.document, value)
        return parts if self._merger else [Part(WHOLE, tuple(sorted(map(repr, parts))))]

    def _votes(self, part: Part, nth: int) -> str:
        def vote(opinion: Opinion[A], held: Counter[Part]) -> Vote:
            if held[part] > nth:
                return Vote.YES
            return Vote.UNKNOWN if self._merger and not self._merger.has_say(opinion.value, part) else Vote.NO

        return "".join(map(vote, self.opinions, self._held, strict=True))

    def _contest(self, at: int, votes: Sequence[str]) -> Contest:
        part = self.contested[at]
        rivals = tuple(
            other
            for other, its_votes in enumerate(votes)
            if (Vote.YES, Vote.YES) not in zip(votes[at], its_votes, strict=True)
            and (self._merger is None or self._merger.are_rivals(part, self.contested[other]))
        )
        ranked = [(one.rank, vote) for one, vote in zip(self.opinions, votes[at], strict=True) if vote != Vote.UNKNOWN]
        deciding = {vote for rank, vote in ranked if rank == max(ranked)[0]}
        return Contest(part.label, votes[at], rivals, Vote.YES in deciding if len(deciding) == 1 else None)


def _offsets(part: Part) -> tuple[int, int] | None:
    match part.place:
        case (int(start), int(end)):
            return start, end
    return None
