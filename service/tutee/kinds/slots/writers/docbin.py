"""Slots written as spaCy's DocBin: spans as `ents` and as a group, and answers as `cats`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tutee.core.data import Example, Json
from tutee.formats.spacy_docs import OWN_KEY, SPANS_KEY, import_spacy
from tutee.formats.text import replacing
from tutee.kinds.base import Certainties, Written
from tutee.kinds.slots.value import Slots
from tutee.kinds.slots.writers.tagging import Tagged, overlap_notes, tagged


def write_docbin(path: Path, examples: Sequence[Example[Slots]], certainties: Certainties) -> Written:
    spacy = import_spacy()
    texts = tagged(examples, certainties)
    answers: dict[str, set[str]] = {}
    for example in examples:
        for question, given in example.value.answers().items():
            answers.setdefault(question, set()).update(given)
    vocab = spacy.vocab.Vocab()
    docs = spacy.tokens.DocBin(store_user_data=True, docs=(_doc(spacy, vocab, text, answers) for text in texts))
    with replacing(path) as stream:
        stream.write(docs.to_bytes())
    return Written(len(texts), overlap_notes(texts, f'`doc.ents`. `doc.spans["{SPANS_KEY}"]` has them all'))


def _doc(spacy: Any, vocab: Any, text: Tagged, answers: Mapping[str, set[str]]) -> Any:
    document, value = text.example.document, text.example.value
    words, spaces, places = _words_and_spaces(text)
    doc = spacy.tokens.Doc(vocab, words=words, spaces=spaces)
    for place, tag in zip(places, text.parts_of_speech or (), strict=False):
        doc[place].tag_ = tag
    if value.spans_known:
        ents = [spacy.tokens.Span(doc, places[a], places[b - 1] + 1, label) for a, b, label in text.chunks]
        doc.set_ents(ents, default="outside" if text.whole else "missing")
        doc.spans[SPANS_KEY] = [doc.char_span(*span, alignment_mode="expand") for span in value.spans]
    doc.cats = {
        f"{question}: {answer}" if len(answers) > 1 else answer: float(answer in given)
        for question, given in value.answers().items()
        for answer in sorted(answers[question])
    }
    doc.user_data[OWN_KEY] = {"id": document.id, "own_tokens": document.tokens is not None} | _rest(text.example)
    return doc


def _words_and_spaces(text: Tagged) -> tuple[list[str], list[bool], list[int]]:
    """A Doc's words, which cover the whole text, whether a space follows each, and the place of each token."""
    whole = text.example.document.text
    words: list[str] = []
    spaces: list[bool] = []
    places, reached = [], 0
    for start, end in [*text.tokens, (len(whole), len(whole))]:
        gap = whole[reached:start]
        if words and gap.startswith(" "):
            spaces[-1], gap = True, gap[1:]
        pieces = [piece for piece in (gap, whole[start:end]) if piece]
        words += pieces
        spaces += [False] * len(pieces)
        places.append(len(words) - 1)
        reached = end
    return words, spaces, places[:-1]


def _rest(example: Example[Slots]) -> Json:
    """What a Doc has no place for."""
    value = example.value
    rest: Json = {"answers": [(span, question, given) for (question, span), given in value.choices if span]}
    if value.relations is not None:
        rest["relations"] = value.relations
    if value.answers():
        rest["choices"] = value.answers()
    if example.known_labels is not None:
        rest["known_labels"] = sorted(example.known_labels)
    return rest
