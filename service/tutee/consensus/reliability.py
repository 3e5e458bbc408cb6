"""How reliable each person is for each label, and so which contested parts are right.

This adapts Dawid and Skene's model (1979) to one yes-or-no item for each part that somebody marked, fitted by EM. A
person's confusion matrix for a label is held as a precision and a recall, because the parts that nobody marked cannot
be counted. The odds that a part is right are then the product of

- precision / (1 - precision), for each person who marked it;
- 1 - recall, for each person who did not;
- a constant for each marker after the first, as two people seldom make the very same mistake.

Rival parts, such as two answers to one question, share their probability. People who mark rivals agree that something
is there, so it is unlikely that none is right, and only a hopeless one is ruled out before one is ruled in. Marking the
wrong rival is one error, not an invention and an omission, so there is a precision of its own for parts with rivals.

With two people, votes alone cannot tell who is right, and plain EM gives every dispute to whoever is ahead by chance.
So a precision is always drawn some way toward the person's overall one, and that toward the team's, while a recall is
free to fall: leaving a part out is far commoner than inventing one. So equally good people tend to stay in dispute.

The fit starts from the same point and takes the same number of steps each time, so it depends only on the ballots.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutee.consensus.ballots import LEAD, Ballot, Vote

Floats = NDArray[np.float64]

_PRECISION, _RECALL = 0.94, 0.9  # Of a person of whom nothing is known.
_START = (_PRECISION, _PRECISION, _RECALL, _RECALL)
_PERSON_PRIOR = 30.0  # In parts: the weight of those two in a person's overall figures,
_LABEL_PRIOR = 12.0  # and the weight of the overall figures in those for one label.
_SHARED_PRECISION = 0.5  # The more general precision also weighs this share of the marks that it is set against.
_COINCIDENCE = 3.0  # The constant for each further marker. It is low, since people may share a suggestion's errors.
_NONE_RIGHT = 0.1  # The odds that no rival is right are cut to this share.
_STEPS = 25
_SURE = 0.7  # A part is ruled in or out with at least this probability.
_HOPELESS = 0.1  # A rival is ruled out below this, even if none has won.
_BLIND_PARTS, _BLIND_RECALL = 8, 0.15  # A blind spot: so many parts left out, and at most this share marked.


class Record(NamedTuple):
    """One person's expected counts for one label, on the texts that they share with others."""

    marked: float
    right: float
    missed: float  # Right parts that they left out, with no rival in their place.


@dataclass(frozen=True)
class Consensus:
    """The fit of some ballots."""

    rulings: list[str]  # For each ballot, a Vote for each contest.
    records: dict[tuple[int, str], Record]  # By person and label.

    def blind_spots(self) -> dict[int, list[str]]:
        """By person, the labels that they all but never mark. Their silence on those says nothing, on any text."""
        spots: dict[int, list[str]] = {}
        for (person, label), (marked, right, missed) in sorted(self.records.items()):
            if person != LEAD and missed >= _BLIND_PARTS and marked <= _BLIND_RECALL * (right + missed):
                spots.setdefault(person, []).append(label)
        return spots


def fit(ballots: Sequence[Ballot]) -> Consensus:
    """Estimate people's reliabilities and rule on every contest."""
    votes = _Votes(ballots)
    chances = votes.chances(_Rates(*(np.full(len(votes.cells), start) for start in _START)))
    for _ in range(_STEPS if len(chances) else 0):
        chances = votes.chances(votes.rates(chances))
    ruled = iter(votes.rulings(chances.round(6)))  # Sums in another order must not tip a ruling.
    counts = zip(*(column.tolist() for column in votes.counts(chances)), strict=True)
    return Consensus(
        ["".join(islice(ruled, len(ballot.contests))) for ballot in ballots],
        {cell: Record(*row) for cell, row in zip(votes.cells, counts, strict=True)},
    )


class _Rates(NamedTuple):
    """Each holds a figure for every cell."""

    precision: Floats
    precision_among_rivals: Floats
    recall: Floats
    overall_recall: Floats  # The person's, over all labels.


class _Votes:
    """Ballots as arrays. A cell is a person and a label, and contests are numbered across the ballots."""

    def __init__(self, ballots: Sequence[Ballot]) -> None:
        self.cells: dict[tuple[int, str], int] = {}
        agreed = Counter[int]()
        cast: dict[str, list[int]] = defaultdict(list)  # By vote: a contest, a cell, and so on.
        truths: list[bool | None] = []
        for ballot in ballots:
            for label, count in ballot.agreed.items():
                for voter in ballot.voters:
                    agreed[self.cells.setdefault((voter, label), len(self.cells))] += count
            for label, votes, _, truth in ballot.contests:
                for voter, vote in zip(ballot.voters, votes, strict=True):
                    cast[vote] += len(truths), self.cells.setdefault((voter, label), len(self.cells))
                truths.append(truth)
        self._yes, self._no, self._rivals = (
            np.fromiter(pairs, np.int64).reshape(-1, 2).T for pairs in (cast[Vote.YES], cast[Vote.NO], _rivals(ballots))
        )
        self._person = np.unique([person for person, _ in self.cells], return_inverse=True)[1]
        markers = np.zeros((len(truths), self._person.max(initial=0) + 1), np.bool_)
        markers[self._yes[0], self._person[self._yes[1]]] = True
        rivals_markers = np.zeros_like(markers)
        np.logical_or.at(rivals_markers, self._rivals[0], markers[self._rivals[1]])
        self._replaced = rivals_markers[self._no[0], self._person[self._no[1]]]  # For each no.
        self._has_rivals = np.isin(self._yes[0], self._rivals[0])  # For each yes.
        self._truths = np.array(truths, np.float64)  # NaN where unknown.
        self._agreed = np.array([agreed[cell] for cell in range(len(self.cells))], np.float64)

    def counts(self, chances: Floats) -> tuple[Floats, Floats, Floats]:
        """The fields of each cell's Record."""
        size = len(self.cells)
        marked = self._agreed + np.bincount(self._yes[1], minlength=size)
        right = self._agreed + np.bincount(self._yes[1], chances[self._yes[0]], size)
        return marked, right, np.bincount(self._no[1], chances[self._no[0]] * ~self._replaced, size).astype(np.float64)

    def rates(self, chances: Floats) -> _Rates:
        """The M step."""
        _, right, missed = self.counts(chances)

        def overall(counts: Floats) -> Floats:
            return np.bincount(self._person, counts).astype(np.float64)[self._person]

        def precision(counted: NDArray[np.bool_]) -> Floats:
            marked = right + np.bincount(self._yes[1], (1 - chances[self._yes[0]]) * counted, len(right))
            teams = _drawn(right.sum(keepdims=True), marked.sum(keepdims=True), _PRECISION, _PERSON_PRIOR)
            weight = _PERSON_PRIOR + _SHARED_PRECISION * overall(marked)
            persons = _drawn(overall(right), overall(marked), teams, weight)
            return _drawn(right, marked, persons, _LABEL_PRIOR + _SHARED_PRECISION * marked)

        overall_recall = _drawn(overall(right), overall(right + missed), _RECALL, _PERSON_PRIOR)
        recall = _drawn(right, right + missed, overall_recall, _LABEL_PRIOR)
        return _Rates(precision(~self._has_rivals), precision(self._has_rivals), recall, overall_recall)

    def chances(self, rates: _Rates) -> Floats:
        """The E step: the probability that each contested part is right."""
        size, markers, lackers = len(self._truths), self._yes[1], self._no[1]
        precisions = np.where(self._has_rivals, rates.precision_among_rivals[markers], rates.precision[markers])
        recalls = np.where(self._replaced, rates.overall_recall[lackers], rates.recall[lackers])
        for_it = np.bincount(self._yes[0], np.log(_COINCIDENCE * precisions / (1 - precisions)), size)
        against = np.bincount(self._no[0], np.log(1 - recalls), size)
        odds = np.exp((for_it + against).clip(-300, 300)) / _COINCIDENCE
        odds[self._truths == 0] = 0
        of_rivals = self._of_rivals(odds)
        chances = odds / (np.where(of_rivals > 0, _NONE_RIGHT, 1) + odds + of_rivals)
        return np.where(np.isnan(self._truths), chances, self._truths)

    def rulings(self, chances: Floats) -> list[str]:
        """A Vote for each contest."""
        is_in = chances >= _SURE
        is_beaten = self._of_rivals(is_in.astype(np.float64)) > 0
        is_out = is_beaten | (chances <= _HOPELESS) | (chances + self._of_rivals(chances) <= 1 - _SURE)
        rulings: list[str] = np.select([is_in, is_out], [Vote.YES, Vote.NO], Vote.UNKNOWN).tolist()
        return rulings

    def _of_rivals(self, values: Floats) -> Floats:
        """For each contest, the sum of its rivals' values."""
        return np.bincount(self._rivals[0], values[self._rivals[1]], len(values)).astype(np.float64)


def _drawn(right: Floats, total: Floats, toward: Floats | float, weight: Floats | float) -> Floats:
    """A share, as if there were also `weight` cases with the share `toward`."""
    return (right + weight * toward) / (total + weight)


def _rivals(ballots: Sequence[Ballot]) -> Iterator[int]:
    """The numbers of a contest and of one of its rivals, pair after pair."""
    first = 0
    for ballot in ballots:
        for number, contest in enumerate(ballot.contests, first):
            for rival in contest.rivals:
                yield from (number, first + rival)
        first += len(ballot.contests)
