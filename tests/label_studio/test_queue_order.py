from itertools import combinations, pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from tutee.label_studio.queue_order import scores_in_order


def rises(scores):
    return all(earlier < later for earlier, later in pairwise([0, *scores, 1]))


@settings(derandomize=True)
@given(st.lists(st.none() | st.sampled_from([-1.0, 0.0, 0.001, 0.2, 0.4, 0.5, 0.6, 0.9, 1.0]), max_size=8))
def test_the_scores_rise_and_as_many_stay_as_can(current):
    scores = scores_in_order(current)
    assert len(scores) == len(current) and rises(scores)
    known = [score for score in current if score is not None]
    most = max(size for size in range(len(known) + 1) if any(map(rises, combinations(known, size))))
    assert sum(old == new for old, new in zip(current, scores, strict=True)) == most


def test_a_gap_that_is_split_again_and_again_still_gives_an_order():
    first, last = scores_in_order([None, None])
    for _ in range(200):
        scores = scores_in_order([first, None, last])
        assert rises(scores)
        _, first, last = scores
