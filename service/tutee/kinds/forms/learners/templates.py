"""Take forms apart into goals, each a template and what fills its holes, and put them together again.

A template is a term whose holes are for variables (V), constants copied from the question (C), conjunctions (G) and
the items of a list (Items): `count(V,G,V)`, `const(V,name(C))`. An argument is a hole for goals if any training form
has more than constants in it. A wrapper, a predicate that only serves to give a variable a value, is folded into the
goal that uses the variable: `area(A,L),const(L,games)` is one goal, `area(V,const(Here,C))`. All this is found from
the training forms; no predicate is known by name.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

from tutee.core.data import Example
from tutee.kinds.forms.facts import Facts
from tutee.kinds.forms.learners.grounding import Use, ground
from tutee.kinds.forms.learners.names import Match, Names
from tutee.kinds.forms.terms import (
    AND,
    ANONYMOUS,
    LIST,
    Compound,
    Term,
    Var,
    compound,
    conjoin,
    conjuncts,
    map_leaves,
    renamed,
    subterms,
    variables,
)
from tutee.kinds.forms.words import question_words

VARIABLE, CONSTANT, BODY, ITEMS, HERE = Var("V"), Var("C"), Var("G"), Var("Items"), Var("Here")
_FOLDED = Var("?")  # HERE while a form still has its own variables, one of which may be called Here.
_ROOT = "form"


class Goal(NamedTuple):
    """A template, with what fills its holes of each sort, from left to right."""

    template: Term
    variables: list[Var]
    constants: list[Match]
    bodies: list[list[Goal]]


class Pair(NamedTuple):
    example: Example[Term]
    words: tuple[str, ...]
    goals: list[Goal]  # The form's outermost conjunction.


class Holes(NamedTuple):
    """How many holes of each sort a template has."""

    variables: int
    constants: int
    bodies: int

    @classmethod
    def of(cls, template: Term) -> Holes:
        found = Counter(subterms(template))
        return cls(found[VARIABLE], found[CONSTANT], found[BODY] + found[ITEMS])


def analyse(examples: Sequence[Example[Term]], facts: Facts) -> tuple[list[Pair], Names]:
    wrappers = _wrappers([example.value for example in examples])
    forms = [_fold(example.value, wrappers, Counter(variables(example.value))) for example in examples]
    goal_slots = {slot for form in forms for term in subterms(form) for slot, arg in _arguments(term) if _is_goal(arg)}
    questions = [question_words(example.document) for example in examples]
    names, matches = ground(questions, [list(_uses(form, _ROOT)) for form in forms], facts)
    pairs = [
        Pair(example, words, _split(conjuncts(form), goal_slots, iter(found)))
        for example, words, form, found in zip(examples, questions, forms, matches, strict=True)
    ]
    return pairs, names


def all_goals(goals: Sequence[Goal]) -> Iterator[Goal]:
    """Yield the goals and all that are nested in them, parents first."""
    for goal in goals:
        yield goal
        for body in goal.bodies:
            yield from all_goals(body)


def build(goals: Sequence[Goal]) -> Term:
    """Assemble the goals into a form, with its variables called A, B, C..."""
    return renamed(conjoin(_build(goals, count())))


def _build(goals: Sequence[Goal], fresh: Iterator[int]) -> list[Term]:
    return [term for goal in goals for term in _fill(goal, fresh)]


def _fill(goal: Goal, fresh: Iterator[int]) -> list[Term]:
    names, constants, bodies = iter(goal.variables), iter(goal.constants), iter(goal.bodies)
    unfolded: list[Term] = []

    def fill(term: Term) -> Term:
        if term == BODY:
            return conjoin(_build(next(bodies), fresh))
        if term == VARIABLE:
            return next(names)
        if term == CONSTANT:
            return next(constants).value
        if not isinstance(term, Compound):
            return term
        if ITEMS in term.args:
            return Compound(LIST, tuple(_build(next(bodies), fresh)))
        if HERE in term.args:
            variable = Var(f"?{next(fresh)}")
            unfolded.append(Compound(term.name, (variable, fill(term.args[1]))))
            return variable
        return compound(term.name, [fill(arg) for arg in term.args])

    return [fill(goal.template), *unfolded]


def _wrappers(forms: Sequence[Term]) -> set[str]:
    seen: Counter[str] = Counter()
    foldable: Counter[str] = Counter()
    for form in forms:
        uses = Counter(variables(form))
        for term in subterms(form):
            if isinstance(term, Compound):
                seen[term.name] += 1
                if term.name == AND:
                    foldable.update(goal.name for goal in _foldable(term.args, uses))
    return {name for name in foldable if foldable[name] >= 0.7 * seen[name]}


def _foldable(goals: Sequence[Term], uses: Counter[Var]) -> list[Compound]:
    """The goals `name(L,constant)` whose variable is otherwise only an argument of one sibling with other variables."""
    compounds = [goal for goal in goals if isinstance(goal, Compound)]
    hosted = {arg for goal in compounds if sum(isinstance(arg, Var) for arg in goal.args) > 1 for arg in goal.args}
    return [
        goal
        for goal in compounds
        if len(goal.args) == 2
        and isinstance(variable := goal.args[0], Var)
        and not isinstance(goal.args[1], Var | Compound)
        and uses[variable] == 2
        and variable in hosted
    ]


def _fold(term: Term, wrappers: set[str], uses: Counter[Var]) -> Term:
    if not isinstance(term, Compound) or not wrappers:
        return term
    if term.name != AND:
        return Compound(term.name, tuple([_fold(arg, wrappers, uses) for arg in term.args]))
    goals = conjuncts(term)
    folded = [goal for goal in _foldable(goals, uses) if goal.name in wrappers]
    values = {goal.args[0]: Compound(goal.name, (_FOLDED, goal.args[1])) for goal in folded}
    kept = [_fold(goal, wrappers, uses) for goal in goals if goal not in folded]
    return map_leaves(conjoin(kept), lambda leaf: values.get(leaf, leaf))


def _arguments(term: Term) -> list[tuple[str, Term]]:
    if not isinstance(term, Compound):
        return []
    if term.name in (AND, LIST):
        return [(term.name, arg) for arg in term.args]
    return [(f"{term.name}/{len(term.args)}:{index}", arg) for index, arg in enumerate(term.args, 1)]


def _is_goal(term: Term) -> bool:
    if not isinstance(term, Compound) or not term.args:
        return False
    inner = (arg for arg in term.args if arg not in (ANONYMOUS, _FOLDED))
    return term.name in (AND, LIST) or any(isinstance(arg, Var | Compound) for arg in inner)


def _is_folded(term: Term) -> bool:
    return isinstance(term, Compound) and _FOLDED in term.args


def _uses(term: Term, slot: str) -> Iterator[Use]:
    if not isinstance(term, Var | Compound):
        yield Use(slot, term)
    for inner, arg in _arguments(term):
        yield from _uses(arg, slot if _is_folded(term) else inner)


def _split(terms: Sequence[Term], goal_slots: set[str], matches: Iterator[Match | None]) -> list[Goal]:
    def abstract(term: Term, goal: Goal) -> Term:
        if isinstance(term, Var):
            if term in (ANONYMOUS, _FOLDED):
                return HERE if term == _FOLDED else term
            goal.variables.append(term)
            return VARIABLE
        if not isinstance(term, Compound):
            if (match := next(matches)) is None:
                return term
            goal.constants.append(match)
            return CONSTANT
        if term.name == LIST and term.args and not any(len(conjuncts(arg)) > 1 or _is_folded(arg) for arg in term.args):
            goal.bodies.append(_split(term.args, goal_slots, matches))
            return Compound(LIST, (ITEMS,))
        return Compound(term.name, tuple([argument(term, slot, arg, goal) for slot, arg in _arguments(term)]))

    def argument(parent: Compound, slot: str, arg: Term, goal: Goal) -> Term:
        if slot not in goal_slots or isinstance(arg, Var) or _is_folded(arg) or _is_folded(parent):
            return abstract(arg, goal)
        goal.bodies.append(_split(conjuncts(arg), goal_slots, matches))
        return BODY

    holders = [Goal("", [], [], []) for _ in terms]
    return [goal._replace(template=abstract(term, goal)) for term, goal in zip(terms, holders, strict=True)]
