"""Penn brackets, read as treebanks have them and written so that nltk and EVALB read them.

Reading drops wrappers, traces, the phrases left empty by them, and indices. Function tags are kept apart from
the label. Words may have tags, `(NP (DT the) (NN dog))`, or none, `(NP the dog)`; words without tags are written
under `XX`, since EVALB needs one. Only round brackets are escaped, so other tokens go out as they came in.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from tutee.core.errors import Unusable
from tutee.kinds.trees.brackets import Bracket, Brackets, is_historical, scan
from tutee.kinds.trees.layout import Source, tree_sources
from tutee.kinds.trees.tokens import check_length
from tutee.kinds.trees.value import NO_TAG, Constituent, Tree, within_depth

TOP = "TOP"  # Names a wrapper that had to stay, since it is the only root.
WRAPPERS = frozenset({"", "ROOT", TOP, "S1", "VROOT"})

_ENDS_IN_ID = re.compile(r"\A\s*\(\s*\(.*\(ID [^()]*\)\s*\)\s*\Z", re.DOTALL)
_DECORATED = re.compile(r"([^-=|]+)(?:\|[A-Z]+)?((?:[-=][A-Z0-9]+)*)")


class Parsed(NamedTuple):
    """A tree, with the brackets that it was read from."""

    tree: Tree
    root: Bracket  # The outermost, which may be a wrapper.
    phrases: list[Bracket]  # One for each constituent.
    tags: list[Bracket]  # One for each word, or none.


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
    return parse_tree(text, whole_labels).tree


def parse_tree(text: str, whole_labels: Collection[str] = ()) -> Parsed:
    scanned = scan(text, historical=bool(_ENDS_IN_ID.search(text)) and is_historical(text))
    return _build(scanned, not scanned.has_bare_words, {escape(label): label for label in whole_labels})


def read_treebank(text: str) -> Iterator[tuple[int, Tree | Unusable]]:
    """Yield the first line number of each tree in a file, and the tree or what is wrong with it."""
    for source, parsed in parse_treebank(text):
        yield source.line, parsed if isinstance(parsed, Unusable) else parsed.tree


def parse_treebank(text: str) -> Iterator[tuple[Source, Parsed | Unusable]]:
    """Yield each tree's place in a file, and the tree or what is wrong with it."""
    historical = is_historical(text)
    found: list[tuple[Source, Brackets | Unusable]] = []
    for source in tree_sources(text):
        try:
            scanned = scan(text[source.start : source.end], historical)
            if scanned.words or not historical:  # There a page number or a comment can stand as a tree of its own.
                found.append((source, scanned))
        except Unusable as error:
            found.append((source, error))
    # `(NP Mary)` is a tagged word or a phrase; the rest of the file says which.
    balanced = [one for _, one in found if isinstance(one, Brackets) and one.words]
    untagged = sum(one.has_bare_words for one in balanced)
    phrases = {b.label for one in balanced for b in one.brackets if not b.could_be_tag} if untagged else set()
    tags: set[str] = set()
    if 2 * untagged < len(balanced):
        tags = {tag for one in balanced if not one.has_bare_words for tag in one.possible_tags} - phrases
    for source, one in found:
        try:
            if isinstance(one, Unusable):
                raise one
            possible = one.possible_tags
            tagged = bool(possible & tags) or (NO_TAG in possible and not one.has_bare_words)
            yield source, _build(one, tagged or (len(possible - phrases) > 2 and not one.has_bare_words), {})
        except Unusable as error:
            yield source, error


def _build(scanned: Brackets, tagged: bool, whole_labels: Mapping[str, str]) -> Parsed:
    words, phrases = scanned
    if not words:
        raise Unusable("The tree has no words.")
    check_length(len(words))
    leaves = []
    if tagged and len(phrases) > 1:
        if scanned.has_bare_words:
            bracket = next(b for b in phrases if b.bare_words and b.children > 1)
            raise Unusable(f"A word directly under {bracket.label} has no tag, though others do. Give it one.")
        leaves = [bracket for bracket in phrases if bracket.could_be_tag]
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
    tags = tuple([bracket.label for bracket in leaves])
    tree = Tree(tuple(words), tuple(constituents), None if set(tags) <= {NO_TAG} else tags)
    return Parsed(within_depth(tree), root, phrases, leaves)


def _split_label(label: str) -> tuple[str, tuple[str, ...]]:
    if not (match := _DECORATED.fullmatch(label)):
        return label, ()
    return match[1], tuple([tag for tag in re.split("[-=]", match[2]) if tag and not tag.isdigit()])
