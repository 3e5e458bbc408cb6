"""The base class of kinds: scores, files and drawings, worked out from the few things that a `Kind` must define."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tutee.core.data import Corpus, Document, Evidence, Example, Json, Offsets, Part, Prediction
from tutee.core.errors import TuteeError
from tutee.core.kind import Kind, PoolItem, Reading, Sample
from tutee.core.learner import Learner, Model, Resources, Saved
from tutee.core.lessons import Lessons
from tutee.core.options import NoOptions
from tutee.core.schema import Schema
from tutee.core.scoring import Tally
from tutee.formats.in_place.pieces import Piece
from tutee.formats.in_place.rows import row_pieces
from tutee.formats.labelled import corpus_of, pool_of, write_examples
from tutee.formats.rows import format_of, read_rows
from tutee.kinds import LEARNERS
from tutee.text.tokens import letters_key

Certainties = Sequence[Mapping[Part, Evidence]]  # Of each example's parts, where a model labelled them.
Recorder = Callable[[Document, Prediction[Any]], Json]  # The fields that a row has beside those of `Kind.to_row`.


class Written(NamedTuple):
    """What went into a file."""

    examples: int
    notes: Sequence[str] = ()  # On each thing that its format could not hold.


class BaseKind[A](Kind[A]):
    """A kind overrides what it can do better. Nothing outside a kind's folder branches on its name."""

    default_learner: str
    sample: Sample
    metric = "F1"  # The score's name in tables.
    has_small_models = False  # Whether its learners are worth distilling into a student that runs no transformer.
    options: type[Any] = NoOptions  # Those that hold whatever the learner is.
    takes_teacher = False  # Whether its models weigh in the teacher's answer that a document may carry.
    label_suffixes: tuple[str, ...] = (".jsonl",)  # The file types that `write_labelled` writes, the default first.

    @property
    def learners(self) -> list[str]:
        """The names of the learners that are installed, the default first."""
        return sorted(LEARNERS.names(f"{self.name}."), key=lambda name: name != self.default_learner)

    def schema(self, resources: Resources, examples: Sequence[Example[A]]) -> Schema:
        """What is to be learned: that of the resources, with whatever the options and the examples add to it."""
        return resources.schema

    def new_config(self, labels: Sequence[str], unspaced: bool, schema: Schema) -> str:
        """The labelling config of a new project."""
        return self.editor.config(labels, unspaced)

    def fit(
        self, learner: Learner[A], examples: Sequence[Example[A]], previous: Model[A] | None, resources: Resources
    ) -> Model[A]:
        """Train a model. A kind may learn part of its value by itself, whichever learner does the rest."""
        return learner.fit(examples, previous, resources)

    def load(self, learner: Learner[A], saved: Saved, resources: Resources) -> Model[A]:
        """Load a model that `fit` made."""
        return learner.load(saved, resources)

    def lessons(self, examples: Sequence[Example[A]], resources: Resources, rng: np.random.Generator) -> Lessons | None:
        """What the encoders are fine-tuned on in one pass over the examples, or None if the kind has no tuning."""
        return None

    def passed_over(self, example: Example[A]) -> list[str]:
        """A remark for each part that `fit` does not learn, whatever the learner is."""
        return []

    def knows(self, example: Example[A], part: Part) -> bool:
        """Whether the example says if `part` is right or wrong."""
        return example.known_labels is None or part.label in example.known_labels

    def without_unknown(self, example: Example[A]) -> Example[A]:
        """The example, with nothing shown as absent that its `known_labels` leave unknown."""
        return example

    def recorder(self, resources: Resources, model: Model[A] | None) -> Recorder:
        """What adds a `record` to predicted and exported rows, for a kind that has one."""
        return lambda document, prediction: {}

    def tally(self, example: Example[A], guess: A | None, resources: Resources) -> Tally:
        """The kind's metric on one text."""
        guessed = [] if guess is None else self.parts(example.document, guess)
        return Tally.of(self.parts(example.document, example.value), guessed).among(example.known_labels)

    def report(self, examples: Sequence[Example[A]], guesses: Sequence[A | None], resources: Resources) -> Json:
        """What `tutee evaluate` prints: at least the keys of `Tally.report`."""
        return Tally.total(self.tally(*pair, resources) for pair in zip(examples, guesses, strict=True)).report()

    def teacher_guesses(
        self, checks: Sequence[Example[A]], labels: Sequence[Example[A]], resources: Resources
    ) -> list[tuple[Example[A], A]]:
        """The checks that a teacher has answered, each with that answer in the terms of the other `labels`."""
        return []

    def rejected(self, examples: Sequence[Example[A]], resources: Resources) -> dict[int, str]:
        """The positions of the examples that no learner should learn from, each with the reason."""
        return {}

    def near_key(self, document: Document, resources: Resources) -> Hashable:
        """A key that is equal for texts that are near-copies."""
        return letters_key(document.text)

    def deciding_words(self, document: Document, parts: Sequence[Part]) -> list[list[tuple[int, int]]]:
        """For each part, the stretches of `words` on which it chiefly hangs. `auto` compares doubts by these."""
        return [[(0, len(self.words(document)))] for _ in parts]

    def renamed(self, value: A, names: Mapping[str, str]) -> A:
        """The value with the labels that are keys of `names` renamed."""
        return value

    def describe(self, document: Document, part: Part) -> str:
        """The words that a part covers, for a table cell."""
        return str(part.place)

    def fine_parts(self, document: Document, value: A) -> list[Part]:
        """The parts, and whatever else can be wrong in a value though its score does not count it."""
        return self.parts(document, value)

    def words_under(self, document: Document, parts: Sequence[Part]) -> list[Offsets | None]:
        """For each part, the stretch of `words` that it marks, if it marks one."""
        return [None] * len(parts)

    def spelled_out(self, document: Document, value: A) -> list[str]:
        """All that a value says, a line for each thing, so that two values can be compared line by line."""
        return [f"{part.label} “{self.describe(document, part)}”" for part in self.parts(document, value)]

    def to_cells(self, document: Document, prediction: Prediction[A]) -> dict[str, list[tuple[str, float]]]:
        """A value as a database record: for each column, its entries with their certainties."""
        cells: dict[str, list[tuple[str, float]]] = {}
        for part in [] if prediction.value is None else self.parts(document, prediction.value):
            certainty = prediction.parts.get(part, Evidence(prediction.certainty)).certainty
            cells.setdefault(part.label, []).append((self.describe(document, part), certainty))
        return cells

    def to_html(self, document: Document, value: A | None) -> str:
        """The value drawn on its text, all of the user's text escaped."""
        parts = [] if value is None else self.parts(document, value)
        marks = (f" <mark>{escape(self.describe(document, p))}<small>{escape(p.label)}</small></mark>" for p in parts)
        return f'<p class="slots" dir="auto">{escape(document.text)}{"".join(marks)}</p>'

    def read_pool(self, path: Path, reading: Reading) -> list[PoolItem]:
        """The texts of any file, labelled or not, in its order."""
        return pool_of(read_rows(path, reading), written=list(self.to_row(Document("", ""), None)))

    def stream_pool(self, path: Path, reading: Reading) -> Iterator[PoolItem]:
        """As `read_pool`. A kind that can reads each text only when it is asked for."""
        return iter(self.read_pool(path, reading))

    def read_labelled(self, path: Path, reading: Reading) -> Corpus[A]:
        """The examples of a labelled file, and what is wrong with the rest of it."""
        return corpus_of(self, read_rows(path, reading))

    def format_of(self, path: Path, reading: Reading) -> str:
        """The format that a file is read in, in words."""
        return format_of(path, reading)

    def pieces(self, text: str) -> list[Piece]:
        """The items in a labelled file's text, for correcting them in place. There are none if that cannot be done."""
        names = list(self.to_row(Document("", ""), None))
        return row_pieces(text, lambda rows: lambda fields, edit: self.to_row(edit.document, edit.corrected), names)

    def write_labelled(self, path: Path, examples: Sequence[Example[A]], certainties: Certainties = ()) -> Written:
        """Write in the format that the path's suffix names."""
        if path.suffix.lower() != ".jsonl":
            suffixes = ", ".join(self.label_suffixes)
            raise TuteeError(f"Cannot write {self.name} as {path.name}. End the name in {suffixes}.")
        write_examples(self, path, examples)
        return Written(len(examples))
