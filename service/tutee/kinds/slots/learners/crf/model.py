"""A trained CRF: its chains' spans, put together as predictions."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated

import numpy as np

from tutee.core.data import Document, Evidence, Example, Json, Offsets, Part, Prediction
from tutee.core.learner import Encoder, Resources, Saved
from tutee.formats.options import WORD_LISTS
from tutee.kinds.slots.learners.crf.chain import Chain
from tutee.kinds.slots.learners.crf.chances import span_chances
from tutee.kinds.slots.learners.crf.decoding import choose_spans
from tutee.kinds.slots.learners.crf.features import FeatureBatch, batch_slices, make_batch
from tutee.kinds.slots.learners.crf.labeller import Labeller
from tutee.kinds.slots.learners.crf.lattice import Indices
from tutee.kinds.slots.learners.crf.marks import mark_example
from tutee.kinds.slots.learners.crf.screen import Screen, fit_screen
from tutee.kinds.slots.learners.span_chances import SpanChances
from tutee.kinds.slots.learners.trims import Trims, trimmed
from tutee.kinds.slots.learners.word_lists import WordLists
from tutee.kinds.slots.value import Slots, Span

ARRAYS = ("dense", "keys", "sparse", "transitions")


@dataclass(frozen=True)
class CrfOptions:
    word_lists: Annotated[dict[str, list[str]], WORD_LISTS] = field(default_factory=dict)  # Class name to phrases.
    screen: bool = True  # Whether a model for a file may leave unread the passages that seem to hold nothing.


@dataclass(frozen=True)
class CrfModel:
    chains: tuple[Chain, ...]
    labellers: tuple[Labeller | None, ...]  # One for each chain.
    overlapping: frozenset[tuple[str, str]]  # The labels that did so in the examples, in both orders.
    trims: Trims
    encoder: Encoder | None
    lists: WordLists
    screen: Screen | None = None

    def predict(self, documents: Sequence[Document]) -> list[Prediction[Slots]]:
        if not self.chains:  # It has seen no span, so it has no grounds to be sure that there is none.
            return [Prediction(Slots(), 0.0) for _ in documents]
        batches = (self._batch(documents[run]) for run in batch_slices(documents))
        return [prediction for batch in batches for prediction in self._predict_batch(batch)]

    def span_chances(self, documents: Sequence[Document], asked: Sequence[Sequence[Offsets]]) -> list[SpanChances]:
        found = []
        for run in batch_slices(documents):
            found += span_chances(self.chains, self.labellers, self._batch(documents[run]), asked[run])
        return found

    def screened(self, examples: Sequence[Example[Slots]], resources: Resources) -> CrfModel:
        if self.encoder is None or not resources.typed(CrfOptions).screen:
            return self
        marked = [mark_example(example) for example in examples if example.weight > 0]
        return replace(self, screen=fit_screen(marked, self.lists, resources.seed))

    def _batch(self, documents: Sequence[Document]) -> FeatureBatch:
        return make_batch(documents, self.encoder, self.lists, self.screen.passes if self.screen else None)

    def _predict_batch(self, batch: FeatureBatch) -> list[Prediction[Slots]]:
        found: list[dict[Span, Evidence]] = [{} for _ in batch.documents]
        certainties = np.ones(len(found))
        for chain, labeller in zip(self.chains, self.labellers, strict=True):
            rows, probabilities, of_chain = choose_spans(chain, labeller, batch)
            certainties *= of_chain
            texts, firsts, lasts, tracks = rows.T.tolist()
            labels = [chain.tracks[track].label for track in tracks]
            evidence = map(Evidence, probabilities.tolist(), _reasons(batch, firsts, lasts, labels), strict=True)
            for text, span, why in zip(texts, self._spans(batch, rows, labels), evidence, strict=True):
                found[text][span] = why
        if len(self.chains) > 1:
            found = [self._without_clashes(spans) for spans in found]
        return [
            Prediction(Slots(tuple(spans)), certainty, {Part(span[2], span[:2]): why for span, why in spans.items()})
            for spans, certainty in zip(found, certainties.tolist(), strict=True)
        ]

    def _spans(self, batch: FeatureBatch, rows: Indices, labels: list[str]) -> list[Span]:
        """Turn rows of tokens, as `choose_spans` gives them, into spans of characters."""
        firsts, lasts = batch.offsets[rows[:, 1]], batch.offsets[rows[:, 2]]
        spans = list(map(Span, firsts[:, 0].tolist(), lasts[:, 1].tolist(), labels, strict=True))
        for at, label in enumerate(labels if self.trims else ()):
            if label in self.trims:
                text = batch.documents[rows[at, 0]].text
                spans[at] = trimmed(self.trims, text, label, firsts[at].tolist(), lasts[at].tolist())
        return spans

    def _without_clashes(self, spans: dict[Span, Evidence]) -> dict[Span, Evidence]:
        """Sort the spans. Of two that overlap, though their labels never did in the examples, keep the surer."""
        ordered = sorted(spans)
        beaten = set()
        unfinished: list[Span] = []
        for span in ordered:
            unfinished = [other for other in unfinished if other.end > span.start]
            for other in unfinished:
                if (span.label, other.label) not in self.overlapping:
                    beaten.add(min(span, other, key=spans.__getitem__))
            unfinished.append(span)
        return {span: spans[span] for span in ordered if span not in beaten}

    def save(self) -> Saved:
        meta: Json = {
            "chains": [[list(track) for track in chain.tracks] for chain in self.chains],
            "overlapping": sorted(map(list, self.overlapping)),
            "trims": self.trims,
        }
        arrays = {f"{name}_{n}": getattr(chain, name) for n, chain in enumerate(self.chains) for name in ARRAYS}
        for n, labeller in enumerate(self.labellers):
            arrays |= {f"{name}_{n}": array for name, array in (labeller._asdict() if labeller else {}).items()}
        if self.screen:
            meta["screen"] = self.screen.least
            arrays |= {f"{name}_screen": getattr(self.screen.chain, name) for name in ARRAYS}
        return Saved(meta, arrays)


def _reasons(batch: FeatureBatch, firsts: list[int], lasts: list[int], labels: list[str]) -> list[str]:
    listed = set(batch.listed)
    return [f"in the word list {run[2]}" if run in listed else "" for run in zip(firsts, lasts, labels, strict=True)]
