"""Forms in Label Studio: a text box for the form, a Check button, the last check, examples and predicates.

Label Studio redraws every text box when a check's reply comes, which drops what was typed meanwhile. So typing in the
box never asks for a check: a button does. Its hidden box has to be sent with each task for the button to work.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from tutee.core.data import Document, Example, Json, Prediction
from tutee.core.errors import TuteeError, Unusable
from tutee.core.label_config import Control, LabelConfig, Targets, single_target
from tutee.core.learner import Resources
from tutee.kinds.forms.checking import check_form, list_predicates
from tutee.kinds.forms.nearest import Neighbours
from tutee.kinds.forms.options import facts_of
from tutee.kinds.forms.printing import show
from tutee.kinds.forms.reading import MAX_CHARACTERS, read_form
from tutee.kinds.forms.terms import Term
from tutee.kinds.notice import with_notice

_CLASS_NAME = "tutee-form"  # These names are as in config.xml.
_FORM, _NOTE, _BUTTON, _PREDICATES = "form", "note", "tutee_check", "tutee_predicates"
_EXAMPLES = "tutee_examples"
_EXAMPLES_SHOWN = 3


class FormEditor:
    interactive = True
    default_labels: tuple[str, ...] | None = ()

    def config(self, labels: Sequence[str], unspaced: bool = False) -> str:
        return with_notice(Path(__file__).with_name("config.xml").read_text(encoding="utf-8"))

    def made(self, config: LabelConfig) -> bool:
        return _CLASS_NAME in config.class_names

    def targets(self, config: LabelConfig, learned: Sequence[str] = ()) -> Targets:
        boxes = [control for control in config.controls if control.tag.lower() == "textarea"]
        helpers = tuple(box for box in boxes if box.name in (_NOTE, _BUTTON, _PREDICATES, _EXAMPLES))
        if not (found := single_target([box for box in boxes if box not in helpers], [*learned, _FORM], _NOTE)):
            raise TuteeError("Forms need a <TextArea> control. Make the project with `tutee new forms FILE`.")
        return replace(found, helpers=helpers)

    def to_result(
        self, targets: Targets, document: Document, prediction: Prediction[Term] | None, resources: Resources
    ) -> list[Json]:
        control, facts = targets.main, facts_of(resources)
        text = "" if prediction is None or prediction.value is None else show(prediction.value)
        result = [_item(control.name, control, text), *_note(targets, text, facts)] if text else []
        if _has_helper(targets, _BUTTON):
            result = [*(result or [_item(control.name, control, "")]), _item(_BUTTON, control, ".")]
        if _has_helper(targets, _PREDICATES) and (predicates := list_predicates(facts)):
            result.append(_item(_PREDICATES, control, predicates) | {"readonly": True})
        return result

    def examples_for(
        self, targets: Targets, examples: Sequence[Example[Term]], resources: Resources
    ) -> Callable[[Document], list[tuple[Json, list[Document]]]]:
        neighbours = Neighbours(examples if _has_helper(targets, _EXAMPLES) else [], facts_of(resources))

        def items(document: Document) -> list[tuple[Json, list[Document]]]:
            nearest = neighbours.nearest(document, _EXAMPLES_SHOWN)
            texts = [f"{' '.join(one.document.text.split())}\n    {show(one.value)}" for one in nearest]
            item = _item(_EXAMPLES, targets.main, "\n".join(texts)) | {"readonly": True}
            return [(item, [one.document for one in nearest])] if nearest else []

        return items

    def from_result(self, targets: Targets, document: Document, result: Sequence[Json]) -> Term:
        texts = [text for text in _typed(targets.main, result) or [] if text.strip()]
        if len(set(texts)) != 1:
            raise Unusable(f"It has {len(texts) or 'no'} logical forms. Write one, or skip the question.")
        return read_form(texts[0])

    def check(self, targets: Targets, document: Document, result: Sequence[Json], resources: Resources) -> list[Json]:
        """Reply with a new note. A form in the reply would overwrite the annotator's."""
        texts = _typed(targets.main, result)
        return [] if texts is None else _note(targets, texts[-1] if texts else "", facts_of(resources))


def _typed(control: Control, result: Sequence[Json]) -> list[str] | None:
    """What the box holds; None if the result does not have it."""
    for item in result:
        match item:
            case {"from_name": control.name, "value": {"text": str() as text}}:
                return [text]
            case {"from_name": control.name, "value": {"text": [*texts]}}:
                return [text for text in texts if isinstance(text, str)]
    return None


def _has_helper(targets: Targets, name: str) -> bool:
    return any(helper.name == name for helper in targets.helpers)


def _note(targets: Targets, text: str, facts: str) -> list[Json]:
    """Check a form, if the config has a place for the result. That quotes the form, which may be edited afterwards."""
    if targets.main.name != _FORM or not _has_helper(targets, _NOTE):
        return []
    note = f"Checked: {' '.join(text.split())[:MAX_CHARACTERS]}\n{check_form(text, facts)}"
    return [_item(_NOTE, targets.main, note) | {"readonly": True}]


def _item(name: str, control: Control, text: str) -> Json:
    return {"id": name, "from_name": name, "to_name": control.to_name, "type": "textarea", "value": {"text": [text]}}
