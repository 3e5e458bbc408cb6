"""Typed options. A learner or a kind declares its own as the fields of a frozen dataclass, each with a default."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple, get_type_hints

import msgspec

from tutee.core.errors import TuteeError


@dataclass(frozen=True)
class NoOptions:
    """The options of a learner or a kind that has none."""


@dataclass(frozen=True)
class FromFile:
    """Marks an option that users give as a path, as in `Annotated[str, FromFile(read)]`. Its contents are kept."""

    read: Callable[[Any], Any]


class Option(NamedTuple):
    """One field of a class of options."""

    name: str
    type: Any
    default: Any

    def parse(self, given: Any) -> Any:
        """Check what a user gave, and make plain JSON of it. Text is converted, and empty text means the default."""
        if given == "":
            return self.default
        for mark in getattr(self.type, "__metadata__", ()):
            if isinstance(mark, FromFile):
                given = mark.read(given)
        try:
            if isinstance(given, str) and isinstance(self.default, list | tuple | dict):
                given = msgspec.json.decode(given)
            return msgspec.to_builtins(msgspec.convert(given, self.type, strict=False))
        except msgspec.DecodeError as error:
            raise TuteeError(f"The option {self.name} cannot be {given!r:.60}: {error}.") from error


def options_of(*classes: type[Any]) -> dict[str, Option]:
    """The options that these classes declare, by name."""
    options: dict[str, Option] = {}
    for each in classes:
        try:
            types = get_type_hints(each, include_extras=True)
            defaults = msgspec.to_builtins(asdict(each()))
        except (NameError, TypeError) as error:
            raise TuteeError(
                f"The options {each!r} must be a dataclass with a default for each field: {error}."
            ) from error
        options |= {name: Option(name, types[name], default) for name, default in defaults.items()}
    return options
