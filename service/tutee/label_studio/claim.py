"""Which installation of tutee orders a project, as a line at the end of the project's description.

Two installations would rewrite each other's queue for ever. So the one that connects last writes its name there, and
any other that reads it gives the project up. The description is the one place that both see, even if they only poll.
"""

import re

from tutee.core.data import Json

_CLAIM = re.compile(r"\s*Ordered by tutee \(([0-9a-f]+)\)\.")


def claimant(project: Json) -> str | None:
    """The name of the installation that claims a project, if one does."""
    found = _CLAIM.search(project["description"] or "")
    return found[1] if found else None


def with_claim(project: Json, name: str) -> str:
    return f"{without_claim(project)}\nOrdered by tutee ({name}).".removeprefix("\n")


def without_claim(project: Json) -> str:
    return _CLAIM.sub("", project["description"] or "")
