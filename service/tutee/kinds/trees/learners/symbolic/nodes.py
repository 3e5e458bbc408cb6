"""A training tree as linked nodes, which the grammars mark up and reshape."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tutee.kinds.trees.value import Node, Tree

TAG = "tag"  # The variant of a word's symbol.
NO_MARK, COMMA, QUOTE, OTHER_MARK = range(4)

_MARKS = dict.fromkeys([*",;:—–，、；：،؛", "--", "..."], COMMA) | dict.fromkeys("“”„«»`‘「」『』", QUOTE)


class Symbol(NamedTuple):
    """A grammar's category. Users see only the name, so a grammar may split a label into variants."""

    name: str
    variant: str = ""


@dataclass(slots=True, eq=False)
class Branch:
    """A phrase, or a word under its tag."""

    label: str
    children: list[Branch] = field(default_factory=list)
    functions: tuple[str, ...] = ()
    variant: str = ""
    word: str = ""
    position: int = -1
    head: int = 0  # Which child.
    complement: bool = False
    site: int = -1

    @property
    def is_word(self) -> bool:
        return not self.children

    @property
    def is_punctuation(self) -> bool:
        return not self.children and is_punctuation(self.word)

    @property
    def symbol(self) -> Symbol:
        return Symbol(self.label, self.variant)

    def phrases(self) -> Iterator[Branch]:
        """Yield this phrase and those under it, parents before their children."""
        waiting = [self]
        while waiting:
            phrase = waiting.pop()
            yield phrase
            waiting += [child for child in phrase.children if child.children]


def is_punctuation(word: str) -> bool:
    return not word[:1].isalnum() and all(
        c == "`" or (unicodedata.category(c)[0] == "P" and c not in "%&#@") for c in word
    )


def mark_of(word: str) -> int:
    """Classify a word's punctuation by its spelling, since tags differ from treebank to treebank."""
    return _MARKS.get(word) or (OTHER_MARK if is_punctuation(word) else NO_MARK)


def branches(tree: Tree, words: Sequence[str], tags: Sequence[str]) -> Branch:
    def build(node: Node | int) -> Branch:
        if isinstance(node, int):
            return Branch(tags[node], variant=TAG, word=words[node], position=node)
        return Branch(node.label, [build(child) for child in node.children], node.functions)

    return build(tree.root())
