"""Penn brackets, read as treebanks have them and written so that nltk and EVALB read them.

Reading drops wrappers, traces, the phrases left empty by them, and indices. Function tags are kept apart from
the label. Words may have tags, `(NP (DT the) (NN dog))`, or none, `(NP the dog)`; words without tags are written
under `XX`, since EVALB needs one. Only round brackets are escaped, so other tokens go out as they came in.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from tutee.core.errors import Unusable
from tutee.kinds.trees.layout import tree_sources
from tutee.kinds.trees.tokens import check_length
from tutee.kinds.trees.value import Constituent, Tree, within_depth

NO_TAG = "XX"
TOP = "TOP"  # Names a wrapper that had to stay, since it is the only root.
WRAPPERS = frozenset({"", "ROOT", TOP, "S1", "VROOT"})

_TRACE = "-NONE-"
_SENTENCE_ID = ["", "ID"]  # The historical treebanks have one beside each tree, inside its wrapper.
_TOKEN = re.compile(r"\(\s*[^\s()]*|\)|[^\s()]+")
_DECORATED = re.compile(r"([^-=|]+)(?:\|[A-Z]+)?((?:[-=][A-Z0-9]+)*)")


@dataclass(slots=True)
class _Bracket:
    label: str
    start: int
    end: int = 0
    children: int = 0
    bare_words: int = 0  # Those directly under it.

    @property
    def could_be_tag(self) -> bool:
        return self.children == self.bare_words == 1


class _Brackets(NamedTuple):
    """One balanced expression, in post-order, before it is known whether its words have tags."""

    words: list[str]
    brackets: list[_Bracket]

    @property
    def has_bare_words(self) -> bool:
        return any(bracket.bare_words and bracket.children > 1 for bracket in self.brackets)

    @property
    def possible_tags(self) -> set[str]:
        return {bracket.label for bracket in self.brackets if bracket.could_be_tag}


def escape(token: str) -> str:
    return re.sub(r"\s", "_", token.replace("(", "-LRB-").replace(")", "-RRB-"))


def to_brackets(tree: Tree) -> str:
    """Write the tree on one line."""
    tags = tree.tags or (NO_TAG,) * len(tree.words)
    pieces = [f"({escape(tag)} {escape(word)})" for tag, word in zip(tags, tree.words, strict=True)]
    pieces = [piece[:-1] + " )" if piece.endswith("\\)") else piece for piece in pieces]  # nltk reads \) as a letter.
    for start, end, label, functions in tree.constituents:
        pieces[start] = f"({escape('-'.join([label, *functions]))} {pieces[start]}"
        pieces[end - 1] += ")"
    line = " ".join(pieces)
    return f"( {line})" if tree.constituents[-1].label.upper() in WRAPPERS else line


def unusual_labels(tree: Tree) -> list[str]:
    """The labels that `from_brackets` has to be told of, since they hold a space or look like decorated ones."""
    labels = {constituent.label for constituent in tree.constituents}
    return sorted(label for label in labels if _split_label(escape(label)) != (label, ()))


def from_brackets(text: str, whole_labels: Collection[str] = ()) -> Tree:
    """Parse one tree. `whole_labels` are not split into function tags. Raises Unusable."""
    scanned = _scan(text)
    return _build(scanned, not scanned.has_bare_words, {escape(label): label for label in whole_labels})


def read_treebank(text: str) -> Iterator[tuple[int, Tree | Unusable]]:
    """Yield the first line number of each tree in a file, and the tree or what is wrong with it."""
    found: list[tuple[int, _Brackets | Unusable]] = []
    for line, source in tree_sources(text):
        try:
            found.append((line, _scan(source)))
        except Unusable as error:
            found.append((line, error))
    # `(NP Mary)` is a tagged word or a phrase; the rest of the file says which.
    balanced = [scanned for _, scanned in found if isinstance(scanned, _Brackets)]
    untagged = sum(scanned.has_bare_words for scanned in balanced)
    phrases = {b.label for scanned in balanced for b in scanned.brackets if not b.could_be_tag} if untagged else set()
    tags: set[str] = set()
    if 2 * untagged < len(balanced):
        tags = {tag for s in balanced if not s.has_bare_words for tag in s.possible_tags} - phrases
    for line, scanned in found:
        try:
            if isinstance(scanned, Unusable):
                raise scanned
            possible = scanned.possible_tags
            tagged = bool(possible & tags) or (NO_TAG in possible and not scanned.has_bare_words)
            yield line, _build(scanned, tagged or (len(possible - phrases) > 2 and not scanned.has_bare_words), {})
        except Unusable as error:
            yield line, error


def _scan(text: str) -> _Brackets:
    words: list[str] = []
    brackets: list[_Bracket] = []
    stack: list[_Bracket] = []  # Those that are open.
    closed = False
    for token in _TOKEN.findall(text):
        if token == ")":
            if not stack:
                raise Unusable("There is a closing bracket too many. Remove it; as a word, write it -RRB-.")
            bracket = stack.pop()
            bracket.end = len(words)
            if bracket.end > bracket.start:
                brackets.append(bracket)
                if stack:
                    stack[-1].children += 1
            closed = not stack
        elif closed or not (stack or token[0] == "("):
            raise Unusable(f"{token[:40]!r} is outside the tree's brackets. A tree looks like (S (NP She) (VP left)).")
        elif token[0] == "(":
            stack.append(_Bracket(token[1:].strip(), len(words)))
        elif stack[-1].label.upper() != _TRACE and [outer.label for outer in stack[:3]] != _SENTENCE_ID:
            words.append(token.replace("-LRB-", "(").replace("-RRB-", ")"))
            stack[-1].children += 1
            stack[-1].bare_words += 1
    if stack:
        raise Unusable(f"{len(stack)} of the tree's brackets stay open. Close them; as a word, write ( as -LRB-.")
    if not words:
        raise Unusable("The tree has no words.")
    check_length(len(words))
    return _Brackets(words, brackets)


def _build(scanned: _Brackets, tagged: bool, whole_labels: Mapping[str, str]) -> Tree:
    words, phrases = scanned
    tags = None
    if tagged and len(phrases) > 1:
        if scanned.has_bare_words:
            bracket = next(b for b in phrases if b.bare_words and b.children > 1)
            raise Unusable(f"A word directly under {bracket.label} has no tag, though others do. Give it one.")
        tags = tuple([bracket.label for bracket in phrases if bracket.could_be_tag])
        phrases = [bracket for bracket in phrases if not bracket.could_be_tag]
    root = phrases[-1]
    phrases = [bracket for bracket in phrases[:-1] if bracket.label]
    has_own_root = bool(phrases) and (phrases[-1].start, phrases[-1].end) == (root.start, root.end)
    if not (root.label.upper() in WRAPPERS and has_own_root):
        phrases.append(root)
    constituents = [
        Constituent(bracket.start, bracket.end, whole_labels[bracket.label])
        if bracket.label in whole_labels
        else Constituent(bracket.start, bracket.end, *_split_label(bracket.label or TOP))
        for bracket in phrases
    ]
    return within_depth(Tree(tuple(words), tuple(constituents), None if set(tags or ()) <= {NO_TAG} else tags))


def _split_label(label: str) -> tuple[str, tuple[str, ...]]:
    if not (match := _DECORATED.fullmatch(label)):
        return label, ()
    return match[1], tuple([tag for tag in re.split("[-=]", match[2]) if tag and not tag.isdigit()])
