"""Fuzz each reader and parser under a cap on memory and time, and time it at a usual size and at ten times that.

python -m benchmarks.fuzzing damage [CASES] [NAME...]    exits with 1 on a traceback or a hang, and keeps the input
python -m benchmarks.fuzzing scale [NAME...]
"""

import csv
import io
import json
import re
import resource
import signal
import sys
import time
import traceback
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import NamedTuple
from zipfile import ZipFile

from tutee.core.errors import TuteeError
from tutee.core.kind import Reading
from tutee.core.label_config import LabelConfig
from tutee.formats.tables import write_table
from tutee.formats.text import read_text
from tutee.formats.word_lists import read_word_lists
from tutee.kinds import find_kind
from tutee.kinds.forms.facts import read_facts
from tutee.kinds.trees.learners.symbolic.heads import head_rules
from tutee.library.inputs import Reader
from tutee.library.monitor import Monitor

MEMORY = 1500 << 20  # Of which the libraries' own thread stacks and pools take most.
SECONDS = 5  # Of CPU time, for one input of at most a few hundred kilobytes.
FAILURES = Path("artifacts/fuzzing")

TEXT = "Mara Quill left Visby ."
WORDS, TAGS = TEXT.split(), ["B-person", "I-person", "O", "B-place", "O"]
SPANS = [{"start": 0, "end": 10, "label": "person"}, {"start": 16, "end": 21, "label": "place"}]
REGIONS = [{"start": 16, "end": 21, "text": "Visby", "labels": ["place"]}]
ROW = {"text": TEXT, "spans": SPANS, "relations": [{"from": 0, "to": 1, "label": "left"}], "choices": {"a": ["b"]}}
RESULT = [{"id": "r", "from_name": "label", "to_name": "text", "type": "labels", "value": REGIONS[0]}]
PIECES = [*",;|\t\n\r\"'[]{}()#%\\*_-.: 0", "\n\n", "\0", "é", "😀", "\ufeff", "O", "B-", "9" * 30, "9" * 5000, "/*"]
VALUES = [None, True, 0, -1, 7, 1e300, "", " ", "O", "x", [], [[]], [0], ["O"], [None], [{}], {}, {"0": {}}, {"a": 1}]


class Target(NamedTuple):
    """A reader, with a right input of any size."""

    file: str
    make: Callable[[Path, int], object]
    read: Callable[[Path], object]


class _Quiet(Monitor):
    def warn(self, message: str) -> None:
        pass


def kind_reader(name: str, **reading) -> Callable[[Path], object]:
    def read(path: Path) -> object:
        reader = Reader(find_kind(name), reading, _Quiet())
        with suppress(TuteeError):
            reader.pool(path)
        return reader.examples(path)

    return read


def text(unit: Callable[[int], str] | str, head: str = "", tail: str = "") -> Callable[[Path, int], object]:
    def make(path: Path, size: int) -> None:
        units = (unit if isinstance(unit, str) else unit(n) for n in range(size))
        path.write_text(head + "".join(units) + tail, encoding="utf-8")

    return make


def rows(row: Callable[[int], object] | object) -> Callable[[Path, int], object]:
    return text(lambda n: json.dumps(row(n) if callable(row) else row) + "\n")


def csv_line(*cells: object) -> str:
    csv.writer(line := io.StringIO()).writerow(cells)
    return line.getvalue()


def written(kind_name: str) -> Callable[[Path, int], object]:
    def make(path: Path, size: int) -> None:
        kind = find_kind(kind_name)
        one = kind.read_labelled(kind.sample.labelled or kind.sample.pool, Reading()).examples[0]
        kind.write_labelled(path, [replace(one, document=one.document._replace(id=str(n))) for n in range(size)])

    return make


def one_long_brat(path: Path, size: int) -> None:
    path.with_suffix(".txt").write_text(f"{TEXT}\n" * size)
    starts = [(n, n * (len(TEXT) + 1)) for n in range(size)]
    lines = "T{0}\tperson {1} {2};{3} {4}\tMara Quill\nE{0}\tmove:T{0} Agent:T{0}\n"
    lines += "A{0}\tsure E{0}\nR{0}\tis Arg1:T0 Arg2:T{0}\n"
    path.write_text("".join(lines.format(n, at, at + 4, at + 5, at + 10) for n, at in starts))


def one_long_row(path: Path, size: int) -> None:
    starts = [n * len(TEXT) for n in range(size)]
    spans = [{"start": at, "end": at + 4, "label": "person", "text": "Mara"} for at in starts]
    relations = [{"from": n - 1, "to": n, "label": "next"} for n in range(1, size)]
    path.write_text(json.dumps({"text": TEXT * size, "spans": spans, "relations": relations}))


SLOTS = kind_reader("slots")
CONLLU = "".join(
    f"{n}\t{w}\t_\tX\t_\t_\t0\t_\t_\tNER={t}\n" for n, (w, t) in enumerate(zip(WORDS, TAGS, strict=True), 1)
)
WEBANNO = "#FORMAT=WebAnno TSV 3.3\n#T_SP=a.Name|value\n#T_RL=a.Link|sort|BT_a.Name\n\n"
TARGETS = {
    "text": Target("a.txt", text(TEXT + "\n"), lambda path: find_kind("slots").read_pool(path, Reading())),
    "jsonl": Target("a.jsonl", rows(ROW), SLOTS),
    "one long row": Target("a.json", one_long_row, SLOTS),
    "templates": Target("a.jsonl", rows({"text": TEXT, "template": {"place": ["Visby"]}}), SLOTS),
    "csv": Target("a.csv", text(csv_line(TEXT, json.dumps(SPANS)), "text,spans\n"), SLOTS),
    "tsv": Target("a.tsv", text(f"{TEXT}\tVisby\n", "Text\tplace\n"), SLOTS),
    "xlsx": Target("a.xlsx", lambda path, size: write_table(path, [ROW] * size), SLOTS),
    "conll": Target("a.conll", text("".join(f"{w} X {t} O\n" for w, t in zip(WORDS, TAGS, strict=True)) + "\n"), SLOTS),
    "word table": Target("a.csv", text(lambda n: f"{n},Mara,B-person\n{n},left,O\n", "sentence,word,tag\n"), SLOTS),
    "conllu": Target("a.conllu", text(f"# text = {TEXT}\n{CONLLU}\n"), SLOTS),
    "webanno": Target(
        "a.tsv",
        text("#Text=Mara Visby\n1-1\t0-4\tMara\ta[1]\t_\t_\n1-2\t5-10\tVisby\tb\tc\t1-1[1_0]\n\n", WEBANNO),
        SLOTS,
    ),
    "brat": Target("a.ann", one_long_brat, SLOTS),
    "brat archive": Target("a.zip", written("slots"), SLOTS),
    "parquet": Target("a.parquet", written("slots"), SLOTS),
    "docbin": Target("a.spacy", written("slots"), SLOTS),
    "words": Target(
        "a.jsonl", rows({"words": WORDS, "tags": [1, 2, 0, 1, 0]}), kind_reader("slots", labels="O,B-a,I-a")
    ),
    "spacy json": Target(
        "a.jsonl", rows({"text": TEXT, "ents": SPANS, "spans": {"sc": SPANS}, "cats": {"a": 1}, "tokens": SPANS}), SLOTS
    ),
    "prodigy": Target(
        "a.jsonl", rows(lambda n: {"text": f"{TEXT}{n}", "spans": SPANS, "answer": "accept", "_view_id": "ner"}), SLOTS
    ),
    "doccano": Target(
        "a.jsonl", rows({"text": f"😀{TEXT}", "label": [[2, 6, "a"]], "annotation_approver": "b"}), SLOTS
    ),
    "dataturks": Target("a.jsonl", rows({"content": TEXT, "annotation": [{"label": ["a"], "points": SPANS}]}), SLOTS),
    "label studio": Target(
        "a.json",
        rows({"data": {"text": TEXT}, "annotations": [{"id": n, "completed_by": n, "result": RESULT} for n in (1, 2)]}),
        SLOTS,
    ),
    "json-min": Target("a.json", rows(lambda n: {"text": TEXT, "id": n, "label": REGIONS, "annotation_id": n}), SLOTS),
    "target storage": Target("a.json", rows(lambda n: {"result": RESULT, "task": {"id": n, "data": ROW}}), SLOTS),
    "penn": Target("a.mrg", written("trees"), kind_reader("trees")),
    "tree rows": Target("a.jsonl", written("trees"), kind_reader("trees")),
    "prose": Target("a.txt", text(TEXT + " "), lambda path: find_kind("trees").read_pool(path, Reading())),
    "prolog pairs": Target("a.pl", written("forms"), kind_reader("forms")),
    "form rows": Target("a.csv", written("forms"), kind_reader("forms")),
    "facts": Target(
        "a.pl",
        text(lambda n: f"city('o\\'s {n}', 1.5e3). % c\nbig(X) :- city(X, [A|_]), A > 0'a.\n"),
        lambda path: read_facts.__wrapped__(read_text(path)),
    ),
    "head rules": Target(
        "a.txt", text(lambda n: f"X{n} left A|B N* @word\n"), lambda path: head_rules(read_text(path))
    ),
    "word lists": Target("a.json", rows({"city": ["Oslo", "New York"]}), lambda path: read_word_lists([path])),
    "labelling config": Target(
        "a.xml",
        text(
            lambda n: f'<Label value="a{n}" alias="b{n}"/>',
            '<View><Text name="t" value="$t"/><Choices name="c" toName="t"><Choice value="x"/></Choices>'
            '<Labels name="l" toName="t">',
            "</Labels></View>",
        ),
        lambda path: find_kind("slots").editor.targets(LabelConfig.parse(read_text(path))),
    ),
}


class Hang(BaseException):
    """Not an Exception, which a reader could take for damage."""


def damaged(data: bytes, random: Random) -> bytes:
    """The data with JSON values swapped, one file of its archive damaged, or stretches cut, added or repeated."""
    if data.startswith(b"PK") and random.random() < 0.7:
        with ZipFile(io.BytesIO(data)) as old, ZipFile(changed := io.BytesIO(), "w") as new:
            chosen = random.choice(old.namelist())
            for name in old.namelist():
                new.writestr(name, damaged(old.read(name), random) if name == chosen else old.read(name))
        return changed.getvalue()
    if data.startswith(b'{"') and random.random() < 0.7:
        return "\n".join(json.dumps(_swapped(json.loads(line), random)) for line in data.splitlines()).encode()
    for _ in range(random.randint(1, 4)):
        edges = [0, len(data), *(match.start() for match in re.finditer(rb"\b", data[:5000]))]
        start = random.choice(edges)
        end = start + random.choice([0, 1, 1, 3, 10, 40])
        piece = random.choice(PIECES).encode()
        long = (piece[:2] + data[start:end][:3]) * 20_000 if len(data) < 20_000 else b""
        data = (
            data[:start]
            + random.choice([b"", piece, piece, random.randbytes(1), data[start:end] * 2, long])
            + data[end:]
        )
    return data


def _swapped(value: object, random: Random) -> object:
    if random.random() < 0.06:
        return random.choice(VALUES)
    if isinstance(value, dict):
        return {key: _swapped(inner, random) for key, inner in value.items() if random.random() > 0.03}
    return [_swapped(inner, random) for inner in value] if isinstance(value, list) else value


def damage(name: str, cases: int, folder: Path) -> int:
    """Run one reader on damaged inputs. Returns how many it failed on."""
    file, make, read = TARGETS[name]
    make(path := folder / file, 2)
    read(path)
    right, faults, refused = path.read_bytes(), set(), 0
    for case in range(cases):
        path.write_bytes(data := damaged(right, Random(f"{name} {case}")))
        signal.setitimer(signal.ITIMER_VIRTUAL, SECONDS)
        try:
            read(path)
        except TuteeError:
            refused += 1
        except (Exception, Hang) as error:
            place = next(f for f in reversed(traceback.extract_tb(error.__traceback__)) if "tutee" in f.filename)
            if (fault := f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}") not in faults:
                faults.add(fault)
                FAILURES.mkdir(parents=True, exist_ok=True)
                (kept := FAILURES / f"{name} {case} {file}").write_bytes(data)
                print(f"  {fault} on {kept}: {error!s:.100}")
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    print(f"{name}: {cases:,} inputs, {refused:,} refused, {len(faults)} faults", flush=True)
    return len(faults)


def scale(name: str, folder: Path) -> None:
    file, make, read = TARGETS[name]
    seconds = []
    for size in (2, 300, 3000):  # The first imports what is needed.
        make(path := folder / file, size)
        start = time.process_time()
        read(path)
        seconds.append(time.process_time() - start)
    print(f"{name}: {seconds[1]:.3f} s, {seconds[2]:.3f} s, {seconds[2] / seconds[1]:.1f} times", flush=True)


def _raise_hang(number: int, frame: object) -> None:
    raise Hang


def main(mode: str, *arguments: str) -> int:
    cases = next((int(each) for each in arguments if each.isdecimal()), 1000)
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    signal.signal(signal.SIGVTALRM, _raise_hang)
    warnings.simplefilter("ignore")
    faults = 0
    for name in [each for each in arguments if not each.isdecimal()] or TARGETS:
        with TemporaryDirectory() as folder:
            faults += damage(name, cases, Path(folder)) if mode == "damage" else scale(name, Path(folder)) or 0
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
