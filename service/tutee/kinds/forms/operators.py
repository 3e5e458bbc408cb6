"""SWI-Prolog's standard operators, which the reader and the printer share."""

from typing import NamedTuple

TOP, ARGUMENT = 1200, 999
_STRICTNESS = {"y": 0, "x": 1, "f": 1}  # Only an operand marked y may have the operator's own priority.


class Operator(NamedTuple):
    priority: int
    left: int  # The highest priority that the operand on this side may have.
    right: int


def _table(*rows: tuple[int, str, str]) -> dict[str, Operator]:
    return {
        name: Operator(priority, priority - _STRICTNESS[shape[0]], priority - _STRICTNESS[shape[-1]])
        for priority, shape, names in rows
        for name in names.split()
    }


INFIX = _table(
    (1200, "xfx", ":- --> =>"),
    (1105, "xfy", "|"),
    (1100, "xfy", ";"),
    (1050, "xfy", "-> *->"),
    (1000, "xfy", ","),
    (800, "xfx", ":="),
    (700, "xfx", r"< = =.. =@= \=@= =:= =< == =\= > >= @< @=< @> @>= \= \== as is >:< :<"),
    (600, "xfy", ":"),
    (500, "yfx", r"+ - /\ \/"),
    (400, "yfx", "* / // mod rdiv << >> rem div xor"),
    (200, "xfx", "**"),
    (200, "xfy", "^"),
)
PREFIX = _table(
    (1200, "fx", ":- ?-"),
    (1150, "fx", "dynamic discontiguous initialization meta_predicate multifile table"),
    (900, "fy", r"\+"),
    (200, "fy", "- + \\"),
)
