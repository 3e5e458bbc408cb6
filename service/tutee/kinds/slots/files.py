"""The slots in a row of a file. `other_tools.py` brings other tools' rows into this shape."""

import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from tutee.core.data import Corpus, Document, Json, Problem
from tutee.core.errors import Unlabelled, Unusable
from tutee.formats.annotations import quote_of
from tutee.formats.columns import plain
from tutee.formats.quotes import Quoted, align
from tutee.formats.tags import chunks, is_chunk_tag
from tutee.kinds.slots.row_fields import read_choices, read_relations
from tutee.kinds.slots.span_shapes import as_spans, holds_spans
from tutee.kinds.slots.spans import checked_offsets, cut_words, trimmed
from tutee.kinds.slots.templates import from_template, missing_fillers, to_template
from tutee.kinds.slots.value import Slots, Span, sorted_choices

LABEL_FIELDS = ("spans", "entities", "label", "labels", "ner_tags", "template", "choices", "relations")


def is_label(name: str, value: object) -> bool:
    """Whether a row's field holds a label, which it does only as a list or an object."""
    return isinstance(value, list | dict) and (
        plain(name) in LABEL_FIELDS or (name != "teacher" and holds_spans(value))
    )


def to_row(document: Document, value: Slots) -> Json:
    """The value's fields in a row. What is unknown has no key."""
    row: Json = {}
    if value.spans_known and value.fillers is None:
        row["spans"] = [span._asdict() for span in value.spans]
    if value.spans_known:
        row |= to_template(document, value)
    if value.only_spans:
        return row
    numbers = {span: number for number, span in enumerate(value.spans)}
    if value.relations is not None:
        row["relations"] = [
            {"from": numbers[source], "to": numbers[target], "label": label}
            for source, target, label in value.relations
        ]
    for (question, span), answers in value.choices:
        holder = row["spans"][numbers[span]] if span else row
        holder.setdefault("choices", {})[question] = list(answers)
    return row if row else {"choices": {}}


def from_row(document: Document, row: Json) -> Slots:
    """Read the value in a row. Raises Unusable."""
    given = {plain(name): value for name, value in row.items()}
    if given.get("answer") in ("reject", "ignore"):  # Prodigy keeps the spans that a person turned down.
        raise Unlabelled(f"Its answer is {given['answer']!r}.")
    answers = read_choices(given.get("choices"), None)
    if isinstance(given.get("ner_tags"), list) and not isinstance(given.get("spans"), list):
        return Slots(trimmed(document, _tagged(document, given["ner_tags"])), choices=sorted_choices(answers))
    if isinstance(given.get("spans"), list):
        items = as_spans(given["spans"], document.text)
        listed = _listed(document, items)
        for item, spans in zip(items, listed, strict=True):
            for span in spans:
                answers |= read_choices(item.get("choices"), span)
        relations = read_relations(given.get("relations"), items, listed)
        return Slots(tuple(sorted(set(chain.from_iterable(listed)))), None, relations, sorted_choices(answers))
    if given.get("spans"):
        raise Unusable(f"`spans` must be a JSON list, not {given['spans']!r:.60}.")
    if given.get("template") not in (None, ""):
        filled = from_template(document, given["template"], given.get("alternatives"))
        return replace(filled, choices=sorted_choices(answers))
    if isinstance(given.get("choices"), dict):
        return Slots(choices=sorted_choices(answers), spans_known=False)
    if unknown := [name for name, value in row.items() if value and plain(name) in (*LABEL_FIELDS, "annotations")]:
        raise Unusable(f"Its `{unknown[0]}` holds no spans in a shape that tutee knows: {row[unknown[0]]!r:.60}.")
    raise Unlabelled("It has no `spans` and no `template`, nor any `choices`.")


def remarks(document: Document, value: Slots) -> list[str]:
    return cut_words(document, value.spans) + (missing_fillers(document, value.fillers) if value.fillers else [])


def with_one_spelling(corpus: Corpus[Slots], where: str) -> Corpus[Slots]:
    """Give labels that were typed in several ways, such as `City` and `city`, the commonest, and report it."""
    counts = Counter(label for example in corpus.examples for label in _labels(example.value))
    usual = {_label_key(label): label for label, _ in reversed(counts.most_common())}
    renamed = {label: usual[_label_key(label)] for label in counts if usual[_label_key(label)] != label}
    if not renamed:
        return corpus
    examples = [replace(example, value=example.value.renamed(renamed)) for example in corpus.examples]
    notes = [
        Problem(where, f"The label {old!r} is read as {new!r}. Rename it if they differ.")
        for old, new in renamed.items()
    ]
    return replace(corpus, examples=examples, problems=corpus.problems + notes)


def _labels(value: Slots) -> list[str]:
    return [part.label for part in value.parts] + [slot for slot, _ in value.fillers or ()]


def _label_key(label: str) -> str:
    return unicodedata.normalize("NFKC", label).casefold().strip(" .")


def _tagged(document: Document, tags: list[Any]) -> Iterator[Span]:
    """The spans of a list of tags, or of a list of such lists."""
    if tags and all(isinstance(layer, list) and layer and isinstance(layer[0], str) for layer in tags):
        yield from chain.from_iterable(_tagged(document, layer) for layer in tags)
        return
    if document.tokens is None or len(tags) != len(document.tokens) or not all(map(is_chunk_tag, tags)):
        raise Unusable(f"Expected spans, or `tokens` with a tag such as O or B-city for each, but found {tags!r:.60}.")
    for first, stop, label in chunks(tags):
        yield Span(document.tokens[first][0], document.tokens[stop - 1][1], label)


def _listed(document: Document, items: list[Any]) -> list[list[Span]]:
    """The spans of each item, which has one for each of its labels."""
    quoted, labels = [], []
    for number, item in enumerate(items):
        if not isinstance(item, dict) or "start" not in item or "end" not in item:
            raise Unusable(f'A span must look like {{"start": 0, "end": 4, "label": "city"}}, not {item!r:.60}.')
        start, end = item["start"], item["end"]
        if type(start) is not int or type(end) is not int:
            checked_offsets(document, start, end)  # Raises.
        named = item.get("label")
        for label in named if isinstance(named, list) and named else [named]:
            if not isinstance(label, str) or not label.strip():
                raise Unusable(f"The span {start}-{end} needs a `label` that is a name, not {label!r:.30}.")
            quoted.append(Quoted(start, end, quote_of(item)))
            labels.append((number, label.strip()))
    listed: list[list[Span]] = [[] for _ in items]
    for place, (number, label) in zip(align(document.text, quoted), labels, strict=True):
        listed[number] += trimmed(document, [Span(*checked_offsets(document, *place), label)])
    return listed
