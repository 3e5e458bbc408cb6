"""The slots kind."""

from collections.abc import Mapping, Sequence
from html import escape
from itertools import pairwise
from pathlib import Path

from tutee.core.data import Corpus, Document, Evidence, Example, Json, Part, Prediction
from tutee.core.errors import TuteeError
from tutee.core.kind import Editor, PoolItem, Reading, Sample
from tutee.core.learner import Resources
from tutee.core.scoring import Tally
from tutee.formats.labelled import corpus_of, pool_of, write_examples
from tutee.formats.rows import read_rows
from tutee.formats.text import write_text
from tutee.kinds.base import BaseKind
from tutee.kinds.slots import files
from tutee.kinds.slots.conll import to_conll
from tutee.kinds.slots.editor import SlotsEditor
from tutee.kinds.slots.limits import checked_words
from tutee.kinds.slots.slot_columns import with_slot_columns
from tutee.kinds.slots.templates import filler_parts
from tutee.kinds.slots.value import Slots


class SlotsKind(BaseKind[Slots]):
    name = "slots"
    default_learner = "crf"
    editor: Editor[Slots] = SlotsEditor()
    sample = Sample(
        title="Job postings",
        pool=Path(__file__).parent / "samples" / "postings.jsonl",
        labels=("title", "company", "location", "salary", "skill", "experience"),
    )
    label_suffixes: tuple[str, ...] = (".jsonl", ".conll")

    def words(self, document: Document) -> Sequence[str]:
        return checked_words(document)

    def parts(self, document: Document, value: Slots) -> list[Part]:
        return [Part(label, (start, end)) for start, end, label in value.spans]

    def tally(self, example: Example[Slots], guess: Slots | None, resources: Resources) -> Tally:
        """Exact spans; against a filled template, distinct fillers. Slots that the annotator lacked do not count."""
        document, value = example.document, example.value
        guess = guess or Slots()
        if value.fillers is None:
            sides = self.parts(document, value), self.parts(document, guess)
        else:
            sides = filler_parts(document, value.fillers, guess.spans)
        return Tally.of(*sides).among(example.known_labels)

    def to_row(self, document: Document, value: Slots | None) -> Json:
        return files.to_row(document, value or Slots())

    def from_row(self, document: Document, row: Json) -> Slots:
        return files.from_row(document, row)

    def renamed(self, value: Slots, names: Mapping[str, str]) -> Slots:
        return files.with_names(value, names)

    def describe(self, document: Document, part: Part) -> str:
        return document.text[slice(*part.place)] if isinstance(part.place, tuple) else str(part.place)

    def to_cells(self, document: Document, prediction: Prediction[Slots]) -> dict[str, list[tuple[str, float]]]:
        """Each distinct filler once, with the certainty of its surest mention."""
        cells: dict[str, dict[str, float]] = {}
        for part in self.parts(document, prediction.value or Slots()):
            certainty = prediction.parts.get(part, Evidence(prediction.certainty)).certainty
            fillers, filler = cells.setdefault(part.label, {}), self.describe(document, part)
            fillers[filler] = max(certainty, fillers.get(filler, 0.0))
        return {label: list(fillers.items()) for label, fillers in cells.items()}

    def to_html(self, document: Document, value: Slots | None) -> str:
        """A <mark> for each stretch under the same spans, as spans may cross, and each label where its span ends."""
        spans = list(reversed(value.spans)) if value else []
        edges = sorted({0, len(document.text), *(edge for span in spans for edge in span[:2])})
        pieces, covering = [], []
        for start, end in pairwise(edges):
            while spans and spans[-1].start == start:
                covering.append(spans.pop())
            piece = escape(document.text[start:end])
            if covering:
                names = "".join(f"<small>{escape(span.label)}</small>" for span in covering if span.end == end)
                piece = f'<mark title="{escape(", ".join(span.label for span in covering))}">{piece}{names}</mark>'
            pieces.append(piece)
            covering = [span for span in covering if span.end > end]
        return f'<p class="slots" dir="auto">{"".join(pieces)}</p>'

    def read_pool(self, path: Path, reading: Reading) -> list[PoolItem]:
        return pool_of(read_rows(path, reading), files.LABEL_FIELDS)

    def read_labelled(self, path: Path, reading: Reading) -> Corpus[Slots]:
        rows, notices = with_slot_columns(read_rows(path, reading), path.name)
        corpus = corpus_of(self, rows, files.remarks)
        corpus.problems += notices
        return files.with_one_spelling(corpus, path.name)

    def write_labelled(self, path: Path, examples: Sequence[Example[Slots]]) -> None:
        match path.suffix.lower():
            case ".jsonl":
                write_examples(self, path, examples)
            case ".conll":
                write_text(path, to_conll(examples))
            case _:
                raise TuteeError(f"Cannot write slots as {path.name}. End the name in .jsonl or .conll.")


SLOTS = SlotsKind()
