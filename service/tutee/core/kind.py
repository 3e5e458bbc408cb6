"""What a kind of annotation must provide."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol, runtime_checkable

from tutee.core.data import Document, Example, Json, Part, Prediction
from tutee.core.label_config import LabelConfig, Targets
from tutee.core.learner import Resources


class Reading(NamedTuple):
    """Choices for reading a file where the file alone does not settle them."""

    column: str | None = None  # The column or key that holds the text.
    tokens: str | None = None  # How running text is split; "whitespace" keeps the user's own tokens.
    format: str | None = None  # One of `formats.detection.FORMAT_NAMES`; by default the file is looked at.
    encoding: str | None = None  # By default UTF-8.
    spans_from: Sequence[str] | None = None  # The columns that hold the spans or tags, where several could.
    tag_names: Sequence[str] | None = None  # The tags that the numbers 0, 1, 2 and so on stand for.
    skip_empty: bool | None = None  # Whether a text with nothing marked on it counts as unlabelled.


class PoolItem(NamedTuple):
    document: Document
    columns: Json  # The row's other fields, which go into the task and come back in exports.


class Sample(NamedTuple):
    """The project that `tutee demo` opens."""

    title: str
    pool: Path
    labels: tuple[str, ...] = ()
    labelled: Path | None = None
    options: Mapping[str, object] = {}  # As a user would give them.


class Editor[A](Protocol):
    """The kind in Label Studio's editor."""

    interactive: bool  # Whether the editor calls back while the annotator works.
    default_labels: tuple[str, ...] | None  # For a new project that names none; None where the user must.

    def config(self, labels: Sequence[str], unspaced: bool = False) -> str:
        """The labelling config of a new project. It reads `data.text`, whose script may be one without spaces."""

    def made(self, config: LabelConfig) -> bool:
        """Whether a labelling config is one that this editor's `config` wrote."""

    def targets(self, config: LabelConfig, learned: Sequence[str] = ()) -> Targets:
        """What to learn. The controls `learned` so far stay among them. Raises TuteeError if there is nothing."""

    def to_result(
        self, targets: Targets, document: Document, prediction: Prediction[A] | None, resources: Resources
    ) -> list[Json]:
        """A prediction's `result`, with only labels that the targets have. None asks for no suggestion."""

    def from_result(self, targets: Targets, document: Document, result: Sequence[Json]) -> A:
        """The value in an annotation's `result`. Raises Unusable, whatever is wrong with it."""

    def check(self, targets: Targets, document: Document, result: Sequence[Json], resources: Resources) -> list[Json]:
        """The reply to an interactive call that holds `result`."""


@runtime_checkable
class ShowsExamples(Protocol):
    """An editor that shows labelled examples beside a task."""

    def examples_for(
        self, targets: Targets, examples: Sequence[Example[Any]], resources: Resources
    ) -> Callable[[Document], list[tuple[Json, list[Document]]]]:
        """What gives a text's further items of a result, each with the texts that it shows."""


class Kind[A](Protocol):
    """A sort of annotation, whose values have the type `A`. `tutee.kinds.base.BaseKind` builds the rest on this."""

    name: str
    editor: Editor[A]

    @abstractmethod
    def words(self, document: Document) -> Sequence[str]:
        """The words that learners give the encoder for this text. Raises Unusable past the kind's limits."""

    @abstractmethod
    def parts(self, document: Document, value: A) -> list[Part]:
        """The keys of `Prediction.parts`. Two values are the same if their parts are."""

    @abstractmethod
    def to_row(self, document: Document, value: A | None) -> Json:
        """The value's fields in a JSON Lines row."""

    @abstractmethod
    def from_row(self, document: Document, row: Json) -> A:
        """The inverse of `to_row`, losing nothing. Raises Unusable."""


@runtime_checkable
class KnowsRedundancy(Protocol):
    """A kind that can tell more than `near_key` does about which texts need not share a batch."""

    def teaching_words(self, document: Document, resources: Resources) -> frozenset[str]:
        """The words that a text can teach. It is redundant beside a text that has them all."""


class MergesParts[A](Protocol):
    """A kind whose values several people can build together, part by part. Other kinds' values are merged whole."""

    def from_parts(self, document: Document, parts: Sequence[Part], values: Sequence[A]) -> A:
        """The value with these parts, of which no two are rivals. Each comes from one of the `values`."""

    def are_rivals(self, one: Part, other: Part) -> bool:
        """Whether at most one of two parts can be right, given that nobody has marked both."""

    def has_say(self, value: A, part: Part) -> bool:
        """Whether a value that lacks a part says that it is wrong, as a question that was left blank does not."""

    def describe(self, document: Document, part: Part) -> str:
        """The words that a part covers."""


class GivenAnswer(NamedTuple):
    question: str
    subject: Hashable  # What on the text it was asked of.
    parts: frozenset[Part]


@runtime_checkable
class AsksQuestions(Protocol):
    """A kind whose values may answer questions, on which agreement is measured by Krippendorff's alpha."""

    def given_answers(self, value: Any) -> Iterable[GivenAnswer]: ...
