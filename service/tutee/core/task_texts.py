"""The texts that the editor shows for a task's data, and the one document that several of them make."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from tutee.core.data import Json
from tutee.core.errors import Unusable

_VARIABLE = re.compile(r"\$([\w\[\].{}]+)", re.ASCII)  # As the editor finds them.
_ADDRESS = re.compile(r"/data/\S+|(s3|gs|azure-blob)://\S+|https?://\S+\.txt(\?\S*)?")
_BREAK = "\u2063"  # Unicode's invisible separator, which is no token and ends no line of a file.
_BETWEEN_TEXTS = f"\n{_BREAK}\n"

ADDRESS_PROBLEM = "The task holds the address of a text, not the text. Put the text itself in its data."


class TaskText(NamedTuple):
    """A <Text> of a labelling config."""

    name: str
    value: str  # Such as "$text" or "$title: $story".

    @property
    def keys(self) -> list[str]:
        return _VARIABLE.findall(self.value)

    def shown(self, data: Json, required: bool = True) -> str:
        """What the editor shows, to the character, since regions count its characters. Raises Unusable."""
        key = self.value.strip().removeprefix("$")
        is_joined = len(self.keys) > 1 or (self.keys and key not in data and not _VARIABLE.fullmatch(self.value))
        if is_joined:
            if required and all(_look_up(data, each) is None for each in self.keys):
                raise _missing(self.keys[0], data)
            return _VARIABLE.sub(lambda match: _as_in_javascript(data, match[1]), self.value)
        value = _look_up(data, key)
        if value is None and required:
            value = data.get("$undefined$")  # Plain-text imports arrive under this key.
        if isinstance(value, int | float) and not isinstance(value, bool):
            value = str(value)
        if not isinstance(value, str) and required:
            raise _missing(key, data)
        if required and is_address(value):
            raise Unusable(ADDRESS_PROBLEM)
        return value if isinstance(value, str) else ""


def is_address(text: str) -> bool:
    """Whether a task's text is only where Label Studio keeps an uploaded or stored file."""
    return bool(_ADDRESS.fullmatch(text))


def join_texts(texts: Sequence[str]) -> str:
    """One document, in which each text keeps its length. A single text is its own document."""
    return texts[0] if len(texts) == 1 else _BETWEEN_TEXTS.join(text.replace(_BREAK, "\n") for text in texts)


def split_texts(document: str, count: int) -> list[slice]:
    """Where each of the `count` texts that were joined lies."""
    stretches, start = [], 0
    for text in document.split(_BETWEEN_TEXTS, count - 1):
        stretches.append(slice(start, start + len(text)))
        start += len(text) + len(_BETWEEN_TEXTS)
    return stretches + [slice(len(document), len(document))] * (count - len(stretches))


def _look_up(data: Json, key: str, otherwise: Any = None) -> Any:
    """The value under a key, or at the end of a path such as `parts[0].text`."""
    if key in data:
        return data[key]
    value: Any = data
    for step in key.replace("[", ".").replace("]", "").removesuffix(".").split("."):
        if isinstance(value, list):
            value = {str(index): item for index, item in enumerate(value)}
        if not isinstance(value, dict) or step not in value:
            return otherwise
        value = value[step]
    return value


def _as_in_javascript(data: Json, key: str) -> str:
    def spelled(value: Any) -> str:
        if isinstance(value, list):
            return ",".join("" if item is None else spelled(item) for item in value)
        if isinstance(value, float) and value.is_integer():
            return str(int(value))
        if isinstance(value, dict):
            return "[object Object]"
        return value if isinstance(value, str) else json.dumps(value)

    return spelled(_look_up(data, key, "undefined"))


def _missing(key: str, data: Json) -> Unusable:
    return Unusable(f"It has no text under {key!r}; its keys are {', '.join(sorted(data)) or 'none'}.")
