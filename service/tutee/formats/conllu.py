"""CoNLL-U and CoNLL-U Plus. Spans are tags in a column of their own, or under any key of MISC, as in `NER=B-city`."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from tutee.core.data import Json
from tutee.core.errors import TuteeError
from tutee.formats.records import Record, Source
from tutee.formats.tags import chunks, is_chunk_tag

_COLUMNS = re.compile(r"#\s*global\.columns\s*=(.*)")
_WORD_LINE = re.compile(r"^1(-\d+)?(\t[^\t\r\n]+){5}\t(\d+|_)(\t[^\t\r\n]+){3}", re.MULTILINE)
_NOT_TAGS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")


def looks_like_conllu(text: str) -> bool:
    return bool(_COLUMNS.match(text) or _WORD_LINE.search(text))


def conllu_records(source: Source) -> Iterator[Record]:
    sentences = list(_sentences(source))
    marks = [_marks(word) for _, sentence in sentences for word in sentence]
    layers = list(dict.fromkeys(key for mark in marks for key, tag in mark.items() if tag[1:2] == "-"))
    for where, sentence in sentences:
        yield Record(where, _fields(sentence, layers))


def _sentences(source: Source) -> Iterator[tuple[str, Any]]:
    from conllu.exceptions import ParseException
    from conllu.parser import parse_token_and_metadata

    named = _COLUMNS.match(source.opening())
    names = named[1].lower().split() if named else list(_NOT_TAGS)
    as_text: Any = dict.fromkeys(("head", "deps", "feats"), lambda cells, at: cells[at])  # They are not used.
    lines = ((number, line.strip(" \t\r\n\ufeff")) for number, line in enumerate(source.lines(), 1))
    for filled, group in groupby(lines, key=lambda line: bool(line[1])):
        if not filled:
            continue
        numbers, block = zip(*group, strict=True)
        extra = [f"column {at}" for at in range(len(names), block[-1].count("\t") + 1)]
        try:
            sentence = parse_token_and_metadata("\n".join(block), [*names, *extra], as_text)
            if not all(word.get("form") for word in sentence):
                raise ParseException("a line has no word")
        except (ParseException, ValueError) as error:
            raise TuteeError(f"{source.line(numbers[0])}: this sentence is not CoNLL-U ({error!s:.200}).") from error
        if sentence:
            yield source.line(numbers[0]), sentence


def _marks(word: Json) -> dict[str, str]:
    """A word's chunk tags, by the column or key that has them."""
    given = {key: value for key, value in word.items() if key not in _NOT_TAGS}
    for key, value in (word.get("misc") or {}).items():
        if key.lower() not in ("translit", "ltranslit", "gloss", "mgloss", "mseg", "correctform"):  # Such as "e-mail".
            given |= {key: value} if value else {"misc": key}
    return {key: tag for key, tag in given.items() if is_chunk_tag(tag) and tag[0].isupper()}


def _fields(sentence: Any, layers: list[str]) -> Json:
    """The sentence with its tokens as they are written: `du` is one, though it stands for the words `de le`."""
    tokens: list[Json] = []
    words: list[tuple[int, Json]] = []  # Each after the number of its token.
    joined_until = 0
    for word in sentence:
        match word.get("id"):
            case (_, ".", _):  # It is understood, not written.
                continue
            case (_, "-", last):
                tokens.append(word)
                joined_until = last
                continue
            case number if not (isinstance(number, int) and number <= joined_until and tokens):
                tokens.append(word)
        words.append((len(tokens) - 1, word))

    text = sentence.metadata.get("text") or ""
    if "".join(text.split()) != "".join("".join(token["form"].split()) for token in tokens):
        gaps = ("" if (token.get("misc") or {}).get("SpaceAfter") == "No" else " " for token in tokens)
        text = "".join(token["form"] + gap for token, gap in zip(tokens, gaps, strict=True)).rstrip(" ")
    visible = [at for at, character in enumerate(text) if not character.isspace()]
    offsets, reached = [], 0
    for token in tokens:
        if not (size := len("".join(token["form"].split()))):
            return {"text": text}
        offsets.append([visible[reached], visible[reached + size - 1] + 1])
        reached += size

    fields: Json = {"id": sentence.metadata.get("sent_id"), "text": text, "tokens": offsets}
    if any(token.get("upos") not in (None, "_") for token in tokens):
        fields["tags"] = [token.get("upos") or "_" for token in tokens]
    if layers:
        marks = [_marks(word) for _, word in words]
        used = [layer for layer in dict.fromkeys(key for mark in marks for key in mark) if layer in layers]
        fields["spans"] = [
            {"start": offsets[words[first][0]][0], "end": offsets[words[stop - 1][0]][1], "label": label}
            for layer in used
            for first, stop, label in chunks(mark.get(layer, "O") for mark in marks)
        ]
    return fields
