"""Corrected trees, written into the file that they came from.

A phrase of the corrected tree takes the place of one in the file if it has the same words, or else the same label and
one of the same ends. It then keeps that one's indices and the space round it. A trace, an id or a note stays under its
phrase; if that is removed, it goes to the phrase above. Lines keep their breaks, and move sideways with their parents.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from tutee.core.data import Json
from tutee.core.errors import Unusable
from tutee.formats.in_place.pieces import Edit, Piece, text_key
from tutee.formats.in_place.rows import row_pieces
from tutee.kinds.trees.brackets import Bracket, Word
from tutee.kinds.trees.layout import Source, looks_like_treebank
from tutee.kinds.trees.penn import TOP, WRAPPERS, Parsed, escape, parse_tree, parse_treebank
from tutee.kinds.trees.rows import WHOLE_LABELS
from tutee.kinds.trees.value import NO_TAG, Constituent, Tree

_BREAK = re.compile(r"(\s*[\r\n])([ \t]*)")
_INDEX = re.compile(r"[-=]\d+(?![^-=])")
_LIKENESSES: tuple[Callable[[Constituent], object], ...] = (
    lambda phrase: phrase[:3],
    lambda phrase: phrase[:2],
    lambda phrase: (phrase.start, phrase.label),
    lambda phrase: (phrase.end, phrase.label),
)


def pieces(text: str) -> list[Piece]:
    rows = row_pieces(text, lambda rows: _rewrite_row, ["tree"])
    if rows or not (looks_like_treebank(text) or text.lstrip("\ufeff \r\n").startswith("(")):
        return rows
    found, reached = [], 0
    for source, parsed in parse_treebank(text):
        if isinstance(parsed, Parsed):
            lead = len(text[reached : source.start].lstrip("\ufeff \t\r\n"))
            rewrite = partial(_rewrite_source, text, source, parsed)
            found.append(Piece(source.start, source.end, frozenset([text_key(parsed.tree.words)]), rewrite, lead))
        reached = source.end
    return found


def _rewrite_source(text: str, source: Source, parsed: Parsed, edit: Edit[Tree]) -> str:
    line_start = max(text.rfind("\n", 0, source.start), text.rfind("\r", 0, source.start)) + 1
    return _Rewriter(text[source.start : source.end], parsed, edit, text[line_start : source.start]).source()


def _rewrite_row(fields: Json, edit: Edit[Tree]) -> Json:
    if not isinstance(source := fields.get("tree"), str):
        raise Unusable("Its tree is not written in brackets under `tree`.")
    whole = fields.get(WHOLE_LABELS)
    parsed = parse_tree(source, list(map(str, whole)) if isinstance(whole, list) else ())
    before, after = source[: parsed.root.source_start], source[parsed.root.source_end :]
    return {"tree": before + _Rewriter(source, parsed, edit, "").source() + after}


@dataclass(eq=False)
class _Node:
    """A phrase that is being written, or else a `leaf`: a word with its tag, or something that has no words."""

    start: int
    end: int
    old: Bracket | Word | None
    label: str = ""
    leaf: str = ""
    gap: str = " "  # The space before it.
    children: list[_Node] = field(default_factory=list)


class _Rewriter:
    def __init__(self, text: str, parsed: Parsed, edit: Edit[Tree], margin: str) -> None:
        if [one[:3] for one in parsed.tree.constituents] != [one[:3] for one in edit.original.constituents]:
            raise Unusable("Its tree is not the one that was read from this place.")
        if len(edit.shown.constituents) != len(edit.original.constituents):
            raise Unusable("The editor cannot show all of its labels. Add them to the labelling config.")
        self._text, self._parsed, self._edit = text, parsed, edit
        self._margin = margin.lstrip("\ufeff")  # What stands before the tree on its first line.

    def source(self) -> str:
        if self._edit.corrected == self._edit.shown:
            return self._text[self._parsed.root.source_start : self._parsed.root.source_end]
        self._parents = {item: bracket for bracket in self._walk() for item in bracket.items}
        root = self._nested(self._phrases())
        self._nodes = {node.old: node for node in _nodes_under(root) if node.old}
        for bracket in self._walk():
            for item in bracket.items:
                if isinstance(item, Bracket) and item.start == item.end:
                    self._place_empty(item, root)
        self._step = self._indent_step()
        self._set_gaps(root)
        self._hand_down_indices()
        return self._written(root, self._column(self._parsed.root.source_start))

    def _walk(self) -> Iterator[Bracket]:
        """The old brackets that have words and are no tags, parents first."""
        stack, tags = [self._parsed.root], set(self._parsed.tags)
        while stack:
            yield (bracket := stack.pop())
            inner = (item for item in reversed(bracket.items) if isinstance(item, Bracket))
            stack += [item for item in inner if item.start < item.end and item not in tags]

    def _phrases(self) -> list[_Node]:
        """A node for each corrected phrase, in post-order. A wrapper stays, and stands for a root called TOP."""
        root, olds = self._parsed.root, list(zip(self._edit.shown.constituents, self._parsed.phrases, strict=True))
        news, wrapper = list(self._edit.corrected.constituents), []
        if root.label.upper() in WRAPPERS:
            wrapper = [_Node(root.start, root.end, root, root.label)]
            if olds[-1][1] is root:
                olds.pop()
                news = news[:-1] if news[-1].label in (root.label, TOP) else news
        matches: dict[int, tuple[Constituent, Bracket]] = {}
        for likeness in _LIKENESSES:
            for at in reversed(range(len(news))):  # Of equal phrases, it is the highest that has the index.
                alike = [old for old in reversed(olds) if at not in matches and likeness(old[0]) == likeness(news[at])]
                if alike:
                    matches[at] = min(alike, key=lambda old: _distance(old[0], news[at]))
                    olds.remove(matches[at])
        nodes = [_Node(new.start, new.end, None, _spelled(new)) for new in news]
        for at, (shown, old) in matches.items():
            nodes[at].old, nodes[at].label = old, _relabelled(old.label, shown, news[at])
        return nodes + wrapper

    def _nested(self, phrases: Sequence[_Node]) -> _Node:
        waiting, stack = list(reversed(self._words())), list[_Node]()
        for phrase in phrases:
            while waiting and waiting[-1].start < phrase.end:
                stack.append(waiting.pop())
            while stack and stack[-1].start >= phrase.start:
                phrase.children.insert(0, stack.pop())
            stack.append(phrase)
        return stack[0]

    def _words(self) -> list[_Node]:
        text, tags = self._text, self._parsed.tags
        shown, corrected = (
            tree.tags or (NO_TAG,) * len(tree.words) for tree in (self._edit.shown, self._edit.corrected)
        )
        if not tags:
            if shown != corrected:
                self._edit.remarks.append("The file has no parts of speech, so those that were given are left out.")
            words = sorted(item for item in self._parents if isinstance(item, Word))
            return [
                _Node(at, at + 1, one, leaf=text[one.source_start : one.source_end]) for at, one in enumerate(words)
            ]
        if lost := sum(new == NO_TAG != old for old, new in zip(shown, corrected, strict=True)):
            self._edit.remarks.append(f"{lost} of its words were left without a part of speech, and keep the file's.")
        nodes = []
        for at, tag in enumerate(tags):
            leaf = text[tag.source_start : tag.source_end]
            if corrected[at] not in (shown[at], NO_TAG):
                leaf = f"({escape(corrected[at])}{text[tag.label_end : tag.source_end]}"
            nodes.append(_Node(at, at + 1, tag, leaf=leaf))
        return nodes

    def _place_empty(self, empty: Bracket, root: _Node) -> None:
        old_parent = self._parents[empty]
        while old_parent not in self._nodes and old_parent in self._parents:
            old_parent = self._parents[old_parent]
        parent = self._nodes.get(old_parent, root)
        position = min(max(empty.start, parent.start), parent.end)
        while inner := next((child for child in parent.children if child.start < position < child.end), None):
            parent = inner
        node = _Node(position, position, empty, leaf=self._text[empty.source_start : empty.source_end])
        parent.children.append(node)
        parent.children.sort(key=lambda one: (one.start, one.end, one.old.source_start if one.old else 0))

    def _set_gaps(self, node: _Node) -> None:
        """Give each node the space that stood before it. A new phrase takes its first child's."""
        for child in node.children:
            self._set_gaps(child)
        if node.old:
            old = node.old
            while (above := self._parents.get(old)) and above not in self._nodes and above.items[0] is old:
                old = above
            node.gap = self._space_before(old.source_start)
        else:
            first = node.children[0]
            node.gap = first.gap
            first.gap = first.gap if self._step and first.children else " "

    def _written(self, node: _Node, column: int) -> str:
        if node.leaf:
            shift = column - self._column(node.old.source_start) if node.old else 0
            return _BREAK.sub(lambda gap: _indented(gap, _width(gap[2]) + shift), node.leaf)
        text = f"({node.label}"
        for child in node.children:
            gap = child.gap or ("" if child.children or child.leaf.startswith("(") else " ")
            if broken := _BREAK.fullmatch(gap):
                gap = _indented(broken, column + self._indent(node, child))
            text += gap
            text += self._written(child, _end_column(text, column))
        closing = self._space_before(node.old.source_end - 1) if node.old else ""
        if node.old and (broken := _BREAK.fullmatch(closing)):
            closing = _indented(broken, _width(broken[2]) + column - self._column(node.old.source_start))
        return f"{text}{closing})"

    def _indent(self, parent: _Node, child: _Node) -> int:
        """How far to the right of its parent a child starts, where it starts a line."""
        if isinstance(old := parent.old, Bracket):
            for item in sorted(old.items, key=lambda item: item is not child.old):
                if _BREAK.fullmatch(self._space_before(item.source_start)):
                    grown = 0 if self._step else len(parent.label) - len(old.label)
                    return self._column(item.source_start) - self._column(old.source_start) + grown
        return self._step or len(parent.label) + 2

    def _indent_step(self) -> int:
        """The step by which this tree indents a first child on a line of its own; 0 if it aligns sisters instead."""
        firsts = ((one, one.items[0]) for one in self._walk() if one is not self._parsed.root)
        steps = (
            self._column(first.source_start) - self._column(bracket.source_start)
            for bracket, first in firsts
            if _BREAK.fullmatch(self._space_before(first.source_start))
        )
        return max(0, next(steps, 0))

    def _hand_down_indices(self) -> None:
        """Give a removed phrase's indices to its first child, if that is of its kind, as a noun phrase's head is."""
        phrases = dict(zip(self._parsed.phrases, self._edit.original.constituents, strict=True))
        for bracket, phrase in phrases.items():
            if bracket in self._nodes or not (indices := _INDEX.findall(bracket.label)):
                continue
            first = bracket.items[0]
            is_alike = isinstance(first, Bracket) and first in phrases and phrases[first].label == phrase.label
            heir = self._nodes.get(first) if is_alike else None
            if heir and not _INDEX.search(heir.label):
                heir.label += "".join(indices)
            else:
                self._edit.remarks.append(f"{bracket.label} was removed, so a trace may have lost its antecedent.")

    def _space_before(self, position: int) -> str:
        return self._text[len(self._text[:position].rstrip()) : position]

    def _column(self, position: int) -> int:
        return _end_column(self._margin + self._text[:position], 0)


def _nodes_under(node: _Node) -> Iterator[_Node]:
    yield node
    for child in node.children:
        yield from _nodes_under(child)


def _distance(one: Constituent, other: Constituent) -> int:
    return abs(one.start - other.start) + abs(one.end - other.end)


def _spelled(phrase: Constituent) -> str:
    return escape("-".join([phrase.label, *phrase.functions]))


def _relabelled(label: str, shown: Constituent, new: Constituent) -> str:
    """A label of the file's, such as NP-SBJ-1, with just what was changed on the screen."""
    if (new.label, set(new.functions)) == (shown.label, set(shown.functions)):
        return label
    name = re.match(rf"{re.escape(escape(shown.label))}(?:\|[A-Z]+)?(?![^-=])|[^-=]*", label)
    rest = label[name.end() :] if name else ""
    removed = set(shown.functions) - set(new.functions)
    kept = [tag for tag in re.findall(r"[-=][^-=]+", _INDEX.sub("", rest)) if tag[1:] not in removed]
    added = [f"-{escape(tag)}" for tag in new.functions if tag not in shown.functions and f"-{tag}" not in kept]
    return "".join([escape(new.label), *kept, *added, *_INDEX.findall(rest)])


def _width(line: str) -> int:
    return len(line.expandtabs())


def _end_column(text: str, first_column: int) -> int:
    """The column after a text that starts in `first_column`."""
    last_line = max(text.rfind("\n"), text.rfind("\r")) + 1
    return _width(text[last_line:]) + (0 if last_line else first_column)


def _indented(gap: re.Match[str], column: int) -> str:
    return gap[0] if _width(gap[2]) == column else gap[1] + " " * column
