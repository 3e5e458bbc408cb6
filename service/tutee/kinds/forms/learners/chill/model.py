"""A learned parser: its predictions with their certainty, and its lexicon and rules as text."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from statistics import fmean

from tutee.core.data import Document, Evidence, Part, Prediction
from tutee.core.errors import Unusable
from tutee.core.learner import Saved
from tutee.kinds.forms.equivalence import goal_parts, whole_part
from tutee.kinds.forms.learners.chill.buffer import Buffer, Entry
from tutee.kinds.forms.learners.chill.cases import Body
from tutee.kinds.forms.learners.chill.control import Controller, Decision, Rules
from tutee.kinds.forms.learners.chill.induction import Clause
from tutee.kinds.forms.learners.chill.lexicon import Lexicon
from tutee.kinds.forms.learners.chill.parser import SHIFT, Stuck, parse
from tutee.kinds.forms.learners.chill.state import Item, State
from tutee.kinds.forms.learners.chill.usage import COLUMN_FILLS, FILLED, FILLS, Usage, symbol_of
from tutee.kinds.forms.learners.templates import Goal, build
from tutee.kinds.forms.terms import ANONYMOUS, Term
from tutee.kinds.forms.words import word_offsets

UNPARSABLE = 0.1  # Sentences that the rules cannot parse are below this certainty, and the others above it.
_HALF_CERTAINTY = 25  # The mean number of examples behind a parse's rules that puts it half-way from there to 1.


@dataclass(frozen=True)
class ChillModel:
    lexicon: Lexicon
    usage: Usage
    control: Rules

    def predict(self, documents: Sequence[Document]) -> list[Prediction[Term]]:
        return [self._predict(document) for document in documents]

    def predict_refined(self, documents: Sequence[Document]) -> list[Prediction[Term]]:
        return [_by_weakest_goal(prediction) for prediction in self.predict(documents)]

    def near_misses(self, documents: Sequence[Document]) -> list[bool]:
        return [self._parse(document)[1].nearly_ruled() for document in documents]

    def _parse(self, document: Document) -> tuple[State | None, Controller]:
        controller = Controller(self.control)
        with suppress(Stuck, Unusable):
            return parse(Buffer(document, self.lexicon, self.usage), controller), controller
        return None, controller

    def _predict(self, document: Document) -> Prediction[Term]:
        """Parse a question, with a certainty that ranks as in Thompson, Califf and Mooney (1999, section 4)."""
        state, controller = self._parse(document)
        form = state.form() if state else None
        if form is None or controller.unruled:
            progress = controller.applied / max(1, len(word_offsets(document))) if controller.applied else 0
            certainty = UNPARSABLE * progress / (1 + progress)
            reason = "A guess: it has a word, or needs a step, that no rule covers."
        else:
            behind = fmean([d.clause.right for d in controller.decisions if d.clause and d.option.acts] or [1])
            certainty = UNPARSABLE + (1 - UNPARSABLE) * behind / (behind + _HALF_CERTAINTY)
            reason = f"Its control rules have {behind:.0f} examples behind them, on average."
        if form is None or not state:
            return Prediction(None, certainty)
        whole, by_goal = Evidence(certainty, reason), dict(_goal_evidence(state, controller.decisions))
        parts = {whole_part(form): whole} | {part: by_goal.get(part, whole) for part in goal_parts(form)}
        return Prediction(form, certainty, parts)

    def rules(self) -> list[str]:
        return [*self._phrase_lines(), *self._name_lines(), *self._clause_lines()]

    def _phrase_lines(self) -> Iterator[str]:
        if self.lexicon.backwards:
            yield "reads_backwards.  % Phrases, and the words that rules call next and previous, run from the end."
        for phrase, meanings in sorted(self.lexicon.phrases.items()):
            words = ",".join(map(symbol_of, phrase))
            for template, uses, share in meanings:
                yield f"phrase([{words}], {template}).  % {uses} uses, {share:.0%} of its occurrences"

    def _name_lines(self) -> Iterator[str]:
        for (relation, *about), uses in sorted(self.usage.counts.items()):
            if relation == FILLS:
                yield f"name({about[0]}, {about[1]}).  % {uses} uses"
            elif relation == COLUMN_FILLS and 2 * uses >= self.usage(FILLED, about[1]):
                yield f"names_in({symbol_of(about[0])}, {about[1]}).  % {uses} uses"

    def _clause_lines(self) -> Iterator[str]:
        for head, clauses in self.control.items():
            for body, right, wrong, _ in clauses:
                conditions = [*sorted(body.required), *(f"\\+ {literal}" for literal in sorted(body.forbidden))]
                yield f"{head} :- {', '.join(conditions) or 'true'}.  % {right:g} right, {wrong:g} wrong"

    def save(self) -> Saved:
        control = {
            head: [(sorted(c.body.required), sorted(c.body.forbidden), c.right, c.wrong, c.precision) for c in clauses]
            for head, clauses in self.control.items()
        }
        usage = sorted(self.usage.counts.items())  # In the order seen, the words would spell the training questions.
        return Saved({"lexicon": self.lexicon.to_json(), "usage": usage, "control": control}, {})

    @classmethod
    def load(cls, saved: Saved) -> ChillModel:
        control = {
            head: [Clause(Body(frozenset(yes), frozenset(no)), *figures) for yes, no, *figures in clauses]
            for head, clauses in saved.meta["control"].items()
        }
        usage = Usage({tuple(key): uses for key, uses in saved.meta["usage"]})
        return cls(Lexicon.from_json(saved.meta["lexicon"]), usage, control)


def _by_weakest_goal(prediction: Prediction[Term]) -> Prediction[Term]:
    """Give a parsed question the confidence of its weakest goal, since one wrong step spoils the whole form."""
    if prediction.value is None or prediction.certainty < UNPARSABLE:
        return prediction
    whole = prediction.parts[whole_part(prediction.value)]
    weakest = min([evidence.certainty for evidence in prediction.parts.values() if evidence is not whole], default=1.0)
    return replace(prediction, certainty=UNPARSABLE + (1 - UNPARSABLE) * weakest)


def _goal_evidence(state: State, decisions: Sequence[Decision]) -> Iterator[tuple[Part, Evidence]]:
    """Give each goal the confidence of the weakest decision that introduced, bound or placed it."""
    introduced = {id(item.entry): item for item in state.stack}
    confidences: dict[Item | None, list[float]] = defaultdict(list)
    for option, _, confidence, top in decisions:
        if isinstance(option.action, Entry):
            confidences[introduced[id(option.action)]].append(confidence)
        elif option.operator != SHIFT:
            confidences[top].append(confidence)
    for item in state.stack:
        template, start, end = item.entry.template, item.entry.start, item.entry.end
        source = f"From “{state.buffer.text(start, end)}”" if end > start else "Implied"
        evidence = Evidence(min(confidences[item], default=1.0), f"{source}, as {template.symbol}.")
        blank_bodies = [[Goal(ANONYMOUS, [], [], [])]] * template.bodies
        alone = build([Goal(template.term, [ANONYMOUS] * template.variables, item.constants, blank_bodies)])
        yield from ((part, evidence) for part in goal_parts(alone))
