"""The files that the manual's commands take for granted, made from the samples. They are small, for speed."""

import csv
import json

from tests.encoders.tiny import write_tiny_bert
from tutee.kinds.forms.kind import FORMS
from tutee.kinds.slots.kind import SLOTS
from tutee.kinds.trees.kind import TREES

SAMPLES = {kind.name: kind.sample.pool.parent for kind in (SLOTS, TREES, FORMS)}


def lines(kind, name, start=0, stop=None):
    """What writes some lines of a sample."""
    kept = (SAMPLES[kind] / name).read_text(encoding="utf-8").splitlines(keepends=True)[start:stop]
    return lambda path: path.write_text("".join(kept), encoding="utf-8")


def column(kind, name, key="text"):
    """What writes the first texts of a sample, as a table or a line each."""
    texts = [json.loads(line)[key] for line in (SAMPLES[kind] / name).read_text(encoding="utf-8").splitlines()[-20:]]

    def write(path):
        with path.open("w", encoding="utf-8", newline="") as file:
            if path.suffix == ".csv":
                csv.writer(file).writerows([text] for text in ["text", *texts])
            else:
                file.writelines(f"{text}\n" for text in texts)

    return write


def text(contents):
    return lambda path: path.write_text(contents, encoding="utf-8")


FILES = {
    "labelled.jsonl": lines("slots", "postings.jsonl", 0, 20),
    "held-out.jsonl": lines("slots", "postings.jsonl", 20, 30),
    "texts.jsonl": lines("slots", "postings.jsonl", 30, 50),
    "train.jsonl": lines("slots", "postings.jsonl", 0, 60),
    "pool.jsonl": lines("slots", "postings.jsonl", 60),
    "./models/legal-bert": write_tiny_bert,
    "rows.jsonl": text('{"tokens": ["Ada", "left", "Oslo"], "ner_tags": [1, 0, 3]}\n'),
    "examples.jsonl": lines("forms", "examples.jsonl"),
    "pairs.jsonl": lines("forms", "examples.jsonl"),
    "library.pl": lines("forms", "library.pl"),
    "questions.txt": column("forms", "questions.jsonl"),
    "sentences.txt": lines("trees", "sentences.txt", 0, 20),
    "heads.txt": text("NP right NN NP\n"),
    **dict.fromkeys(["treebank.mrg", "train.mrg", "seed.mrg"], lines("trees", "trees.mrg", 0, 12)),
    **dict.fromkeys(["test.mrg", "dev.mrg"], lines("trees", "trees.mrg", 12, 18)),
    **dict.fromkeys(
        ["texts.csv", "pool.csv", "postings.csv", "tickets.csv", "news.csv"], column("slots", "postings.jsonl")
    ),
}
