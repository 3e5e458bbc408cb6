"""Registries of plug-ins. Built-in and outside ones alike are entry points, each imported on first use."""

from contextlib import suppress
from functools import cached_property
from importlib.metadata import EntryPoint, entry_points
from operator import attrgetter
from typing import cast

from tutee.core.errors import BadPlugin


class Registry[T]:
    """The entry points of one group. A plug-in must have the attributes that are `required`."""

    def __init__(
        self, group: str, noun: str, required: tuple[str, ...] = ("__call__",), keywords: tuple[str, ...] = ()
    ) -> None:
        self.group = group
        self.noun = noun
        self._required = required
        self._keywords = keywords  # What users may give in place of a name.

    @cached_property
    def entries(self) -> dict[str, EntryPoint]:
        """The entry points by name, tutee's own first. No other package can take over one of their names."""
        entries: dict[str, EntryPoint] = {}
        for entry in sorted(entry_points(group=self.group), key=lambda one: (package_of(one) != "tutee", one.name)):
            entries.setdefault(entry.name, entry)
        return entries

    def names(self, prefix: str = "") -> list[str]:
        """The names that start with `prefix`, without it."""
        return [name.removeprefix(prefix) for name in self.entries if name.startswith(prefix)]

    def load(self, name: str, prefix: str = "") -> T:
        """Import a plug-in. If it is missing or broken, raise BadPlugin with a message of one line."""
        entry = self.entries.get(prefix + name)
        if entry is None:
            raise BadPlugin(
                f"There is no {self.noun} {name!r}{prefix and f' for {prefix[:-1]}'}. "
                f"Choose from {', '.join([*self.names(prefix), *self._keywords])}, or install the package that has it."
            )
        try:
            plugin = entry.load()
            attrgetter(*self._required)(plugin)
        except (Exception, SystemExit) as error:  # Another package's import can end in any way.
            cause = " ".join(f"{type(error).__name__}: {error}".split())
            raise BadPlugin(
                f"The {self.noun} {name!r} cannot be loaded from {entry.value} ({cause}). "
                f"Reinstall or upgrade the package {package_of(entry)}."
            ) from error
        return cast(T, plugin)

    def working(self) -> dict[str, T]:
        """Every plug-in that loads, by name."""
        plugins = {}
        for name in self.entries:
            with suppress(BadPlugin):
                plugins[name] = self.load(name)
        return plugins


def package_of(entry: EntryPoint) -> str:
    """The name of the distribution that declares an entry point."""
    return entry.dist.name if entry.dist else entry.module
