from dataclasses import replace
from itertools import pairwise
from types import SimpleNamespace

import msgspec

from tests.evaluation.helpers import postings, slots_trainer, snapshot
from tutee.core.config import TrainingConfig
from tutee.core.data import Document, Example, Prediction
from tutee.evaluation.crossfit import make_folds, predict_folds
from tutee.evaluation.gate import judge
from tutee.evaluation.snapshots import Snapshot, take_snapshot
from tutee.kinds.forms.reading import read_term
from tutee.kinds.slots.value import Asked, Choice, Slots
from tutee.training.trainer import make_trainer


def test_with_too_little_evidence_it_says_that_it_was_skipped():
    ruined = snapshot(2, wrong=20, dropped=200)
    for best in (None, snapshot(1, checks=9)):
        verdict = judge(best, ruined, tripped=True)
        assert (verdict.verdict, verdict.new_best) == ("skipped", True)
        assert "skipped" in verdict.summary


def test_it_points_to_the_labels_that_were_added_or_changed_in_between():
    ruined = snapshot(2, labels=103, wrong=12, dropped=120)
    ruined.labels["50"] = "changed"
    del ruined.labels["60"]
    verdict = judge(snapshot(1), ruined)
    assert (verdict.verdict, verdict.new_best, verdict.suspects) == ("tripped", False, ("50", "100", "101", "102"))
    assert "4 labels" in verdict.summary
    assert "removed" in verdict.summary


def test_damage_that_comes_a_little_each_round_adds_up():
    models = [snapshot(step, labels=100 + 5 * step, wrong=step, dropped=10 * step) for step in range(9)]
    assert not any(judge(last, new).tripped for last, new in pairwise(models))
    best = models[0]
    for new in models[1:]:
        verdict = judge(best, new)
        best = new if verdict.new_best else best
    assert verdict.tripped
    assert best is models[0]


def test_the_same_loss_on_the_checks_trips_it_only_if_the_pool_agrees():
    assert not judge(snapshot(1), snapshot(2, wrong=4)).tripped
    assert judge(snapshot(1), snapshot(2, wrong=4, dropped=100)).tripped


def test_churn_does_not_stop_a_model_that_does_better_on_the_checks():
    assert not judge(snapshot(1, wrong=3), snapshot(2, dropped=200)).tripped


def test_the_checks_alone_can_trip_it_when_the_pool_is_empty():
    assert judge(snapshot(1, texts=0), snapshot(2, wrong=18, texts=0)).tripped


def test_later_and_relabelled_checks_are_no_evidence():
    new = snapshot(2, checks=60)
    new.checks.update({str(name): [0, 5, 5] for name in (*range(5), *range(20, 60))})
    new.labels.update(dict.fromkeys(map(str, range(5)), "changed"))
    verdict = judge(snapshot(1), new)
    assert verdict.verdict == "passed"
    assert "100.0 against 100.0 on the same 15 check tasks" in verdict.summary


def test_a_tripped_gate_opens_only_once_the_model_has_recovered():
    halfway = snapshot(3, wrong=2, dropped=15)
    assert not judge(snapshot(1), halfway).tripped
    assert judge(snapshot(1), halfway, tripped=True).tripped
    assert not judge(snapshot(1), snapshot(4, dropped=4), tripped=True).tripped


def test_a_model_of_the_very_labels_of_the_best_is_not_held_back_by_the_pool_alone():
    assert not judge(snapshot(1), snapshot(5, dropped=100), tripped=True).tripped
    assert judge(snapshot(1), snapshot(5, labels=110, dropped=100), tripped=True).tripped


def test_a_lucky_model_does_not_stay_the_best_for_ever():
    assert not judge(snapshot(1), snapshot(2, labels=110, wrong=1)).new_best
    assert judge(snapshot(1), snapshot(2, labels=200, wrong=1)).new_best


def test_a_real_model_is_stopped_after_empty_submits_and_passed_after_good_labels():
    trainer, examples = slots_trainer(), postings(140)
    unlabelled = [example.document for example in examples[80:]]

    def reviewed(version, labels):
        guesses = {e.document.id: p.value for e, p in predict_folds(trainer, make_folds(labels, labels[:15], 2))}
        taken = take_snapshot(trainer, version, trainer.fit(labels), labels, guesses, unlabelled)
        return msgspec.json.decode(msgspec.json.encode(taken), type=Snapshot)

    best = reviewed(1, examples[:40])
    assert judge(best, reviewed(2, examples[:80])).new_best
    verdict = judge(best, reviewed(2, examples[:40] + [Example(e.document, Slots()) for e in examples[40:80]]))
    assert verdict.suspects == tuple(map(str, range(41, 81)))


def test_churn_is_counted_in_whole_forms_as_the_score_is():
    trainer = make_trainer(TrainingConfig("forms", encoder="none"))
    form = read_term("answer(A,(book(A),long(A)))")
    model = SimpleNamespace(predict=lambda documents: [Prediction(form, 0.75), Prediction(None, 0.0)])
    probe = take_snapshot(trainer, 1, model, [], {}, [Document("1", "Long books?"), Document("2", "Eh?")]).probe
    assert [list(parts.values()) for parts in probe.values()] == [[0.75], []]


def test_a_question_weighs_as_much_as_the_many_spans_beside_it():
    trainer, texts = slots_trainer(), postings(20)

    def answered(example, answer):
        return replace(example.value, choices=(Choice(Asked("topic"), (answer,)),))

    def evaluated(version, answer):
        labels = [replace(example, value=answered(example, "jobs")) for example in texts]
        guesses = {example.document.id: answered(example, answer) for example in texts}
        return take_snapshot(trainer, version, None, labels, guesses, [])

    verdict = judge(evaluated(1, "jobs"), evaluated(2, "sport"))
    assert verdict.tripped
    assert "50.0 against 100.0" in verdict.summary
