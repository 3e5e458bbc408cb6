"""The forms kind: a question's value is a Prolog term."""

from collections.abc import Hashable, Sequence
from html import escape
from pathlib import Path

from tutee.core.data import Corpus, Document, Example, Json, Part, Prediction
from tutee.core.errors import TuteeError, Unlabelled, Unusable
from tutee.core.kind import Editor, PoolItem, Reading, Sample
from tutee.core.learner import Resources
from tutee.core.scoring import Tally
from tutee.formats.labelled import corpus_of, pool_of
from tutee.formats.tables import TABLE_SUFFIXES, write_table
from tutee.formats.text import write_text
from tutee.kinds.base import BaseKind, Certainties, Written
from tutee.kinds.forms import metric, pairs, rewriting
from tutee.kinds.forms.checking import unknown_predicates
from tutee.kinds.forms.editor import FormEditor
from tutee.kinds.forms.equivalence import WHOLE, all_parts
from tutee.kinds.forms.files import questions_format, read_questions
from tutee.kinds.forms.nearest import masked_words
from tutee.kinds.forms.options import FormsOptions, facts_of
from tutee.kinds.forms.printing import show
from tutee.kinds.forms.reading import read_form
from tutee.kinds.forms.terms import Term
from tutee.kinds.forms.words import question_words

_SAMPLES = Path(__file__).parent / "samples"


class FormsKind(BaseKind[Term]):
    name = "forms"
    metric = "Accuracy"
    default_learner = "beam"
    options = FormsOptions
    editor: Editor[Term] = FormEditor()
    sample = Sample(
        title="Questions for a library",
        pool=_SAMPLES / "questions.jsonl",
        labelled=_SAMPLES / "examples.jsonl",
        options={"facts": _SAMPLES / "library.pl"},
    )
    label_suffixes: tuple[str, ...] = (".jsonl", ".pl", *TABLE_SUFFIXES)

    def words(self, document: Document) -> Sequence[str]:
        if not (words := question_words(document)):
            raise Unusable("Its text has no words.")
        return words

    def parts(self, document: Document, value: Term) -> list[Part]:
        return all_parts(value)

    def tally(self, example: Example[Term], guess: Term | None, resources: Resources) -> Tally:
        return metric.tally(example.value, guess, facts_of(resources))

    def report(self, examples: Sequence[Example[Term]], guesses: Sequence[Term | None], resources: Resources) -> Json:
        return metric.report([example.value for example in examples], guesses, facts_of(resources))

    def rejected(self, examples: Sequence[Example[Term]], resources: Resources) -> dict[int, str]:
        faults = unknown_predicates([example.value for example in examples], facts_of(resources))
        return {at: f"{fault} The form is not learned from until it is mended." for at, fault in faults.items()}

    def near_key(self, document: Document, resources: Resources) -> Hashable:
        """Give one key to questions that differ only in the database's names, punctuation or letter case."""
        return " ".join(masked_words(document, facts_of(resources)))

    def teaching_words(self, document: Document, resources: Resources) -> frozenset[str]:
        """A question's words, with one word for all of the database's names (Thompson, Califf and Mooney, 1999)."""
        return frozenset(masked_words(document, facts_of(resources)))

    def to_row(self, document: Document, value: Term | None) -> Json:
        return {"form": None if value is None else show(value)}

    def from_row(self, document: Document, row: Json) -> Term:
        if not isinstance(text := row.get("form"), str):
            raise Unlabelled("It has no `form`. Give the Prolog term as text, under that key or column.")
        return read_form(text)

    def describe(self, document: Document, part: Part) -> str:
        return document.text if part.label == WHOLE else str(part.place)

    def spelled_out(self, document: Document, value: Term) -> list[str]:
        return [show(value)]

    pieces = staticmethod(rewriting.pieces)

    def to_cells(self, document: Document, prediction: Prediction[Term]) -> dict[str, list[tuple[str, float]]]:
        return {"form": [] if prediction.value is None else [(show(prediction.value), prediction.certainty)]}

    def to_html(self, document: Document, value: Term | None) -> str:
        form = "" if value is None else f"<br><code>{escape(show(value))}</code>"
        return f'<p class="form"><span dir="auto">{escape(document.text)}</span>{form}</p>'

    def read_pool(self, path: Path, reading: Reading) -> list[PoolItem]:
        rows, problems = read_questions(path, reading)
        if problems:
            raise TuteeError("{}: {}".format(*problems[0]))
        has_forms = any("form" in row.fields for row in rows)
        return pool_of(rows, written=["form", "answer"] if has_forms else [])  # A form's answer would give it away.

    def read_labelled(self, path: Path, reading: Reading) -> Corpus[Term]:
        rows, problems = read_questions(path, reading)
        corpus = corpus_of(self, rows)
        return Corpus(corpus.examples, problems + corpus.problems, problems + corpus.lost)

    def format_of(self, path: Path, reading: Reading) -> str:
        return questions_format(path, reading)

    def write_labelled(self, path: Path, examples: Sequence[Example[Term]], certainties: Certainties = ()) -> Written:
        suffix = path.suffix.lower()
        if suffix in pairs.SUFFIXES:
            write_text(path, pairs.pairs_text(examples))
        elif suffix in TABLE_SUFFIXES:
            write_table(path, [{"id": e.document.id, "text": e.document.text, "form": show(e.value)} for e in examples])
        else:
            return super().write_labelled(path, examples)
        return Written(len(examples))


FORMS = FormsKind()
