"""A Label Studio labelling config, read into its controls, and the targets among them that tutee learns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element, ParseError

from defusedxml.ElementTree import fromstring

from tutee.core.data import Json
from tutee.core.errors import TuteeError, Unusable


@dataclass(frozen=True)
class Control:
    """A tag that annotators answer with, such as <Labels>, and the object that it points at."""

    tag: str
    name: str
    to_name: str
    labels: Mapping[str, str]  # What results hold (the alias, if there is one) to the label's name.
    object_tag: str
    object_attributes: Mapping[str, str]  # Names are in lower case.

    @property
    def data_key(self) -> str:
        return self.object_attributes.get("value", "").strip().removeprefix("$")

    @property
    def label_names(self) -> tuple[str, ...]:
        return tuple(self.labels.values())

    @property
    def stored_as(self) -> dict[str, str]:
        """What a result holds for each label. Labels that came from an export are aliases already."""
        return {alias: alias for alias in self.labels} | {name: alias for alias, name in self.labels.items()}

    def check_shows_text(self) -> None:
        if self.object_attributes.get("valuetype", "").lower() == "url":
            raise TuteeError(
                f'<{self.object_tag} name="{self.to_name}"> has valueType="url", so tasks hold addresses and not their '
                "texts. Import the texts themselves, and remove valueType."
            )

    def text_of(self, data: Json) -> str:
        """The text that the editor shows for a task's data."""
        value = data.get(self.data_key)
        if value is None:
            value = data
            for step in self.data_key.replace("[", ".").replace("]", "").split("."):
                if isinstance(value, list):
                    value = {str(index): item for index, item in enumerate(value)}
                value = value.get(step) if isinstance(value, dict) else None
        if value is None:
            value = data.get("$undefined$")  # Plain-text imports arrive under this key.
        if isinstance(value, int | float) and not isinstance(value, bool):
            value = str(value)
        if not isinstance(value, str):
            raise Unusable(f"It has no text under {self.data_key!r}; its keys are {', '.join(sorted(data)) or 'none'}.")
        if not value.strip():
            raise Unusable("Its text is empty.")
        return value


@dataclass(frozen=True)
class LabelConfig:
    controls: tuple[Control, ...]
    class_names: frozenset[str]  # Configs that tutee made have a <View className="tutee-...">.
    has_relations: bool

    @classmethod
    def parse(cls, xml: str) -> "LabelConfig":
        try:
            elements = list(fromstring(xml).iter())
        except (ParseError, ValueError) as error:
            raise TuteeError(f"The labelling config is not valid XML ({error}). Mend it in Label Studio.") from error
        named = {element.get("name"): element for element in elements if "name" in element.attrib}
        controls = tuple(
            _control(element, target)
            for element in named.values()
            if (target := named.get(_attributes(element).get("toname", "").split(",")[0])) is not None
        )
        class_names = frozenset(name for e in elements for name in _attributes(e).get("classname", "").split())
        return cls(controls, class_names, any(element.tag.lower() == "relations" for element in elements))


@dataclass(frozen=True)
class Targets:
    """What a project learns: the controls whose answers are its labels."""

    controls: tuple[Control, ...]
    helpers: tuple[Control, ...] = ()  # Controls that tutee fills in for the editor's sake, and never reads.

    @property
    def main(self) -> Control:
        return self.controls[0]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(control.name for control in self.controls)

    @property
    def label_names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(label for control in self.controls for label in control.label_names))

    def text_of(self, data: Json) -> str:
        """The text that is learned from, in a task's data. Raises Unusable."""
        return self.main.text_of(data)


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


def _attributes(element: Element) -> dict[str, str]:
    return {name.lower(): value for name, value in element.attrib.items()}  # The editor ignores their case.


def _control(element: Element, target: Element) -> Control:
    options = [_attributes(child) for child in element.iter() if child.tag.lower() in ("label", "choice")]
    labels = {option.get("alias") or option["value"]: option["value"] for option in options if "value" in option}
    return Control(element.tag, element.attrib["name"], target.attrib["name"], labels, target.tag, _attributes(target))
