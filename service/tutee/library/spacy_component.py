"""A model as a spaCy pipeline component: `nlp.add_pipe("tutee", config={"model": "jobs.tutee"})`.

spaCy imports this module through an entry point whenever it makes a pipeline, so the rest of tutee is imported late.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import filter_spans, minibatch

import tutee


class Component:
    """Puts the predicted row in `doc._.tutee`, its spans in `doc.spans[name]`, and those that fit in `doc.ents`."""

    def __init__(self, name: str, path: str) -> None:
        self.name = name
        self._path = Path(path)
        if not Doc.has_extension("tutee"):
            Doc.set_extension("tutee", default=None)

    @cached_property
    def _model(self) -> tutee.Model:
        """The model. It loads on first use, since a saved pipeline has its own copy in place of its config's file.

        spaCy looks for an attribute called `model` while it builds a pipeline, which would load it too soon.
        """
        return tutee.load(self._path)

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, stream: Iterable[Doc], batch_size: int = 256) -> Iterator[Doc]:
        for docs in minibatch(stream, batch_size):
            for doc, prediction in zip(docs, self._model.predict([doc.text for doc in docs]), strict=True):
                doc._.tutee = row = prediction.to_dict()
                found = (
                    doc.char_span(span["start"], span["end"], span["label"], alignment_mode="expand")
                    for span in row.get("spans", ())
                )
                doc.spans[self.name] = spans = [span for span in found if span]
                if spans:  # Entities cannot overlap. Those of earlier components stay.
                    free = [span for span in spans if not any(token.ent_type for token in span)]
                    doc.set_ents(filter_spans(free), default="unmodified")
                yield doc

    def to_disk(self, path: Path, **options: Any) -> None:
        self._model.save(path / "model.tutee")

    def from_disk(self, path: Path, **options: Any) -> Component:
        self._model = tutee.load(path / "model.tutee")
        return self


@Language.factory("tutee", assigns=["doc.ents", "doc.spans", "doc._.tutee"])  # type: ignore[untyped-decorator]
def make_component(nlp: Language, name: str, model: str) -> Component:
    return Component(name, model)
