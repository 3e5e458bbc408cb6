"""A simulation's results for people: tables and a plot."""

from collections.abc import Mapping
from itertools import product
from typing import TYPE_CHECKING

from rich.table import Column, Table
from rich.text import Text

from tutee.simulation.curves import COSTS, UNAIDED, Curve, Numbers, Saving, leads, margin, paired_p_value, saving

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BASELINE = "random"
PLOT_SUFFIXES = (".png", ".svg", ".pdf")
_NEARLY = 0.95  # Thompson, Califf and Mooney count the examples that come within 5% of the final accuracy.


def _table(title: str, *headings: str) -> Table:
    columns = (Column(Text(heading), justify="right" if n else "left") for n, heading in enumerate(headings))
    return Table(*columns, title=title, title_justify="left", box=None, pad_edge=False)


def _with_margin(values: Numbers) -> str:
    reach = margin(values)
    return f"{values.mean():.1f}" + ("" if reach is None else f" ± {reach:.1f}")


def curve_table(curves: Mapping[str, Curve], metric: str) -> Table:
    headings = (heading for name in curves for heading in (name, "words", "edits"))
    table = _table(f"{metric} by examples", "examples", *headings)
    for n, examples in enumerate(next(iter(curves.values())).mean("examples")):
        cells = [f"{examples:.0f}"]
        for one in curves.values():
            cells += [_with_margin(one.scores[:, n]), *(f"{one.mean(count)[n]:,.0f}" for count in ("words", "edits"))]
        table.add_row(*cells)
    return table


def target_table(curves: Mapping[str, Curve]) -> Table:
    columns = {f"{name}: {target}": scores for name, one in curves.items() for target, scores in one.targets.items()}
    table = _table("Each target's score by examples", "examples", *columns)
    for n, examples in enumerate(next(iter(curves.values())).mean("examples")):
        table.add_row(f"{examples:.0f}", *(_with_margin(scores[:, n]) for scores in columns.values()))
    return table


def summary_table(curves: Mapping[str, Curve]) -> Table:
    table = _table("Means, 95% intervals, paired t-tests", "strategy", "final", "p", "area", "p", "CPU s a round")
    baseline = curves.get(BASELINE)
    for name, curve in curves.items():
        final, area = curve.scores[:, -1], curve.areas()
        tests = (
            [paired_p_value(final, baseline.scores[:, -1]), paired_p_value(area, baseline.areas())]
            if baseline
            else [None, None]
        )
        p_final, p_area = ("" if p is None else f"{p:.2g}" for p in tests)
        seconds = curve.mean("round_cpu_s").mean()
        table.add_row(name, _with_margin(final), p_final, _with_margin(area), p_area, f"{seconds:.2f}")
    return table


def savings_table(curves: Mapping[str, Curve]) -> Table:
    baseline = curves[BASELINE]
    title = f"Cost to reach {BASELINE}'s final score, and {_NEARLY:.0%} of it"
    table = _table(title, "strategy", "score", "cost in", "needs", BASELINE, "saved", "95% interval")
    strategies = [name for name in curves if name != BASELINE]
    for name, level, cost in product(strategies, (1.0, _NEARLY), COSTS):
        target = f"{level * baseline.mean('score')[-1]:.1f}"
        table.add_row(name, target, cost, *_saving_cells(saving(curves[name], baseline, cost, level)))
    return table


def lead_table(curves: Mapping[str, Curve]) -> Table:
    table = _table(f"Area between the curves: mean lead over {BASELINE} at equal cost", "strategy", *COSTS)
    for name, curve in curves.items():
        if name != BASELINE:
            table.add_row(name, *(_with_margin(leads(curve, curves[BASELINE], cost)) for cost in COSTS))
    return table


def time_table(curves: Mapping[str, Curve]) -> Table:
    """What choosing and pre-filling save, alone and together, against random order with no suggestions."""
    baseline = curves[BASELINE]
    title = "Time to reach that final score, at {:g} s a task, {:g} a word and {:g} an edit".format(*baseline.pace)
    table = _table(title, "strategy", "with", "seconds", "with neither", "saved", "95% interval")
    for name, curve in curves.items():
        ways = {"pre-filling": "seconds"} if name == BASELINE else {"choosing": UNAIDED, "both": "seconds"}
        for way, cost in ways.items():
            table.add_row(name, way, *_saving_cells(saving(curve, baseline, cost, baseline_cost=UNAIDED)))
    return table


def _saving_cells(saved: Saving | None) -> list[str]:
    if saved is None:
        return ["not reached"]
    ends = (f"{end:.0%}" if end > float("-inf") else "not reached" for end in saved.interval or ())
    return [f"{saved.cost:,.0f}", f"{saved.baseline_cost:,.0f}", f"{saved.share:.0%}", " to ".join(ends)]


def tables(curves: Mapping[str, Curve], metric: str) -> list[Table]:
    """The scores by round, their summary and, where there is a baseline to compare with, the savings."""
    compared = BASELINE in curves and len(curves) > 1
    by_target = [target_table(curves)] if any(curve.targets for curve in curves.values()) else []
    return [
        curve_table(curves, metric),
        *by_target,
        summary_table(curves),
        *([lead_table(curves), savings_table(curves), time_table(curves)] if compared else []),
    ]


def figure(curves: Mapping[str, Curve], metric: str) -> Figure:
    """The curves with their intervals, in a panel for each measure of cost."""
    from matplotlib.figure import Figure

    drawing = Figure(figsize=(13, 4.2), layout="constrained")
    panels = drawing.subplots(1, len(COSTS), sharey=True)
    for panel, cost in zip(panels, COSTS, strict=True):
        for name, curve in curves.items():
            rows = curve.rows(name)
            style = {"color": "grey", "linestyle": "--"} if name == BASELINE else {}
            (line,) = panel.plot(curve.mean(cost), curve.mean("score"), label=name, marker=".", **style)
            if rows[0]["low"] is not None:
                low, high = ([row[end] for row in rows] for end in ("low", "high"))
                panel.fill_between(curve.mean(cost), low, high, color=line.get_color(), alpha=0.15, linewidth=0)
        panel.set_xlabel("modelled seconds" if cost == "seconds" else f"{cost} labelled")
        panel.grid(alpha=0.3)
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel(metric)
    panels[0].legend(frameon=False, loc="lower right")
    return drawing
