"""Two ways to get more from the first labels, which are no strategies: python -m benchmarks.selection_ideas

Both are tried on folds of wiki-ai's training file, against the same number of random labels.
"""

from collections.abc import Sequence

import numpy as np
from scipy.cluster.vq import kmeans2

from benchmarks.selection import SETUPS, split_of, with_margin
from benchmarks.selection_peers import mean_vectors
from benchmarks.template import scores, trainer_for
from tutee.core.data import Example
from tutee.core.learner import Model
from tutee.kinds.slots.value import Slots
from tutee.training.trainer import Trainer

Examples = Sequence[Example[Slots]]

TRIALS = 5
FIRST_BATCH, LABELLED = 10, 50
SURE, WEIGHT = 0.9, 0.3


def clustered(trainer: Trainer[Slots], pool: Examples, seed: int) -> Examples:
    """The texts nearest the centres of k-means (Kang, Ryu and Kwon 2004)."""
    vectors = mean_vectors(trainer, [example.document for example in pool])
    centres, _ = kmeans2(vectors, FIRST_BATCH, minit="points", rng=seed)
    return [pool[n] for n in (centres @ vectors.T).argmax(axis=1)]


def sure_parts(model: Model[Slots], pool: Examples, labels: frozenset[str]) -> Examples:
    """The pool with the model's sure spans (Tomanek and Hahn 2009). A label with an unsure one is unknown there."""
    documents, taught = [example.document for example in pool], []
    for document, guess in zip(documents, model.predict(documents), strict=True):
        known = labels - {part.label for part, why in guess.parts.items() if why.certainty < SURE}
        spans = tuple(span for span in (guess.value or Slots()).spans if span.label in known)
        taught.append(Example(document, Slots(spans), WEIGHT, known))
    return taught


def main() -> None:
    found = []
    for seed in range(TRIALS):
        split = split_of(SETUPS["wiki-ai-dev"], seed)
        trainer, labelled = trainer_for(split, seed=seed), split.pool[:LABELLED]
        batches = split.pool[:FIRST_BATCH], clustered(trainer, split.pool, seed)
        model = trainer.fit(labelled)
        labels = frozenset(span.label for example in labelled for span in example.value.spans)
        taught = trainer.fit([*labelled, *sure_parts(model, split.pool[LABELLED:], labels)], model)
        f1 = [scores(trainer, one, split.test)["spans"] for one in (*map(trainer.fit, batches), model, taught)]
        words = [sum(len(trainer.kind.words(example.document)) for example in batch) for batch in batches]
        found.append((f1[1] - f1[0], 100 * (words[1] / words[0] - 1), f1[3] - f1[2]))
    clusters, more_words, self_training = map(with_margin, np.array(found).T)
    print(f"A clustered first batch of {FIRST_BATCH} gains {clusters} F1, for {more_words}% more words.")
    print(f"Self-training on sure parts gains {self_training} F1 at {LABELLED} labels.")


if __name__ == "__main__":
    main()
