"""Putting one question to a model of forms."""

from pathlib import Path
from typing import NamedTuple

from tutee.core.errors import TuteeError
from tutee.formats.text import read_text
from tutee.kinds.forms.options import facts_of
from tutee.kinds.forms.sandbox import Answer, run_form
from tutee.library.inputs import StrPath
from tutee.library.model import Model, as_model
from tutee.library.prediction import Prediction


class Question(NamedTuple):
    """A parsed question, with the facts that its form runs on."""

    prediction: Prediction
    facts: str

    def answer(self) -> Answer | None:
        """Run the form in SWI-Prolog. None if there are no facts."""
        return run_form(self.prediction.value, self.facts) if self.facts else None


def ask(model: Model | StrPath, question: str, *, facts: StrPath | None = None) -> Question:
    """Parse a question. Its form will run on the file `facts`, or else on the facts that the model was trained with."""
    model = as_model(model)
    if model.info.kind != "forms":
        raise TuteeError(f"This is a model of {model.info.kind}, not of forms. Use `tutee predict`.")
    [prediction] = model.predict([question])
    if prediction.value is None:
        no_parse = "The model has no parse for this question. Reword it, or train on more like it."
        raise TuteeError(prediction.error or no_parse)
    return Question(prediction, read_text(Path(facts)) if facts else facts_of(model.trainer.resources))
