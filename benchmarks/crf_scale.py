"""CPU seconds and peak memory of `crf` on large inputs, encoding aside.

python -m benchmarks.crf_scale [sentences] [labels] [megabyte]
"""

import resource
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle

from benchmarks.slots import read_split
from tutee.core.config import TrainingConfig
from tutee.core.data import Document, Example
from tutee.kinds.slots.value import Slots, Span
from tutee.training.trainer import make_trainer


@contextmanager
def timed(what: str) -> Iterator[None]:
    started = time.process_time()
    yield
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{what}: {time.process_time() - started:.2f} s; peak so far {peak:.0f} MB", flush=True)


def sentences() -> None:
    """The pool repeats the corpus under new ids, which spares the encoder but not the learner."""
    trainer, examples = make_trainer(TrainingConfig("slots", encoder="english")), read_split("restaurant").pool
    pool = [examples[n % len(examples)].document._replace(id=str(n)) for n in range(10_000)]
    model = trainer.fit(examples[:190])
    model.predict(pool)
    with timed("refit on 200 sentences"):
        model = trainer.fit(examples[:200], model)
    with timed("predict 10,000 sentences"):
        model.predict(pool)


def labels() -> None:
    trainer = make_trainer(TrainingConfig("slots", encoder="english"))
    examples = [example for name in ("restaurant", "music") for part in read_split(name) for example in part]
    trainer.encode([example.document for example in examples])
    with timed(f"fit {len(examples) - 30:,} sentences from cold"):
        model = trainer.fit(examples[:-30])
    with timed("refit with 30 more"):
        trainer.fit(examples, model)


def megabyte() -> None:
    trainer, examples = make_trainer(TrainingConfig("slots", encoder="none")), read_split("seminars").pool
    model, text, spans = trainer.fit(examples[:20]), "", list[Span]()
    endless = cycle(examples)
    while len(text) < 1_000_000:
        example = next(endless)
        spans += [Span(start + len(text), end + len(text), label) for start, end, label in example.value.spans]
        text += example.document.text + "\n"
    with timed("predict a 1 MB document, no encoder"):
        model.predict([Document("long", text)])
    with timed(f"refit with it and its {len(spans):,} spans"):
        trainer.fit([*examples[:20], Example(Document("long", text), Slots(tuple(spans)))], model)


if __name__ == "__main__":
    cases = {case.__name__: case for case in (sentences, labels, megabyte)}
    for name in sys.argv[1:] or cases:
        cases[name]()
