import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tutee.selection.batches import batch_size
from tutee.selection.checks import checks_due
from tutee.selection.shortlist import shortlist


def test_the_batch_grows_unless_it_is_fixed():
    assert [batch_size(labelled, None) for labelled in (0, 100, 200, 10_000)] == [5, 5, 10, 30]
    assert batch_size(10_000, 1) == 1


def test_checks_are_the_first_batch_and_then_one_in_ten():
    assert [checks_due(labelled, 5) for labelled in (0, 3, 5, 9, 10, 50, 105, 205)] == [0, 3, 5, 5, 6, 14, 15, 25]


@given(st.lists(st.floats(-1, 1) | st.just(np.nan), max_size=30), st.integers(0, 40))
def test_a_shortlist_keeps_the_best_and_then_prefers_the_unscored(values, size):
    priorities = np.array(values, float)
    picked = shortlist(priorities, size, np.random.default_rng(0))
    assert len(set(picked)) == len(picked) == min(size, len(values))
    best = sorted(priorities[~np.isnan(priorities)])[: size // 2]
    assert sorted(priorities[picked][~np.isnan(priorities[picked])])[: len(best)] == best
    assert np.isnan(priorities[picked]).sum() == min(np.isnan(priorities).sum(), size - len(best))
