"""Prolog terms as hashable values.

An atom is a `str`. Conjunctions and lists are flat, so their length costs no depth: `(a,b,c)` is
`Compound(AND, (a, b, c))`, `[a,b]` is `Compound(LIST, (a, b))`, and `[a,b|T]` is `Compound(OPEN_LIST, (a, b, T))`.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

AND, LIST, OPEN_LIST = ",", "[]", "[|]"


@dataclass(frozen=True, slots=True)
class Var:
    name: str


@dataclass(frozen=True, slots=True)
class Number:
    text: str  # In one spelling for each value. Not a Python number, since 1 and 1.0 are different terms.

    @classmethod
    def of(cls, value: float) -> Number:
        digits, mark, exponent = repr(value).partition("e")
        return cls(f"{digits}.0e{exponent}" if mark and "." not in digits else repr(value))


@dataclass(frozen=True, slots=True)
class String:
    text: str


class Compound(NamedTuple):
    name: str
    args: tuple[Term, ...]


type Term = str | Var | Number | String | Compound
type Constant = str | Number | String

ANONYMOUS = Var("_")  # Each occurrence is a variable of its own.
EMPTY_LIST = Compound(LIST, ())


def compound(name: str, args: Sequence[Term]) -> Compound:
    """Make a compound term, flattening the tail of a conjunction or a list into it."""
    if args and isinstance(tail := args[-1], Compound):
        if name == AND == tail.name:
            return Compound(AND, (*args[:-1], *tail.args))
        if name == OPEN_LIST and tail.name in (LIST, OPEN_LIST):
            return Compound(tail.name, (*args[:-1], *tail.args))
    return Compound(name, tuple(args))


def conjuncts(term: Term) -> list[Term]:
    """The members of a conjunction, however it is bracketed; any other term is its own only member."""
    if isinstance(term, Compound) and term.name == AND:
        return [goal for arg in term.args for goal in conjuncts(arg)]
    return [term]


def conjoin(goals: Sequence[Term]) -> Term:
    if len(goals) > 1:
        return compound(AND, goals)
    return goals[0] if goals else "true"


def subterms(term: Term) -> Iterator[Term]:
    """Yield the term and everything in it, parents first."""
    waiting = [term]
    while waiting:
        term = waiting.pop()
        yield term
        if isinstance(term, Compound):
            waiting.extend(reversed(term.args))


def variables(term: Term) -> list[Var]:
    """Each occurrence of a named variable, from left to right."""
    return [part for part in subterms(term) if isinstance(part, Var) and part.name != "_"]


def map_leaves(term: Term, change: Callable[[Term], Term]) -> Term:
    if isinstance(term, Compound):
        return Compound(term.name, tuple([map_leaves(arg, change) for arg in term.args]))
    return change(term)


@cache
def nth_variable(index: int) -> Var:
    """Name a variable by its number: A to Z, then A1 to Z1, and so on."""
    return Var(chr(ord("A") + index % 26) + str(index // 26 or ""))


def renamed(term: Term) -> Term:
    """The same term with its variables called A, B, C... in order of appearance."""
    names = {"_": ANONYMOUS}

    def rename(leaf: Term) -> Term:
        if not isinstance(leaf, Var):
            return leaf
        return names.get(leaf.name) or names.setdefault(leaf.name, nth_variable(len(names) - 1))

    return map_leaves(term, rename)


def text_of(constant: Constant) -> str:
    return constant if isinstance(constant, str) else constant.text
