"""Labelled pools of any size, made from the public request corpora by swapping fillers between their sentences."""

import json
import random
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.corpora import CORPORA
from tutee.core.data import Json

Piece = tuple[str, str | None]  # A stretch of text, and its label if it is a filler.


def write_pool(path: Path, size: int, words: int = 0) -> Path:
    """Distinct restaurant requests; or, given `words`, documents of that many words of requests, with 17 slots."""
    corpora = ("restaurant", "music") if words else ("restaurant",)
    lines = [line for name in corpora for line in (CORPORA / "slots" / name / "train.jsonl").read_text().splitlines()]
    frames = [_pieces(json.loads(line)) for line in lines]
    fillers = defaultdict(list)
    for text, label in (piece for frame in frames for piece in frame):
        fillers[label].append(text)
    slots = {
        label for label, _ in Counter({name: len(found) for name, found in fillers.items() if name}).most_common(17)
    }
    rng, rows = random.Random(0), {}
    while len(rows) < size:
        text, spans = "", []
        while not text or text.count(" ") + text.count("\n") < words:
            for piece, label in [("\n" * bool(text), None), *rng.choice(frames)]:
                written = rng.choice(fillers[label]) if label else piece
                if label in slots:
                    spans.append({"start": len(text), "end": len(text) + len(written), "label": label})
                text += written
        rows[text] = json.dumps({"text": text, "spans": spans})
    path.write_text("\n".join(rows.values()))
    return path


def _pieces(row: Json) -> list[Piece]:
    pieces: list[Piece] = []
    at = 0
    for span in row["spans"]:
        pieces += [(row["text"][at : span["start"]], None), (row["text"][span["start"] : span["end"]], span["label"])]
        at = span["end"]
    return [*pieces, (row["text"][at:], None)]
