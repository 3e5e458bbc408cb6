"""A unified diff of some replacements in a text. Only the lines round them are compared, so a long file is quick."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from difflib import unified_diff
from itertools import accumulate, islice

from tutee.formats.in_place.pieces import spliced

_CONTEXT = 3
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_LINE_NUMBER = re.compile(r"([-+])(\d+)")


def diff_lines(name: str, text: str, replacements: Mapping[tuple[int, int], str]) -> Iterator[str]:
    """Yield the diff's lines, as `patch -p1` reads them."""
    lines = _LINE.findall(text)
    starts = list(accumulate(map(len, lines), initial=0))
    windows: list[tuple[int, int, list[tuple[int, int]]]] = []  # The first line, the one after the last, the places.
    for place in sorted(replacements):
        first = max(0, bisect_right(starts, place[0]) - 1 - _CONTEXT)
        stop = min(len(lines), bisect_right(starts, place[1]) + _CONTEXT)
        if windows and first <= windows[-1][1]:
            first, _, places = windows.pop()
            windows.append((first, stop, [*places, place]))
        else:
            windows.append((first, stop, [place]))

    if windows:
        yield from (f"--- a/{name}\n", f"+++ b/{name}\n")
    added = 0
    for first, stop, places in windows:
        local = {(start - starts[first], end - starts[first]): replacements[start, end] for start, end in places}
        new = _LINE.findall(spliced("".join(lines[first:stop]), local))
        for line in islice(unified_diff(lines[first:stop], new, n=_CONTEXT), 2, None):
            if line.startswith("@@"):
                yield _shifted(line, {"-": first, "+": first + added})
            else:
                yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
        added += len(new) - (stop - first)


def _shifted(header: str, shifts: Mapping[str, int]) -> str:
    return _LINE_NUMBER.sub(lambda match: f"{match[1]}{int(match[2]) + shifts[match[1]]}", header)
