from dataclasses import replace

from tutee.core.config import TrainingConfig
from tutee.core.data import Document, Example
from tutee.core.kind import Reading
from tutee.evaluation.snapshots import Counts, Snapshot
from tutee.kinds.slots.kind import SLOTS
from tutee.kinds.slots.value import Slots, Span
from tutee.training.trainer import make_trainer


def slots_trainer():
    return make_trainer(TrainingConfig("slots", encoder="none"))


def postings(count):
    examples = SLOTS.read_labelled(SLOTS.sample.pool, Reading()).examples[:count]
    return [replace(e, document=e.document._replace(id=str(number))) for number, e in enumerate(examples, 1)]


def labelled(name, text, known=None, **fillers):
    spans = sorted(Span(text.index(words), text.index(words) + len(words), label) for label, words in fillers.items())
    return Example(Document(str(name), text), Slots(tuple(spans)), known_labels=known and frozenset(known))


def snapshot(model, labels=100, checks=20, wrong=0, dropped=0, doubted=0, texts=200):
    """A model that gets all five parts of each check and unlabelled text, but for two in the first `wrong` checks and
    one in the first `dropped` texts. In the last `doubted` texts it has an unsure part that no other model has."""
    return Snapshot(
        model,
        {str(name): "as first labelled" for name in range(labels)},
        {str(name): Counts(3, 3, 5) if name < wrong else Counts(5, 5, 5) for name in range(checks)},
        {
            f"open {text}": dict.fromkeys("abcd" if text < dropped else "abcde", 0.95)
            | ({f"guess {model}": 0.4} if text >= texts - doubted else {})
            for text in range(texts)
        },
    )
