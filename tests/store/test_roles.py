"""The table of how events change the roles of a project's models."""

from typing import get_args

import pytest

from tutee.store import roles as event
from tutee.store.models import worth_keeping
from tutee.store.roles import Roles, after

TRANSITIONS = [
    ({}, event.Trained(1), {"latest": 1}),
    ({"latest": 1, "candidate": 2}, event.Trained(3), {"latest": 3, "candidate": 2}),
    ({"latest": 1, "candidate": 2}, event.Trained(3, took_over=2), {"latest": 3}),
    ({"latest": 1, "candidate": 2}, event.Trained(3, took_over=2, to_gate=True), {"latest": 3, "evaluating": 3}),
    ({"candidate": 3}, event.Trained(2, took_over=2, to_gate=True), {"latest": 2, "evaluating": 2, "candidate": 3}),
    ({"latest": 3, "best": 1, "fallback": 1, "champion": 4, "pinned": 2}, event.Emptied(), {"pinned": 2}),
    ({"latest": 1, "candidate": 2}, event.Proposed(3), {"latest": 1, "candidate": 3}),
    ({"latest": 2}, event.EvaluationBegan(2), {"latest": 2, "evaluating": 2}),
    ({"evaluating": 2}, event.EvaluationEnded(2), {}),
    ({"evaluating": 3}, event.EvaluationEnded(2), {"evaluating": 3}),
    ({"best": 1}, event.Passed(2, new_best=True), {"best": 2}),
    ({"best": 1, "fallback": 1}, event.Passed(2, new_best=False), {"best": 1}),
    ({"latest": 2, "best": 1}, event.Tripped(), {"latest": 2, "best": 1, "fallback": 1}),
    ({"latest": 2}, event.Tripped(), {"latest": 2}),
    ({"champion": 2}, event.HandedOver(4), {"champion": 4}),
    ({"champion": 2}, event.HandedOver(None), {}),
    ({"fallback": 1}, event.Pinned(2), {"fallback": 1, "pinned": 2}),
    ({"fallback": 1, "pinned": 2}, event.Released(), {"fallback": 1}),
    ({"latest": 3, "best": 1, "fallback": 1, "pinned": 2}, event.Lost(frozenset({1, 2})), {"latest": 3}),
]


@pytest.mark.parametrize(("before", "happening", "expected"), TRANSITIONS)
def test_transition(before, happening, expected):
    assert after(Roles(**before), happening) == Roles(**expected)


def test_every_event_is_in_the_table():
    assert {type(happening) for _, happening, _ in TRANSITIONS} == set(get_args(event.Event))


@pytest.mark.parametrize(
    ("held", "serving", "ranker"),
    [
        ({"candidate": 1, "best": 2, "evaluating": 3}, None, None),
        ({"latest": 4}, 4, 4),
        ({"latest": 4, "fallback": 3}, 3, 3),
        ({"latest": 4, "fallback": 3, "champion": 2}, 2, 3),
        ({"latest": 4, "fallback": 3, "champion": 2, "pinned": 1}, 1, 1),
    ],
)
def test_who_serves_and_who_ranks(held, serving, ranker):
    assert (Roles(**held).serving, Roles(**held).ranker) == (serving, ranker)


def test_old_models_are_thinned_out_and_reach_back_to_the_first():
    kept = []
    for newest in range(1, 1001):
        kept = [version for version in (*kept, newest) if worth_keeping(version, newest)]
    assert kept[-20:] == list(range(981, 1001))
    assert len(kept) < 40
    for age in range(1, 1000):  # Whatever the age that is wanted, there is a model at most twice as old.
        assert any(age <= 1000 - version <= 2 * age for version in kept)
