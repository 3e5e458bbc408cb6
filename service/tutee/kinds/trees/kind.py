"""The trees kind."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from html import escape
from pathlib import Path
from typing import cast

import numpy as np

from tutee.core.data import Corpus, Document, Evidence, Example, Json, Offsets, Part, Prediction, Problem
from tutee.core.errors import TuteeError, Unusable
from tutee.core.kind import Editor, PoolItem, Reading, Sample
from tutee.core.learner import Learner, Model, Resources
from tutee.core.lessons import Lessons
from tutee.core.schema import Schema
from tutee.core.scoring import Tally
from tutee.formats.labelled import corpus_of, pool_of
from tutee.formats.text import write_text
from tutee.kinds.base import BaseKind, Certainties, Written
from tutee.kinds.notice import with_notice
from tutee.kinds.trees import files, merging, metric, rewriting, rows
from tutee.kinds.trees.config import PENN_LABELS, tree_config
from tutee.kinds.trees.editor import TreeEditor
from tutee.kinds.trees.lessons import tree_lessons
from tutee.kinds.trees.options import TreesOptions
from tutee.kinds.trees.penn import to_brackets
from tutee.kinds.trees.tagset import with_tags_of
from tutee.kinds.trees.tokens import document_of, offsets_of, plain_words_of
from tutee.kinds.trees.value import Tree

_SAMPLES = Path(__file__).parent / "samples"


class TreesKind(BaseKind[Tree]):
    name = "trees"
    default_learner = "span"
    options = TreesOptions
    editor: Editor[Tree] = TreeEditor()
    sample = Sample(
        title="Island treebank",
        pool=_SAMPLES / "sentences.txt",
        labels=tuple(PENN_LABELS),
        labelled=_SAMPLES / "trees.mrg",
    )
    label_suffixes: tuple[str, ...] = (".mrg", ".jsonl")

    def schema(self, resources: Resources, examples: Sequence[Example[Tree]]) -> Schema:
        return with_tags_of(resources.schema, (example.value for example in examples))

    def new_config(self, labels: Sequence[str], unspaced: bool, schema: Schema) -> str:
        return with_notice(tree_config(labels, schema))

    def fit(
        self,
        learner: Learner[Tree],
        examples: Sequence[Example[Tree]],
        previous: Model[Tree] | None,
        resources: Resources,
    ) -> Model[Tree]:
        options = resources.typed(TreesOptions)
        return learner.fit([replace(one, value=options.applied(one.value)) for one in examples], previous, resources)

    def words(self, document: Document) -> Sequence[str]:
        return plain_words_of(document)

    def parts(self, document: Document, value: Tree) -> list[Part]:
        return value.parts()

    def from_parts(self, document: Document, parts: Sequence[Part], values: Sequence[Tree]) -> Tree:
        return merging.from_parts(parts, values)

    are_rivals = staticmethod(merging.are_rivals)

    def has_say(self, value: Tree, part: Part) -> bool:
        return True

    def lessons(self, examples: Sequence[Example[Tree]], resources: Resources, rng: np.random.Generator) -> Lessons:
        return Lessons(tree_lessons(examples), [])

    def tally(self, example: Example[Tree], guess: Tree | None, resources: Resources) -> Tally:
        return metric.tally(example.value, guess).among(example.known_labels)

    def report(self, examples: Sequence[Example[Tree]], guesses: Sequence[Tree | None], resources: Resources) -> Json:
        return metric.report([example.value for example in examples], guesses)

    def deciding_words(self, document: Document, parts: Sequence[Part]) -> list[list[tuple[int, int]]]:
        """A bracket's first word counts twice, and its last word once. A tag has only its own word."""
        places = (cast("int | tuple[int, int]", part.place) for part in parts)
        ends = ((place, place + 1) if isinstance(place, int) else place for place in places)
        return [[(start, start + 1), (start, start + 1), (end - 1, end)] for start, end in ends]

    def to_row(self, document: Document, value: Tree | None) -> Json:
        return rows.to_row(value)

    def from_row(self, document: Document, row: Json) -> Tree:
        return rows.from_row(document, row)

    def renamed(self, value: Tree, names: Mapping[str, str]) -> Tree:
        phrases = (phrase._replace(label=names.get(phrase.label, phrase.label)) for phrase in value.constituents)
        return replace(value, constituents=tuple(phrases))

    def describe(self, document: Document, part: Part) -> str:
        start, end = _words_under(part)
        offsets = offsets_of(document)
        return document.text[offsets[start][0] : offsets[end - 1][1]]

    def fine_parts(self, document: Document, value: Tree) -> list[Part]:
        return [*value.parts(), *value.tag_parts()]

    def words_under(self, document: Document, parts: Sequence[Part]) -> list[Offsets | None]:
        return [_words_under(part) for part in parts]

    def spelled_out(self, document: Document, value: Tree) -> list[str]:
        chains: dict[Offsets, list[str]] = {}
        for start, end, label, functions in value.constituents:
            chains.setdefault((start, end), []).insert(0, "-".join([label, *functions]))
        named = [*(Part(" over ".join(chain), place) for place, chain in chains.items()), *value.tag_parts()]
        return [f"{part.label} “{self.describe(document, part)}”" for part in named]

    pieces = staticmethod(rewriting.pieces)

    def to_cells(self, document: Document, prediction: Prediction[Tree]) -> dict[str, list[tuple[str, float]]]:
        """Make a column of phrases for each label, in reading order."""
        cells: dict[str, list[tuple[str, float]]] = {}
        for constituent in sorted(prediction.value.constituents if prediction.value else (), key=lambda c: c.start):
            part = constituent.part
            certainty = prediction.parts.get(part, Evidence(prediction.certainty)).certainty
            cells.setdefault(part.label, []).append((self.describe(document, part), certainty))
        return cells

    def to_html(self, document: Document, value: Tree | None) -> str:
        """Write nested spans, which the dashboard's style sheet draws as a tree."""
        pieces = [f'<span class="word">{escape(word)}</span>' for word in (value.words if value else [document.text])]
        for start, end, label, _ in value.constituents if value else ():
            pieces[start] = f'<span class="node"><small>{escape(label)}</small><span class="children">{pieces[start]}'
            pieces[end - 1] += "</span></span>"
        return f'<div class="tree" dir="auto">{" ".join(pieces)}</div>'

    def read_pool(self, path: Path, reading: Reading) -> list[PoolItem]:
        contents = files.read_contents(path, reading)
        if contents.problems:
            raise TuteeError("{}: {}".format(*contents.problems[0]))
        documents = [document_of(str(number), tree.words) for number, (_, tree) in enumerate(contents.trees, 1)]
        return [PoolItem(document, {}) for document in documents] + pool_of(
            contents.rows, [rows.WHOLE_LABELS], ["tree"]
        )

    def read_labelled(self, path: Path, reading: Reading) -> Corpus[Tree]:
        contents = files.read_contents(path, reading)
        examples, problems = [], contents.problems
        for number, (where, tree) in enumerate(contents.trees, 1):
            try:
                self.words(document := document_of(str(number), tree.words))
                examples.append(Example(document, tree))
            except Unusable as error:
                problems.append(Problem(where, str(error)))
        of_rows = corpus_of(self, contents.rows)
        left_out = [Problem(where, f"{cause} It is left out.") for where, cause in problems]
        return Corpus(examples + of_rows.examples, left_out + of_rows.problems, left_out + of_rows.lost)

    def format_of(self, path: Path, reading: Reading) -> str:
        return "Penn brackets" if files.holds_treebanks(path, reading) else super().format_of(path, reading)

    def write_labelled(self, path: Path, examples: Sequence[Example[Tree]], certainties: Certainties = ()) -> Written:
        if path.suffix.lower() not in (*files.TREEBANK_SUFFIXES, ".txt"):
            return super().write_labelled(path, examples)
        write_text(path, "".join(f"{to_brackets(example.value)}\n" for example in examples))
        return Written(len(examples))


def _words_under(part: Part) -> Offsets:
    return (part.place, part.place + 1) if isinstance(part.place, int) else cast("Offsets", part.place)


TREES = TreesKind()
