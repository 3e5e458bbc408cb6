"""Whether two forms differ only in the names of their variables and the order of their conjuncts.

Both are brought to one spelling. Usually it is enough to sort the conjuncts by their shape. Where two have the same
shape, variables get colours from the places where they occur, refined until nothing changes, and conjuncts are sorted
by their coloured shape. Where variables still share a colour, each is singled out in turn and the least spelling wins.
That search is bounded: past the bound, which takes a large and very regular form, equivalent forms may be called
different, but different forms are never called equivalent.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from zlib import crc32

from tutee.core.data import Part
from tutee.kinds.forms.printing import show
from tutee.kinds.forms.terms import (
    AND,
    ANONYMOUS,
    Compound,
    Term,
    Var,
    conjuncts,
    map_leaves,
    renamed,
    subterms,
    variables,
)

WHOLE = "form"  # The label of the part that stands for all of a form.
_EFFORT = 2_000  # Spellings tried, times the square of the number of variables.
Colours = dict[Term, int]


def equivalent(one: Term, other: Term) -> bool:
    return one == other or canonical(one) == canonical(other)


@lru_cache(maxsize=20_000)
def canonical(form: Term) -> str:
    """Spell a form so that equivalent forms are spelt alike. The spelling is only for comparing."""
    names: list[str] = []
    if (shape := _shape(form, names)) is not None:
        numbers: dict[str | int, int] = {}
        return f"{shape} {[numbers.setdefault(at if name == '_' else name, at) for at, name in enumerate(names)]}"
    uses: Counter[Term] = Counter(variables(form))
    form = map_leaves(form, lambda leaf: ANONYMOUS if uses[leaf] == 1 else leaf)
    colours = {variable: 0 for variable, count in uses.items() if count > 1}
    return min(islice(_spellings(form, colours), 1 + _EFFORT // (1 + len(colours) ** 2)))


def all_parts(form: Term) -> list[Part]:
    return [whole_part(form), *goal_parts(form)]


def whole_part(form: Term) -> Part:
    return Part(WHOLE, canonical(form))


def goal_parts(form: Term) -> list[Part]:
    """List each compound term with only its constants kept, such as `price(_,20)`."""
    return [
        Part(term.name, show(Compound(term.name, tuple([_blank(arg) for arg in term.args]))))
        for term in subterms(form)
        if isinstance(term, Compound) and term.name != AND
    ]


def _blank(term: Term) -> Term:
    return ANONYMOUS if isinstance(term, Var | Compound) else term


def _shape(term: Term, names: list[str]) -> str | None:
    """Spell the term without its variables, which go into `names`; None if two conjuncts then look alike."""
    if isinstance(term, Var):
        names.append(term.name)
        return "_"
    if not isinstance(term, Compound):
        return show(term)
    if term.name != AND:
        shapes = [_shape(arg, names) for arg in term.args]
        return None if None in shapes else f"{term.name!r}({','.join(filter(None, shapes))})"
    found: dict[str, list[str]] = {}
    for goal in conjuncts(term):
        own: list[str] = []
        if (shape := _shape(goal, own)) is None or shape in found:
            return None
        found[shape] = own
    names += [name for shape in sorted(found) for name in found[shape]]
    return f"({','.join(sorted(found))})"


def _spellings(form: Term, colours: Colours) -> Iterator[str]:
    while True:
        _, ordered, places = _arrange(form, colours)
        found = defaultdict(list)
        for variable, place in places:
            found[variable].append(place)
        refined = {variable: hash((colour, *sorted(found[variable]))) for variable, colour in colours.items()}
        if len(set(refined.values())) <= len(set(colours.values())):
            break
        colours = refined
    shared = [colour for colour, count in Counter(colours.values()).items() if count > 1]
    if not shared:
        yield show(renamed(ordered))
        return
    tied = min(shared)
    for variable, colour in colours.items():
        if colour == tied:
            yield from _spellings(form, colours | {variable: hash((tied, len(set(colours.values()))))})


def _arrange(term: Term, colours: Colours) -> tuple[int, Term, list[tuple[Term, int]]]:
    """A hash of the coloured term, the term with its conjuncts sorted, and a hash of each place of a variable."""
    if not isinstance(term, Compound):
        return (colours[term], term, [(term, 0)]) if term in colours else (_hash(show(term)), term, [])
    unordered = term.name == AND
    children = [_arrange(arg, colours) for arg in (conjuncts(term) if unordered else term.args)]
    if unordered:
        children.sort(key=lambda child: child[0])
    shape = hash((_hash(term.name), *[child[0] for child in children]))
    places = [
        (variable, hash((shape, 0 if unordered else index, place)))
        for index, child in enumerate(children)
        for variable, place in child[2]
    ]
    return shape, Compound(term.name, tuple([child[1] for child in children])), places


def _hash(text: str) -> int:
    return crc32(text.encode(errors="replace"))  # Python's own hash of a string differs between processes.
