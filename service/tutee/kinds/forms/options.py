"""The options of the forms kind, which its metric, its editor and its learners all use."""

from dataclasses import dataclass
from typing import Annotated

from tutee.core.learner import Resources
from tutee.formats.options import FILE_TEXT


@dataclass(frozen=True)
class FormsOptions:
    facts: Annotated[str, FILE_TEXT] = ""  # Prolog source.


def facts_of(resources: Resources) -> str:
    return resources.typed(FormsOptions).facts
