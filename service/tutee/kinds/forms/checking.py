"""Checks of forms: where the syntax breaks, why a form does not run, its answer, and slips that running would hide."""

from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from functools import lru_cache

from tutee.core.errors import TuteeError, Unusable
from tutee.kinds.forms.facts import read_facts
from tutee.kinds.forms.printing import show
from tutee.kinds.forms.reading import BadSyntax, read_clauses, read_form
from tutee.kinds.forms.sandbox import QUICK, Answer, CannotRun, UnknownPredicate, run_form
from tutee.kinds.forms.terms import Compound, Term, subterms, variables

_VALUES_SHOWN = 30
_PREDICATES_SHOWN = 60
_CONTEXT = 30  # Characters on each side of a syntax error.


def check_form(text: str, facts: str) -> str:
    """Say what an annotator should know of a form, in a few lines."""
    try:
        form = read_form(text)
        if facts:
            outcome = _summary(run_form(form, facts, QUICK))
        else:
            outcome = "The syntax is right. This project has no facts to run the form on."
    except BadSyntax as error:
        before = text[: error.position].rpartition("\n")[2][-_CONTEXT:]
        after = text[error.position :].partition("\n")[0][:_CONTEXT]
        return f"{error}\n{before}{after}\n{' ' * len(before)}^".replace("\t", " ")
    except TuteeError as error:
        return str(error)
    return "\n".join([outcome, *_near_constants(form, facts), *_singletons(form)])


def unknown_predicates(forms: Sequence[Term], facts: str) -> dict[int, str]:
    """Find the forms that call a predicate which the facts lack: the position of each, and what is wrong.

    If most forms do, the facts only list names and do not define the predicates, so no form is at fault.
    """
    faults: dict[int, str] = {}
    sound: set[tuple[str, int]] = set()  # Only a form with another name or arity has to be run.
    for position, form in enumerate(forms if facts else ()):
        functors = {(term.name, len(term.args)) for term in subterms(form) if isinstance(term, Compound)}
        try:
            if not functors <= sound:
                run_form(form, facts, QUICK)
                sound |= functors
        except UnknownPredicate as error:
            faults[position] = str(error)
        except Unusable:
            continue
        except CannotRun:
            return {}
    return faults if 2 * len(faults) <= len(forms) else {}


@lru_cache(maxsize=8)
def list_predicates(facts: str) -> str:
    """List the first fact, or the first rule's head, of each predicate, one on a line."""
    heads: dict[tuple[str, int], Compound] = {}
    for _, clause in read_clauses(facts):
        head = clause.args[0] if isinstance(clause, Compound) and clause.name == ":-" and clause.args[1:] else clause
        if isinstance(head, Compound) and head.name not in (":-", "?-", "-->"):
            heads.setdefault((head.name, len(head.args)), head)
    lines = [show(heads[key])[:120] for key in sorted(heads)]
    if len(lines) > _PREDICATES_SHOWN:
        lines[_PREDICATES_SHOWN:] = [f"and {len(lines) - _PREDICATES_SHOWN:,} more"]
    return "\n".join(lines)


def _near_constants(form: Term, facts: str) -> Iterator[str]:
    known = read_facts(facts).columns
    unknown = [term for term in dict.fromkeys(subterms(form)) if isinstance(term, str) and term not in known]
    spellings = {name.casefold(): name for name in known} if unknown else {}
    for atom in unknown[:5]:
        for near in get_close_matches(atom.casefold(), spellings, n=1, cutoff=0.8):
            yield f"{show(atom)} is not in the facts. The nearest name is {show(spellings[near])}."


def _singletons(form: Term) -> Iterator[str]:
    """Point out variables that occur once. Outside `answer/2`, one with a short name is what is being asked for."""
    names_its_answer = isinstance(form, Compound) and form.name == "answer"
    for variable, uses in Counter(variables(form)).items():
        if uses == 1 and not variable.name.startswith("_") and (names_its_answer or len(variable.name) > 2):
            yield (
                f"{variable.name} is a variable that is used only once, so it matches anything. "
                "If it is a name, start it with a small letter or put it in quotes."
            )


def _summary(answer: Answer) -> str:
    if not answer.total:
        return "Answer: nothing in the facts matches."
    shown = ", ".join(answer.values[:_VALUES_SHOWN])
    more = f" and {answer.total - _VALUES_SHOWN:,} more" if answer.total > _VALUES_SHOWN else ""
    return f"Answer: {shown}{more}"
