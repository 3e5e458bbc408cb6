"""Time and memory of the file commands, and of reading and saving, at the usual size and at ten times that."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from tutee.core.kind import Reading
from tutee.formats.records import write_json_lines
from tutee.formats.tables import write_table
from tutee.kinds.slots.kind import SLOTS
from tutee.training.model_file import dump_model, load_model, read_model


def timed(name: str, work: Callable[[], object]) -> None:
    start = time.process_time()
    work()
    print(f"{name}: {time.process_time() - start:.3f} s")


def command(name: str, *arguments: object) -> None:
    line = [sys.executable, "-m", "tutee_server.cli", *map(str, arguments)]
    started = time.perf_counter()
    child = subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(line)} failed")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    wall, cpu = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
    print(f"{name}: {wall:.2f} s, {cpu:.2f} CPU s, {megabytes:.0f} MB")


def main(folder: Path) -> None:
    examples = SLOTS.read_labelled(SLOTS.sample.pool, Reading()).examples
    SLOTS.write_labelled(folder / "train.jsonl", examples[:50])
    for encoder in ("multilingual", "english", "none"):
        model = folder / encoder
        command(f"train, {encoder}", "train", "slots", folder / "train.jsonl", "--out", model, "--encoder", encoder)
        for _ in range(3):
            (folder / "one.txt").write_text(f"Carpenter number {time.time_ns()} wanted in Leeds.")  # Not in the cache.
            command(f"predict one sentence, {encoder}", "predict", model, folder / "one.txt")
    for size, encoder in product((100_000, 1_000_000), ("none", "english")):
        text = "\n\n".join([str(time.time_ns()), *[example.document.text for example in examples] * 20])[:size]
        (folder / "long.json").write_text(json.dumps({"text": text}))
        command(f"predict {size:,} characters, {encoder}", "predict", folder / encoder, folder / "long.json")

    trainer, loaded = read_model(folder / "english")
    timed("save a model", partial(dump_model, trainer, loaded))
    timed("load a model", partial(load_model, (folder / "english").read_bytes()))

    for count in (900, 9_000):
        many = [replace(e, document=e.document._replace(id=str(n))) for n, e in enumerate(examples * (count // 300))]
        rows = [{"id": e.document.id, "text": e.document.text} | SLOTS.to_row(e.document, e.value) for e in many]
        writers = {".jsonl": write_json_lines, ".csv": write_table, ".xlsx": write_table}
        for suffix, write in writers.items():
            write(folder / f"many{suffix}", rows)
        SLOTS.write_labelled(folder / "many.conll", many)
        for suffix in (*writers, ".conll"):
            timed(
                f"read {count:,} labelled, {suffix}", partial(SLOTS.read_labelled, folder / f"many{suffix}", Reading())
            )


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
