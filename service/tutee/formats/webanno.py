"""WebAnno TSV 3, which INCEpTION exports. A sentence is a text, with the spans and relations of its layers."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tutee.core.data import Json
from tutee.core.errors import TuteeError
from tutee.formats.quotes import code_points
from tutee.formats.records import Record, Source

_LAYER = re.compile(r"#T_(SP|CH|RL)=([^|]*)\|?(.*)")
_TOKEN = re.compile(r"(\d+-\d+(?:\.\d+)?)\t(\d{1,15})-(\d{1,15})\t[^\t]*\t?(.*)")
_ENTRY = re.compile(r"((?:[^\\|\[]|\\.)++)(?:\[(\d+)(?:_(\d+))?\])?")  # A value, and the numbers that tell spans apart.
_ESCAPE = re.compile(r"\\(.)")
_GRAMMAR = re.compile(r"(de\.tudarmstadt|org\.dkpro)\.(?!.*NamedEntity$)")  # Parts of speech, lemmas and the like.


class _Layer(NamedTuple):
    sort: str
    name: str
    features: dict[str, int]  # Each with its column.


def looks_like_webanno(text: str) -> bool:
    return text.lstrip().startswith("#FORMAT=WebAnno TSV")


def webanno_records(source: Source) -> Iterator[Record]:
    layers: list[_Layer] = []
    width = 0
    sentence: _Sentence | None = None
    for number, raw in enumerate(source.lines(), 1):
        line = raw.rstrip("\r\n")
        if layer := _LAYER.fullmatch(line.rstrip("\t")):
            features = {name: at for at, name in enumerate(layer[3].split("|"), width)}
            width += layer[3].count("|") + 1
            if layer[1] != "CH" and not _GRAMMAR.match(layer[2]):
                layers.append(_Layer(layer[1], layer[2], features))
        elif line.startswith("#Text="):
            if sentence and sentence.places:
                yield sentence.record()
            if not sentence or sentence.places:
                sentence = _Sentence(source.line(number), layers)
            sentence.lines.append(_unescaped(line.removeprefix("#Text=").rstrip("\t")))
        elif sentence and (token := _TOKEN.fullmatch(line)):
            sentence.add(token[1], int(token[2]), int(token[3]), token[4].split("\t") + ["_"] * width)
        elif line.strip() and not line.startswith("#"):
            raise TuteeError(f"{source.line(number)}: expected a token's line of WebAnno TSV 3, after its #Text=.")
    if sentence:
        yield sentence.record()


class _Sentence:
    def __init__(self, where: str, layers: list[_Layer]) -> None:
        self._where = where
        self._layers = layers
        self.lines: list[str] = []
        self.places: list[tuple[int, int]] = []  # Of its tokens, in UTF-16 units from the document's start.
        self._spans: dict[tuple[str, str], Json] = {}  # By layer, and by their number or else their token's address.
        self._links: list[tuple[tuple[str, str], tuple[str, str], str]] = []

    def add(self, address: str, start: int, end: int, cells: list[str]) -> None:
        """Take in one token's line."""
        self.places.append((start, end))
        for sort, name, features in self._layers:
            columns = {feature: _entries(cells[at]) for feature, at in features.items()}
            if sort == "SP":
                self._add_spans(name, columns, address, start, end)
                continue
            base, sources = columns.popitem()
            base = base.removeprefix("BT_")
            for at, (source, source_number, target_number) in enumerate(sources):
                ends = (base, source_number.lstrip("0") or source), (base, target_number.lstrip("0") or address)
                self._links.append((*ends, next(iter(_values(columns, at).values()), _short(name))))

    def _add_spans(self, layer: str, columns: dict[str, list[tuple[str, ...]]], address: str, *place: int) -> None:
        for at, (_, number, _) in enumerate(next(iter(columns.values()))):
            values = _values(columns, at)
            label = values.pop("value", None) or (values.pop(next(iter(values))) if values else _short(layer))
            span = {"start": place[0], "label": label, "choices": values}
            self._spans.setdefault((layer, number or address), span)["end"] = place[1]

    def record(self) -> Record:
        text = "\n".join(self.lines)
        first = (self.places[0][0] if self.places else 0) - (len(text) - len(text.lstrip()))
        counted = code_points(text)
        spans = [
            span | {edge: counted.get(span[edge] - first, span[edge] - first) for edge in ("start", "end")}
            for span in self._spans.values()
        ]
        fields: Json = {"text": text, "spans": spans}
        numbers = {key: number for number, key in enumerate(self._spans)}
        within = [link for link in self._links if link[0] in numbers and link[1] in numbers]
        if any(layer.sort == "RL" for layer in self._layers):
            fields["relations"] = [{"from": numbers[a], "to": numbers[b], "label": label} for a, b, label in within]
        crossing = ("A relation from another sentence is left out.",) * (len(self._links) > len(within))
        return Record(self._where, fields, crossing)


def _entries(cell: str) -> list[tuple[str, ...]]:
    return [] if cell == "_" else _ENTRY.findall(cell)


def _values(columns: dict[str, list[tuple[str, ...]]], at: int) -> dict[str, str]:
    """The features of the `at`th annotation in a cell, without those that are unset or are links."""
    return {
        feature: _unescaped(entries[at][0])
        for feature, entries in columns.items()
        if at < len(entries) and entries[at][0] != "*" and feature != "identifier" and "." not in feature
    }


def _short(layer: str) -> str:
    return layer.rpartition(".")[2]


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda match: {"t": "\t", "n": "\n", "r": "\r", "f": "\f"}.get(match[1], match[1]), text)
