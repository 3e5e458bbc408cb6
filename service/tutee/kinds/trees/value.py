"""The value of the trees kind: a sentence's words and the labelled spans over them.

A tree is held flat, so hashing, comparing and walking it never recurse. `Tree.root` gives the nested view.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from tutee.core.data import Offsets, Part
from tutee.core.errors import Unusable

MAX_DEPTH = 200  # Newspaper trees reach about 30.
NO_TAG = "XX"  # The tag of a word that has none.
DOUBTFUL = 0.8  # A constituent that is less certain deserves the annotator's attention.


class Constituent(NamedTuple):
    """A phrase over `words[start:end]`. A part-of-speech tag is not a constituent."""

    start: int
    end: int
    label: str
    functions: tuple[str, ...] = ()  # Function tags, such as SBJ.

    @property
    def part(self) -> Part:
        return Part(self.label, (self.start, self.end))


class Node(NamedTuple):
    """A constituent with its children: nodes, and the positions of the words directly under it."""

    start: int
    end: int
    label: str
    functions: tuple[str, ...]
    children: tuple[Node | int, ...]


@dataclass(frozen=True)
class Tree:
    """A parse tree. `constituents` nest, are in post-order (children first), and end with a root over all words."""

    words: tuple[str, ...]
    constituents: tuple[Constituent, ...]
    tags: tuple[str, ...] | None = None  # One for each word, if any word has one.

    @classmethod
    def from_spans(cls, words: Sequence[str], spans: Iterable[Constituent], tags: Sequence[str] | None = None) -> Tree:
        """Nest spans given in any order; of equal spans the later is the parent. Raises Unusable if not a tree."""
        tree = cls(
            tuple(words),
            tuple(sorted(spans, key=lambda span: (span.end, -span.start))),
            tuple(tags) if tags and set(tags) != {NO_TAG} else None,
        )
        _check_nesting(tree)
        return tree

    def root(self) -> Node:
        finished: list[Node] = []
        for start, end, label, functions in self.constituents:
            backwards: list[Node | int] = []
            position = end
            while position > start:
                if finished and finished[-1].end == position:
                    position = finished[-1].start
                    backwards.append(finished.pop())
                else:
                    position -= 1
                    backwards.append(position)
            finished.append(Node(start, end, label, functions, tuple(reversed(backwards))))
        return finished[0]

    def chains(self) -> dict[tuple[int, int], tuple[str, ...]]:
        """The labels of each span, from the lowest of a unary chain to the highest."""
        return {
            span: tuple([constituent.label for constituent in chain])
            for span, chain in groupby(self.constituents, key=lambda c: (c.start, c.end))
        }

    def parents(self) -> list[str]:
        """The label directly above each word."""
        labels = [""] * len(self.words)
        for start, end, label, _ in reversed(self.constituents):
            labels[start:end] = [label] * (end - start)
        return labels

    def parts(self) -> list[Part]:
        return [constituent.part for constituent in self.constituents]

    def tag_parts(self) -> list[Part]:
        """The keys under which a prediction may have evidence on its tags. They are not among the tree's parts."""
        return [Part(tag, position) for position, tag in enumerate(self.tags or ()) if tag != NO_TAG]

    @property
    def is_tagged(self) -> bool:
        """Whether every word has a tag."""
        return self.tags is not None and NO_TAG not in self.tags

    @property
    def has_functions(self) -> bool:
        """Whether any phrase has a function tag. If none has, they were probably never marked."""
        return any(constituent.functions for constituent in self.constituents)

    def without_tags(self) -> Tree:
        """The tree with neither part-of-speech nor function tags."""
        return Tree(self.words, tuple([Constituent(*constituent[:3]) for constituent in self.constituents]))

    def depth(self) -> int:
        finished: list[tuple[int, int]] = []  # The start and the height of each subtree that has no parent yet.
        for constituent in self.constituents:
            height = 0
            while finished and finished[-1][0] >= constituent.start:
                height = max(height, finished.pop()[1])
            finished.append((constituent.start, height + 1))
        return finished[0][1]


def within_depth(tree: Tree) -> Tree:
    """Return the tree, or raise Unusable if it is too deep for learners to walk recursively."""
    if (depth := tree.depth()) > MAX_DEPTH:
        raise Unusable(f"The tree is {depth} levels deep, and the limit is {MAX_DEPTH}. Split the sentence.")
    return tree


def cross(one: Offsets, other: Offsets) -> bool:
    return one[0] < other[0] < one[1] < other[1] or other[0] < one[0] < other[1] < one[1]


def excerpt(words: Sequence[str], most: int = 8) -> str:
    return " ".join(words if len(words) <= most else [*words[: most // 2], "…", *words[1 - most // 2 :]])


def _check_nesting(tree: Tree) -> None:
    def named(span: Constituent) -> str:
        return f"{span.label} “{excerpt(tree.words[span.start : span.end])}”"

    finished: list[Constituent] = []
    for span in tree.constituents:
        if not 0 <= span.start < span.end <= len(tree.words):
            raise Unusable(f"The {span.label} covers no words of the sentence. Remove it.")
        while finished and finished[-1].start >= span.start:
            finished.pop()
        if finished and finished[-1].end > span.start:
            raise Unusable(f"The brackets {named(finished[-1])} and {named(span)} cross. Move or remove one of them.")
        finished.append(span)
    if not finished or (finished[-1].start, finished[-1].end) != (0, len(tree.words)):
        raise Unusable("The tree has no root. Draw one constituent over the whole sentence, punctuation included.")
