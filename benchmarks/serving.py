"""A finished model at work: the screen, the small model beside spaCy, and a million sentences.

    python -m benchmarks.serving screen --earlier PROGRAM    the `tutee` command of an earlier release's install
    python -m benchmarks.serving small [CORPUS ...]
    python -m benchmarks.serving million [--sentences N]

Times are CPU seconds, and those of commands include their start.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import tutee
from benchmarks.corpora import CORPORA
from tutee.core.data import Json, Part
from tutee.core.home import cache_folder
from tutee.core.scoring import Tally
from tutee.encoders.prepared import prepared_folder

LABELS = 100
SMALL = ("restaurant", "music", "seminars", "wiki-ai", "wiki-literature", "wiki-music")
_SPACY_UPDATES = 300
_TIMED_WORDS = 30_000


def rows_of(corpus: str, part: str) -> list[Json]:
    return [json.loads(line) for line in (CORPORA / "slots" / corpus / f"{part}.jsonl").read_text().splitlines()]


def f1(rows: Sequence[Json], guesses: Sequence[Sequence[Json]]) -> float:
    def parts(spans: Sequence[Json]) -> list[Part]:
        return [Part(span["label"], (span["start"], span["end"])) for span in spans]

    pairs = zip(rows, guesses, strict=True)
    return round(Tally.total(Tally.of(parts(row["spans"]), parts(spans)) for row, spans in pairs).score, 2)


def run(*arguments: object, cache: Path | None = None, earlier: Path | None = None) -> Json:
    """Run the command, with another cache of vectors or of another install, and say what it took."""
    environment = os.environ | {"TUTEE_ENCODER_DIR": str(prepared_folder(""))}
    if cache:
        environment |= {"TUTEE_CACHE_DIR": str(cache), "NUMBA_CACHE_DIR": str(cache_folder() / "compiled")}
    program = earlier or Path(sys.executable).with_name("tutee")
    started = time.perf_counter()
    process = subprocess.Popen([program, *map(str, arguments)], env=environment)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    assert not process.returncode
    seconds = {"cpu_s": usage.ru_utime + usage.ru_stime, "wall_s": time.perf_counter() - started}
    return {name: round(value, 1) for name, value in seconds.items()} | {"peak_mb": usage.ru_maxrss >> 10}


def screen(folder: Path, earlier: Path) -> Iterator[Json]:
    """Train on seminars' training file, then predict its test file with no vector cached."""
    train, test = (CORPORA / "slots/seminars" / f"{part}.jsonl" for part in ("train", "test"))
    model, one, out = folder / "model", folder / "one.txt", folder / "out.jsonl"
    one.write_text("The talk is at noon.")
    # The last has the vectors that the earlier release left, and is there only for its F1.
    runs = [("screened", None, [], "new"), ("earlier", earlier, [], "old"), ("whole", None, ["--set=screen=0"], "old")]
    for name, program, options, cache in runs:
        run("train", "slots", train, "--out", model, *options, earlier=program)
        start = run("predict", model, one, "--out", out, cache=folder / cache, earlier=program)
        figures = run("predict", model, test, "--out", out, cache=folder / cache, earlier=program)
        guesses = [json.loads(line)["spans"] for line in out.read_text().splitlines()]
        yield {"model": name, "f1": f1(rows_of("seminars", "test"), guesses), "one_text_s": start["cpu_s"]} | figures


def small(corpus: str) -> Json:
    """From the first labels of the training file, with the rest of it as the pool."""
    rows, test = rows_of(corpus, "train"), rows_of(corpus, "test")
    labelled, pool = rows[:LABELS], [row["text"] for row in rows[LABELS:]]
    full = tutee.train("slots", labelled, screen=False)
    student = tutee.train("slots", labelled, small=True, pool=pool, most_loss=100)

    def by(model: tutee.Model) -> Callable[[list[str]], list[list[Json]]]:
        return lambda texts: [[span._asdict() for span in guess.value.spans] for guess in model.predict(texts)]

    figures: Json = {"corpus": corpus, "pool": len(pool), "stated": [student.info.full_score, student.info.score]}
    texts = [row["text"] for row in test]
    # Each copy ends in its own number, so that no cache knows it.
    copies = -(-_TIMED_WORDS // sum(len(text.split()) for text in texts))
    timed = [f"{text} {copy}" for copy in range(copies) for text in texts]
    figures["full_f1"] = f1(test, by(full)(texts))
    for name, predict in {"small": by(student), "spacy": _spacy(labelled)}.items():
        predict(pool[:20])
        started = time.process_time()
        predict(timed)
        figures[f"{name}_words_s"] = round(sum(len(text.split()) for text in timed) / (time.process_time() - started))
        figures[f"{name}_f1"] = f1(test, predict(texts))
    return figures


def _spacy(rows: Sequence[Json]) -> Callable[[list[str]], list[list[Json]]]:
    """spaCy's default entity recogniser for CPUs, trained from blank."""
    import spacy
    from spacy.training import Example

    spacy.util.fix_random_seed(0)
    pipeline = spacy.blank("en")
    pipeline.add_pipe("ner")
    examples = []
    for row in rows:
        gold = pipeline.make_doc(row["text"])
        spans = (gold.char_span(s["start"], s["end"], s["label"], alignment_mode="expand") for s in row["spans"])
        gold.ents = spacy.util.filter_spans(filter(None, spans))
        examples.append(Example(pipeline.make_doc(row["text"]), gold))
    optimiser, rng = pipeline.initialize(lambda: examples), random.Random(0)
    size = max(1, 200 * len(examples) // sum(len(example.reference) for example in examples))  # About 200 words.
    for _ in range(_SPACY_UPDATES):
        pipeline.update(rng.sample(examples, size), sgd=optimiser, drop=0.1)

    def spans_of(document: Any) -> list[Json]:
        return [{"start": span.start_char, "end": span.end_char, "label": span.label_} for span in document.ents]

    return lambda texts: list(map(spans_of, pipeline.pipe(texts)))


def million(folder: Path, sentences: int) -> Json:
    """A small model of music requests, from a file to a file. A number at its end makes each request distinct."""
    rows = rows_of("music", "train")
    model = tutee.train("slots", rows[:LABELS], small=True, pool=rows[LABELS:], most_loss=100)
    model.save(folder / "model")
    texts = [row["text"] for row in rows]
    with (folder / "texts.jsonl").open("w") as stream:
        stream.writelines(json.dumps({"text": f"{texts[n % len(texts)]} {n}"}) + "\n" for n in range(sentences))
    figures = run("predict", folder / "model", folder / "texts.jsonl", "--out", folder / "out.jsonl")
    with (folder / "out.jsonl").open("rb") as stream:
        return {"rows": sum(1 for _ in stream)} | figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", nargs="?", default="small", choices=["screen", "small", "million"])
    parser.add_argument("corpora", nargs="*", default=SMALL)
    parser.add_argument("--earlier", type=Path)
    parser.add_argument("--sentences", type=int, default=1_000_000)
    arguments = parser.parse_args()
    if arguments.what == "screen" and not arguments.earlier:
        parser.error("screen needs --earlier")
    with TemporaryDirectory() as folder:
        match arguments.what:
            case "screen":
                results = screen(Path(folder), arguments.earlier)
            case "small":
                results = map(small, arguments.corpora)
            case _:
                results = iter([million(Path(folder), arguments.sentences)])
        for result in results:
            print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
