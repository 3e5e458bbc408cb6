"""Prolog pairs, the format of CHILL's corpora: `parse([which,books,are,out,?], answer(A,out(A))).`"""

import re
from collections.abc import Sequence

from tutee.core.data import Document, Example, Problem
from tutee.formats.rows import Row
from tutee.formats.text import LINE_END
from tutee.kinds.forms.operators import ARGUMENT
from tutee.kinds.forms.printing import show
from tutee.kinds.forms.reading import BadSyntax, read_clauses
from tutee.kinds.forms.terms import LIST, Compound, String, Term, Var, text_of

SUFFIXES = (".pl", ".pro", ".prolog")
_CLOSING_MARK = re.compile(r"(?<=\S)(?:[?!,;:](?=\s)|[?!.？！。؟]$)")
_STARTS_AS_PAIRS = re.compile(r"(?:\s|%.*+|:-.*+|/\*(?s:.*?)\*/)*+[a-z]\w*\(\s*[\[\"']")


def starts_as_pairs(source: str) -> bool:
    return bool(_STARTS_AS_PAIRS.match(source))


def read_pairs(source: str, name: str) -> tuple[list[Row], list[Problem]]:
    """Read the pairs as rows with a `form`, and say what is wrong with other clauses. Directives are skipped."""
    source = LINE_END.sub("\n", source)
    rows: list[Row] = []
    problems: list[Problem] = []
    line, reached = 1, 0
    for start, clause in read_clauses(source):
        line += source.count("\n", reached, start)
        reached = start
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
        f"parse({show(Compound(LIST, _words(example.document.text)))}, {show(example.value, ARGUMENT)}).\n"
        for example in examples
    )


def _words(text: str) -> tuple[str, ...]:
    """Split at spaces and before closing punctuation, so that names such as O'Neil and St. Louis read back whole."""
    return tuple(_CLOSING_MARK.sub(r" \g<0>", text).split(" "))


def _is_pair(predicate: str, question: Term, form: Term) -> bool:
    """Whether a clause is a question and a form. An atom must look like a question, or any fact would pass."""
    if isinstance(question, str):
        has_goal = isinstance(form, Compound) and form.name != LIST
        return predicate == "parse" or question.endswith("?") or (" " in question and has_goal)
    return isinstance(question, String) or (isinstance(question, Compound) and question.name == LIST)


def _text(term: Term) -> str:
    """Turn a question's term back into text. Prolog reads `Paris` as a variable, and `e-mail` as a compound."""
    if isinstance(term, Compound):
        if term.name == LIST:
            return " ".join(map(_text, term.args))
        return term.name.join(map(_text, term.args)) if len(term.args) == 2 else show(term)
    return term.name if isinstance(term, Var) else text_of(term)
