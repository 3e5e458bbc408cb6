"""Where the trees are in a treebank file: one on a line, several, or each over many lines, with notes among them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tutee.kinds.trees.brackets import masked

_COMMENT = ("#", "*x*", ";", "%%", "<")
_CAPTION = re.compile(r"(?:[^\s(][^\t\n]*\t|\d+[.:)]? )[ \t]*(?=\()")  # A number, an id or a sentence.
_TITLE = re.compile(r"[^()]+(?:\([^()]*\)[^()]*)?")
_LINE = re.compile(r"\ufeff*([^\r\n]*)(?:\r\n|\r|\n|\Z)")  # Joined files have a byte order mark at each seam.
_NESTED = re.compile(r"^[ \t]*\(\s*(?:[^\s()]+\s*)?\(", re.MULTILINE)
_BRACKET = re.compile(r"[()]")
_OPENS = re.compile(r"[\s\ufeff]*\(")
_GLIMPSE = 20_000  # Characters.


class Source(NamedTuple):
    """A tree's first line number, and its offsets in the file."""

    line: int
    start: int
    end: int


class _Line(NamedTuple):
    number: int
    offset: int
    text: str


def looks_like_treebank(text: str) -> bool:
    """Whether brackets nest, and half of the lines are part of them."""
    lines = [line.strip() for _, _, line in _lines(text[:_GLIMPSE]) if not _is_comment(line)]
    bracketed = sum(line.startswith(("(", ")")) for line in lines)
    return 2 * bracketed >= len(lines) and bool(_NESTED.search("\n".join(lines)))


def tree_sources(text: str) -> list[Source]:
    """Find the trees. One with a closing bracket too many would fall into pieces, so it goes back to the margin."""
    lines = _lines(masked(text))
    margins = {line.offset for line in lines if line.text.startswith("(")}
    sources: list[Source] = []
    at_margin = None
    for source, depth in _balanced(lines):
        if source.start in margins:
            at_margin = len(sources)
        elif depth < 0 and at_margin is not None:
            source = sources[at_margin]._replace(end=source.end)
            del sources[at_margin:]
        sources.append(source)
    return sources


def _balanced(lines: list[_Line]) -> Iterator[tuple[Source, int]]:
    """Yield each expression, with the brackets that it leaves open. Where trees start at the margin, it ends there."""
    balances = [line.count("(") - line.count(")") for _, _, line in lines if line.startswith("(")]
    # Without indentation, lines that close phrases are at the margin too.
    margin_starts_tree = 4 * sum(balance < 0 for balance in balances) < len(balances)
    pending: Source | None = None
    depth, before = 0, ""
    for number, offset, line in lines:
        if pending and margin_starts_tree and line.startswith("(") and before.endswith(")"):
            yield pending, depth
            pending, depth = None, 0
        if not pending:
            if _is_comment(line):
                continue
            pending = Source(number, offset + len(line) - len(line.lstrip()), 0)
        for bracket in _BRACKET.finditer(line):
            depth += 1 if bracket[0] == "(" else -1
            if depth == 0 and (opens := _OPENS.match(line, bracket.end())):
                yield pending._replace(end=offset + bracket.end()), 0
                pending = Source(number, offset + opens.end() - 1, 0)
        before = line.rstrip()
        pending = pending._replace(end=offset + len(before))
        if depth <= 0:
            yield pending, depth
            pending, depth = None, 0
    if pending:
        yield pending, depth


def _lines(text: str) -> list[_Line]:
    """The lines that are not blank, without a title above the trees or a caption before each."""
    found = enumerate(_LINE.finditer(text), 1)
    lines = [_Line(number, match.start(1), match[1]) for number, match in found if match[1].strip()]
    captions = {line.number: caption.end() for line in lines if (caption := _CAPTION.match(line.text))}
    if len(captions) > sum(line.text.startswith("(") for line in lines):
        lines = [_Line(n, offset + captions.get(n, 0), line[captions.get(n, 0) :]) for n, offset, line in lines]
    return lines[1:] if len(lines) > 1 and _TITLE.fullmatch(lines[0].text.strip()) else lines


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith(_COMMENT)
