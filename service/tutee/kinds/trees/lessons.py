"""Trees as lessons for an encoder: each span's labels, or that it is no phrase; and each word's tag and place."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from tutee.core.data import Example
from tutee.core.lessons import NOWHERE, Lesson, Targets, each_word
from tutee.kinds.trees.tokens import plain_words_of
from tutee.kinds.trees.value import Tree

_LONGEST_SPAN = 60  # Words. It keeps a very long sentence's spans few.


def tree_lessons(examples: Sequence[Example[Tree]]) -> list[Lesson]:
    chains = _numbered([(), *(chain for example in examples for chain in example.value.chains().values())])
    of_words = [_word_classes(example.value) for example in examples]
    heads = dict.fromkeys(head for classes in of_words for head in classes)
    numbers = {head: _numbered(name for classes in of_words for name in classes.get(head, ())) for head in heads}
    lessons = []
    for example, classes in zip(examples, of_words, strict=True):
        words = plain_words_of(example.document)
        targets = [_span_targets(example, chains)]
        for head, names in classes.items():
            numbered = np.array([numbers[head][name] for name in names])
            targets.append(Targets(head, each_word(len(words)), numbered, np.ones(len(numbers[head]), np.bool_)))
        lessons.append(Lesson(words, tuple(targets), example.weight))
    return lessons


def _span_targets(example: Example[Tree], chains: dict[tuple[str, ...], int]) -> Targets:
    """A span is seen by the words on both sides of its two ends."""
    count, own, offered = len(example.value.words), example.value.chains(), example.known_labels
    disputed = {dispute.place for dispute in example.disputes}
    spans = [
        (start, end)
        for start in range(count)
        for end in range(start + 1, min(count, start + _LONGEST_SPAN) + 1)
        if (start, end) in own or (start, end) not in disputed
    ]
    seen_by = [(start - 1, start, end - 1, end if end < count else NOWHERE) for start, end in spans]
    known = [offered is None or offered.issuperset(chain) for chain in chains]
    return Targets(
        "phrases", np.array(seen_by), np.array([chains[own.get(span, ())] for span in spans]), np.array(known)
    )


def _word_classes(tree: Tree) -> dict[str, Sequence[Hashable]]:
    """By head: each word's parent, the highest phrase that it starts and that it ends, and its tag if there are any."""
    started, ended = [""] * len(tree.words), [""] * len(tree.words)
    for start, end, label, _ in tree.constituents:
        started[start] = ended[end - 1] = label
    return {"parents": tree.parents(), "starts": started, "ends": ended} | ({"tags": tree.tags} if tree.tags else {})


def _numbered[T: Hashable](names: Iterable[T]) -> dict[T, int]:
    return {name: number for number, name in enumerate(dict.fromkeys(names))}
