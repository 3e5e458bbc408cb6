"""The slots in a row of a file, as tutee and other tools write them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from tutee.core.data import Corpus, Document, Json, Problem
from tutee.core.errors import Unusable
from tutee.formats.annotations import quote_of
from tutee.formats.columns import plain
from tutee.formats.conll import chunks, is_chunk_tag
from tutee.formats.quotes import Quoted, align
from tutee.kinds.slots.row_fields import read_choices, read_relations
from tutee.kinds.slots.spans import checked_offsets, cut_words, trimmed
from tutee.kinds.slots.templates import from_template, missing_fillers, to_template
from tutee.kinds.slots.value import Slots, Span, sorted_choices

_SPAN_FIELDS = ("spans", "entities", "label", "labels")  # Ours and Prodigy's, spaCy's, doccano's.
LABEL_FIELDS = (*_SPAN_FIELDS, "ner_tags", "template", "choices", "relations")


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
    """Read the value in a row, in tutee's own shape or another tool's. Raises Unusable."""
    given = {plain(name): value for name, value in row.items()}
    if given.get("answer") in ("reject", "ignore"):  # Prodigy keeps the spans that a person turned down.
        raise Unusable(f"Its answer is {given['answer']!r}.")
    answers = read_choices(given.get("choices"), None)
    names = ("spans",) if "template" in given else (*_SPAN_FIELDS, "ner_tags")
    items = next((given[name] for name in names if isinstance(given.get(name), list)), None)
    if items and isinstance(items[0], str | int):
        return Slots(trimmed(document, _tagged(document, items)), choices=sorted_choices(answers))
    if items is not None:
        listed = _listed(document, items)
        for item, spans in zip(items, listed, strict=True):
            for span in spans if isinstance(item, dict) else ():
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
    raise Unusable(
        "It has no `spans` and no `template`, nor any `choices`; write `[]` as the spans of a text that fills no slot."
    )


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
    return Corpus(examples, corpus.problems + notes)


def _labels(value: Slots) -> list[str]:
    return [span.label for span in value.spans] + [slot for slot, _ in value.fillers or ()]


def _label_key(label: str) -> str:
    return unicodedata.normalize("NFKC", label).casefold().strip(" .")


def _tagged(document: Document, tags: list[Any]) -> Iterator[Span]:
    if document.tokens is None or len(tags) != len(document.tokens) or not all(map(is_chunk_tag, tags)):
        raise Unusable(f"Expected spans, or `tokens` with a tag such as O or B-city for each, but found {tags!r:.60}.")
    for first, stop, label in chunks(tags):
        yield Span(document.tokens[first][0], document.tokens[stop - 1][1], label)


def _listed(document: Document, items: list[Any]) -> list[list[Span]]:
    """The spans of each item, which has one for each of its labels."""
    quoted, labels = [], []
    for number, item in enumerate(items):
        if isinstance(item, list) and len(item) == 3:
            item = dict(zip(Span._fields, item, strict=True))
        if not isinstance(item, dict):
            raise Unusable(f'A span must look like {{"start": 0, "end": 4, "label": "city"}}, not {item!r:.60}.')
        span = {plain(name).removesuffix("_offset"): value for name, value in item.items()}
        start, end = _number(span.get("start")), _number(span.get("end"))
        if type(start) is not int or type(end) is not int:
            checked_offsets(document, start, end)  # Raises.
        named = span.get("label", span.get("labels"))
        for label in named if isinstance(named, list) and named else [named]:
            if not isinstance(label, str) or not label.strip():
                raise Unusable(f"The span {start}-{end} needs a `label` that is a name, not {label!r:.30}.")
            quoted.append(Quoted(start, end, quote_of(span)))
            labels.append((number, label.strip()))
    listed: list[list[Span]] = [[] for _ in items]
    for place, (number, label) in zip(align(document.text, quoted), labels, strict=True):
        listed[number] += trimmed(document, [Span(*checked_offsets(document, *place), label)])
    return listed


def _number(value: Any) -> Any:
    """Read a whole number, which spreadsheets and data frames may have turned from 7 into "7" or 7.0."""
    whole = isinstance(value, str | float) and re.fullmatch(r"\s*([0-9]{1,15})(\.0*)?\s*", str(value))
    return int(whole[1]) if whole else value
