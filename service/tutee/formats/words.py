"""Rows of words and tags, as Hugging Face's data sets have them, brought under the names `tokens` and `ner_tags`."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any

from tutee.core.data import Json, Offsets
from tutee.core.kind import Reading
from tutee.formats.columns import TEXT_NAMES, WORDS_NAMES, plain
from tutee.formats.records import Record, with_head
from tutee.formats.tags import as_chunk_tag, is_chunk_tag, span_layers

TAGS_NAMES = ("ner_tags", "ner", "ner_labels", "ner_ids", "labels", "label", "tags", "tag", "bio_tags", "slots")


def spaced_offsets(words: Sequence[str]) -> list[Offsets]:
    """Where the words lie once they are joined by spaces."""
    starts = accumulate((len(word) + 1 for word in words), initial=0)
    return [(start, following - 1) for start, following in pairwise(starts)]


def with_tagged_words(given: Iterable[Record], reading: Reading) -> Iterator[Record]:
    """The records, renamed if they have a list of words or a tag for each word, under whatever names."""
    head, records = with_head(given)
    rows = [record.fields for record in head]
    keys = list(dict.fromkeys(key for row in rows for key in row))
    usual = [plain(reading.column)] if reading.column else [*WORDS_NAMES, "word", "token", *TEXT_NAMES]
    for words in (key for name in usual for key in keys if plain(key) == name):
        tags, refusal = _tags_key(rows, words, reading)
        if tags or (plain(words) in WORDS_NAMES and any(_are_words(row.get(words)) for row in rows)):
            return (_renamed(record, words, tags, refusal, reading) for record in records)
    return records


def _are_words(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(word, str) for word in value)


def _words(value: Any) -> list[Any] | None:
    return value if isinstance(value, list) else value.split() if isinstance(value, str) else None


def _tags(value: Any) -> list[Any] | None:
    """A list of tags, which a table can hold as `O O B-city` or `O,O,B-city`."""
    if isinstance(value, str):
        tags = value.replace(",", " ").split()
        return tags if tags and all(map(is_chunk_tag, tags)) else None
    return value if isinstance(value, list) and all(type(tag) in (str, int) for tag in value) else None


def _tags_key(rows: Sequence[Json], words_key: str, reading: Reading) -> tuple[str | None, str]:
    """The key of the tags that mark spans, and a refusal if the user must choose among several."""
    columns: dict[str, Counter[Any]] = {}
    fitting: Counter[str] = Counter()
    for row in rows:
        given = row.get(words_key)
        for key, value in row.items() if isinstance(given, str | list) else ():
            if key != words_key and (tags := _tags(value)):
                columns.setdefault(key, Counter()).update(tags)
                fitting[key] += 1 if len(tags) == len(_words(given) or ()) else -1
    has_list = any(isinstance(row.get(words_key), list) for row in rows)
    columns = {key: counts for key, counts in columns.items() if fitting[key] > 0 or (has_list and key == "ner_tags")}
    spelled = {key: counts for key, counts in columns.items() if all(isinstance(tag, str) for tag in counts)}
    if not has_list:  # A word of one letter beside a running text is more likely a grade than a tag.
        spelled = {key: counts for key, counts in spelled.items() if "O" in counts and len(counts) > 1}
    layers = span_layers(spelled)
    numbered = [key for key in columns if key not in spelled and has_list]
    if reading.spans_from:
        return next((key for key in columns if key in reading.spans_from), None), ""
    if usual := [key for name in TAGS_NAMES for key in [*layers, *numbered] if plain(key) == name]:
        return usual[0], ""
    several = f"Its tags could be those of {' or '.join(map(repr, layers))}. Name the right ones with --spans-from."
    return next(iter(layers), None), several if len(layers) > 1 else ""


def _renamed(record: Record, words_key: str, tags_key: str | None, refusal: str, reading: Reading) -> Record:
    given = record.fields.get(words_key)
    if (words := _words(given)) is None:
        return record
    kept = isinstance(given, str) and plain(words_key) not in WORDS_NAMES  # It is the text, with its own spacing.
    fields = {key: value for key, value in record.fields.items() if key != tags_key and (kept or key != words_key)}
    fields["tokens"] = words
    if tags_key and (tags := _tags(record.fields.get(tags_key))) is not None:
        if any(isinstance(tag, int) for tag in tags):
            tags, unnamed = _named(tags, reading.tag_names or ())
            refusal = refusal or unnamed
        fields["ner_tags"] = [as_chunk_tag(tag) if isinstance(tag, str) else tag for tag in tags]
    if blank := {at for at, word in enumerate(words) if isinstance(word, str) and not word.strip()}:
        for key in ("tokens", "tags", "ner_tags"):
            if isinstance(fields.get(key), list) and len(fields[key]) == len(words):
                fields[key] = [item for at, item in enumerate(fields[key]) if at not in blank]
    return record._replace(fields=fields, refusal=refusal or record.refusal)


def _named(numbers: list[Any], names: Sequence[str]) -> tuple[list[Any], str]:
    """The tags that the numbers stand for, or else the numbers and why they have no names."""
    if "O" not in names:
        example = [f"{role}-{label}" for label in names or ("person", "place") for role in "BI"]
        return numbers, f"Its tags are numbers. Name them in order from 0, as in --labels O,{','.join(example)}."
    if strays := [number for number in numbers if not isinstance(number, int) or not 0 <= number < len(names)]:
        return numbers, f"It has the tag {strays[0]!r:.30}, but --labels names only 0 to {len(names) - 1}."
    return [names[number] for number in numbers], ""
