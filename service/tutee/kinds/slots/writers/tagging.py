"""Spans as a tag for each word, which holds no overlap and cannot say that a label is unknown."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, pairwise, repeat
from typing import NamedTuple

from tutee.core.data import Document, Evidence, Example, Offsets, Part
from tutee.formats.tags import Chunk
from tutee.kinds.base import Certainties
from tutee.kinds.slots.value import Slots, Span
from tutee.text.tokens import offsets_of


class Tagged(NamedTuple):
    example: Example[Slots]
    tokens: tuple[Offsets, ...]  # The document's, split wherever a span starts or ends inside one.
    chunks: list[Chunk]  # The spans that were kept where some overlap.
    whole: bool  # Whether every word outside the spans is known to be outside.

    @property
    def words(self) -> list[str]:
        return [self.example.document.text[start:end] for start, end in self.tokens]

    @property
    def tags(self) -> list[str]:
        tags = ["O"] * len(self.tokens)
        for first, stop, label in self.chunks:
            tags[first:stop] = [f"B-{label}", *[f"I-{label}"] * (stop - first - 1)]
        return tags

    @property
    def parts_of_speech(self) -> tuple[str, ...] | None:
        document = self.example.document
        return document.tags if self.tokens == document.tokens else None


def tagged(examples: Sequence[Example[Slots]], certainties: Certainties) -> list[Tagged]:
    texts = []
    given = chain(certainties, repeat({}))
    for example, whole, evidence in zip(examples, has_all_spans(examples), given, strict=False):
        tokens = tuple(_split_at_edges(example.document, example.value.spans))
        texts.append(Tagged(example, tokens, _surest(example.value.spans, tokens, evidence), whole))
    return texts


def has_all_spans(examples: Sequence[Example[Slots]]) -> list[bool]:
    """For each example, whether it was asked about every label that any of them has a span of."""
    labels = {span.label for example in examples for span in example.value.spans}
    return [
        one.value.spans_known
        and (one.known_labels is None or labels <= one.known_labels)
        and not any(dispute.place for dispute in one.disputes)
        for one in examples
    ]


def overlap_notes(texts: Sequence[Tagged], lost_from: str) -> list[str]:
    lost = sum(len(text.example.value.spans) - len(text.chunks) for text in texts)
    kept = "Of spans that overlap, the surer is kept, or else the longer"
    return [f"{kept}: {lost:,} are left out of {lost_from}."] if lost else []


def partial_notes(count: int, format_name: str) -> list[str]:
    """The note on texts that are left out because a format would show their unknown spans as absent."""
    note = f"{count:,} texts say nothing about some or all of the spans' labels. {format_name} cannot show that"
    return [f"{note}, so they are left out. A .jsonl file holds them."] if count else []


def _split_at_edges(document: Document, spans: Sequence[Span]) -> Iterator[Offsets]:
    edges = sorted({edge for start, end, _ in spans for edge in (start, end)})
    for start, end in offsets_of(document):
        inside = edges[bisect_right(edges, start) : bisect_left(edges, end)]
        for first, stop in pairwise([start, *inside, end]):
            piece = document.text[first:stop]
            if piece.strip():
                yield stop - len(piece.lstrip()), first + len(piece.rstrip())


def _surest(spans: Sequence[Span], tokens: Sequence[Offsets], evidence: Mapping[Part, Evidence]) -> list[Chunk]:
    starts, taken, kept = [start for start, _ in tokens], bytearray(len(tokens)), []
    for span in sorted(spans, key=lambda one: (-evidence.get(one.part, Evidence(1.0)).certainty, one.start - one.end)):
        first, stop = bisect_left(starts, span.start), bisect_left(starts, span.end)
        if first < stop and taken.find(1, first, stop) < 0:
            taken[first:stop] = b"\1" * (stop - first)
            kept.append((first, stop, span.label))
    return sorted(kept)
