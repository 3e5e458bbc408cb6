"""The corpora of questions and Prolog forms. The answers of the geography corpus's own evaluator are not made."""

from pathlib import Path

from benchmarks.prepare.sources import SPLITS, files, github, shuffled, text_of
from tutee.kinds.forms.pairs import read_pairs


def _pairs(path: Path, prefix: str) -> list[dict]:
    rows, problems = read_pairs(text_of(path), path.name)
    if problems:
        raise SystemExit("{}: {}".format(*problems[0]))
    return [
        {"id": f"{prefix}-{n}", "text": row.document.text, "form": row.fields["form"]} for n, row in enumerate(rows)
    ]


def _split(corpus: str, rows: list[dict]) -> dict[str, list]:
    """The published test questions, and the others shuffled."""
    test = SPLITS[corpus]["test"]
    return {
        f"forms/{corpus}/train.jsonl": shuffled([row for number, row in enumerate(rows) if number not in test]),
        f"forms/{corpus}/test.jsonl": [rows[number] for number in test],
    }


def geography() -> dict[str, list]:
    source = github("tomsherborne/geoquery-src")
    return _split("geo880", _pairs(files(source, "geoqueries880*")[0], "geo880")) | {
        "forms/geo250/all.jsonl": _pairs(files(source, "geoqueries250*")[0], "geo250"),
        "forms/geobase.pl": text_of(files(source, "geobase*")[0]).splitlines(),
    }


def jobs() -> dict[str, list]:
    return _split("jobs640", _pairs(files(github("asaparov/parser"), "jobqueries640")[0], "jobs"))


MAKERS = {"geography": geography, "jobs640": jobs}
