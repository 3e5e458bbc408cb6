"""Where the trees are in a treebank file: one on a line, several, or each over many lines, with notes among them."""

import re
from collections.abc import Iterator

_COMMENT = ("#", "*x*", ";", "%%", "<")
_CAPTION = re.compile(r"^(?:[^\s(][^\t\n]*\t|\d+[.:)]? )[ \t]*(?=\()", re.MULTILINE)  # A number, an id or a sentence.
_TITLE = re.compile(r"[^()]+(?:\([^()]*\)[^()]*)?")
_AT_MARGIN = re.compile(r"^\(", re.MULTILINE)
_NESTED = re.compile(r"^[ \t]*\(\s*(?:[^\s()]+\s*)?\(", re.MULTILINE)
_BRACKET = re.compile(r"[()]")
_OPENS = re.compile(r"\s*\(")
_GLIMPSE = 20_000  # Characters.


def looks_like_treebank(text: str) -> bool:
    """Whether brackets nest, and half of the lines are part of them."""
    lines = [line.strip() for _, line in _lines(text[:_GLIMPSE]) if not _is_comment(line)]
    bracketed = sum(line.startswith(("(", ")")) for line in lines)
    return 2 * bracketed >= len(lines) and bool(_NESTED.search("\n".join(lines)))


def tree_sources(text: str) -> Iterator[tuple[int, str]]:
    """Yield each tree's first line number and text. Where trees start at the margin, an unclosed one ends there."""
    lines = _lines(text)
    balances = [line.count("(") - line.count(")") for _, line in lines if line.startswith("(")]
    # Without indentation, lines that close phrases are at the margin too.
    margin_starts_tree = 4 * sum(balance < 0 for balance in balances) < len(balances)
    pending: list[str] = []
    first = depth = 0
    for number, line in lines:
        if pending and margin_starts_tree and line.startswith("(") and pending[-1].rstrip().endswith(")"):
            yield first, "\n".join(pending)
            pending, depth = [], 0
        if not pending:
            if _is_comment(line):
                continue
            first = number
        cut = 0
        for bracket in _BRACKET.finditer(line):
            depth += 1 if bracket[0] == "(" else -1
            if depth == 0 and _OPENS.match(line, bracket.end()):
                yield first, "\n".join([*pending, line[cut : bracket.end()]])
                pending, cut, first = [], bracket.end(), number
        pending.append(line[cut:])
        if depth <= 0:
            yield first, "\n".join(pending)
            pending, depth = [], 0
    if pending:
        yield first, "\n".join(pending)


def _lines(text: str) -> list[tuple[int, str]]:
    """The numbered lines that are not blank, without a title above the trees or a caption before each."""
    bare, captions = _CAPTION.subn("", text)
    if captions > len(_AT_MARGIN.findall(text)):
        text = bare
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    return lines[1:] if len(lines) > 1 and _TITLE.fullmatch(lines[0][1].strip()) else lines


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith(_COMMENT)
