"""Teachers that are made from a corpus's own labels, by spoiling them."""

import random
from dataclasses import replace

from tutee.core.teacher import as_evidence
from tutee.text.tokens import offsets_of


def consistent(examples):
    """One of F1 65 or so, which makes the same mistake on every mention of a name, so that none averages out.

    It misses a name, gives it another label, or marks a word too many or too few; and it marks some words that are no
    name at all.
    """
    labels = sorted({span.label for example in examples for span in example.value.spans})

    def marks(document, spans):
        tokens = offsets_of(document)
        for start, end, label in spans:
            fate = random.Random(document.text[start:end])
            draw = fate.random()
            inside = [stop for _, stop in tokens if start < stop < end]
            if draw < 0.64:
                yield start, end, label
            elif draw < 0.82:
                yield start, end, fate.choice([other for other in labels if other != label])
            elif draw < 0.90:
                yield start, inside[-1] if inside else next((stop for _, stop in tokens if stop > end), end), label
        for start, end in tokens:
            fate = random.Random(document.text[start:end])
            if end - start > 4 and fate.random() < 0.05 and not any(s < end and start < e for s, e, _ in spans):
                yield start, end, fate.choice(labels)

    return _taught(examples, marks)


def scattered(examples):
    """A useless one: it marks runs of words at random."""
    labels = sorted({span.label for example in examples for span in example.value.spans})

    def marks(document, spans):
        tokens, rng = offsets_of(document), random.Random(document.text)
        for first in range(0, len(tokens) - 2, 3):
            if rng.random() < 0.35:
                yield tokens[first][0], tokens[first + rng.randrange(3)][1], rng.choice(labels)

    return _taught(examples, marks)


def mute(examples):
    """A useless one: it never marks anything."""
    return _taught(examples, lambda document, spans: ())


def consistent_answers(examples, accuracy, own_names):
    """One that answers a question, and often mistakes each answer for the same other one. At 0 it only guesses."""
    answers = sorted({answer for example in examples for _, given in example.value.choices for answer in given})
    taught = []
    for example in examples:
        rng, [(_, (right,))] = random.Random(example.document.text), example.value.choices
        rival = answers[answers.index(right) - 1] if rng.random() < 0.5 and accuracy else rng.choice(answers)
        said = right if rng.random() < accuracy else rival
        said = f"LABEL_{answers.index(said)}" if own_names else said
        evidence = as_evidence({"choices": {"class": [said]}})
        taught.append(replace(example, document=example.document._replace(teacher=evidence)))
    return taught


def _taught(examples, marks):
    taught = []
    for example in examples:
        spans = [{"start": s, "end": e, "label": label} for s, e, label in marks(example.document, example.value.spans)]
        taught.append(replace(example, document=example.document._replace(teacher=as_evidence({"spans": spans}))))
    return taught


TEACHERS = {"consistent": consistent, "scattered": scattered, "mute": mute}
