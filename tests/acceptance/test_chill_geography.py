import pytest

from benchmarks import geography
from tutee.core.kind import Reading
from tutee.core.learner import Resources
from tutee.kinds.forms.kind import FORMS
from tutee.kinds.forms.learners.chill import LEARNER
from tutee.simulation.experiment import make_splits

pytestmark = pytest.mark.acceptance


def read(corpora, name):
    return FORMS.read_labelled(corpora / "forms" / f"{name}.jsonl", Reading()).examples


def right_answers(corpora, train, test):
    resources = Resources(options={"facts": geography.facts(corpora)})
    predictions = LEARNER.fit(train, None, resources).predict([example.document for example in test])
    return FORMS.report(test, [prediction.value for prediction in predictions], resources)["score"]


def test_chill_answers_65_percent_of_geo250(corpora, program):
    program("swipl")
    scores = [right_answers(corpora, *split) for split in make_splits(read(corpora, "geo250/all"), 10, seed=0)]
    assert sum(scores) / len(scores) >= 65


def test_chill_answers_70_percent_of_geo880(corpora, program):
    program("swipl")
    assert right_answers(corpora, read(corpora, "geo880/train"), read(corpora, "geo880/test")) >= 70
