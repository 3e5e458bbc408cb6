"""Forms in Label Studio: a text box for the form, and a read-only note beneath it that holds the last check."""

from collections.abc import Sequence
from pathlib import Path

from tutee.core.data import Document, Json, Prediction
from tutee.core.errors import TuteeError, Unusable
from tutee.core.label_config import Control, LabelConfig, Targets, single_target
from tutee.core.learner import Resources
from tutee.kinds.forms.checking import check_form
from tutee.kinds.forms.options import facts_of
from tutee.kinds.forms.printing import show
from tutee.kinds.forms.reading import read_form
from tutee.kinds.forms.terms import Term
from tutee.kinds.notice import with_notice

_CLASS_NAME, _FORM, _NOTE = "tutee-form", "form", "note"  # As in config.xml.


class FormEditor:
    interactive = True
    default_labels: tuple[str, ...] | None = ()

    def config(self, labels: Sequence[str], unspaced: bool = False) -> str:
        return with_notice(Path(__file__).with_name("config.xml").read_text(encoding="utf-8"))

    def made(self, config: LabelConfig) -> bool:
        return _CLASS_NAME in config.class_names

    def targets(self, config: LabelConfig, learned: Sequence[str] = ()) -> Targets:
        boxes = [control for control in config.controls if control.tag.lower() == "textarea"]
        if not (found := single_target(boxes, [*learned, _FORM], _NOTE)):
            raise TuteeError("Forms need a <TextArea> control. Make the project with `tutee new forms FILE`.")
        return found

    def to_result(
        self, targets: Targets, document: Document, prediction: Prediction[Term] | None, resources: Resources
    ) -> list[Json]:
        if prediction is None or prediction.value is None:
            return []
        text = show(prediction.value)
        return [_item(targets.main.name, targets.main, text), *_note(targets.main, text, resources)]

    def from_result(self, targets: Targets, document: Document, result: Sequence[Json]) -> Term:
        texts = [text for text in _typed(targets.main, result) or [] if text.strip()]
        if len(set(texts)) != 1:
            raise Unusable(f"It has {len(texts) or 'no'} logical forms. Write one, or skip the question.")
        return read_form(texts[0])

    def check(self, targets: Targets, document: Document, result: Sequence[Json], resources: Resources) -> list[Json]:
        """Only the note: a form would overwrite what is being typed."""
        texts = _typed(targets.main, result)
        return [] if texts is None else _note(targets.main, texts[-1] if texts else "", resources)


def _typed(control: Control, result: Sequence[Json]) -> list[str] | None:
    """What the box holds; None if the result does not have it."""
    for item in result:
        match item:
            case {"from_name": control.name, "value": {"text": str() as text}}:
                return [text]
            case {"from_name": control.name, "value": {"text": [*texts]}}:
                return [text for text in texts if isinstance(text, str)]
    return None


def _note(control: Control, text: str, resources: Resources) -> list[Json]:
    if control.name != _FORM:  # The config is the user's own, and has no place for it.
        return []
    return [_item(_NOTE, control, check_form(text, facts_of(resources))) | {"readonly": True}]


def _item(name: str, control: Control, text: str) -> Json:
    return {"id": name, "from_name": name, "to_name": control.to_name, "type": "textarea", "value": {"text": [text]}}
