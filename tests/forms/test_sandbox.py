from concurrent.futures import ThreadPoolExecutor

import pytest

from tutee.core.errors import Unusable
from tutee.kinds.forms.checking import check_form
from tutee.kinds.forms.reading import read_term
from tutee.kinds.forms.sandbox import LISTED, QUICK, CannotRun, Limits, run_form

FACTS = """
:- dynamic pet/2.
:- table above/2.
:- meta_predicate twice(0).
pet(rex, dog). pet('Züri 🐈', cat). pet(tom, cat). pet(halt, sleep).
over(a, b). over(b, c).
above(X, Y) :- above(X, Z), over(Z, Y).
above(X, Y) :- over(X, Y).
count(X, Goal, N) :- findall(X, Goal, Xs), length(Xs, N).
twice(Goal) :- Goal, Goal.
holds(Name, X, Y) :- Goal =.. [Name, X, Y], call(Goal).
all(Goals) :- maplist(call, Goals).
each([]).
each([Goal|Goals]) :- Goal, each(Goals).
chatty(X) :- pet(X, dog), format("{not json~n").
remember(X) :- assertz(pet(X, fish)).
leak(File) :- open(File, write, Stream), close(Stream).
loop :- loop.
grow(X) :- grow(f(X)), pet(X, _).
stubborn :- catch(sleep(60), time_limit_exceeded, stubborn).
"""


@pytest.fixture(autouse=True)
def _swipl(program):
    program("swipl")


def values(text, facts=FACTS, limits=QUICK):
    return list(run_form(read_term(text), facts, limits).values)


@pytest.mark.parametrize(
    ("form", "answer"),
    [
        ("answer(A,pet(A,cat))", ["Züri 🐈", "tom"]),
        ("answer(K,pet('Züri 🐈',K))", ["cat"]),
        ("answer(N,count(X,(pet(X,K),\\+ K = dog),N))", ["3"]),
        ("answer(A,pet(A,fish))", []),
        ("answer(A,above(a,A))", ["b", "c"]),
        ("answer(A,twice(pet(A,dog)))", ["rex"]),
        ("answer(A,holds(pet,A,dog))", ["rex"]),
        ("answer(A,each([pet(A,K),K == dog]))", ["rex"]),
        ("answer(L,setof(K,X^pet(X,K),L))", ["[cat,dog,sleep]"]),
        ("answer(A,chatty(A))", ["rex"]),
        ("answer(A,pet(halt,A))", ["sleep"]),
        ("pet(rex,dog)", ["yes"]),
        ("over(X,Y)", ["[a,b]", "[b,c]"]),
    ],
)
def test_forms_run_on_facts_and_rules(form, answer):
    assert values(form) == answer


def test_the_users_own_answer_predicate_is_used():
    assert values("answer(A,p(A))", "p(1). p(2). answer(A, Goal) :- call(Goal), A > 1.") == ["2"]


def test_a_module_file_is_as_good_as_a_plain_one():
    assert values("answer(A,q(A))", ":- module(pets, [q/1]).\np(1).\nq(X) :- p(X).") == ["1"]


@pytest.mark.parametrize(
    "wrapping", ["{}", "answer(A,{})", "count(X,{},N)", "\\+ {}", "each([{}])", "all([{}])", "G = ({}), G"]
)
@pytest.mark.parametrize(
    "goal",
    [
        "shell('touch FILE')",
        "open('FILE',write,S)",
        "leak('FILE')",
        "holds(shell,'touch FILE',S)",
        "system:shell('touch FILE')",
        "tcp_socket(S)",
        "getenv('HOME',V)",
        "halt",
        "consult('FILE')",
    ],
)
def test_a_form_cannot_reach_outside(goal, wrapping, tmp_path):
    with pytest.raises(Unusable):
        values(wrapping.format(goal.replace("FILE", str(tmp_path / "touched"))))
    assert not (tmp_path / "touched").exists()


@pytest.mark.parametrize(
    "goal", ["retractall(pet(_,_))", "abort", "set_prolog_flag(occurs_check,true)", "use_module(library(lists))"]
)
def test_what_only_the_library_would_allow_is_refused(goal):
    with pytest.raises(Unusable, match="is not allowed"):
        values(f"count(X,{goal},N)")


def test_a_form_cannot_change_the_facts_even_through_a_rule():
    assert values("answer(A,(remember(nemo),pet(A,fish)))") == ["nemo"]
    assert values("answer(B,pet(B,fish))") == []


@pytest.mark.parametrize(
    ("form", "limits", "cause"),
    [
        ("loop", QUICK, "too long"),
        ("between(1,inf,X)", QUICK, "too long"),
        ("stubborn", Limits(10**6, 0.1), "too long"),
        ("length(L,100000000)", QUICK, "memory"),
        ("X is 9 ** (9 ** 12)", QUICK, "memory"),
        ("answer(X,X = f(X))", QUICK, "does not run"),
        ("answer(X,X > 1)", QUICK, "not sufficiently instantiated"),
    ],
)
def test_a_runaway_form_is_stopped_and_the_next_one_runs(form, limits, cause):
    with pytest.raises(Unusable, match=cause):
        values(form, limits=limits)
    assert values(f"answer(A,(pet(A,dog),_ = {len(form)}))") == ["rex"]


def test_a_long_answer_is_cut_short_but_compared_whole():
    one, other = (run_form(read_term(f"between(1,{last},X)"), FACTS) for last in (5000, 5001))
    assert (len(one.values), one.total) == (LISTED, 5000)
    assert one.digest != other.digest


def test_threads_get_their_own_answers():
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(lambda n: values(f"X is {n} + 1"), range(100))) == [[str(n + 1)] for n in range(100)]


@pytest.mark.parametrize("fault", ["p(2", ":- shell('touch FILE')", ":- initialization(shell('touch FILE'))"])
def test_facts_that_do_not_load_name_the_line(fault, tmp_path):
    with pytest.raises(CannotRun, match="line 2"):
        values("p(X)", f"p(1).\n{fault}.\n".replace("FILE", str(tmp_path / "touched")))
    assert not (tmp_path / "touched").exists()


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("answer(A,pet(A,cat))", "Answer: Züri 🐈, tom"),
        ("answer(A,pets(A,cat))", "Unknown predicate pets/2. The nearest known one is pet/2."),
        ("answer(A,pet(A))", "Unknown predicate pet/1. The nearest known one is pet/2."),
        (
            "answer(A,(pet(A,fish),count(B,(ovr(A,B),true),_)))",
            "Unknown predicate ovr/2. The nearest known one is over/2.",
        ),
        ("answer(A,pet(A,fish))", "Answer: nothing in the facts matches."),
        ("pet(A cat)", "Syntax error at character 7: expected a comma or ), found cat.\npet(A cat)\n      ^"),
        (" ", "The form is empty."),
    ],
)
def test_the_check_says_what_is_wrong_or_gives_the_answer(text, note):
    assert check_form(text, FACTS) == note
