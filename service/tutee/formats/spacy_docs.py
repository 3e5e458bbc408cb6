"""spaCy's formats: DocBin, the JSON of `Doc.to_json`, and the JSON that version 2 trained on."""

from collections.abc import Iterable, Iterator
from importlib import import_module
from typing import Any

from tutee.core.data import Document, Json
from tutee.core.errors import TuteeError
from tutee.formats.records import Record, Source, reporting_damage
from tutee.text.tokens import offsets_of

SPANS_KEY = "sc"  # The group of spans that spaCy's span categoriser learns by default.
OWN_KEY = "tutee"  # In `user_data`: what tutee wrote that a Doc has no place for.


def import_spacy() -> Any:
    try:
        return import_module("spacy")
    except ImportError as error:
        raise TuteeError("A .spacy file needs spaCy. In tutee's folder, run: pip install '.[spacy]'") from error


def docbin_records(source: Source) -> Iterator[Record]:
    spacy = import_spacy()
    with reporting_damage(source, "spaCy's DocBin"):
        docs = spacy.tokens.DocBin().from_bytes(source.path.read_bytes()).get_docs(spacy.vocab.Vocab())
        for number, doc in enumerate(docs, 1):
            yield Record(f"{source.name}, document {number}", _doc_fields(doc))


def with_spacy_rows(records: Iterable[Record]) -> Iterator[Record]:
    """The records, with any in one of spaCy's JSON shapes turned into rows."""
    for record in records:
        fields = record.fields
        if not any(isinstance(fields.get(key), list | dict) for key in ("paragraphs", "ents", "sents", "cats")):
            yield record
            continue
        try:
            rows = [_json_fields(fields)] if "paragraphs" not in fields else list(_paragraphs(fields)) or [fields]
        except LookupError, TypeError, AttributeError:  # The keys are the user's own.
            rows = [fields]
        yield from (record._replace(fields=row) for row in rows)


def _doc_fields(doc: Any) -> Json:
    own = doc.user_data.get(OWN_KEY, {})
    text, words = doc.text, [token for token in doc if not token.is_space and token.text.strip()]
    fields: Json = {"id": own.get("id"), "text": text}
    tokens = [(token.idx, token.idx + len(token)) for token in words]
    if own.get("own_tokens", tuple(tokens) != offsets_of(Document("", text))):
        fields["tokens"] = [list(token) for token in tokens]
        if words and all(token.tag_ for token in words):
            fields["tags"] = [token.tag_ for token in words]
    group = _span_group(doc.spans)
    if group is not None or doc.has_annotation("ENT_IOB"):
        found = sorted({(span.start_char, span.end_char, span.label_) for span in [*doc.ents, *(group or ())]})
        fields["spans"] = [{"start": start, "end": end, "label": label} for start, end, label in found]
        _restore(fields, own)
    if doc.cats or "choices" in own:
        fields["choices"] = {key: list(answers) for key, answers in own.get("choices", _choices(doc.cats)).items()}
    return fields | ({"known_labels": list(own["known_labels"])} if "known_labels" in own else {})


def _restore(fields: Json, own: Json) -> None:
    """Put back the relations and the answers on spans, where their spans are still there."""
    numbers = {(span["start"], span["end"], span["label"]): number for number, span in enumerate(fields["spans"])}
    for span, question, answers in own.get("answers", ()):
        if span in numbers:
            fields["spans"][numbers[span]].setdefault("choices", {})[question] = list(answers)
    if "relations" in own:
        fields["relations"] = [
            {"from": numbers[source], "to": numbers[target], "label": label}
            for source, target, label in own["relations"]
            if source in numbers and target in numbers
        ]


def _span_group(groups: Any) -> Any:
    """The usual group of spans, or else the only one."""
    return groups[SPANS_KEY] if SPANS_KEY in groups else next(iter(groups.values())) if len(groups) == 1 else None


def _choices(cats: Json) -> Json:
    return {"cats": [name for name, score in cats.items() if score >= 0.5]}


def _json_fields(given: Json) -> Json:
    """Read what `Doc.to_json` writes."""
    fields = {key: value for key, value in given.items() if key not in ("ents", "sents", "cats")}
    if isinstance(cats := given.get("cats"), dict | list) and cats:  # doccano lists the names.
        fields["choices"] = _choices(cats) if isinstance(cats, dict) else {"cats": cats}
    group = _span_group(fields.pop("spans")) if isinstance(given.get("spans"), dict) else None
    if "ents" in given or group is not None:
        fields["spans"] = [*given.get("ents", ()), *(group or ())]
    if "tokens" in given and all(isinstance(token, dict) for token in given["tokens"]):
        fields["tokens"] = [token for token in given["tokens"] if given["text"][token["start"] : token["end"]].strip()]
    return fields


def _paragraphs(document: Json) -> Iterator[Json]:
    """Read a document of version 2's training data, with a row for each paragraph."""
    for paragraph in document["paragraphs"]:
        every = [token for sentence in paragraph["sentences"] for token in sentence["tokens"]]
        tokens = [token for token in every if token["orth"].strip()]
        fields: Json = {"text": paragraph.get("raw"), "tokens": [token["orth"] for token in tokens]}
        if any(token.get("ner", "-") != "-" for token in tokens):
            fields["ner_tags"] = [token.get("ner", "O") for token in tokens]
        if cats := paragraph.get("cats"):
            fields["choices"] = _choices({cat["label"]: cat["value"] for cat in cats})
        yield fields
