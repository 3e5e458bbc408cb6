"""Prolog pairs, the format of CHILL's corpora: `parse([which,books,are,out,?], answer(A,out(A))).`"""

import re
from collections.abc import Sequence

from tutee.core.data import Document, Example, Problem
from tutee.formats.records import LINE_END
from tutee.formats.rows import Row
from tutee.kinds.forms.operators import ARGUMENT
from tutee.kinds.forms.printing import show
from tutee.kinds.forms.reading import BadSyntax, read_clauses
from tutee.kinds.forms.terms import LIST, Compound, Number, String, Term, Var

SUFFIXES = (".pl", ".pro", ".prolog")
_STARTS_AS_PAIRS = re.compile(r"(?:\s|%.*+|:-.*+|/\*(?s:.*?)\*/)*+[a-z]\w*\(\s*[\[\"']")


def starts_as_pairs(source: str) -> bool:
    return bool(_STARTS_AS_PAIRS.match(source))


def read_pairs(source: str, name: str) -> tuple[list[Row], list[Problem]]:
    """The pairs as rows with a `form`, and what is wrong with the other clauses. Directives are passed over."""
    source = LINE_END.sub("\n", source)
    rows: list[Row] = []
    problems: list[Problem] = []
    line, reached = 1, 0
    for start, clause in read_clauses(source):
        line, reached = line + source.count("\n", reached, start), start
        where = f"{name}, line {line}"
        match clause:
            case Compound(":-", (_,)):
                pass
            case Compound(_, (question, form)) if _is_pair(clause.name, question, form):
                rows.append(Row(where, Document(str(len(rows) + 1), _text(question)), {"form": show(form)}))
            case BadSyntax():
                problems.append(Problem(where, clause.message(line + source.count("\n", start, clause.position))))
            case _:
                problems.append(Problem(where, "This is not a pair. Write it as parse([the,question,?], form)."))
    return rows, problems


def pairs_text(examples: Sequence[Example[Term]]) -> str:
    return "".join(
        f"parse({show(Compound(LIST, tuple(example.document.text.split(' '))))}, {show(example.value, ARGUMENT)}).\n"
        for example in examples
    )


def _is_pair(predicate: str, question: Term, form: Term) -> bool:
    """A question that is an atom needs a further sign, or every fact about two things would be a pair."""
    if isinstance(question, str):
        has_goal = isinstance(form, Compound) and form.name != LIST
        return predicate == "parse" or question.endswith("?") or (" " in question and has_goal)
    return isinstance(question, String) or (isinstance(question, Compound) and question.name == LIST)


def _text(term: Term) -> str:
    """A word with a capital reads as a variable, and one such as e-mail as a compound."""
    if isinstance(term, Compound):
        if term.name == LIST:
            return " ".join(map(_text, term.args))
        return term.name.join(map(_text, term.args)) if len(term.args) == 2 else show(term)
    return term.name if isinstance(term, Var) else term.text if isinstance(term, Number | String) else term
