"""What a kind of annotation must provide. Nothing outside a kind's folder branches on its name."""

from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol, runtime_checkable

from tutee.core.data import A, Corpus, Document, Example, Json, Part, Prediction
from tutee.core.label_config import LabelConfig, Targets
from tutee.core.learner import Resources
from tutee.core.scoring import Tally


class Reading(NamedTuple):
    """Choices for reading a file where the file alone does not settle them."""

    column: str | None = None  # The column or key that holds the text.
    tokens: str | None = None  # How running text is split; "whitespace" keeps the user's own tokens.


class PoolItem(NamedTuple):
    document: Document
    columns: Json  # The row's other fields, which go into the task and come back in exports.


class Sample(NamedTuple):
    """The project that `tutee demo` opens."""

    title: str
    pool: Path
    labels: tuple[str, ...] = ()
    labelled: Path | None = None
    facts: Path | None = None


class Editor(Protocol[A]):
    """The kind in Label Studio's editor."""

    interactive: bool  # Whether the editor calls back while the annotator works.
    default_labels: tuple[str, ...] | None  # For a new project that names none; None where the user must.

    def config(self, labels: Sequence[str], unspaced: bool = False) -> str:
        """The labelling config of a new project. It reads `data.text`, whose script may be one without spaces."""

    def made(self, config: LabelConfig) -> bool:
        """Whether this editor's `config` wrote it."""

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


class Kind(Protocol[A]):
    name: str
    metric: str  # The score's name in tables, such as "F1".
    learners: Mapping[str, str]  # Name to "module:attribute", the default first; imported on use.
    editor: Editor[A]
    sample: Sample
    label_suffixes: tuple[str, ...]  # The file types that `write_labelled` writes, the default first.

    def words(self, document: Document) -> Sequence[str]:
        """The words that learners give the encoder for this text. Raises Unusable past the kind's limits."""

    def parts(self, document: Document, value: A) -> list[Part]:
        """The keys of `Prediction.parts`. Two values are the same if their parts are."""

    def tally(self, example: Example[A], guess: A | None, resources: Resources) -> Tally:
        """The kind's metric on one text."""

    def report(self, examples: Sequence[Example[A]], guesses: Sequence[A | None], resources: Resources) -> Json:
        """What `tutee evaluate` prints: at least the keys of `Tally.report`."""

    def near_key(self, document: Document, resources: Resources) -> Hashable:
        """Equal for texts that are near-copies."""

    def to_row(self, document: Document, value: A | None) -> Json:
        """The value's fields in a JSON Lines row."""

    def from_row(self, document: Document, row: Json) -> A:
        """The inverse of `to_row`, losing nothing. Raises Unusable."""

    def describe(self, document: Document, part: Part) -> str:
        """The words that a part covers, for a table cell."""

    def to_cells(self, document: Document, prediction: Prediction[A]) -> dict[str, list[tuple[str, float]]]:
        """A value as a database record: for each column, its entries with their certainties."""

    def to_html(self, document: Document, value: A | None) -> str:
        """The value drawn on its text, all of the user's text escaped."""

    def read_pool(self, path: Path, reading: Reading) -> list[PoolItem]:
        """The texts of any file, labelled or not, in its order."""

    def read_labelled(self, path: Path, reading: Reading) -> Corpus[A]: ...

    def write_labelled(self, path: Path, examples: Sequence[Example[A]]) -> None:
        """Write in the format that the path's suffix names."""


@runtime_checkable
class KnowsRedundancy(Protocol):
    """A kind that can tell more than `near_key` does about which texts need not share a batch."""

    def redundant(self, document: Document, chosen_document: Document, resources: Resources) -> bool:
        """Whether `document` would teach nothing that `chosen_document` does not."""
