from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from tests.evaluation.helpers import labelled, slots_trainer
from tutee.core.data import Prediction
from tutee.core.learner import Capabilities
from tutee.evaluation.crossfit import make_folds, predict_folds

TRAINER = slots_trainer()


@given(st.lists(st.tuples(st.sampled_from("abcdefgh"), st.booleans())), st.none() | st.integers(1, 5))
def test_each_text_is_held_out_once_from_a_model_that_learns_all_but_its_folds_copies(rows, count):
    examples = [labelled(number, f"Wing{'!' * number} {wing}") for number, (wing, _) in enumerate(rows)]
    checks = [example for example, (_, check) in zip(examples, rows, strict=True) if check]
    folds = make_folds([labelled("other", "Hall"), *examples], checks, count)
    assert sorted(e.document.id for fold in folds for e in fold.held_out) == sorted(e.document.id for e in checks)
    for fold in folds:
        wings = {example.document.text[-1] for example in fold.held_out}
        assert wings
        assert fold.training[1:] == [example for example in examples if example.document.text[-1] not in wings]


def test_copies_of_one_text_leave_nothing_to_train_on_and_so_give_no_fold():
    copies = [labelled(number, "Go to Oslo") for number in range(30)]
    assert make_folds(copies, copies[:12]) == []


def test_there_are_more_folds_when_more_of_the_labels_are_checks():
    examples = [labelled(number, "x" * number) for number in range(1, 201)]
    assert [len(make_folds(examples, examples[:checks])) for checks in (0, 1, 20, 30, 200)] == [0, 1, 2, 3, 10]


def test_a_learner_that_only_remembers_gets_nothing_right_and_always_starts_cold():
    class Parrot:
        capabilities = Capabilities(incremental=True)

        def __init__(self, examples=()):
            self.known = {example.document.text.lower(): example.value for example in examples}

        def fit(self, examples, previous, resources):
            assert previous is None
            return Parrot(examples)

        def predict(self, documents):
            return [Prediction(self.known.get(document.text.lower()), 1.0) for document in documents]

    checks = [labelled(city, f"Go to {city}", city=city) for city in ("Oslo", "Lima", "Kyiv")]
    given_examples = [labelled("given-1", "GO TO OSLO", city="OSLO"), labelled("machine-2", "Go to Lima", city="Lima")]
    trainer = replace(TRAINER, learner=Parrot())
    predictions = predict_folds(trainer, make_folds([*given_examples, *checks], checks))
    assert {label.document.id: guess.value for label, guess in predictions} == dict.fromkeys(["Oslo", "Lima", "Kyiv"])
