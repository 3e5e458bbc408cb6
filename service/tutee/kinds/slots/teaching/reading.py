"""A teacher's answer, as a value in its own labels."""

import json
from functools import lru_cache

from tutee.core.data import Document
from tutee.core.errors import Unusable
from tutee.core.schema import Question, Schema
from tutee.kinds.slots.files import from_row
from tutee.kinds.slots.value import Slots

Said = tuple[str, ...]


def teacher_value(document: Document) -> Slots | None:
    """The teacher's answer to a text. None if there is none that can be read."""
    return _read(document) if document.teacher else None


@lru_cache(maxsize=20_000)
def _read(document: Document) -> Slots | None:
    try:
        return from_row(document, json.loads(document.teacher or ""))
    except Unusable:
        return None


def said_to(question: Question, schema: Schema, answer: Slots) -> Said | None:
    """The teacher's answers to a question: to the one of its name, or else to those that the project does not ask."""
    given = {} if question.on_spans else answer.answers()
    if question.name in given:
        return given[question.name]
    own = [answers for name, answers in given.items() if all(name != one.name for one in schema.questions)]
    return tuple(one for answers in own for one in answers) if own else None
