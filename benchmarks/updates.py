"""Quick updates of `crf` beside full fits: how well each learns a correction, what it scores, and its CPU time.

    python -m benchmarks.updates CORPUS [--labels N] [--corrections N]

A model of the first labels is taught, one at a time, the next texts that it gets wrong.
"""

import argparse
import json
import time

from benchmarks.corpora import CORPORA
from tutee.core.config import TrainingConfig
from tutee.core.kind import Reading
from tutee.kinds.slots.kind import SLOTS
from tutee.training.trainer import make_trainer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus")
    parser.add_argument("--labels", type=int, default=500)
    parser.add_argument("--corrections", type=int, default=10)
    parser.add_argument("--test", default="test.jsonl", help="with train.jsonl, its last 300 rows")
    arguments = parser.parse_args()
    folder = CORPORA / "slots" / arguments.corpus
    train, test = (SLOTS.read_labelled(folder / name, Reading()).examples for name in ("train.jsonl", arguments.test))
    test = test[-300:] if arguments.test == "train.jsonl" else test
    trainer = make_trainer(TrainingConfig("slots", encoder="english"), examples=train)

    def score(model, examples):
        guesses = model.predict([example.document for example in examples])
        return round(SLOTS.report(examples, [guess.value for guess in guesses], trainer.resources)["score"], 1)

    labels = train[: arguments.labels]
    first = trainer.fit(labels)
    wrong = (example for example in train[arguments.labels :] if score(first, [example]) < 100)
    corrections = [next(wrong) for _ in range(arguments.corrections)]
    figures = {"before": {"test": score(first, test), "corrected": score(first, corrections)}}

    def teach(name, fit):
        model, seconds = first, []
        for count, example in enumerate(corrections, 1):
            began = time.process_time()
            model = fit(labels + corrections[:count], model, example)
            seconds.append(time.process_time() - began)
        median = round(sorted(seconds)[len(seconds) // 2], 3)
        figures[name] = {"test": score(model, test), "corrected": score(model, corrections), "cpu_s": median}
        return model

    updated = teach("updates", lambda examples, model, new: trainer.update(examples, model, [new.document]))
    teach("warm fits", lambda examples, model, new: trainer.fit(examples, model))
    for name, start in (("updates, then the refit", updated), ("cold fit", None)):
        model = trainer.fit(labels + corrections, start)
        figures[name] = {"test": score(model, test), "corrected": score(model, corrections)}
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
