"""Which controls of a labelling config the slots kind learns, and what each asks."""

import re
from collections.abc import Iterator, Sequence

from tutee.core.errors import TuteeError
from tutee.core.label_config import Attributes, Control, LabelConfig, Targets, preferring
from tutee.core.schema import UNTYPED, Condition, Question, Schema

_OWN_PREFIX = "tutee_"  # Of the controls that tutee adds for its own use.
_A_QUESTION = re.compile(r"question|query|prompt", re.IGNORECASE)
_SAYS_NONE = re.compile(r"\W*(none\b.*|no|n/?a|neither|nothing|not applicable)\W*", re.IGNORECASE)
_RATING_HINTS = ("terrible, very bad", "poor", "average, okay", "good", "excellent, very good")


def find_targets(config: LabelConfig, learned: Sequence[str]) -> Targets:
    """Find what to learn: spans first, then questions, then relations. Raises TuteeError if there is nothing."""
    on_text = [
        control
        for control in preferring(learned, config.controls)
        if control.object_tag.lower() == "text" and (control.marks_spans or control.asks)
        if not control.name.startswith(_OWN_PREFIX) and (control.marks_spans or control.text.keys)
    ]
    if not on_text:
        found = [f"<{c.tag}> on <{c.object_tag}>" for c in config.controls if c.to_name]
        raise TuteeError(
            "Slots are learned from <Labels>, <Choices>, <Taxonomy> or <Rating> on a <Text>, but the labelling config "
            f"has {', '.join(found) or 'no control'}. "
            "Start from Label Studio's Named Entity Recognition or Text Classification template."
        )
    listing = [control for control in on_text if control.labels and not _shows_address(control)]
    marking = [control for control in listing if control.marks_spans]
    asking = [control for control in listing if control.asks and (marking or not control.has("perregion"))]
    if not marking and not asking:
        on_text[0].check_shows_text()
        raise TuteeError(
            f'<{on_text[0].tag} name="{on_text[0].name}"> lists no labels. '
            "Add a <Label> for each slot, or a <Choice> for each answer."
        )
    relating = [control for control in config.controls if control.type == "relation" and marking][:1]
    schema = Schema(
        spans=bool(marking),
        relations=tuple(name for control in relating for name in [*control.labels.values(), UNTYPED]),
        questions=tuple(_question(control, asking, marking) for control in asking),
        closed=True,
    )
    # Answers may rest on any text on the screen. Spans rest on another only if it asks what to mark.
    context = [text for text in config.texts if not marking or _A_QUESTION.search(f"{text.name} {text.value}")]
    return Targets((*marking, *asking, *relating), (), tuple(context), schema)


def _shows_address(control: Control) -> bool:
    return control.object_attributes.get("valuetype", "").lower() == "url"


def _question(control: Control, asking: Sequence[Control], marking: Sequence[Control]) -> Question:
    """Read what a control asks. A blank says "none" only among tick boxes, none of which says so itself."""
    answers = tuple(dict.fromkeys(control.labels.values()))
    if control.type == "taxonomy":
        multiple, tick_boxes = control.attributes.get("maxusages") != "1", False
    else:
        multiple = tick_boxes = control.attributes.get("choice", "").lower() == "multiple" or len(answers) == 1
    return Question(
        name=control.name,
        answers=answers,
        multiple=multiple,
        blank_is_none=tick_boxes and not control.has("required") and not any(map(_SAYS_NONE.fullmatch, answers)),
        span_labels=_span_labels(control, marking) if control.has("perregion") else None,
        conditions=tuple(condition for rule in control.visible_when for condition in _conditions(rule, asking)),
        instruction="" if "$" in control.heading else control.heading,
        hints=_rating_hints(answers) if control.type == "rating" else control.hints,
    )


def _span_labels(control: Control, marking: Sequence[Control]) -> tuple[str, ...]:
    """The labels of the regions that a perRegion control shows for."""
    markers = [marker for marker in marking if marker.to_name == control.to_name] or marking
    labels = {alias: name for marker in markers for alias, name in marker.labels.items()}
    for rule in [*control.visible_when, control.attributes]:
        named = [marker for marker in markers if marker.name == rule.get("whentagname")]
        listed = _listed(rule.get("whenlabelvalue", ""))
        labels = {
            alias: name
            for alias, name in labels.items()
            if (not listed or alias in listed or name in listed) and (not named or alias in named[0].labels)
        }
    return tuple(labels.values())


def _conditions(rule: Attributes, asking: Sequence[Control]) -> Iterator[Condition]:
    """Yield the condition that a visibleWhen rule sets, unless it is about regions or a control that is not learned."""
    when, listed = rule["visiblewhen"].lower(), _listed(rule.get("whenchoicevalue", ""))
    for parent in asking if when in ("choice-selected", "choice-unselected") else ():
        if parent.name == rule.get("whentagname"):
            answers = [
                name for alias, name in parent.labels.items() if listed & {alias, name, *parent.paths.get(alias, ())}
            ]
            yield Condition(parent.name, tuple(answers or listed), when == "choice-selected")


def _listed(values: str) -> set[str]:
    return {value.strip() for value in values.split(",") if value.strip()}


def _rating_hints(answers: Sequence[str]) -> dict[str, str]:
    step = (len(_RATING_HINTS) - 1) / max(1, len(answers) - 1)
    return {answer: _RATING_HINTS[round(at * step)] for at, answer in enumerate(answers)}
