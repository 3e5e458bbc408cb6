"""Accuracy of forms. One is right if it gives the gold form's answer or, where forms cannot run, is equivalent."""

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


def tally(gold: Term, predicted: Term | None, facts: str) -> Tally:
    """Score one prediction. No parse counts as a wrong one, so that the score is the accuracy.

    A label that does not run is judged by equivalence, so that a project whose facts only list names is still measured.
    """
    right = _equivalent(gold, predicted)
    if facts:
        with suppress(CannotRun):
            if _digest(gold, facts):
                right = _same_answer(gold, predicted, facts)
    return Tally(Counter({WHOLE: int(right)}), Counter({WHOLE: 1}), Counter({WHOLE: 1}))


def report(gold: Sequence[Term], predictions: Sequence[Term | None], facts: str) -> Json:
    """Score a test set. Precision is over the questions that got a form; goals are scored by their predicate."""
    pairs = list(zip(gold, predictions, strict=True))
    right = sum(_equivalent(*pair) for pair in pairs)
    parsed = sum(predicted is not None for predicted in predictions)
    figures: Json = {"scored_by": "equivalence", "equivalent": _percent(right, len(pairs))}
    if facts:
        try:
            right = sum(_same_answer(form, predicted, facts) for form, predicted in pairs)
            figures |= {"scored_by": "answers", "answers": _percent(right, len(pairs))}
            if broken := [form for form in gold if _digest(form, facts) is None]:
                first = check_form(show(broken[0]), facts)
                figures["note"] = f"{len(broken):,} of the labels do not run, and count as wrong. The first: {first}"
        except CannotRun as error:
            figures["note"] = str(error)
    goals = Tally.total(Tally.of(goal_parts(form), [] if got is None else goal_parts(got)) for form, got in pairs)
    score = _percent(right, len(pairs))
    totals = {"score": score, "precision": _percent(right, parsed), "recall": score}
    return totals | figures | {"parsed": _percent(parsed, len(pairs)), "labels": goals.report()["labels"]}


def _equivalent(gold: Term, predicted: Term | None) -> bool:
    return predicted is not None and equivalent(gold, predicted)


def _same_answer(gold: Term, predicted: Term | None, facts: str) -> bool:
    """Whether both forms run and give one answer."""
    answer = _digest(gold, facts)
    return answer is not None and predicted is not None and answer == _digest(predicted, facts)


def _digest(form: Term, facts: str) -> str | None:
    try:
        return run_form(form, facts).digest
    except Unusable:
        return None


def _percent(count: int, total: int) -> float:
    return 100 * count / total if total else 0.0
