from dataclasses import replace

import msgspec

from tests.evaluation.helpers import snapshot
from tutee.evaluation.stopping import History, advise

COUNTS = (100, 120, 140, 170, 200, 240)


def history_of(snapshots):
    history = History()
    for each in snapshots:
        history = msgspec.json.decode(msgspec.json.encode(history.after(each)), type=History)
    return history


def settled(counts=COUNTS):
    return [snapshot(count, labels=count, dropped=2000 // count // 5) for count in counts]


def learning():
    return [snapshot(count, labels=count, dropped=280 - count) for count in COUNTS]


def test_there_is_no_advice_early_or_without_a_pool_or_while_the_gate_is_tripped():
    history = history_of(settled())
    for advice in (
        advise(History(), 0, 1000),
        advise(history_of(settled()[:3]), 140, 1000),
        advise(history_of(snapshot(count, labels=count, texts=3) for count in COUNTS), 240, 3),
        advise(history, 240, 0),
        advise(history, 240, 1000, tripped=True),
    ):
        assert (advice.advice, advice.gain) == ("unknown", None)


def test_it_advises_stopping_once_the_predictions_have_settled():
    done, going = (advise(history_of(snapshots), 240, 2000) for snapshots in (settled(), learning()))
    assert (done.advice, going.advice) == ("stop", "continue")
    assert 0 <= done.gain < going.gain
    assert done.churn < going.churn
    assert f"{going.gain:.1f} points from the next 100" in going.summary


def test_one_quiet_step_is_not_enough():
    assert advise(history_of(settled()[:4]), 170, 2000).advice == "continue"


def test_a_small_remainder_is_not_worth_labelling():
    advice = advise(history_of(learning()), 240, 20)
    assert advice.advice == "stop"
    assert "the 20 tasks that are left" in advice.summary


def test_a_curve_that_clearly_rises_outweighs_a_quiet_pool():
    rising = [
        replace(each, checks=snapshot(0, checks=100, wrong=90 - 15 * step).checks)
        for step, each in enumerate(settled())
    ]
    advice = advise(history_of(rising), 240, 2000)
    assert advice.advice == "continue"
    assert advice.slope > 5


def test_flicker_counts_for_less_than_lasting_change():
    flickering = [snapshot(count, labels=count, doubted=40) for count in COUNTS]
    lasting = [snapshot(0, labels=count, doubted=40, dropped=200 - 40 * n) for n, count in enumerate(COUNTS)]
    noisy, real = (advise(history_of(snapshots), 240, 2000) for snapshots in (flickering, lasting))
    assert noisy.churn > real.churn
    assert noisy.gain < real.gain


def test_the_advice_does_not_depend_on_how_often_models_are_evaluated():
    assert history_of(settled(range(100, 241))) == history_of(settled((100, 115, 133, 153, 176, 203, 234)))


def test_history_begins_again_when_many_labels_are_removed():
    assert advise(history_of([*settled(), snapshot(9, labels=100)]), 100, 2000).advice == "unknown"
