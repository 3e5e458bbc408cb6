from hypothesis import given, settings
from hypothesis import strategies as st

from tutee.selection.checks import checks_due
from tutee.selection.planning import LEFT_OVER_REASON, CheckSchedule, Role, count_since_check, plan_queue

POOL = range(1000)
RANKING = [(task, "in doubt") for task in range(500, 900)]


def check_places(plan):
    return [place for place, task in enumerate(plan, 1) if task.role == Role.CHECK]


def test_before_the_first_model_every_task_is_a_check_from_the_front_of_the_random_order():
    plan = plan_queue(8, POOL, None, {}, CheckSchedule(5))
    assert [(task.id, task.role) for task in plan] == [(task, Role.CHECK) for task in range(8)]


def test_a_model_that_exists_from_the_start_has_the_first_checks_spread_out():
    plan = plan_queue(205, POOL, RANKING, {}, CheckSchedule(5))
    assert check_places(plan)[:4] == [5, 10, 15, 20]
    assert len(check_places(plan)) == checks_due(205, 5) == 25
    assert [task.id for task in plan[:6]] == [500, 501, 502, 503, 0, 504]


def test_planning_one_task_at_a_time_gives_the_same_queue_as_planning_all_at_once():
    done = {}
    for _ in range(130):
        roles = list(done.values())
        schedule = CheckSchedule(5, len(done), roles.count(Role.CHECK), count_since_check(roles))
        ranking = [entry for entry in RANKING if entry[0] not in done]
        [task] = plan_queue(1, [task for task in POOL if task not in done], ranking, {}, schedule)
        done[task.id] = task.role
    assert list(done) == [task.id for task in plan_queue(130, POOL, RANKING, {}, CheckSchedule(5))]


def test_the_back_of_the_random_order_tops_a_short_ranking_up():
    plan = plan_queue(4, POOL, RANKING[:2], {}, CheckSchedule(5))
    assert [(task.id, task.reason) for task in plan[2:]] == [(999, LEFT_OVER_REASON), (998, LEFT_OVER_REASON)]


def test_a_limit_holds_the_checks_back():
    assert check_places(plan_queue(50, POOL, RANKING, {}, CheckSchedule(5, limit=1))) == [5]


@settings(derandomize=True)
@given(
    st.integers(0, 30),
    st.permutations(range(20)),
    st.none() | st.lists(st.integers(0, 19)),
    st.dictionaries(st.integers(0, 19), st.sampled_from(Role)),
)
def test_a_plan_is_as_long_as_it_can_be_repeats_no_task_and_changes_no_role(size, order, ranked, roles):
    ranking = ranked and [(task, "in doubt") for task in ranked]
    plan = plan_queue(size, order, ranking, roles, CheckSchedule(5))
    assert len({task.id for task in plan}) == len(plan) == min(size, 20)
    assert all(roles.get(task.id, task.role) == task.role for task in plan)
