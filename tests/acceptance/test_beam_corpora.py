import pytest

from benchmarks import geography
from tutee.core.config import TrainingConfig
from tutee.core.kind import Reading
from tutee.kinds.forms.kind import FORMS
from tutee.training.trainer import make_trainer

pytestmark = pytest.mark.acceptance


@pytest.mark.parametrize("name", ["geo880/train", "geo880/test", "geo250/all"])
def test_the_geography_rules_give_the_corpora_their_own_answers(name, corpora, program):
    program("swipl")
    assert geography.disagreements(name, corpora)[1] == []


@pytest.mark.parametrize("corpus", ["geo880", "jobs640"])
def test_beam_on_the_public_corpora(corpus, corpora):
    """A guard against regressions, a seed's luck below the figures in docs/benchmarks.md."""
    train, test = (
        FORMS.read_labelled(corpora / "forms" / corpus / f"{name}.jsonl", Reading()).examples
        for name in ("train", "test")
    )
    trainer = make_trainer(
        TrainingConfig("forms", encoder="english", options={"facts": geography.facts(corpora) * (corpus == "geo880")})
    )
    guesses = trainer.fit(train).predict([example.document for example in test])
    assert FORMS.report(test, [guess.value for guess in guesses], trainer.resources)["equivalent"] >= 83
