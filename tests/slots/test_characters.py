"""The characters that a person marks are the ones learned, predicted and exported."""

import pytest

from tests.slots.helpers import quoted, region, targets_of
from tutee.core.config import TrainingConfig
from tutee.core.data import Document, Example
from tutee.core.kind import Reading
from tutee.kinds.slots.kind import SLOTS
from tutee.kinds.slots.value import Slots, Span
from tutee.training.trainer import make_trainer

WALES = "🏴\U000e0067\U000e0062\U000e0077\U000e006c\U000e0073\U000e007f"
CASES = {  # Before, marked, after.
    "joined emoji": ("👩‍👩‍👧‍👦 to ", "Lima", " now"),
    "flag at the end": ("Go to ", f"Wales {WALES}", " now"),
    "three CRLFs": ("Hi\r\n\r\n\r\n", "Lima", "\r\nnow"),
    "double space": ("Go to ", "New  York", " now"),
    "leading space": ("  Go to", " Lima", " now"),
    "half a code": ("Gate ", "AB-12", "-CD now"),
    "Chinese": ("我们明天去", "北京", "市开会"),
    "Thai": ("ฉันไป", "เชียงใหม่", "พรุ่งนี้"),
    "right to left": ("أسكن في \u200f", "القاهرة", "\u200f الآن"),
    "combining accents": ("Cafe\u0301 in ", "Bogota\u0301", " now"),
}


@pytest.mark.parametrize("learner", SLOTS.learners)
@pytest.mark.parametrize("case", CASES)
def test_the_same_characters_are_learned_predicted_and_exported(tmp_path, learner, case):
    before, marked, after = CASES[case]
    document, wanted = Document("1", before + marked + after), [(marked.strip(), "city")]
    control = targets_of(SLOTS.editor.config(["city"]))
    value = SLOTS.editor.from_result(control, document, [region(len(before), len(before + marked), name="slots")])
    example = Example(document, value)
    assert quoted(example) == wanted

    trainer = make_trainer(TrainingConfig("slots", learner, encoder="none"))
    (prediction,) = trainer.fit([Example(document._replace(id=str(n)), value) for n in range(5)]).predict([document])
    (suggested,) = SLOTS.editor.to_result(control, document, prediction, trainer.resources)
    assert document.text[suggested["value"]["start"] : suggested["value"]["end"]] == marked.strip()
    assert SLOTS.to_row(document, prediction.value)["template"] == {"city": [marked.strip()]}

    SLOTS.write_labelled(tmp_path / "labels.jsonl", [example])
    assert SLOTS.read_labelled(tmp_path / "labels.jsonl", Reading()).examples == [example]


@pytest.mark.parametrize("learner", SLOTS.learners)
def test_a_span_that_ends_inside_a_word_is_never_widened(learner):
    text, value = "Asun nyt Oulussa taas", Slots((Span(9, 13, "city"),))
    examples = [Example(Document(str(n), text), value) for n in range(5)]
    (prediction,) = (
        make_trainer(TrainingConfig("slots", learner, encoder="none")).fit(examples).predict([Document("", text)])
    )
    assert prediction.value in ([value] if learner == "crf" else [value, Slots()])
