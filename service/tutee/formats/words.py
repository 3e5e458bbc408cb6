"""Rows of words and tags, as Hugging Face's data sets have them, brought under the names `tokens` and `ner_tags`."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, combinations, pairwise
from typing import Any, NamedTuple

from tutee.core.data import Json, Offsets
from tutee.core.kind import Reading
from tutee.formats.columns import TEXT_NAMES, WORDS_NAMES, plain, whole_number
from tutee.formats.records import Record, with_head
from tutee.formats.tags import are_rivals, as_chunk_tag, chunks, is_chunk_tag, span_layers, with_label

TAGS_NAMES = ("ner_tags", "ner", "ner_labels", "ner_ids", "labels", "label", "tags", "tag", "bio_tags", "slots")
_AFFIX = re.compile(r"^(tags?|labels?)_|_(tags?|labels?)$")


class _Tags(NamedTuple):
    """The keys whose tags mark spans."""

    keys: list[str]
    notice: str = ""
    refusal: str = ""


def spaced_offsets(words: Sequence[str]) -> list[Offsets]:
    """Where the words lie once they are joined by spaces."""
    starts = accumulate((len(word) + 1 for word in words), initial=0)
    return [(start, following - 1) for start, following in pairwise(starts)]


def with_tagged_words(given: Iterable[Record], reading: Reading) -> Iterator[Record]:
    """The records, renamed if they have a list of words or a tag for each word, under whatever names."""
    head, records = with_head(given)
    rows = [record.fields for record in head]
    keys = list(dict.fromkeys(key for row in rows for key in row))
    has_text = any(plain(key) in TEXT_NAMES for key in keys)
    usual = [plain(reading.column)] if reading.column else [*WORDS_NAMES, "word", "token", *TEXT_NAMES]
    for words in (key for name in usual for key in keys if plain(key) == name):
        tags = _tags_keys(rows, words, reading)
        # Beside a text, `words` with no tags may be keywords.
        is_named = plain(words) == "tokens" or (plain(words) in WORDS_NAMES and not has_text)
        if tags.keys or (is_named and any(_are_words(row.get(words)) for row in rows)):
            return (_renamed(record, words, tags, reading, record is head[0]) for record in records)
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
    if not isinstance(value, list) or not all(type(tag) in (str, int, float) for tag in value):
        return None
    is_numbered = all(type(whole_number(tag)) is int for tag in value)
    return list(map(whole_number, value)) if is_numbered else value


def _tags_keys(rows: Sequence[Json], words_key: str, reading: Reading) -> _Tags:
    """Those that the user named, or else the one with a usual name, or else all that hold tags."""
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
        return _Tags([key for key in columns if key in reading.spans_from])
    if usual := [key for name in TAGS_NAMES for key in [*layers, *numbered] if plain(key) == name][:1]:
        others = [key for key in layers if key not in usual]
        return _Tags(
            usual,
            f"Only its {usual[0]} are read. For more, give --spans-from {','.join(usual + others)}." if others else "",
        )
    found = [
        [(at, *chunk) for at, row in enumerate(rows) for chunk in chunks(with_label(_tags(row.get(key)) or (), key))]
        for key in layers
    ]
    if any(are_rivals(one, other) for one, other in combinations(found, 2)):
        return _Tags(layers, refusal=f"{' and '.join(layers)} mark much the same spans. Name one with --spans-from.")
    return _Tags(layers)


def _renamed(record: Record, words_key: str, tagged: _Tags, reading: Reading, is_first: bool) -> Record:
    given = record.fields.get(words_key)
    if (words := _words(given)) is None:
        return record
    kept = isinstance(given, str) and plain(words_key) not in WORDS_NAMES  # It is the text, with its own spacing.
    dropped = tagged.keys if kept else [*tagged.keys, words_key]
    fields = {key: value for key, value in record.fields.items() if key not in dropped} | {"tokens": words}
    blank = {at for at, word in enumerate(words) if isinstance(word, str) and not word.strip()}

    def without_blanks(items: Any) -> Any:
        fits = blank and isinstance(items, list) and len(items) == len(words)
        return [item for at, item in enumerate(items) if at not in blank] if fits else items

    fields |= {key: without_blanks(fields[key]) for key in ("tokens", "tags") if key in fields}
    layers, refusal = [], tagged.refusal
    for key in tagged.keys:
        if (tags := _tags(record.fields.get(key))) is None:
            continue
        if not all(isinstance(tag, str) for tag in tags):
            tags, unnamed = _named(tags, reading.tag_names or ())
            refusal = refusal or unnamed
        named = with_label(tags, "entity" if plain(key) in TAGS_NAMES else _AFFIX.sub("", key))
        layers.append(without_blanks(list(map(as_chunk_tag, named))))
    if layers:
        fields["ner_tags"] = layers[0] if len(layers) == 1 else layers
    notices = (tagged.notice,) if is_first and tagged.notice else ()
    return Record(record.where, fields, notices, refusal)


def _named(numbers: list[Any], names: Sequence[str]) -> tuple[list[str], str]:
    """The tags that the numbers stand for, or else none and the reason."""
    if "O" not in names:
        example = [f"{role}-{label}" for label in names or ("person", "place") for role in "BI"]
        return [], f"Its tags are numbers. Name them in order from 0, as in --labels O,{','.join(example)}."
    if strays := [number for number in numbers if not isinstance(number, int) or not 0 <= number < len(names)]:
        return [], f"It has the tag {strays[0]!r:.30}, but --labels names only 0 to {len(names) - 1}."
    return [names[number] for number in numbers], ""
