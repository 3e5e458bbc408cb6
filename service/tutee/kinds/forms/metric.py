"""A form is right if it gives the labelled form's answer; where forms cannot be run, if it is equivalent to it."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from tutee.core.data import Json
from tutee.core.errors import Unusable
from tutee.core.scoring import Tally
from tutee.kinds.forms.checking import check_form
from tutee.kinds.forms.equivalence import WHOLE, equivalent, goal_parts
from tutee.kinds.forms.printing import show
from tutee.kinds.forms.sandbox import CannotRun, run_form
from tutee.kinds.forms.terms import Term


def tally(wanted: Term, guess: Term | None, facts: str) -> Tally:
    """No parse counts as a wrong guess, so that the score is the accuracy.

    A label that does not run is judged by equivalence, so that a project whose facts only list names is still measured.
    """
    right = _equivalent(wanted, guess)
    if facts:
        with suppress(CannotRun):
            if _digest(wanted, facts):
                right = _same_answer(wanted, guess, facts)
    return Tally(Counter({WHOLE: int(right)}), Counter({WHOLE: 1}), Counter({WHOLE: 1}))


def report(wanted: Sequence[Term], guesses: Sequence[Term | None], facts: str) -> Json:
    """Precision is over the questions that got a form. The figures by label are for goals, by their predicate."""
    pairs = list(zip(wanted, guesses, strict=True))
    right = sum(_equivalent(*pair) for pair in pairs)
    parsed = sum(guess is not None for guess in guesses)
    figures: Json = {"scored_by": "equivalence", "equivalent": _percent(right, len(pairs))}
    if facts:
        try:
            right = sum(_same_answer(form, guess, facts) for form, guess in pairs)
            figures |= {"scored_by": "answers", "answers": _percent(right, len(pairs))}
            if broken := [form for form in wanted if _digest(form, facts) is None]:
                first = check_form(show(broken[0]), facts)
                figures["note"] = f"{len(broken):,} of the labels do not run, and count as wrong. The first: {first}"
        except CannotRun as error:
            figures["note"] = str(error)
    goals = Tally.total(Tally.of(goal_parts(form), [] if guess is None else goal_parts(guess)) for form, guess in pairs)
    score = _percent(right, len(pairs))
    totals = {"score": score, "precision": _percent(right, parsed), "recall": score}
    return totals | figures | {"parsed": _percent(parsed, len(pairs)), "labels": goals.report()["labels"]}


def _equivalent(wanted: Term, guess: Term | None) -> bool:
    return guess is not None and equivalent(wanted, guess)


def _same_answer(wanted: Term, guess: Term | None, facts: str) -> bool:
    """A form that fails to run is wrong, even if the label fails too."""
    answer = _digest(wanted, facts)
    return answer is not None and guess is not None and answer == _digest(guess, facts)


def _digest(form: Term, facts: str) -> str | None:
    try:
        return run_form(form, facts).digest
    except Unusable:
        return None


def _percent(count: int, total: int) -> float:
    return 100 * count / total if total else 0.0
