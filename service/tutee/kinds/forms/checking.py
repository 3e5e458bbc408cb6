"""What an annotator is told of a form: where its syntax breaks, why it does not run, or its answer."""

from tutee.core.errors import TuteeError
from tutee.kinds.forms.reading import BadSyntax, read_form
from tutee.kinds.forms.sandbox import QUICK, Answer, run_form

_VALUES_SHOWN = 30
_CONTEXT = 30  # Characters on each side of a syntax error.


def check_form(text: str, facts: str) -> str:
    try:
        form = read_form(text)
        if not facts:
            return "The syntax is right. This project has no facts to run the form on."
        return _summary(run_form(form, facts, QUICK))
    except BadSyntax as error:
        before = text[: error.position].rpartition("\n")[2][-_CONTEXT:]
        after = text[error.position :].partition("\n")[0][:_CONTEXT]
        return f"{error}\n{before}{after}\n{' ' * len(before)}^".replace("\t", " ")
    except TuteeError as error:
        return str(error)


def _summary(answer: Answer) -> str:
    if not answer.total:
        return "Answer: nothing in the facts matches."
    shown = ", ".join(answer.values[:_VALUES_SHOWN])
    more = f" and {answer.total - _VALUES_SHOWN:,} more" if answer.total > _VALUES_SHOWN else ""
    return f"Answer: {shown}{more}"
