"""What an encoder is fine-tuned on. A kind recasts its examples as things to classify, and needs no torch for it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

NOWHERE = -1  # In place of a word's number, as for the word before the first.


class Targets(NamedTuple):
    """The things in one text that one head is to classify: words, spans or pairs of spans."""

    head: str
    words: NDArray[np.int64]  # A row for each thing: the numbers of the words that it is seen by.
    # For each thing, the number of its class; or, where it can have several, a row that says which.
    classes: NDArray[np.int64] | NDArray[np.bool_]
    # For each class, whether the text says if it applies. A thing of class 0 may be of any that is not known.
    known: NDArray[np.bool_]


class Lesson(NamedTuple):
    """One text and its targets. For a sentence encoder, the whole text is one word."""

    words: tuple[str, ...]
    targets: tuple[Targets, ...]
    weight: float = 1.0


class Lessons(NamedTuple):
    """One pass over the examples, for each of the two encoders."""

    of_words: list[Lesson]
    of_sentences: list[Lesson]


def each_word(count: int) -> NDArray[np.int64]:
    """The `words` of targets that classify every word."""
    return np.arange(count)[:, None]
