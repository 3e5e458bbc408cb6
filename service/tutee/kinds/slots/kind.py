"""The slots kind: spans, the relations between them, and the answers to questions about a text."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from operator import itemgetter
from pathlib import Path

import numpy as np

from tutee.core.data import Corpus, Document, Evidence, Example, Json, Offsets, Part, Prediction
from tutee.core.kind import Editor, PoolItem, Reading, Sample
from tutee.core.learner import Learner, Model, Resources, Saved
from tutee.core.lessons import Lessons
from tutee.core.schema import Schema
from tutee.core.scoring import Tally
from tutee.formats.labelled import corpus_of, without_labels
from tutee.formats.rows import read_rows, stream_rows
from tutee.kinds.base import BaseKind, Certainties, Recorder, Written
from tutee.kinds.slots import files, merging, rewriting
from tutee.kinds.slots.drawing import to_html
from tutee.kinds.slots.editor import SlotsEditor
from tutee.kinds.slots.limits import MOST_APART, checked_words
from tutee.kinds.slots.metric import tally
from tutee.kinds.slots.model import TemplateModel, fit_template, load_template
from tutee.kinds.slots.new_config import new_config
from tutee.kinds.slots.other_tools import in_own_shape
from tutee.kinds.slots.records import learn_shapes, to_record
from tutee.kinds.slots.schema import SlotsOptions, check_only, inferred_schema
from tutee.kinds.slots.slot_columns import with_slot_columns
from tutee.kinds.slots.teaching.translation import translated
from tutee.kinds.slots.value import Asked, Relation, Slots, Span
from tutee.kinds.slots.writers import WRITERS
from tutee.text.tokens import offsets_of

_FIELDS = [
    "technology",
    "health",
    "education and research",
    "finance and office",
    "marketing and design",
    "hospitality and service",
    "trades and logistics",
]


class SlotsKind(BaseKind[Slots]):
    name = "slots"
    default_learner = "crf"
    has_small_models = True
    options = SlotsOptions
    takes_teacher = True
    editor: Editor[Slots] = SlotsEditor()
    sample = Sample(
        title="Job postings",
        pool=Path(__file__).parent / "samples" / "postings.jsonl",
        labels=("title", "company", "location", "salary", "skill", "experience"),
        options={"choices": {"field": _FIELDS}, "relations": ["hires"]},
    )
    label_suffixes: tuple[str, ...] = (".jsonl", *WRITERS)

    def words(self, document: Document) -> Sequence[str]:
        return checked_words(document)

    def parts(self, document: Document, value: Slots) -> list[Part]:
        return value.parts

    def schema(self, resources: Resources, examples: Sequence[Example[Slots]]) -> Schema:
        options = resources.typed(SlotsOptions)
        schema = inferred_schema(resources.schema, options, resources.labels, examples)
        if examples and not schema.closed:
            check_only(schema, options.only)
        return schema

    def new_config(self, labels: Sequence[str], unspaced: bool, schema: Schema) -> str:
        return new_config(labels, unspaced, schema)

    def fit(
        self,
        learner: Learner[Slots],
        examples: Sequence[Example[Slots]],
        previous: Model[Slots] | None,
        resources: Resources,
    ) -> Model[Slots]:
        return fit_template(learner, examples, previous, resources)

    def load(self, learner: Learner[Slots], saved: Saved, resources: Resources) -> Model[Slots]:
        return load_template(learner, saved, resources)

    def lessons(self, examples: Sequence[Example[Slots]], resources: Resources, rng: np.random.Generator) -> Lessons:
        from tutee.kinds.slots.lessons import slot_lessons  # It imports SciPy.

        return slot_lessons(examples, resources.schema, rng)

    def passed_over(self, example: Example[Slots]) -> list[str]:
        return [
            f"The {relation.label!r} relation {self.describe(example.document, relation.part)[:80]!r} is not learned: "
            f"its ends are the same span, or over {MOST_APART} spans apart."
            for relation in example.value.relations or ()
            if not 0 < example.value.spans_apart(relation) <= MOST_APART
        ]

    def from_parts(self, document: Document, parts: Sequence[Part], values: Sequence[Slots]) -> Slots:
        return merging.from_parts(parts, values)

    are_rivals = staticmethod(merging.are_rivals)
    has_say = staticmethod(merging.has_say)
    given_answers = staticmethod(merging.given_answers)

    def knows(self, example: Example[Slots], part: Part) -> bool:
        return super().knows(example, part) and example.value.knows(part)

    def without_unknown(self, example: Example[Slots]) -> Example[Slots]:
        known = example.known_labels
        return example if known is None else replace(example, value=example.value.within(known))

    def tally(self, example: Example[Slots], guess: Slots | None, resources: Resources) -> Tally:
        return tally(example, guess)

    def teacher_guesses(
        self, checks: Sequence[Example[Slots]], labels: Sequence[Example[Slots]], resources: Resources
    ) -> list[tuple[Example[Slots], Slots]]:
        return translated(checks, labels, resources)

    def to_row(self, document: Document, value: Slots | None) -> Json:
        return files.to_row(document, value or Slots())

    def from_row(self, document: Document, row: Json) -> Slots:
        return files.from_row(document, row)

    def recorder(self, resources: Resources, model: Model[Slots] | None) -> Recorder:
        shapes = learn_shapes([], resources.labels, resources.typed(SlotsOptions))
        schema = resources.schema
        if isinstance(model, TemplateModel):
            shapes |= {label: shape for label, shape in model.shapes.items() if label in shapes or not schema.closed}
            schema = schema if schema.closed else model.schema
        return lambda document, prediction: {"record": to_record(document, prediction, shapes, schema)}

    def deciding_words(self, document: Document, parts: Sequence[Part]) -> list[list[tuple[int, int]]]:
        """A span's own words, all from one end of a relation to the other, or the whole text."""
        offsets = offsets_of(document) if parts else ()

        def stretch(place: object) -> tuple[int, int]:
            match place:
                case Relation(source, target, _):
                    start, end = min(source.start, target.start), max(source.end, target.end)
                case Asked(_, Span(start, end, _)) | (int() as start, int() as end):
                    pass
                case _:
                    return 0, len(offsets)
            return bisect_right(offsets, start, key=itemgetter(1)), bisect_left(offsets, end, key=itemgetter(0))

        return [[stretch(part.place)] for part in parts]

    def renamed(self, value: Slots, names: Mapping[str, str]) -> Slots:
        return value.renamed(names)

    def describe(self, document: Document, part: Part) -> str:
        text = document.text
        match part.place:
            case Relation(source, target, _):
                return f"{text[source.start : source.end]} → {text[target.start : target.end]}"
            case Asked(_, span):
                return text[span.start : span.end] if span else text
            case (int() as start, int() as end):
                return text[start:end]
        return str(part.place)

    def words_under(self, document: Document, parts: Sequence[Part]) -> list[Offsets | None]:
        starts, ends = ([token[side] for token in offsets_of(document)] for side in (0, 1))
        spans = (part.place if type(part.place) is tuple else None for part in parts)
        return [(bisect_right(ends, span[0]), bisect_left(starts, span[1])) if span else None for span in spans]

    pieces = staticmethod(rewriting.pieces)

    def to_cells(self, document: Document, prediction: Prediction[Slots]) -> dict[str, list[tuple[str, float]]]:
        """Each distinct entry once, with the certainty of its surest mention. A question has one column."""
        value = prediction.value or Slots()
        cells: dict[str, dict[str, float]] = {}

        def add(column: str, entry: str, part: Part) -> None:
            certainty = prediction.parts.get(part, Evidence(prediction.certainty)).certainty
            entries = cells.setdefault(column, {})
            entries[entry] = max(certainty, entries.get(entry, 0.0))

        for part in value.parts:
            if not isinstance(part.place, Asked):
                add(part.label, self.describe(document, part), part)
        for asked, answers in value.choices:
            cells.setdefault(asked.question, {})
            for answer in answers:
                part = asked.part(answer)
                add(asked.question, f"{self.describe(document, part)}: {answer}" if asked.span else answer, part)
        return {column: list(entries.items()) for column, entries in cells.items()}

    def to_html(self, document: Document, value: Slots | None) -> str:
        return to_html(document, value or Slots())

    def read_pool(self, path: Path, reading: Reading) -> list[PoolItem]:
        return list(self.stream_pool(path, reading))

    def stream_pool(self, path: Path, reading: Reading) -> Iterator[PoolItem]:
        return without_labels(stream_rows(path, reading), files.is_label)

    def read_labelled(self, path: Path, reading: Reading) -> Corpus[Slots]:
        rows, on_shapes = in_own_shape(read_rows(path, reading), reading, path.name)
        rows, on_columns = with_slot_columns(rows, path.name)
        corpus = corpus_of(self, rows, files.remarks)
        corpus.problems += on_shapes + on_columns
        return files.with_one_spelling(corpus, path.name)

    def write_labelled(self, path: Path, examples: Sequence[Example[Slots]], certainties: Certainties = ()) -> Written:
        if path.suffix.lower() in WRITERS:
            return WRITERS[path.suffix.lower()](path, examples, certainties)
        return super().write_labelled(path, examples)


SLOTS = SlotsKind()
