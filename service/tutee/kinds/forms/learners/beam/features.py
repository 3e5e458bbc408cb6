"""The feature templates. A feature is a hashed cross of up to three attributes, whose columns are named here.

A bag is a run of columns that are treated alike. A column that holds ABSENT makes no feature. Saved weights belong to
these tables and to the code that fills the attributes: tests/released/test_beam_features.py fails if either changes.
"""

from functools import lru_cache
from hashlib import blake2b
from itertools import count, islice, product

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]
ABSENT = -(2**62)
_columns = count()


def _take(number: int) -> tuple[int, ...]:
    return tuple(islice(_columns, number))


@lru_cache(maxsize=200_000)
def hashed(text: str) -> int:
    """Hash a text to an attribute's value, the same in every process."""
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=7).digest())


# A word. Its class is what it usually calls for; a content word is one that usually calls for something.
WORD, STEM, CLASS, CONTENT, SHAPE, SUFFIX, NAME_PART = _take(7)
PLACES = _take(10)  # Where a name that starts here occurs: columns of the facts, and templates.
LEFT, LEFT2, RIGHT, RIGHT2, LEFT_CLASS, LEFT2_CLASS, RIGHT_CLASS, RIGHT2_CLASS = _take(8)
BEFORE, BEFORE2, AFTER, AFTER2 = _take(4)  # The classes of the content words on each side.
LEADING, TRAILING = _take(5), _take(5)  # For a name, the nearest other words: they say which template takes it.
FIRST, SECOND, FINAL = _take(3)  # Words of the question.
WORD_COLUMNS = FINAL + 1

# A span that could be a constant.
START, END, HOW, VALUE = _take(4)
VALUE_PLACES = _take(10)
MENTION_COLUMNS = VALUE_PLACES[-1] + 1 - START

# The form so far. A role is an argument of a template; a layout is how many holes of each sort a template has.
ALWAYS, PREVIOUS, PREVIOUS2, SIBLING, PARENT, PARENT_LAYOUT, CHILDREN, DEPTH, LAST_STEM = _take(9)
NEXT, NEXT2, SKIPPED, SKIPPED2, UNUSED_COUNT = _take(5)  # Unused content words, after and before the last anchor.
DONE, UNUSED = _take(8), _take(8)
NEWEST_ROLES, OLDEST_ROLES, LONELY_ROLES = _take(3), _take(3), _take(3)
ROLE, LAYOUT_ROLE, EARLIER_NEW, EARLIER_ROLE = _take(4)

# A candidate: an anchor, a variable or a span.
DISTANCE, RANK, LEFT_USE, RIGHT_USE, BEFORE_USE, AFTER_USE = _take(6)
RECENCY, YOUTH, AGE, USES, LAST_ROLE, IN_PARENT, IN_PREVIOUS, IN_THIS, IN_SCOPE, REACH = _take(10)
ROLES = _take(5)
LENGTH, PLAIN_INSIDE, END_STEM, END_CLASS, BEYOND, BEYOND_CLASS = _take(6)
COLUMNS = next(_columns)

Cross = int | tuple[int | tuple[int, ...], ...]


def _each(*bags: tuple[int, ...]) -> list[Cross]:
    return [(bag,) for bag in bags]


def _with(column: int, crosses: list[Cross]) -> list[Cross]:
    return [(column, *cross) if isinstance(cross, tuple) else (column, cross) for cross in crosses]


_WORD: list[Cross] = [
    *(WORD, STEM, CLASS, SHAPE, SUFFIX, NAME_PART, *_each(PLACES)),
    *(LEFT, LEFT2, RIGHT, RIGHT2, LEFT_CLASS, LEFT2_CLASS, RIGHT_CLASS, RIGHT2_CLASS, BEFORE, BEFORE2, AFTER, AFTER2),
    *(LEADING[0], TRAILING[0], *_each(LEADING + TRAILING), *_each(LEADING[:3], TRAILING[:3])),
    *((LEFT, STEM), (STEM, RIGHT), (CLASS, AFTER), (BEFORE, CLASS)),
]
_GOAL: list[Cross] = [
    *(ALWAYS, PREVIOUS, PREVIOUS2, (PREVIOUS, PREVIOUS2), SIBLING, PARENT, (PARENT, CHILDREN), DEPTH, LAST_STEM),
    *((PARENT_LAYOUT, CHILDREN), FIRST, (FIRST, SECOND), FINAL, NEXT, NEXT2, (NEXT, NEXT2), SKIPPED, SKIPPED2),
    *(UNUSED_COUNT, *_each(DONE, UNUSED, NEWEST_ROLES, OLDEST_ROLES, LONELY_ROLES)),
]
_ANCHOR: list[Cross] = [
    *(DISTANCE, RANK, (RANK, CLASS), (CLASS, PREVIOUS), (CLASS, PARENT), LEFT_USE, RIGHT_USE, BEFORE_USE, AFTER_USE),
    *((RANK, PARENT_LAYOUT, CHILDREN), (RANK, PREVIOUS), (CLASS, NEXT), (CLASS, SKIPPED)),
]
_ARGUMENT: list[Cross] = [ROLE, LAYOUT_ROLE, PREVIOUS, PARENT, NEXT, SKIPPED, EARLIER_NEW]
_ABOUT_VARIABLE: list[Cross] = [
    *(RECENCY, YOUTH, AGE, USES, LAST_ROLE, (ROLES,), IN_PREVIOUS, IN_THIS, IN_SCOPE, REACH),
    *((IN_PARENT, PARENT_LAYOUT), (RECENCY, EARLIER_NEW), (RECENCY, PREVIOUS), (RECENCY, NEXT), (RECENCY, SKIPPED)),
    *((RECENCY, STEM), (RECENCY, EARLIER_ROLE), (RECENCY, AFTER), (RECENCY, BEFORE), (USES, LAST_ROLE)),
]
_VARIABLE = _with(ROLE, _ABOUT_VARIABLE) + _with(LAYOUT_ROLE, _ABOUT_VARIABLE)
_ABOUT_SPAN: list[Cross] = [HOW, (HOW, LENGTH), (HOW, SHAPE), VALUE, (VALUE_PLACES,), LENGTH, DISTANCE]
_SPAN: list[Cross] = [
    *_ABOUT_SPAN,
    *_with(ROLE, _ABOUT_SPAN),
    *(PLAIN_INSIDE, END_STEM, END_CLASS, BEYOND, BEYOND_CLASS, (ROLE, CLASS), (ROLE, LEFT), (ROLE, BEYOND)),
]


def _compile(tables: list[list[Cross]]) -> tuple[Integers, Integers]:
    """A row (number, column, column, column) for each feature, and where each table's rows start."""
    rows: list[tuple[int, ...]] = []
    starts = [0]
    numbers = count(1)
    for table in tables:
        for cross, number in zip(table, numbers, strict=False):
            parts = (cross,) if isinstance(cross, int) else cross
            bags = [(part,) if isinstance(part, int) else part for part in parts]
            rows += [(number, *columns, columns[0], columns[0])[:4] for columns in product(*bags)]
        starts.append(len(rows))
    return np.array(rows), np.array(starts)


WORD_TABLE, GOAL_TABLE, ANCHOR_TABLE, ARGUMENT_TABLE, VARIABLE_TABLE, SPAN_TABLE = range(6)
CROSSES, TABLE_STARTS = _compile([_WORD, _GOAL, _ANCHOR, _ARGUMENT, _VARIABLE, _SPAN])
SIGNATURE = hashed(str(CROSSES.tolist()))
