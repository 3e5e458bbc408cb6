"""Download the public corpora, and write them under CORPORA as the benchmarks read them.

python -m benchmarks.prepare [NAME...]

Each file is compared, by a digest of its texts and labels, with the one that the reported figures were measured on.
The corpora have their own terms, and several are for research only.
"""

import hashlib
import json
import sys
from pathlib import Path

from benchmarks.corpora import CORPORA
from benchmarks.prepare import forms, slots, trees
from tutee.formats.records import write_json_lines
from tutee.formats.text import write_text

MAKERS = slots.MAKERS | forms.MAKERS | trees.MAKERS
DIGESTS = Path(__file__).with_name("digests.json")


def digest(path: Path) -> str:
    """A digest that spacing, ids and the order of a row's labels do not change. A form counts by its question."""
    lines = path.read_text(encoding="utf-8").split("\n")
    contents = [
        _content(json.loads(line)) if path.suffix == ".jsonl" else line.split() for line in lines if line.strip()
    ]
    return hashlib.sha256(json.dumps(contents, sort_keys=True).encode()).hexdigest()[:16]


def _content(row: dict) -> list:
    spans = [(span["start"], span["end"], span["label"]) for span in row.get("spans", ())]
    relations = {(spans[one["from"]], spans[one["to"]], one["label"]) for one in row.get("relations", ())}
    choices = {question: sorted(answers) for question, answers in row.get("choices", {}).items()}
    return [row["text"], sorted(spans), sorted(relations), choices, row.get("alternatives", {})]


def main(names: list[str]) -> None:
    if unknown := set(names) - MAKERS.keys():
        raise SystemExit(f"There is no corpus {unknown.pop()}. Choose from {', '.join(MAKERS)}.")
    digests = json.loads(DIGESTS.read_text())
    for name in names or MAKERS:
        for file, items in MAKERS[name]().items():
            if file.endswith(".jsonl"):
                write_json_lines(CORPORA / file, items)
            else:
                write_text(CORPORA / file, "".join(f"{line}\n" for line in items))
            verdict = "the same as" if digest(CORPORA / file) == digests[file] else "NOT the same as"
            print(f"{file}: {len(items):,} lines, {verdict} the file of the reported figures")


if __name__ == "__main__":
    main(sys.argv[1:])
