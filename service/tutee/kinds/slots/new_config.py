"""The labelling config of a new slots project."""

import re
from collections.abc import Sequence
from html import escape
from pathlib import Path

from tutee.core.errors import TuteeError
from tutee.core.schema import RELATIONS, UNTYPED, Question, Schema
from tutee.kinds.notice import with_notice

_COLOURS = (
    "#2563eb",
    "#15803d",
    "#c2410c",
    "#7e22ce",
    "#be123c",
    "#0e7490",
    "#a16207",
    "#db2777",
    "#4d7c0f",
    "#475569",
)
_HOTKEYS = "1234567890qwertasdfgzxcvbyiopjklnm"  # The editor keeps u and h for itself.
_DATA_KEY = re.compile(r"\$[\w\[\].{}]|^\$", re.ASCII)
_TAKEN_NAMES = ("slots", "text", RELATIONS)
_MARKING = re.compile(r'  <View className="tutee-keys">.*?(?=  <View className="tutee-doc">)', re.DOTALL)
_HINT_STYLE = "font-size: 13px; line-height: 18px; font-weight: 400; opacity: .75; margin: 10px 0 6px"
_RELATION_HINT = "Relate: click a span, press Alt+R, click the other."
_TYPE_HINT = "Choose the type under Relations, in the panel on the right."
_ROOM_FOR_ARROWS = "<Style>.tutee-doc { margin-top: 32px; }</Style>"


def new_config(labels: Sequence[str], unspaced: bool, schema: Schema) -> str:
    """Write the config. A drag snaps to words, unless the texts are `unspaced` and the browser would guess them."""
    if not labels and (schema.reads_words or not schema.questions):
        raise TuteeError(
            "A slots project needs the names of its slots, or a question. Give them with --labels A,B or "
            "--choices QUESTION=A,B."
        )
    config = Path(__file__).with_name("config.xml").read_text(encoding="utf-8")
    if unspaced:
        config = config.replace(' granularity="word"', "")
    if not labels:
        config = _MARKING.sub("", config)
    tags = [_label_tag(label, at) for at, label in enumerate(dict.fromkeys(labels))]
    body, end, rest = config.replace("<!-- labels -->", "\n      ".join(tags)).rpartition("</View>")
    below = [line for question in schema.questions for line in _question_lines(question)]
    if schema.relations:
        types = [f'  <Relation value="{_checked(name)}"/>' for name in schema.relations if name != UNTYPED]
        hint = _RELATION_HINT if len(types) < 2 else f"{_RELATION_HINT} {_TYPE_HINT}"
        below += [
            _ROOM_FOR_ARROWS,
            f'<Header style="{_HINT_STYLE}" value="{hint}"/>',
            "<Relations>",
            *types,
            "</Relations>",
        ]
    return with_notice(body + "".join(f"  {line}\n" for line in below) + end + rest)


def _question_lines(question: Question) -> list[str]:
    if question.name in _TAKEN_NAMES:
        raise TuteeError(f"A question cannot be named {question.name!r}, as the config uses that name. Rename it.")
    name, choice = _checked(question.name), "multiple" if question.multiple else "single"
    lines = [
        f'<Header value="{name}" size="5" style="margin: 14px 0 0"/>',
        f'<Choices name="{name}" toName="text" choice="{choice}" showInline="true" smart="false"'
        + (' perRegion="true">' if question.on_spans else ">"),
        *(f'  <Choice value="{_checked(answer)}"/>' for answer in question.answers),
        "</Choices>",
    ]
    if question.span_labels is None:
        return lines
    shown = f'<View visibleWhen="region-selected" whenLabelValue="{escape(",".join(question.span_labels))}">'
    return [shown, *(f"  {line}" for line in lines), "</View>"]


def _label_tag(label: str, at: int) -> str:
    hotkey = f' hotkey="{_HOTKEYS[at]}"' if at < len(_HOTKEYS) else ""
    return f'<Label value="{_checked(label)}" background="{_COLOURS[at % len(_COLOURS)]}"{hotkey}/>'


def _checked(label: str) -> str:
    """A name as the value of an attribute. Raises TuteeError if the editor would not show it as it is."""
    if not label.strip() or any(ord(character) < 32 for character in label):
        raise TuteeError(f"{label!r} cannot be a label: it is empty or holds a control character.")
    if _DATA_KEY.search(label):
        raise TuteeError(f"Label Studio would take the $ in the label {label!r} for a data key. Rename the label.")
    return escape(label)
