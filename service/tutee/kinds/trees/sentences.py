"""A text file as sentences, whether it has one on each line or is running text.

A file is running text if its lines are wrapped in mid-sentence, or if many of them hold several sentences. Otherwise
each line stays one sentence, so that results line up with the file.
"""

from collections.abc import Iterator
from itertools import pairwise

import regex

from tutee.kinds.trees.tokens import is_abbreviation

_CLOSERS = r"""["'”’»)\]」』]"""
_BOUNDARY = regex.compile(
    rf"""(?<![.!?…؟।։።])[.!?…؟।։።]++(?:{_CLOSERS}|\ ''|\ [”»)])*+(?=\s++["'`“‘«„(\[¿¡]*+\ ?[\p{{Lu}}\p{{Lo}}\d])"""
    rf"|[。！？]++{_CLOSERS}*+"
)
_FINISHED = regex.compile(rf"(?r)[\p{{Sentence_Terminal}}…:](?:\ ?{_CLOSERS}){{0,4}}")
_LAST_WORD = regex.compile(r"[\w.]*$")
_WRAPPED_WIDTH = 35  # Lines are not wrapped narrower than this.


def sentences_of(text: str) -> list[str]:
    """The sentences of one paragraph."""
    cuts = [0, *(match.end() for match in _BOUNDARY.finditer(text) if _ends_sentence(text, match.start())), len(text)]
    return [sentence for start, end in pairwise(cuts) if (sentence := text[start:end].strip())]


def split_file(raw_lines: list[str]) -> Iterator[tuple[int, str]]:
    """Yield each sentence, after the number of the line where its paragraph starts."""
    lines = [line.strip() for line in raw_lines]
    filled = [line for line in lines if line]
    wrapped = _is_wrapped(lines)
    running = wrapped or 5 * sum(len(sentences_of(line)) > 1 for line in filled) > len(filled)
    paragraphs: dict[int, list[str]] = {}
    first = 0
    for number, line in enumerate(lines, 1):
        if line:
            first = first if wrapped and first else number
            paragraphs.setdefault(first, []).append(line)
        else:
            first = 0
    for number, paragraph in paragraphs.items():
        for sentence in sentences_of(" ".join(paragraph)) if running else paragraph:
            yield number, sentence


def _ends_sentence(text: str, stop: int) -> bool:
    word = _LAST_WORD.search(text[max(0, stop - 20) : stop + 1])[0]
    is_list_number = stop < 3 and word[:-1].isdigit()
    return not (is_abbreviation(word) or is_list_number)


def _is_wrapped(lines: list[str]) -> bool:
    """Whether most lines that another follows stop in mid-sentence, at about one margin, and paragraphs do not."""
    followed = [line for line, following in pairwise(lines) if line and following]
    widths = [len(line) for line in followed if not _FINISHED.match(line)]
    last_lines = [line for line, following in pairwise([*lines, ""]) if line and not following]
    margin = max(widths, default=0)
    return (
        margin >= _WRAPPED_WIDTH
        and 2 * len(widths) >= len(followed)
        and sum(width >= 0.7 * margin for width in widths) >= 0.75 * len(widths)
        and any(_FINISHED.match(line) for line in last_lines)
    )
