from collections import namedtuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tutee.kinds.forms.learners.chill.cases import Body, Cases, Costs, Table, Vocabulary
from tutee.kinds.forms.learners.chill.induction import Clause, induce

Case = namedtuple("Case", "literals applies weight")
LITERALS = st.lists(st.sampled_from("abcdef"), max_size=5)
CASES = st.lists(st.builds(Case, LITERALS, st.booleans(), st.sampled_from([0.5, 1.0, 3.0])), min_size=1, max_size=200)
ALL_STATES = [[name for bit, name in enumerate("abcdef") if number >> bit & 1] for number in range(64)]


def table_of(cases, negated=2):
    vocabulary, numbered = Vocabulary(), Cases()
    for literals, applies, weight in cases:
        numbered.add(vocabulary.numbers(literals), applies, weight)
    return Table(numbered, vocabulary.literals(), lambda literal: Costs(1, negated))


def body(required="", forbidden=""):
    return Body(frozenset(required), frozenset(forbidden))


def counted_slowly(body, cases):
    covered = [case for case in cases if not body.failures(set(case.literals))]
    return tuple(sum(case.weight for case in covered if case.applies == label) for label in (True, False))


@given(CASES, LITERALS, LITERALS)
def test_bitsets_count_what_a_loop_counts(cases, required, forbidden):
    table, wanted = table_of(cases), body(required, forbidden)
    assert table.count(table.covered(wanted)) == pytest.approx(counted_slowly(wanted, cases))


@given(CASES)
def test_clauses_report_their_true_coverage_and_are_mostly_right(cases):
    clauses = induce(table_of(cases))
    assert clauses == sorted(clauses, key=lambda clause: -clause.precision)
    for clause in clauses:
        assert (clause.right, clause.wrong) == pytest.approx(counted_slowly(clause.body, cases))
        assert clause.right >= clause.wrong


def test_a_concept_with_two_clauses_and_a_negation_is_recovered():
    cases = [Case(s, {"a", "b"} <= set(s) or ("c" in s and "d" not in s), 1) for s in ALL_STATES]
    assert {clause.body for clause in induce(table_of(cases))} == {body("ab"), body("c", "d")}


def test_a_forbidden_negation_is_never_used():
    cases = [Case(state, "a" not in state, 1) for state in ALL_STATES]
    assert not any(clause.body.forbidden for clause in induce(table_of(cases, negated=float("inf"))))


def test_an_inherited_clause_stays_only_until_it_makes_new_mistakes():
    cases = [Case(["a", "b"], True, 1)] * 8 + [Case(["c"], False, 1)] * 8
    inherited = [Clause(body("b"), 6, 0, 0.8)]
    assert [clause.body for clause in induce(table_of(cases))] == [body("a")]
    assert [clause[:2] for clause in induce(table_of(cases), inherited)] == [(body("b"), 8)]
    assert [clause.body for clause in induce(table_of([*cases, Case(["b"], False, 1)]), inherited)] == [body("a")]
