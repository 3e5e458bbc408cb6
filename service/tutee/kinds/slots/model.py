"""A model of everything that is marked on a text: a span learner's model, with the classifiers that go beside it.

Spans are predicted first. Relations, and questions about spans, are predicted on those. A prediction's certainty is the
product of its targets', so a text is in doubt if any of them is.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from typing import TYPE_CHECKING, cast

import msgspec

from tutee.core.data import Document, Evidence, Example, Json, Part, Prediction, expected_misses
from tutee.core.learner import Learner, Model, Resources, RuleModel, Saved, Screenable, refined_predictions
from tutee.core.schema import RELATIONS, SPANS, Schema
from tutee.kinds.slots.records import SlotShape, learn_shapes
from tutee.kinds.slots.schema import SlotsOptions, inferred_schema
from tutee.kinds.slots.value import Asked, Slots, Span, sorted_choices

if TYPE_CHECKING:  # They import SciPy, which spans alone need not wait for.
    from tutee.kinds.slots.classifiers.questions import QuestionModel, Reply
    from tutee.kinds.slots.classifiers.relations import Found, RelationModel
    from tutee.kinds.slots.teaching.trust import Trust

_OWN = "template"  # This model's key in the saved meta, whose other keys are the span model's.
_NO_SPANS = Prediction(Slots(spans_known=False), 1.0)

FindSpans = Callable[[Model[Slots], Sequence[Document]], list[Prediction[Slots]]]


@dataclass(frozen=True)
class TemplateModel:
    schema: Schema
    shapes: Mapping[str, SlotShape]
    resources: Resources
    spans: Model[Slots] | None
    relations: RelationModel | None = None
    questions: tuple[QuestionModel, ...] = ()
    trust: Trust | None = None  # In a teacher, whose answers come with the texts.

    def predict(self, documents: Sequence[Document]) -> list[Prediction[Slots]]:
        return self._predict(documents, lambda model, some: model.predict(some))

    def _predict(self, documents: Sequence[Document], find_spans: FindSpans) -> list[Prediction[Slots]]:
        """Find the spans, and add relations and answers to them."""
        if self.spans is None:
            marked = [_NO_SPANS] * len(documents)
        elif self.trust:
            marked = self.trust.predict_spans(self.spans, documents, partial(find_spans, self.spans))
        else:
            marked = find_spans(self.spans, documents)
        if not documents or not (self.relations or self.questions):
            return marked
        spans = list(map(_span_certainties, marked))
        found = self.relations.predict(documents, spans) if self.relations else [None] * len(documents)
        return list(map(self._joined, marked, spans, found, self._replies(documents, spans), strict=True))

    def _replies(
        self, documents: Sequence[Document], spans: Sequence[Mapping[Span, float]]
    ) -> list[dict[Asked, Reply]]:
        from tutee.kinds.slots.classifiers.features import span_features, text_features

        replies: list[dict[Asked, Reply]] = [{} for _ in documents]
        of_texts = text_features(documents, self.resources.sentences) if self.schema.reads_sentences else None
        for model in self.questions:
            question = model.question
            if question.on_spans or of_texts is None:
                asked_of = [[span for span in some if question.asked_of(span.label)] for some in spans]
                features = span_features(list(zip(documents, asked_of, strict=True)), self.resources.encoder)
                places = [(text, Asked(question.name, span)) for text, some in enumerate(asked_of) for span in some]
            else:
                features, places = of_texts, [(text, Asked(question.name)) for text in range(len(documents))]
            if not places:
                continue
            probabilities = model.classifier.probabilities(features)
            if self.trust:
                probabilities = self.trust.weigh_answers(question, self.schema, documents, probabilities)
            for (text, asked), reply in zip(places, model.reply(probabilities), strict=True):
                replies[text][asked] = reply
        return replies

    def _joined(
        self,
        marked: Prediction[Slots],
        spans: Mapping[Span, float],
        found: Found | None,
        replies: dict[Asked, Reply],
    ) -> Prediction[Slots]:
        answers = {asked: tuple(reply.answers) for asked, reply in replies.items()}
        hidden = self._hide_unasked(answers)
        parts: dict[Part, Evidence] = dict(marked.parts)
        for asked, given in answers.items():
            of_span = spans[asked.span] if asked.span else 1.0
            parts |= {asked.part(answer): Evidence(of_span * replies[asked].answers[answer]) for answer in given}
        certainty = marked.certainty * prod(reply.certainty for asked, reply in replies.items() if asked not in hidden)
        missed = {SPANS: expected_misses(marked)}
        for asked, reply in replies.items():
            missed[asked.question] = missed.get(asked.question, 0.0) + (asked not in hidden) * reply.missed
        relations = None
        if found is not None:
            relations = tuple(sorted(found.relations))
            parts |= {relation.part: Evidence(found.relations[relation]) for relation in relations}
            certainty *= found.certainty
            missed[RELATIONS] = found.missed
        value = Slots(tuple(spans), None, relations, sorted_choices(answers), self.spans is not None)
        return Prediction(value, certainty, parts, missed)

    def _hide_unasked(self, answers: dict[Asked, tuple[str, ...]]) -> set[Asked]:
        """Takes the answers from questions that the other answers keep out of sight, and says which those are."""
        conditional = {question.name: question for question in self.schema.questions if question.conditions}
        hidden: set[Asked] = set()
        for _ in conditional:  # A question may depend on one that is hidden in turn.
            for asked in [each for each in answers if each.question in conditional]:
                given = {name: some for (name, span), some in answers.items() if span in (None, asked.span)}
                if not conditional[asked.question].shown(given):
                    answers[asked] = ()
                    hidden.add(asked)
        return hidden

    def screened(self, examples: Sequence[Example[Slots]], resources: Resources) -> TemplateModel:
        # Classifiers of spans encode the whole text anyway, and a teacher may mark what the screen would pass over.
        if self.schema.reads_words or self.trust or not isinstance(self.spans, Screenable):
            return self
        with_spans = [example for example in examples if example.value.spans_known]
        return replace(self, spans=self.spans.screened(with_spans, resources))

    def save(self) -> Saved:
        saved = self.spans.save() if self.spans else Saved({}, {})
        own: Json = {"schema": self.schema.to_json(), "slots": msgspec.to_builtins(self.shapes)}
        if self.trust:
            own["trust"] = msgspec.to_builtins(self.trust)
        arrays = dict(saved.arrays)
        if self.relations:
            own["relations"], of_relations = self.relations.save()
            arrays |= of_relations
        for number, model in enumerate(self.questions):
            arrays |= model.classifier.save(f"questions.{number}.")
        return saved._replace(meta=saved.meta | {_OWN: own}, arrays=arrays)


class RuleTemplateModel(TemplateModel):
    """One whose spans are found by rules, which it shows as its own."""

    def rules(self) -> list[str]:
        return cast(RuleModel, self.spans).rules()

    def near_misses(self, documents: Sequence[Document]) -> list[bool]:
        return cast(RuleModel, self.spans).near_misses(documents)

    def predict_refined(self, documents: Sequence[Document]) -> list[Prediction[Slots]]:
        return self._predict(documents, refined_predictions)


def fit_template(
    learner: Learner[Slots], examples: Sequence[Example[Slots]], previous: Model[Slots] | None, resources: Resources
) -> TemplateModel:
    schema = inferred_schema(resources.schema, resources.typed(SlotsOptions), resources.labels, examples)
    model = _fit_targets(learner, schema, resources, examples, previous)
    if examples and not any(example.document.teacher for example in examples):
        return model
    from tutee.kinds.slots.teaching.trust import fit_trust

    earlier = previous.trust if isinstance(previous, TemplateModel) else None
    if earlier and resources.fresh:  # A quick update has no time for cross-validation.
        return replace(model, trust=earlier)
    fit_fold = partial(_fit_targets, learner, replace(schema, relations=()), replace(resources, fresh=frozenset()))
    return replace(model, trust=fit_trust(model, examples, fit_fold, earlier))


def _fit_targets(
    learner: Learner[Slots],
    schema: Schema,
    resources: Resources,
    examples: Sequence[Example[Slots]],
    previous: Model[Slots] | None = None,
) -> TemplateModel:
    options = resources.typed(SlotsOptions)
    with_spans = [_spans_alone(example) for example in examples if example.value.spans_known]
    earlier = previous.spans if isinstance(previous, TemplateModel) else previous
    spans = learner.fit(with_spans, earlier, resources) if schema.spans else None
    if resources.fresh and isinstance(previous, TemplateModel):
        shapes = previous.shapes
    else:
        shapes = learn_shapes(with_spans, resources.labels, options) if schema.spans else {}
    model = _template_model(schema, shapes, resources, spans)
    if not (schema.relations or schema.questions):
        return model
    from tutee.kinds.slots.classifiers.questions import fit_question
    from tutee.kinds.slots.classifiers.relations import fit_relations

    weighed = [example for example in examples if example.weight > 0]
    return replace(
        model,
        relations=fit_relations(schema.relations, weighed, resources.encoder) if schema.relations else None,
        questions=tuple(fit_question(question, weighed, resources) for question in schema.questions),
    )


def load_template(learner: Learner[Slots], saved: Saved, resources: Resources) -> TemplateModel:
    """Load a saved model. In format 1, that is the span model alone."""
    own = saved.meta.get(_OWN, {})
    schema = Schema.from_json(own.get("schema", {}))
    of_spans = saved._replace(
        meta={key: value for key, value in saved.meta.items() if key != _OWN},
        arrays={key: array for key, array in saved.arrays.items() if not key.startswith(("relations.", "questions."))},
    )
    spans = learner.load(of_spans, resources) if schema.spans else None
    model = _template_model(schema, msgspec.convert(own.get("slots", {}), dict[str, SlotShape]), resources, spans)
    if "trust" in own:
        from tutee.kinds.slots.teaching.trust import Trust

        model = replace(model, trust=msgspec.convert(own["trust"], Trust))
    if not (schema.relations or schema.questions):
        return model
    from tutee.kinds.slots.classifiers.answers import AnswerClassifier
    from tutee.kinds.slots.classifiers.questions import QuestionModel
    from tutee.kinds.slots.classifiers.relations import RelationModel

    questions = tuple(
        QuestionModel(question, AnswerClassifier.load(saved.arrays, f"questions.{number}."))
        for number, question in enumerate(schema.questions)
    )
    relations = RelationModel.load(own["relations"], saved.arrays, resources.encoder) if schema.relations else None
    return replace(model, relations=relations, questions=questions)


def _template_model(
    schema: Schema, shapes: Mapping[str, SlotShape], resources: Resources, spans: Model[Slots] | None
) -> TemplateModel:
    return (RuleTemplateModel if isinstance(spans, RuleModel) else TemplateModel)(schema, shapes, resources, spans)


def _spans_alone(example: Example[Slots]) -> Example[Slots]:
    """What the span learner is given. To it, an example whose answers were corrected is the same example."""
    value = example.value
    return example if value.only_spans else replace(example, value=Slots(value.spans, value.fillers))


def _span_certainties(prediction: Prediction[Slots]) -> dict[Span, float]:
    whole = Evidence(prediction.certainty)
    return {span: prediction.parts.get(span.part, whole).certainty for span in (prediction.value or Slots()).spans}
