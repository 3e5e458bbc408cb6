"""Induce control clauses from the cases in which an operator should and should not apply.

Clauses are found by covering: a beam search adds literals, plain or negated, by FOIL's information gain, keeps the
clause with the best m-estimate of precision, and sets aside the cases that it explains. Each literal is a bitset over
the cases, so one step of the search scores every literal with an AND and a population count.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from tutee.kinds.forms.learners.chill.cases import Bits, Body, Table

_BEAM = 2
_LONGEST_BODY = 6
_SEARCH_M = 6  # Larger than the m that clauses are judged by afterwards, to favour broad clauses over pure ones.
_M, _M_FOR_A_LITERAL = 2, 0.5
_PRECISION_FOR_A_COST, _GAIN_FOR_A_COST = 0.002, 0.1
_MIN_INHERITED = 5  # Smaller clauses are too often accidents of a small training set to be handed on.
_NONE = 1e-3  # A weight below this is rounding error.


class Clause(NamedTuple):
    body: Body
    right: float  # The weight of the cases that it covers where the operator applies...
    wrong: float  # ...and where it does not.
    precision: float  # Estimated, for cases not yet seen.


def induce(table: Table, inherited: Iterable[Clause] = (), least: float = 0) -> list[Clause]:
    """Learn clauses, the most precise first. Each explains more than `least` cases that none before it did.

    An inherited clause is kept if it makes no more mistakes than it did; the search covers what those leave.
    """
    clauses = []
    unexplained = table.positives.copy()

    def take(body: Body, least_right: float = 0, most_wrong: float = np.inf) -> bool:
        cases = table.covered(body)
        right, wrong = table.count(cases)
        if right < least_right or wrong > min(right, most_wrong) or table.count(cases & unexplained)[0] <= least:
            return False
        m = _M + _M_FOR_A_LITERAL * body.size
        clauses.append(Clause(body, right, wrong, (right + m * table.prior) / (right + wrong + m)))
        unexplained[:] &= ~cases
        return True

    for old in inherited:
        still_seen = frozenset(old.body.forbidden & table.rows.keys())
        take(old.body._replace(forbidden=still_seen), _MIN_INHERITED, old.wrong + _NONE)
    while unexplained.any() and take(_search(table, unexplained)):
        pass
    return sorted(clauses, key=lambda clause: -clause.precision)


class _Candidate(NamedTuple):
    literals: frozenset[tuple[int, int]]  # Whether negated, and the row.
    cases: Bits
    right: float
    wrong: float
    cost: float


def _search(table: Table, unexplained: Bits) -> Body:
    def merit(right: float, wrong: float, cost: float) -> float:
        return (right + _SEARCH_M * table.prior) / (right + wrong + _SEARCH_M) - _PRECISION_FOR_A_COST * cost

    start = unexplained | (table.everything & ~table.positives)
    best = _Candidate(frozenset(), start, *table.count(start), 0)
    beam = [best]
    for _ in range(_LONGEST_BODY):
        # Only what could still beat the best, were its next literal to rule out all of its mistakes.
        to_beat = merit(best.right, best.wrong, best.cost)
        beam = [c for c in beam if c.wrong > _NONE and merit(c.right, 0, c.cost + 1) > to_beat][:_BEAM]
        if not beam:
            break
        beam = _specialise(table, beam)
        best = max([best, *beam], key=lambda c: merit(c.right, c.wrong, c.cost))
    required = frozenset(table.literals[row] for negated, row in best.literals if not negated)
    return Body(required, frozenset(table.literals[row] for negated, row in best.literals if negated))


def _specialise(table: Table, beam: Sequence[_Candidate]) -> list[_Candidate]:
    """Add a literal to each clause in every way, and keep those that gain the most, best first."""
    cases = np.array([candidate.cases for candidate in beam])
    words = np.flatnonzero(cases.any(axis=0))
    totals = np.array([(candidate.right, candidate.wrong) for candidate in beam], np.float32)[:, None]
    inside = np.bitwise_count(table.bits[:, words] & cases[:, None, words]).astype(np.float32) @ table.weights[words]
    counts = np.stack([inside, totals - inside], axis=1).clip(min=0)  # By clause, negation, literal and label.
    right, wrong = counts[..., 0], counts[..., 1]
    before = (totals[..., 0] / totals.sum(axis=-1))[..., None]
    gain = right * np.log((right + 1e-6) / (right + wrong + 1e-6) / before)
    gain *= (1 - _GAIN_FOR_A_COST * table.costs).clip(min=0) * (right > _NONE) * (wrong < totals[..., 1:] - _NONE)
    gaining = np.flatnonzero(gain > 0)
    found = {}
    for flat in gaining[np.argsort(-gain.ravel()[gaining], kind="stable")[: 2 * _BEAM]].tolist():
        rest, row = divmod(flat, len(table.literals))
        index, negated = divmod(rest, 2)
        parent, bits = beam[index], ~table.bits[row] if negated else table.bits[row]
        literals, cost = parent.literals | {(negated, row)}, parent.cost + float(table.costs[negated, row])
        kept_right, kept_wrong = counts[index, negated, row].tolist()
        found[literals] = _Candidate(literals, parent.cases & bits, kept_right, kept_wrong, cost)
    return list(found.values())
