import random
from itertools import permutations, product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.forms.strategies import terms
from tutee.core.errors import Unusable
from tutee.kinds.forms.equivalence import equivalent
from tutee.kinds.forms.printing import show
from tutee.kinds.forms.reading import BadSyntax, read_clauses, read_term
from tutee.kinds.forms.sandbox import run_form
from tutee.kinds.forms.terms import AND, Compound, Number, String, Var, compound, conjoin, map_leaves


@settings(max_examples=300)
@given(terms)
def test_any_term_survives_printing_and_reading(term):
    assert read_term(show(term)) == term


def spelt_out(term):
    """A description of the term that leaves a reader no operator or escape to get wrong."""
    match term:
        case str():
            return f"atom({[*map(ord, term)]})"
        case String(text):
            return f"string({[*map(ord, text)]})"
        case Number(text):
            return f"number({[*map(ord, text)]})"
        case Var():
            return "variable"
        case Compound("[]", ()):
            return "nil"
        case Compound("[]", items):
            return spelt_out(Compound("[|]", (*items, Compound("[]", ()))))
        case Compound("," | "[|]" as name, (first, *rest)) if len(rest) > 1:
            return spelt_out(Compound(name, (first, Compound(name, tuple(rest)))))
    return f"compound({[*map(ord, term.name)]},[{','.join(map(spelt_out, term.args))}])"


SPELLING = """
spells(variable, X) :- var(X).
spells(nil, X) :- X == [].
spells(atom(Codes), X) :- atom(X), atom_codes(X, Codes).
spells(string(Codes), X) :- string(X), string_codes(X, Codes).
spells(number(Codes), X) :- number_codes(N, Codes), N == X.
spells(compound(Codes, Parts), X) :- compound(X), X =.. [F|Args], atom_codes(F, Codes), maplist(spells, Parts, Args).
"""


@settings(max_examples=300)
@given(terms)
def test_swi_prolog_reads_a_printed_term_as_the_same_term(program, term):
    program("swipl")
    assert run_form(Compound("spells", (read_term(spelt_out(term)), term)), SPELLING).total == 1


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        ("answer( A , ( b(A) , \\+((c(A), d)) ) ).", "answer(A,(b(A),\\+ (c(A),d)))"),
        ("a :- b, c ; d -> e", "a :- b,c ; d -> e"),
        ("1 - 2 - 3 * -4", "1 - 2 - 3 * -4"),
        ("1 - (2 - 3)", "1 - (2 - 3)"),
        ("- 1 + -(1)", "-(1) + -(1)"),
        ("[a | [b, c | T]]", "[a,b,c|T]"),
        ("'it''s' /* why */ % not\n", "'it\\'s'"),
        ('f(0\'a, 0x1F, 1_000, 1.0e3, "s")', 'f(97,31,1000,1000.0,"s")'),
        ("f(東京, école, 'Été')", "f('東京','école','Été')"),
        ("f(+, - , mod)", "f(+,-,mod)"),
    ],
)
def test_operators_numbers_and_quotes(text, printed):
    assert show(read_term(text)) == printed


@pytest.mark.parametrize(
    ("text", "position", "cause"),
    [
        ("answer(A,(b(A),c(A))", 6, "never closed"),
        ("a(b))", 4, "closes nothing"),
        ("a(b c)", 4, "expected a comma or )"),
        ("a(b,,c)", 4, "expected a term"),
        ("a('new york)", 2, "quote is never closed"),
        ("a(‘x’)", 2, "plain quote"),
        ("State(A)", 0, "small letter"),
        ("a(b). c", 6, "after the full stop"),
        ("a('\\q')", 2, "not an escape"),
    ],
)
def test_a_syntax_error_has_a_position_and_a_cause(text, position, cause):
    with pytest.raises(BadSyntax) as caught:
        read_term(text)
    assert caught.value.position == position
    assert cause in str(caught.value)


@pytest.mark.parametrize(
    "text",
    [
        "f(" * 101 + "a" + ")" * 101,
        "(" * 900 + "a" + ")" * 900,
        "\\+ " * 900 + "a",
        "1" + "+1" * 900,
        "a," * 10**6,
        "9" * 999,
    ],
    ids=["deep", "brackets", "prefixes", "chain", "long", "number"],
)
def test_forms_past_the_limits_are_refused(text):
    with pytest.raises(Unusable, match=r"too long|nested"):
        read_term(text)


def test_forms_at_the_limits_are_read_printed_and_compared():
    for text in ("f(" * 100 + "a" + ")" * 100, ",".join(f"p(X{n},X{n + 1})" for n in range(200))):
        assert show(read_term(text)) == text
        assert equivalent(read_term(text), read_term(text.replace("X", "Y")))


PIECES = [*"()[]{},|.'\"\\%_ \n-+;!", "a", "X", "1", "0'", "/*", "*/", "\\+", ":-", "é", "1e9", "\\x", "\0", "\ud800"]


@settings(max_examples=600)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join) | st.text())
def test_any_text_is_read_or_refused(text):
    list(read_clauses(text))
    try:
        term = read_term(text)
    except Unusable:
        return
    assert read_term(show(term)) == term


NAMES = [Var(name) for name in "ABCD"]
goals = st.builds(Compound, st.sampled_from("pq"), st.tuples(st.sampled_from(NAMES), st.sampled_from(NAMES)))
conjunctions = st.lists(goals, min_size=1, max_size=5)


@settings(max_examples=300)
@given(conjunctions, conjunctions)
def test_equivalence_agrees_with_trying_every_renaming(one, other):
    renamings = (dict(zip(NAMES, order, strict=True)) for order in permutations(NAMES))
    slowly = any(sorted(show(map_leaves(g, r.get)) for g in one) == sorted(map(show, other)) for r in renamings)
    assert equivalent(conjoin(one), conjoin(other)) == slowly


@settings(max_examples=200)
@given(terms | conjunctions.map(conjoin), st.integers())
def test_renaming_and_reordering_keep_a_form_equivalent(term, seed):
    def shuffled(part):
        if not isinstance(part, Compound):
            return Var(f"Z{part.name[::-1]}") if isinstance(part, Var) and part.name != "_" else part
        args = [shuffled(arg) for arg in part.args]
        return compound(part.name, random.Random(seed).sample(args, len(args)) if part.name == AND else args)

    assert equivalent(term, shuffled(term))


def test_forms_that_only_look_alike_are_told_apart():
    texts = [
        "p(A,B),p(B,C),p(C,A),p(D,E),p(E,F),p(F,D)",
        "p(A,B),p(B,C),p(C,D),p(D,E),p(E,F),p(F,A)",
        *("p(1)", "p(1.0)", "p('1')", 'p("1")', "p(_,_)", "p(A,A)", "a ; b", "b ; a"),
    ]
    assert all(equivalent(read_term(one), read_term(other)) == (one == other) for one, other in product(texts, texts))
    assert equivalent(read_term("p(_,_),(q,r)"), read_term("(r,p(A,B)),q"))
