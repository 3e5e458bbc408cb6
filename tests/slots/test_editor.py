import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.slots.helpers import region, targets_of
from tutee.core.data import Document, Evidence, Part, Prediction
from tutee.core.errors import TuteeError, Unusable
from tutee.core.label_config import LabelConfig
from tutee.core.learner import Resources
from tutee.kinds.slots.kind import SLOTS
from tutee.kinds.slots.value import Slots, Span
from tutee.text.tokens import are_unspaced

EDITOR = SLOTS.editor
CONFIG = """<View>
  <Image name="photo" value="$photo"/><Labels name="boxes" toName="photo"><Label value="face"/></Labels>
  <Choices name="mood" toName="ad"><Choice value="glad"/></Choices>
  <Labels name="label" toName="ad" choice="multiple"><Label value="city"/><Label value="person" alias="PER"/></Labels>
  <Labels name="other" toName="ad"><Label value="verb"/></Labels>
  <Relations><Relation value="in"/></Relations>
  <Text name="ad" value="$post.body"/>
</View>"""
TARGETS = targets_of(CONFIG)
DOCUMENT = Document("1", "Ana left \u200fNew  York\u200f today")


def spans_in(*result):
    return EDITOR.from_result(TARGETS, DOCUMENT, list(result)).spans


def test_the_labels_on_a_text_are_learned_whatever_stands_beside_them():
    assert (TARGETS.main.name, TARGETS.main.to_name, TARGETS.span_labels) == ("label", "ad", ("city", "person", "verb"))
    assert not EDITOR.made(LabelConfig.parse(CONFIG))
    others = [region(4, 8, ["verb"], "other"), {"type": "relation", "from_id": "a"}, {"from_name": "mood", "value": {}}]
    assert spans_in(*others, region(0, 3, ["PER"])) == (Span(0, 3, "person"), Span(4, 8, "verb"))


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (CONFIG.replace('value="$post.body"', 'value="$link" valueType="url"'), 'valueType="url"'),
        ('<View><Text name="t" value="$t"/><TextArea name="c" toName="t"/></View>', "has <TextArea> on <Text>"),
        ('<View><Text name="t" value="$t"/><Labels name="l" toName="t" value="$options"/></View>', "lists no labels"),
    ],
    ids=["url", "no labels control", "dynamic labels"],
)
def test_a_config_with_nothing_to_learn_is_refused(config, message):
    with pytest.raises(TuteeError, match=message):
        targets_of(config)


def test_any_names_and_any_number_of_labels_make_a_config():
    labels = ["a <b>&\"q'", "--> <!-- labels -->", "price $", "名前", *(f"slot {n}" for n in range(60))]
    config = EDITOR.config(labels)
    assert EDITOR.made(LabelConfig.parse(config))
    assert (targets_of(config).label_names, targets_of(config).main.data_key) == (tuple(labels), "text")


@pytest.mark.parametrize(
    ("text", "granularity"),
    [("Book the 北京 room for the day after tomorrow", "word"), ("我们用Python开会", None), ("ฉันไปเชียงใหม่", None)],
)
def test_drags_snap_to_words_only_where_spaces_part_them(text, granularity):
    config = EDITOR.config(["city"], are_unspaced([text]))
    assert targets_of(config).main.object_attributes.get("granularity") == granularity


@pytest.mark.parametrize("labels", [[], [" "], ["a\nb"], ["in $usd"]])
def test_labels_that_the_editor_would_garble_are_refused(labels):
    with pytest.raises(TuteeError):
        EDITOR.config(labels)


def test_spaces_are_trimmed_and_duplicates_merged_and_each_label_of_a_region_counts():
    assert spans_in(region(8, 21, ["city", "PER"]), region(10, 19)) == (Span(10, 19, "city"), Span(10, 19, "person"))


def test_a_span_inside_a_word_is_not_widened():
    assert spans_in(region(0, 2)) == (Span(0, 2, "city"),)


@pytest.mark.parametrize(
    ("item", "message"),
    [
        (region(0, 3, ["town"]), "'town' is not in the labelling config"),
        (region(0, 3, []), "'Ana' has no label"),
        (region(3, 4), "only spaces"),
        (region(20, 99), "outside the text"),
        (region("0", 3), "whole numbers"),
    ],
)
def test_a_faulty_region_is_unusable(item, message):
    with pytest.raises(Unusable, match=message):
        spans_in(item)


def test_a_suggestion_has_aliases_scores_and_reasons_and_no_unknown_label():
    value = Slots((Span(0, 3, "person"), Span(4, 8, "retired")))
    prediction = Prediction(value, 0.5, {Part("person", (0, 3)): Evidence(0.75, "rule 2")})
    (item,) = EDITOR.to_result(TARGETS, DOCUMENT, prediction, Resources())
    assert (item["from_name"], item["to_name"], item["value"]["labels"]) == ("label", "ad", ["PER"])
    assert (item["score"], item["meta"]) == (0.75, {"text": ["rule 2"]})
    assert EDITOR.to_result(TARGETS, DOCUMENT, None, Resources()) == []


anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=3,
)
offsets = st.integers(-1, 9)
labels = st.lists(st.sampled_from(["city", "PER"]), min_size=1, max_size=2)
values = st.fixed_dictionaries({"start": offsets, "end": offsets, "labels": labels}) | st.fixed_dictionaries(
    {}, optional={"start": offsets | anything, "end": offsets | anything, "labels": labels | anything}
)
results = st.lists(st.fixed_dictionaries({"from_name": st.just("label"), "value": values | anything}), max_size=2)


@settings(max_examples=300)
@given(st.text("ab1 \r\n\u0301\u200d\u200f👩北", min_size=8, max_size=10), results | anything)
def test_any_result_is_read_or_is_unusable(text, result):
    document = Document("1", text)
    try:
        value = EDITOR.from_result(TARGETS, document, result)
    except Unusable:
        return
    assert all(text[start:end] == text[start:end].strip() != "" for start, end, _ in value.spans)
    sent = EDITOR.to_result(TARGETS, document, Prediction(value, 1.0), Resources())
    assert EDITOR.from_result(TARGETS, document, sent) == value


@pytest.mark.parametrize(("dragged", "meant"), [("C++.", "C++"), ("C#),", "C#"), ("(C#)", "(C#)"), ("Inc.", "Inc.")])
def test_a_drag_that_snaps_to_words_leaves_off_the_punctuation_after_a_symbol(dragged, meant):
    targets = targets_of(EDITOR.config(["skill"]))
    result = [region(0, len(dragged), ["skill"], "slots")]
    assert EDITOR.from_result(targets, Document("1", f"{dragged} now"), result).spans == (Span(0, len(meant), "skill"),)
