"""The geometry of a line chart with a band, in percent of its box, for the templates to draw."""

import math
from collections.abc import Sequence
from typing import NamedTuple

_MOST_DOTS = 30


class Point(NamedTuple):
    x: float
    y: float
    low: float  # With `high`, the band.
    high: float
    ringed: bool = False


class Chart(NamedTuple):
    line: str
    band: str
    dots: list[tuple[float, float]]
    ring: tuple[float, float] | None
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]


def plot(points: Sequence[Point], bottom: float | None = None, top: float = math.inf) -> Chart | None:
    """Lay the points out. The y axis starts at `bottom`, if that is given, and ends at `top` at the most."""
    if not points:
        return None
    lowest = min(point.low for point in points) if bottom is None else bottom
    xs = _ticks(0, max(point.x for point in points))
    ys = _ticks(min(lowest, top - 1), min(top, max(point.high for point in points)))

    def place(x: float, y: float) -> tuple[float, float]:
        return round(100 * x / xs[-1], 2), round(100 * (ys[-1] - y) / (ys[-1] - ys[0]), 2)

    line = [place(point.x, point.y) for point in points]
    highs = [place(point.x, point.high) for point in points]
    lows = [place(point.x, point.low) for point in reversed(points)]
    return Chart(
        line=_path(line),
        band=_path(highs + lows),
        dots=line if len(line) <= _MOST_DOTS else line[-1:],
        ring=next((place(point.x, point.y) for point in points if point.ringed), None),
        x_ticks=[(place(x, 0)[0], f"{x:,.10g}") for x in xs],
        y_ticks=[(place(0, y)[1], f"{y:.10g}") for y in ys],
    )


def _ticks(low: float, high: float) -> list[float]:
    """Round numbers that enclose the range."""
    high = max(high, low + 1)
    rough = (high - low) / 5
    magnitude = 10.0 ** math.floor(math.log10(rough))
    step = next(factor * magnitude for factor in (1, 2, 5, 10) if factor * magnitude >= rough)
    return [count * step for count in range(math.floor(low / step), math.ceil(high / step) + 1)]


def _path(points: Sequence[tuple[float, float]]) -> str:
    return " ".join(f"{x},{y}" for x, y in points)
