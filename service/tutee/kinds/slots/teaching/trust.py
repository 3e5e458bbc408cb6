"""What a model has learned of its teacher, and fitting that by cross-validation."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from tutee.core.data import Document, Example, Prediction
from tutee.core.learner import Floats, Model
from tutee.core.schema import Question, Schema
from tutee.kinds.slots.classifiers.features import text_features
from tutee.kinds.slots.teaching.choices import Opinions, answer_cases, fit_answer_trust
from tutee.kinds.slots.teaching.meanings import Meanings, learn_meanings, meetings, options_of, span_labels
from tutee.kinds.slots.teaching.reading import said_to, teacher_value
from tutee.kinds.slots.teaching.spans import Candidates, SpanTrust, find_candidates, fit_span_trust, is_useless
from tutee.kinds.slots.teaching.stacking import Stacker
from tutee.kinds.slots.value import Slots
from tutee.text.batches import batches
from tutee.text.tokens import letters_key

if TYPE_CHECKING:
    from tutee.kinds.slots.model import TemplateModel

_FOLDS = 4
_ENOUGH_HELD_OUT = 60  # Texts. No further fold is run.
_MOST_HELD_OUT, _MOST_LEARNED = 200, 500  # By one fold's model, which bounds its cost.
_GROWTH = 1.25  # Trust is fitted again once the examples, or the answered ones, have grown by this factor.
_CHARACTERS_AT_ONCE = 30_000  # Bounds the candidates in memory.
_BENEFIT_OF_DOUBT = 3  # In answered examples.

Examples = Sequence[Example[Slots]]


@dataclass(frozen=True)
class Trust:
    meanings: Meanings
    spans: SpanTrust | None
    questions: dict[str, Stacker]  # By name.
    examples: int  # What it was fitted on: so many examples,
    answered: int  # so many of them with the teacher's answer,
    digest: str  # and just these.

    def predict_spans(
        self,
        model: Model[Slots],
        documents: Sequence[Document],
        alone: Callable[[Sequence[Document]], list[Prediction[Slots]]],
    ) -> list[Prediction[Slots]]:
        """The spans of each text: weighed with the teacher's where it has marked the text, and else found `alone`."""
        marked = {at: document for at, document in enumerate(documents) if _has_marked(document)}
        if not (self.spans and marked):
            return alone(documents)
        others = [document for at, document in enumerate(documents) if at not in marked]
        untaught = iter(alone(others) if others else ())
        texts, spans = [*marked.values()], self.spans
        runs = batches((len(document.text) for document in texts), _CHARACTERS_AT_ONCE)
        found = (find_candidates(model, texts[run], spans.labels, self.meanings) for run in runs)
        taught = chain.from_iterable(map(spans.predict, found))
        return [next(taught if at in marked else untaught) for at in range(len(documents))]

    def weigh_answers(self, question: Question, schema: Schema, documents: Sequence[Document], own: Floats) -> Floats:
        """A classifier's probabilities for the texts, with the teacher's answers weighed in where it gave some."""
        stacker = self.questions.get(question.name)
        if not (stacker and (opinions := _opinions(question, schema, documents, own, self.meanings))):
            return own
        weighed = own.copy()
        weighed[[*opinions]] = stacker.probabilities(answer_cases(question, stacker.takes, [*opinions.values()]))
        return weighed


def fit_trust(
    model: TemplateModel, examples: Examples, fit: Callable[[Examples], TemplateModel], earlier: Trust | None
) -> Trust:
    """Learn how far to trust the teacher of a `model` of these examples. `fit` makes another such, of fewer."""
    # A prediction that became an annotation in bulk weighs less, and would only show the teacher agreeing with itself.
    answered = [example for example in examples if example.weight >= 1 and teacher_value(example.document)]
    schema, labels = model.schema, span_labels(model.resources, examples)
    if earlier and _still_holds(earlier, schema, labels, examples, answered):
        return earlier
    options, met = options_of(schema, labels), meetings(answered, schema)
    has_spans = bool(model.spans and labels) and not is_useless(_with_spans(answered))
    of_spans: list[tuple[Example[Slots], Candidates]] = []
    of_questions: dict[str, list[tuple[Example[Slots], Opinions]]] = {
        question.name: [] for question in schema.questions if not question.on_spans
    }
    for held_out, others in _folds(examples, answered) if has_spans or of_questions else ():
        without, meanings = fit(others), learn_meanings(met - meetings(held_out, schema), options)
        if without.spans and has_spans:
            marked = _with_spans(held_out)
            found = find_candidates(without.spans, [example.document for example in marked], labels, meanings)
            of_spans += zip(marked, found, strict=True)
        documents = [example.document for example in held_out]
        for asked in (each for each in without.questions if each.question.name in of_questions):
            own = asked.classifier.probabilities(text_features(documents, model.resources.sentences))
            opinions = _opinions(asked.question, schema, documents, own, meanings)
            of_questions[asked.question.name] += [(held_out[at], each) for at, each in opinions.items()]

    # A model of many labels gives way only to a teacher that has proved itself.
    faith = (len(answered) + _BENEFIT_OF_DOUBT) / (len(examples) + _BENEFIT_OF_DOUBT)
    questions = {
        question.name: stacker
        for each in model.questions
        if (question := each.question).name in of_questions
        if (stacker := fit_answer_trust(question, bool(each.classifier.exclusive), of_questions[question.name], faith))
    }
    spans = fit_span_trust(labels, of_spans, examples, faith) if has_spans else None
    digest = _digest(schema, labels, answered)
    return Trust(learn_meanings(met, options), spans, questions, len(examples), len(answered), digest)


def _has_marked(document: Document) -> bool:
    """Whether the teacher has looked for spans in a text."""
    return (answer := teacher_value(document)) is not None and answer.spans_known


def _with_spans(examples: Examples) -> Examples:
    return [example for example in examples if example.value.spans_known and _has_marked(example.document)]


def _opinions(
    question: Question, schema: Schema, documents: Sequence[Document], own: Floats, meanings: Meanings
) -> dict[int, Opinions]:
    """By position, for the texts on which the teacher has answered the question."""
    return {
        at: Opinions(own[at], {one: meanings.position(question.name, one, question.answers) for one in said})
        for at, answer in enumerate(map(teacher_value, documents))
        if answer and (said := said_to(question, schema, answer)) is not None
    }


def _still_holds(trust: Trust, schema: Schema, labels: Sequence[str], examples: Examples, answered: Examples) -> bool:
    """Whether only a few examples have come since it was fitted. Cross-validation costs several rounds' training."""
    is_near = len(examples) < _GROWTH * trust.examples and len(answered) < _GROWTH * trust.answered
    return is_near and trust.digest == _digest(schema, labels, answered[: trust.answered])


def _digest(schema: Schema, labels: Sequence[str], answered: Examples) -> str:
    """Changes with the targets and with the teacher's answers."""
    content = json.dumps([labels, schema.to_json(), [example.document.teacher for example in answered]])
    return blake2b(content.encode(), digest_size=12).hexdigest()


def _folds(examples: Examples, answered: Examples) -> Iterator[tuple[Examples, Examples]]:
    """Pairs of held-out examples and others to train on. Copies of a text stay together."""
    keys = list(dict.fromkeys(letters_key(example.document.text) for example in answered))
    done = 0
    for fold in range(min(_FOLDS, len(keys))):
        if done >= _ENOUGH_HELD_OUT:
            return
        held_keys = set(_spread(keys[fold::_FOLDS], _MOST_HELD_OUT))
        held_out = [one for one in answered if letters_key(one.document.text) in held_keys]
        others = [one for one in examples if letters_key(one.document.text) not in held_keys]
        done += len(held_keys)
        yield held_out, _spread(others, _MOST_LEARNED)


def _spread[T](items: Sequence[T], most: int) -> list[T]:
    """At most so many of the items, evenly spaced."""
    return [items[at] for at in np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(int).tolist()]
