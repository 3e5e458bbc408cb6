"""A Label Studio labelling config, read into its controls, and the targets among them that tutee learns."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from xml.etree.ElementTree import Element, ParseError

from defusedxml.ElementTree import fromstring

from tutee.core.data import Json
from tutee.core.errors import TuteeError, Unusable
from tutee.core.schema import RELATIONS, SPANS, Schema, answer_label, relation_label
from tutee.core.task_texts import TaskText, join_texts, split_texts

Attributes = Mapping[str, str]  # Names are in lower case, since the editor ignores their case.

_PATH_SEPARATOR = " / "
_OPTION_TAGS = ("label", "choice", "relation")


@dataclass(frozen=True)
class Control:
    """A tag that annotators answer with, such as <Labels>, and the object that it points at.

    <Relations> has no name and no object, so it goes by the name `relations`.
    """

    tag: str
    name: str
    to_name: str
    labels: Mapping[str, str]  # What results hold (the alias, if there is one) to the option's name.
    object_tag: str
    object_attributes: Attributes
    attributes: Attributes = field(default_factory=dict)
    paths: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # What results hold for each nested option.
    hints: Mapping[str, str] = field(default_factory=dict)  # By the option's name.
    heading: str = ""  # The <Header> just before it.
    visible_when: tuple[Attributes, ...] = ()  # Of itself and the tags around it, where they have visibleWhen.

    @property
    def type(self) -> str:
        """The `type` of its items in a result."""
        return "relation" if self.tag.lower() == "relations" else self.tag.lower()

    @property
    def marks_spans(self) -> bool:
        return self.type == "labels" or (self.type == "taxonomy" and self.has("labeling"))

    @property
    def asks(self) -> bool:
        """Whether it is a question with a fixed list of answers."""
        return self.type in ("choices", "taxonomy", "rating") and not self.marks_spans

    @property
    def text(self) -> TaskText:
        return TaskText(self.to_name, self.object_attributes.get("value", ""))

    @property
    def data_key(self) -> str:
        return self.text.value.strip().removeprefix("$")

    @property
    def label_names(self) -> tuple[str, ...]:
        """The label of each option, as parts have it."""
        return tuple(map(self.label_of, self.labels.values()))

    @property
    def stored_as(self) -> dict[str, str]:
        """What a result holds for each option. Options that came from an export are aliases already."""
        return {alias: alias for alias in self.labels} | {name: alias for alias, name in self.labels.items()}

    def has(self, flag: str) -> bool:
        return self.attributes.get(flag, "").lower() == "true"

    def label_of(self, option: str) -> str:
        if self.asks:
            return answer_label(self.name, option)
        return relation_label(option) if self.type == "relation" else option

    def renamed(self, label: str, renames: Mapping[str, str]) -> str:
        """The present name of a label that an older annotation has."""
        return renames.get(label, label)

    def chosen_in(self, value: Json) -> list[Any] | None:
        """The options in one item's value, as `labels` has them for keys. None if it has no list of them."""
        chosen = value.get("labels" if self.type == "relation" else self.type)
        if self.type == "rating":
            return [str(chosen)] if chosen else []
        return [option_key(option) for option in chosen] if isinstance(chosen, list) else None

    def value_with(self, options: Sequence[str]) -> Json:
        """The inverse of `chosen_in`."""
        if self.type == "rating":
            return {"rating": int(options[0]) if options else None}
        stored = [list(self.paths[option]) if option in self.paths else option for option in options]
        return {"labels" if self.type == "relation" else self.type: stored}

    def check_shows_text(self) -> None:
        if self.object_attributes.get("valuetype", "").lower() == "url":
            raise TuteeError(
                f'<{self.object_tag} name="{self.to_name}"> has valueType="url", so tasks hold addresses and not their '
                "texts. Import the texts themselves, and remove valueType."
            )


@dataclass(frozen=True)
class LabelConfig:
    controls: tuple[Control, ...]
    class_names: frozenset[str] = frozenset()  # Configs that tutee made have a <View className="tutee-...">.
    texts: tuple[TaskText, ...] = ()  # Every <Text> that shows something of a task.

    @classmethod
    def parse(cls, xml: str) -> LabelConfig:
        try:
            root = fromstring(xml)
        except (ParseError, ValueError) as error:
            raise TuteeError(f"The labelling config is not valid XML ({error}). Mend it in Label Studio.") from error
        elements = list(root.iter())
        named = {element.get("name"): element for element in elements if "name" in element.attrib}
        class_names = frozenset(name for e in elements for name in _attributes(e).get("classname", "").split())
        texts = (
            TaskText(name, attributes.get("value", ""))
            for name, element in named.items()
            if element.tag.lower() == "text" and (attributes := _attributes(element)).get("valuetype") != "url"
        )
        return cls(tuple(_controls(root, named)), class_names, tuple(text for text in texts if text.keys))

    def narrowed(self, only: Sequence[str]) -> LabelConfig:
        """Just the controls that `only` names, with those that they depend on. `spans` names all that mark spans."""
        if not only:
            return self
        names = [control.name for control in self.controls]
        if unknown := [name for name in only if name not in (*names, SPANS)]:
            raise TuteeError(
                f"--only names {unknown[0]!r}, which the labelling config lacks. It has {', '.join(names)}."
            )
        named = [control for control in self.controls if control.name in only]
        on_spans = any(control.type == "relation" or control.has("perregion") for control in named)
        all_spans = SPANS in only or (on_spans and not any(control.marks_spans for control in named))
        parents = {when.get("whentagname") for control in named for when in control.visible_when}
        kept = (c for c in self.controls if c in named or c.name in parents or (all_spans and c.marks_spans))
        return replace(self, controls=tuple(kept))


@dataclass(frozen=True)
class Targets:
    """What a project learns: the controls whose answers are its labels."""

    controls: tuple[Control, ...]
    helpers: tuple[Control, ...] = ()  # Controls that tutee fills in for the editor's sake, and never reads.
    context: tuple[TaskText, ...] = ()  # Texts that are read too, though nothing is marked on them.
    schema: Schema = field(default_factory=Schema)

    @property
    def main(self) -> Control:
        return self.controls[0]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(control.name for control in self.controls)

    @property
    def label_names(self) -> tuple[str, ...]:
        """The labels of all parts: spans, answers and relations."""
        return tuple(dict.fromkeys(label for control in self.controls for label in control.label_names))

    @property
    def span_labels(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(label for one in self.controls if one.marks_spans for label in one.label_names))

    @property
    def columns(self) -> dict[str, tuple[str, ...]]:
        """The columns of a table of values, each with its labels. A question has one column for all of its answers."""
        columns: dict[str, tuple[str, ...]] = {}
        for control in self.controls:
            labels = control.label_names
            columns |= {control.name: labels} if control.asks else {label: (label,) for label in labels}
        return columns

    @property
    def texts(self) -> tuple[TaskText, ...]:
        """The texts that make up a task's document, in its order."""
        return tuple(
            dict.fromkeys([*(control.text for control in self.controls if control.type != "relation"), *self.context])
        )

    def text_of(self, data: Json) -> str:
        """The text that is learned from, in a task's data. Raises Unusable."""
        main, *others = self.texts
        shown = [main.shown(data), *(text.shown(data, required=False) for text in others)]
        if not any(map(str.strip, shown)):
            raise Unusable("Its text is empty.")
        return join_texts(shown)

    def stretches(self, text: str) -> dict[str, slice]:
        """Where each of `texts` lies in a document's text, by name. Regions count from their own text's start."""
        return dict(zip((each.name for each in self.texts), split_texts(text, len(self.texts)), strict=True))


def preferring(names: Sequence[str], controls: Sequence[Control]) -> list[Control]:
    """The controls, with those that have one of `names` first."""
    return sorted(controls, key=lambda control: names.index(control.name) if control.name in names else len(names))


def single_target(controls: Sequence[Control], preferred: Sequence[str], helper: str) -> Targets | None:
    """One control to learn, by preference a named one, with the one named `helper` beside it."""
    others = preferring(preferred, [control for control in controls if control.name != helper])
    if not others:
        return None
    others[0].check_shows_text()
    return Targets((others[0],), tuple(control for control in controls if control.name == helper))


def option_key(stored: Any) -> Any:
    """An option of a result as one name. A nested one is stored as its path."""
    return _PATH_SEPARATOR.join(map(str, stored)) if isinstance(stored, list) else stored


def _attributes(element: Element) -> dict[str, str]:
    return {name.lower(): value for name, value in element.attrib.items()}


def _controls(root: Element, named: Mapping[Any, Element]) -> Iterator[Control]:
    heading = ""
    for element, visible_when in _with_visibility(root, ()):
        tag, attributes = element.tag.lower(), _attributes(element)
        shown = named.get(attributes.get("toname", "").split(",")[0])
        if tag == "header":
            heading = attributes.get("value") or element.text or ""
        elif tag == "relations":
            yield _with_options(Control(element.tag, RELATIONS, "", {}, "", {}, attributes), element)
        elif shown is not None and "name" in attributes:
            name, to_name = attributes["name"], shown.attrib["name"]
            control = Control(element.tag, name, to_name, {}, shown.tag, _attributes(shown), attributes)
            yield _with_options(replace(control, heading=heading.strip(), visible_when=visible_when), element)
        if tag not in ("header", "view"):
            heading = ""


def _with_visibility(
    element: Element, outer: tuple[Attributes, ...]
) -> Iterator[tuple[Element, tuple[Attributes, ...]]]:
    """Every element in the config's order, with the visibleWhen rules that it is under."""
    attributes = _attributes(element)
    rules = (*outer, attributes) if attributes.get("visiblewhen") else outer
    yield element, rules
    for child in element:
        yield from _with_visibility(child, rules)


def _with_options(control: Control, element: Element) -> Control:
    if control.type == "rating":
        most = re.fullmatch(r"\d{1,2}", control.attributes.get("maxrating", ""))
        return replace(control, labels={str(n): str(n) for n in range(1, (int(most[0]) if most else 5) + 1)})
    nested = control.type == "taxonomy" or control.has("allownested")
    labels, paths, hints = {}, {}, {}
    for path, is_leaf in _option_paths(element, []):
        if is_leaf or not control.has("leafsonly"):
            steps = path if nested else path[-1:]
            stored = [step.get("alias") or step["value"] for step in steps]
            name = labels[option_key(stored)] = option_key([step["value"] for step in steps])
            if nested:
                paths[option_key(stored)] = tuple(stored)
            if hint := path[-1].get("hint"):
                hints[name] = hint
    return replace(control, labels=labels, paths=paths, hints=hints)


def _option_paths(element: Element, above: list[Attributes]) -> Iterator[tuple[list[Attributes], bool]]:
    """Each option under the element, after those that it is nested in, and whether it has none under it."""
    for child in element:
        attributes = _attributes(child)
        if child.tag.lower() in _OPTION_TAGS and "value" in attributes:
            yield [*above, attributes], len(child) == 0
            yield from _option_paths(child, [*above, attributes])
        else:
            yield from _option_paths(child, above)
