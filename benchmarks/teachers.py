"""What a teacher is worth, by the number of random labels, on the test files.

python -m benchmarks.teachers news [--answers DIR]    dslim/bert-base-NER on news-relations' spans; needs the extra tune
python -m benchmarks.teachers simulated               a teacher of F1 65, and two useless ones, on the wiki corpora
python -m benchmarks.teachers choices                 teachers that answer a question
python -m benchmarks.teachers selection [--answers DIR]    choosing texts with and without the teacher's answers
"""

import argparse
import json
import random
import time
from dataclasses import replace
from itertools import product
from pathlib import Path
from statistics import fmean

from benchmarks import simulated_teachers
from benchmarks.corpora import CORPORA
from tutee.core.config import TrainingConfig
from tutee.core.kind import Reading
from tutee.core.matrix_threads import one_matrix_thread
from tutee.core.scoring import Tally
from tutee.kinds.slots.kind import SLOTS
from tutee.kinds.slots.value import Slots
from tutee.library.consulting import Consultant
from tutee.library.monitor import LOGGING
from tutee.selection.pool import Pool
from tutee.selection.strategy import QueryContext
from tutee.training.distillation import distil, without_teacher
from tutee.training.trainer import make_trainer

WIKI = ("wiki-ai", "wiki-literature", "wiki-music")
NEWS_POOL = 576  # Half of the training file.
TAGGER = "hf:dslim/bert-base-NER"


def read(corpus, part):
    return SLOTS.read_labelled(CORPORA / "slots" / corpus / f"{part}.jsonl", Reading()).examples


def trainer_of(examples, **settings):
    labels = sorted({span.label for example in examples for span in example.value.spans})
    return make_trainer(TrainingConfig("slots", encoder="english", labels=labels, **settings), examples=examples)


def score(trainer, model, test):
    guesses = model.predict([example.document for example in test])
    pairs = zip(test, guesses, strict=True)
    return Tally.total(SLOTS.tally(example, guess.value, trainer.resources) for example, guess in pairs).score


def teachers_score(trainer, test, labels):
    pairs = SLOTS.teacher_guesses(test, labels, trainer.resources)
    return Tally.total(SLOTS.tally(*pair, trainer.resources) for pair in pairs).score


def drawn(pool, count, seed):
    return random.Random(seed).sample(pool, len(pool))[:count]


def curve(title, pool, test, counts, trials):
    """Print the mean scores with the teacher and alone, and the least gain in any trial."""
    trainer, blind = trainer_of(pool), list(map(without_teacher, test))
    print(f"{title}: the teacher scores {teachers_score(trainer, test, pool):.1f}")
    for count in counts:
        models = [trainer.fit(drawn(pool, count, seed)) for seed in range(trials if count else 1)]
        taught, alone = ([score(trainer, model, texts) for model in models] for texts in (test, blind))
        least = min(one - other for one, other in zip(taught, alone, strict=True))
        print(
            f"  {count:>4} labels: {fmean(taught):.1f} with it (lowest {min(taught):.1f}), {fmean(alone):.1f} alone, "
            f"least gain {least:+.1f}",
            flush=True,
        )


def tagged_news(folder):
    """The pool and the test file with the tagger's answers, which are kept in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    for part, count in (("train", NEWS_POOL), ("test", None)):
        examples = [replace(one, value=Slots(one.value.spans)) for one in read("news-relations", part)[:count]]
        if not (path := folder / f"news-{part}.json").exists():
            trainer, teacher = trainer_of(examples), Consultant({"teacher": TAGGER}, LOGGING)
            teacher.open(trainer, trainer.config.labels)
            path.write_text(json.dumps([one.document.teacher for one in teacher.examples(examples)]))
        answers = zip(examples, json.loads(path.read_text()), strict=True)
        yield [replace(one, document=one.document._replace(teacher=answer)) for one, answer in answers]


def news(arguments):
    pool, test = tagged_news(arguments.answers)
    curve("news-relations", pool, test, (0, 5, 10, 20, 50, 100), arguments.trials)
    trainer, scores, started = trainer_of(pool), [], time.process_time()
    for seed in range(arguments.trials):
        labels = drawn(pool, 20, seed)
        student = distil(trainer.fit(labels), trainer, labels, [example.document for example in pool])
        scores.append(score(trainer, student, list(map(without_teacher, test))))
    seconds = (time.process_time() - started) / arguments.trials
    print(f"  distilled from 20 labels: {fmean(scores):.1f} (lowest {min(scores):.1f}), in {seconds:.1f} CPU s")


def simulated(arguments):
    for corpus in WIKI:
        pool, test = read(corpus, "train"), read(corpus, "test")
        for name, teach in simulated_teachers.TEACHERS.items():
            counts = (10, 25, 100) if name == "consistent" else (5, 25)
            curve(f"{corpus}, {name}", teach(pool), teach(test), counts, arguments.trials)


def choices(arguments):
    for corpus, counts in (("tweet-emotions", (10, 25, 100)), ("banking-intents", (77,))):
        pool, test = (drawn(read(corpus, part), 300, 0) for part in ("train", "test"))
        for accuracy, own_names in product((0.7, 0), (False, True)):
            both = simulated_teachers.consistent_answers([*pool, *test], accuracy, own_names)
            title = f"{corpus}, right {accuracy:.0%}, in {'its own' if own_names else 'the same'} names"
            curve(title, both[: len(pool)], both[len(pool) :], counts, arguments.trials)


class Blind:
    """A model that is not told the teacher's answers."""

    def __init__(self, model):
        self.model = model

    def predict(self, documents):
        return self.model.predict([document._replace(teacher=None) for document in documents])


def disagreement(model, labels, examples, trainer):
    """The parts in a text on which the model alone and the teacher differ."""
    guesses = Blind(model).predict([example.document for example in examples])
    answers = SLOTS.teacher_guesses(examples, labels, trainer.resources)
    return fmean(len({*own.value.spans} ^ {*answer.spans}) for own, (_, answer) in zip(guesses, answers, strict=True))


def selection(arguments):
    """Ten random labels, then ten a round. Every model is scored with its teacher; only the choice of texts differs."""
    corpora = {"news-relations": tagged_news(arguments.answers)}
    corpora["wiki-ai"] = [simulated_teachers.consistent(read("wiki-ai", part)) for part in ("train", "test")]
    for corpus, (pool, test) in corpora.items():
        for name, strategy in (("random", "random"), ("without its answers", "auto"), ("with its answers", "auto")):
            curves, differences = [], []
            for seed in range(arguments.trials):
                trainer = trainer_of(pool, strategy=strategy, seed=seed)
                tasks, model, scores = Pool([one.document for one in pool], seed, 10, checks=False), None, []
                batch = tasks.query(None, 10)
                for _ in range(5):
                    if model:
                        labels = [pool[task] for task in tasks.labelled]
                        chooser = Blind(model) if name == "without its answers" else model
                        batch = tasks.query(QueryContext(trainer, chooser, labels), 10)
                        differences.append(disagreement(model, labels, [pool[task.id] for task in batch], trainer))
                    for task in batch:
                        tasks.mark_labelled(task.id)
                    model = trainer.fit([pool[task] for task in tasks.labelled], model)
                    scores.append(score(trainer, model, test))
                curves.append(scores)
            shown = ", ".join(f"{fmean(scores):.1f}" for scores in zip(*curves, strict=True))
            print(f"{corpus}, {name}: {shown}; {fmean(differences):.1f} disagreements in a chosen text", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="+", choices=["news", "simulated", "choices", "selection"])
    parser.add_argument("--answers", type=Path, default=Path("artifacts/teachers"))
    parser.add_argument("--trials", type=int, default=5)
    given = parser.parse_args()
    with one_matrix_thread:
        for part in given.parts:
            globals()[part](given)
