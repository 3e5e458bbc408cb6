"""An export has no labelling config, so one is made up from the controls and options that its annotations use."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tutee.core.data import Json
from tutee.core.errors import TuteeError
from tutee.core.kind import Editor
from tutee.core.label_config import Control, LabelConfig, Targets
from tutee.formats.annotations import control_name, is_span

_TAGS = {"choices": "Choices", "taxonomy": "Taxonomy", "rating": "Rating", "relation": "Relations"}


def exported_targets(editor: Editor[Any], items: Sequence[Json]) -> Targets:
    """What the editor's kind learns from an export whose results have these items. A row has one text."""
    own = editor.targets(LabelConfig.parse(editor.config(editor.default_labels or ("label",))))
    tags, helpers = _TAGS | {own.main.type: own.main.tag}, {control.name for control in own.helpers}
    items_of: defaultdict[str, list[Json]] = defaultdict(list)
    for item in items:
        if str(item.get("type")) in tags and control_name(item) not in helpers:
            items_of[control_name(item)].append(item)
    if any("startOffset" in item["value"] for item in items if isinstance(item.get("value"), dict)):
        raise TuteeError(
            "This export's spans were marked on HTML or on a dialogue (<HyperText> or <Paragraphs>), so their "
            "offsets do not count the task's own characters. tutee reads spans that were marked on a <Text>."
        )
    most_used = Counter({name: len(some) for name, some in items_of.items()}).most_common()
    controls = [_control(own.main, tags[items_of[name][0]["type"]], items_of[name]) for name, _ in most_used]
    try:
        main = editor.targets(LabelConfig((*controls, *own.helpers))).main
    except TuteeError as error:
        raise TuteeError(
            f"No annotation in this export was made with a <{own.main.tag}> control. Is it of another kind?"
        ) from error
    readable = [
        control if control.marks_spans or control.has("perregion") else replace(control, to_name=main.to_name)
        for control in controls
    ]
    return editor.targets(LabelConfig((*(one for one in readable if one.to_name == main.to_name), *own.helpers)))


def _control(like: Control, tag: str, items: Sequence[Json]) -> Control:
    """Make up the control of these items. A question takes several answers if an annotation gave it several."""
    control = replace(like, tag=tag, name=control_name(items[0]), to_name=str(items[0].get("to_name")))
    values = [item if control.type == "relation" else item.get("value") for item in items]
    chosen = [control.chosen_in(value) or [] for value in values if isinstance(value, dict)]
    options = {option: option for some in chosen for option in some if isinstance(option, str)}
    if control.type == "rating":
        options = {option: option for option in options if option.isdecimal()}
    attributes = (
        {"choice": "multiple"} if any(len(some) > 1 for some in chosen) else {"maxusages": "1", "required": "true"}
    )
    if any(map(is_span, items)):
        attributes["labeling" if control.type == "taxonomy" else "perregion"] = "true"
    return replace(control, labels=options, attributes=attributes)
