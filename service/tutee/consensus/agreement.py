"""How far people agree: F1 between two people's parts, and Krippendorff's alpha for answers to questions."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import combinations

from tutee.consensus.ballots import LEAD, Ballot, Vote
from tutee.core.scoring import Tally


def pair_tallies(ballots: Iterable[Ballot]) -> dict[tuple[int, int], list[Tally]]:
    """For each two people, a tally of one's parts against the other's on each text that they share."""
    tallies = defaultdict(list)
    for ballot in ballots:
        people = [at for at, voter in enumerate(ballot.voters) if voter != LEAD]
        for one, other in combinations(people, 2):
            both, first, second = (Counter(ballot.agreed) for _ in range(3))
            for label, votes, _, _ in ballot.contests:
                if Vote.UNKNOWN not in (votes[one], votes[other]):
                    both[label] += votes[one] == votes[other] == Vote.YES
                    first[label] += votes[one] == Vote.YES
                    second[label] += votes[other] == Vote.YES
            tallies[ballot.voters[one], ballot.voters[other]].append(Tally(+both, +first, +second))
    return dict(tallies)


def krippendorff_alpha(units: Iterable[Sequence[Hashable]]) -> float | None:
    """Alpha for nominal values. A unit holds the answers given to one item. None if all answers are alike."""
    totals = Counter[Hashable]()
    observed = 0.0
    for unit in units:
        if len(unit) > 1:
            counts = Counter(unit)
            totals.update(counts)
            observed += _unlike_pairs(counts) / (len(unit) - 1)
    expected = _unlike_pairs(totals)
    return 1 - (totals.total() - 1) * observed / expected if expected else None


def _unlike_pairs(counts: Counter[Hashable]) -> int:
    return counts.total() ** 2 - sum(count**2 for count in counts.values())
