"""The geography database, with rules for its forms. Run it to check the rules against the corpora's own answers."""

import json
from pathlib import Path

from benchmarks.corpora import CORPORA
from tutee.core.errors import Unusable
from tutee.kinds.forms.reading import read_term
from tutee.kinds.forms.sandbox import run_form


def facts(corpora: Path = CORPORA) -> str:
    return (corpora / "forms" / "geobase.pl").read_text() + "\n" + Path(__file__).with_suffix(".pl").read_text()


def disagreements(name: str, corpora: Path = CORPORA) -> tuple[int, list[str]]:
    """How many forms of a file have an answer, and those to which the rules give another."""
    source = facts(corpora)
    rows = map(json.loads, (corpora / "forms" / f"{name}.jsonl").read_text().splitlines())
    answered = [row for row in rows if row.get("answer") is not None]
    wrong = []
    for row in answered:
        try:
            found = sorted(run_form(read_term(row["form"]), source).values)
        except Unusable as error:
            found = [str(error)]
        if found != (wanted := sorted(set(map(str, row["answer"])))):
            wrong.append(f"{row['form']} gives {found[:5]} ({len(found)}), not {wanted[:5]} ({len(wanted)})")
    return len(answered), wrong


if __name__ == "__main__":
    for name in ("geo880/train", "geo880/test", "geo250/all"):
        total, wrong = disagreements(name)
        print(f"{name}: {total - len(wrong)} of {total} answers agree", *wrong, sep="\n")
