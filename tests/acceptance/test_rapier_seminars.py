import pytest

from tutee.core.kind import Reading
from tutee.core.learner import Resources
from tutee.kinds.slots.kind import SLOTS
from tutee.kinds.slots.learners.rapier import LEARNER


@pytest.mark.acceptance
def test_rapier_reaches_70_on_seminars(corpora):
    folder = corpora / "slots" / "seminars"
    train, test = (SLOTS.read_labelled(folder / name, Reading()).examples for name in ("train.jsonl", "test.jsonl"))
    predictions = LEARNER.fit(train, None, Resources()).predict([example.document for example in test])
    assert SLOTS.report(test, [prediction.value for prediction in predictions], Resources())["score"] >= 70
