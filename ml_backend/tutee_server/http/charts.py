"""The geometry of a line chart with a band, in percent of its box, for the templates to draw."""

import math
from collections.abc import Sequence
from typing import NamedTuple


class Chart(NamedTuple):
    line: str
    band: str
    dots: list[tuple[float, float]]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]


def plot(
    points: Sequence[tuple[float, float, float, float]], bottom: float | None = None, top: float = math.inf
) -> Chart | None:
    """Each point is x, y, and the band's low and high."""
    if not points:
        return None
    xs = _ticks(0, max(x for x, *_ in points))
    lowest = min(point[2] for point in points) if bottom is None else bottom
    ys = _ticks(min(lowest, top - 1), min(top, max(point[3] for point in points)))

    def place(x: float, y: float) -> tuple[float, float]:
        return round(100 * x / xs[-1], 2), round(100 * (ys[-1] - y) / (ys[-1] - ys[0]), 2)

    line, lows, highs = ([place(point[0], point[at]) for point in points] for at in (1, 2, 3))
    return Chart(
        line=_path(line),
        band=_path(highs + lows[::-1]),
        dots=line if len(line) <= 30 else line[-1:],
        x_ticks=[(place(x, 0)[0], f"{x:,.10g}") for x in xs],
        y_ticks=[(place(0, y)[1], f"{y:.10g}") for y in ys],
    )


def _ticks(low: float, high: float) -> list[float]:
    """Round numbers that enclose the range."""
    high = max(high, low + 1)
    rough = (high - low) / 5
    step = next(s for factor in (1, 2, 5, 10) if (s := factor * 10.0 ** math.floor(math.log10(rough))) >= rough)
    return [count * step for count in range(math.floor(low / step), math.ceil(high / step) + 1)]


def _path(points: Sequence[tuple[float, float]]) -> str:
    return " ".join(f"{x},{y}" for x, y in points)
