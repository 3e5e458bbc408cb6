"""Slots written as a zip archive of brat's files: a .txt and an .ann for each text, and annotation.conf."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from tutee.core.data import Example
from tutee.formats.text import replacing
from tutee.kinds.base import Certainties, Written
from tutee.kinds.slots.value import Slots
from tutee.kinds.slots.writers.tagging import has_all_spans, partial_notes

_NOT_IN_A_NAME = re.compile(r"[^\w-]+")
_LINE = re.compile(r"\S(?:[^\r\n]*\S)?")


def write_brat(path: Path, examples: Sequence[Example[Slots]], certainties: Certainties) -> Written:
    kept = [example for example, whole in zip(examples, has_all_spans(examples), strict=True) if whole]
    names = _Names()
    with replacing(path) as stream, ZipFile(stream, "w", ZIP_DEFLATED) as archive:
        for stem, example in zip(_stems(kept), kept, strict=True):
            archive.writestr(f"{stem}.txt", example.document.text.encode(errors="replace"))
            archive.writestr(f"{stem}.ann", "".join(_lines(example, names)).encode(errors="replace"))
        archive.writestr("annotation.conf", _config(kept, names))
    notes = partial_notes(len(examples) - len(kept), "brat")
    if changed := [f"{old!r} as {new}" for old, new in names.items() if old != new]:
        notes.append(
            f"brat's names hold only letters, digits, - and _, so these are written anew: {', '.join(changed)}."
        )
    if any(example.value.answers() for example in kept):
        notes.append("brat has no answers about a whole text, so those are left out. A .jsonl file holds them.")
    return Written(len(kept), notes)


class _Names(dict[str, str]):
    """Each label as brat can spell it."""

    def __missing__(self, label: str) -> str:
        name = _NOT_IN_A_NAME.sub("_", label)
        while name in self.values():
            name += "_"
        return self.setdefault(label, name)


def _stems(examples: Sequence[Example[Slots]]) -> list[str]:
    """The texts' ids as names of files, numbered if they would not all differ, in letters of either case."""
    stems = [_NOT_IN_A_NAME.sub("_", example.document.id.removesuffix(".txt"))[:50] for example in examples]
    if max(Counter(map(str.casefold, stems)).values(), default=1) == 1 and all(stems):
        return stems
    return [f"{number}-{stem}" for number, stem in enumerate(stems, 1)]


def _lines(example: Example[Slots], names: _Names) -> Iterator[str]:
    text, value = example.document.text, example.value
    ids = {span: f"T{number}" for number, span in enumerate(value.spans, 1)}
    for (start, end, label), name in ids.items():
        pieces = list(_LINE.finditer(text, start, end))  # A span is broken at the end of each line.
        offsets = ";".join(f"{piece.start()} {piece.end()}" for piece in pieces)
        yield f"{name}\t{names[label]} {offsets}\t{' '.join(piece[0] for piece in pieces)}\n"
    for number, (source, target, label) in enumerate(value.relations or (), 1):
        yield f"R{number}\t{names[label]} Arg1:{ids[source]} Arg2:{ids[target]}\n"
    answers = [(question, span, one) for (question, span), some in value.choices if span for one in some]
    for number, (question, span, answer) in enumerate(answers, 1):
        yield f"A{number}\t{names[question]} {ids[span]} {names[answer]}\n"


def _config(examples: Sequence[Example[Slots]], names: _Names) -> str:
    values = [example.value for example in examples]
    answers: defaultdict[str, set[str]] = defaultdict(set)
    for (question, span), given in (choice for value in values for choice in value.choices):
        if span and given:
            answers[names[question]].update(names[answer] for answer in given)
    labels = sorted({names[span.label] for value in values for span in value.spans})
    types = sorted({names[relation.label] for value in values for relation in value.relations or ()})
    sections = {
        "entities": labels,
        "relations": [
            "<OVERLAP>\tArg1:<ENTITY>, Arg2:<ENTITY>, <OVL-TYPE>:<ANY>",
            *(f"{name}\tArg1:<ENTITY>, Arg2:<ENTITY>" for name in types),
        ],
        "events": [],
        "attributes": [f"{name}\tArg:<ENTITY>, Value:{'|'.join(sorted(some))}" for name, some in answers.items()],
    }
    return "".join(f"{line}\n" for title, lines in sections.items() for line in (f"[{title}]", *lines, ""))
