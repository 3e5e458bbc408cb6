"""The syntax of one tree in Penn brackets: its brackets and words, each with its place in the source.

Traces, ids and the like are brackets with no words. The Penn Treebank tags them -NONE-. The historical treebanks spell
them `*T*-1`, `*pro*` or `0` under any label, and keep page numbers and comments under CODE.
"""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from tutee.core.errors import Unusable

_TRACE = "-NONE-"
_SENTENCE_ID = ["", "ID"]  # The historical treebanks have one beside each tree, inside its wrapper.
_NOTES = frozenset({"CODE", "METADATA", "VERSION"})
_HISTORICAL = re.compile(r"\((?:ID|CODE) |\((?!XX )[^\s()]+ \*(?:pro|T|ICH|exp|con|arb)\*[-\d]*\)")
_EMPTY = re.compile(r"\*([A-Za-z]+\*)?(-\d+)?|0")
_LITERAL_TAG = re.compile(r"NUM|CD|CARD|ORD|LS|FW|SYM|\W")  # Under these, 0 and * are words.
_TOKEN = re.compile(r"\(\s*[^\s()\ufeff]*|\)|[^\s()\ufeff]+")
_CHILDLESS = re.compile(r"\(([^\s()]+)\)")
_BARE_WORD = re.compile(r"[^\s()]\s+[^\s()]+\s*\)")
# (PUNCT () and (( () have a bracket for a word, and (NN friend(s)) has a pair in one.
_IN_WORDS = re.compile(r"(\((?=[^\s()]+ [()]\))[^\s()]+ )([()])|(\()([()] [()])(?=\))|( [^\s()]+)(\([^\s()]+\))")


class Word(NamedTuple):
    position: int
    source_start: int
    source_end: int


@dataclass(slots=True, eq=False)
class Bracket:
    label: str
    start: int  # With `end`, in words.
    source_start: int
    label_end: int  # In the source, like the next.
    source_end: int = 0
    end: int = 0
    items: list[Bracket | Word] = field(default_factory=list)
    children: int = 0  # The items that have words.
    bare_words: int = 0  # Those directly under it.

    @property
    def could_be_tag(self) -> bool:
        return self.children == self.bare_words == 1


class Brackets(NamedTuple):
    """One balanced expression, before it is known whether its words have tags."""

    words: list[str]
    brackets: list[Bracket]  # Those that have words, in post-order.

    @property
    def has_bare_words(self) -> bool:
        return any(bracket.bare_words and bracket.children > 1 for bracket in self.brackets)

    @property
    def possible_tags(self) -> set[str]:
        return {bracket.label for bracket in self.brackets if bracket.could_be_tag}


def is_historical(text: str) -> bool:
    return _TRACE not in text and bool(_HISTORICAL.search(text))


def masked(text: str) -> str:
    """The text, as long as before, with letters in place of the brackets that are words or parts of words."""
    return _IN_WORDS.sub(lambda match: _hidden(*filter(None, match.groups())), text)


def scan(text: str, historical: bool = False) -> Brackets:
    """Read one tree. Raises Unusable if its brackets do not balance."""
    plain, wrapped = _with_wrapped_words(masked(text))
    words: list[str] = []
    brackets: list[Bracket] = []
    stack: list[Bracket] = []  # Those that are open.
    closed = False
    for match in _TOKEN.finditer(plain):
        token, (first, stop) = match[0], match.span()
        if token == ")":
            if not stack:
                raise Unusable("There is a closing bracket too many. Remove it; as a word, write it -RRB-.")
            bracket = stack.pop()
            bracket.end, bracket.source_end = len(words), stop
            if bracket.end > bracket.start:
                brackets.append(bracket)
                if stack:
                    stack[-1].children += 1
            closed = not stack
        elif closed or not (stack or token[0] == "("):
            outside = text[first:stop][:40]
            raise Unusable(f"{outside!r} is outside the tree's brackets. A tree looks like (S (NP She) (VP left)).")
        elif token[0] == "(":
            label = text[first + 1 : stop].strip()
            bracket = Bracket(label, len(words), first, stop if label else first + 1)
            if stack:
                stack[-1].items.append(bracket)
            stack.append(bracket)
        elif not _is_empty(token, stack, historical):
            word = text[first + 1 : stop - 1] if first in wrapped else text[first:stop]
            stack[-1].items.append(Word(len(words), first, stop))
            words.append(word.replace("-LRB-", "(").replace("-RRB-", ")"))
            stack[-1].children += 1
            stack[-1].bare_words += 1
    if stack:
        raise Unusable(f"{len(stack)} of the tree's brackets stay open. Close them; as a word, write ( as -LRB-.")
    return Brackets(words, brackets)


def _hidden(before: str, word: str) -> str:
    return before + word.replace("(", "x").replace(")", "x")


def _with_wrapped_words(text: str) -> tuple[str, set[int]]:
    """Mask the brackets that hold one word and no label, as in (NP (DT (the)) (NN (dog))). (NP) is an empty phrase.

    Also returns where those start whose brackets are no part of the word, which is so if most words have them.
    """
    found = list(_CHILDLESS.finditer(text))
    if not found:
        return text, set()
    lead = len(found) - len(_BARE_WORD.findall(text))
    if lead <= 0 and all(match[1].isupper() for match in found):
        return text, set()
    return _CHILDLESS.sub(r"x\1x", text), {match.start() for match in found} if lead >= 0 else set()


def _is_empty(token: str, stack: list[Bracket], historical: bool) -> bool:
    """Whether a leaf is a trace, an id or a note, and so no word."""
    tag = stack[-1].label
    if tag.upper() == _TRACE or [outer.label for outer in stack[:3]] == _SENTENCE_ID:
        return True
    if not historical:
        return False
    is_note = any(outer.label in _NOTES for outer in stack)
    return is_note or bool(_EMPTY.fullmatch(token) and not (len(token) == 1 and _LITERAL_TAG.match(tag)))
