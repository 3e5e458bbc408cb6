"""L-BFGS (Nocedal 1980) in single precision. SciPy's takes longer over each step than the objective does."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from tutee.core.learner import Floats

Linear = Callable[[Floats], Floats]

_MEMORY = 6
_FIRST_STEP = 0.008  # Correlated features make a whole step far too long, and its harm is slow to undo.
_ENOUGH_DESCENT = 1e-4
_LAST_STEPS = 3
_MOST_RETREATS = 20  # In one step. Each at least halves it.


class _Step(NamedTuple):
    move: Floats
    change: Floats  # Of the gradient.
    curvature: float


def minimise(
    objective: Callable[[Floats], tuple[float, Floats]], point: Floats, precondition: Linear, steps: int, enough: float
) -> tuple[Floats, bool]:
    """The point reached in at most `steps`, and whether it is near the bottom.

    `objective` gives its value and gradient, and `precondition` divides a gradient by a guess at the curvature. The
    bottom is near once the last few steps took no more than the share `enough` off the value, and the gradient
    promises no more either. Progress alone also stops when the search is merely stuck.
    """
    history: deque[_Step] = deque(maxlen=_MEMORY)
    value, gradient = objective(point)
    guided = precondition(gradient)
    move = guided * -_FIRST_STEP
    values = [value]
    for _ in range(steps):
        for _ in range(_MOST_RETREATS):
            slope, trial = float(gradient @ move), point + move
            new_value, new_gradient = objective(trial)
            if new_value <= value + _ENOUGH_DESCENT * slope:
                break
            move *= min(0.5, max(0.1, -slope / (2 * (new_value - value - slope))))  # To the parabola's lowest point.
        else:  # At the bottom, rounding can hide any descent.
            return point, float(gradient @ guided) / 2 <= enough * value
        change, earlier, guided = new_gradient - gradient, guided, precondition(new_gradient)
        point, value, gradient = trial, new_value, new_gradient
        values.append(value)
        lately = values[-1 - _LAST_STEPS] - value if len(values) > _LAST_STEPS else value
        if max(lately, float(gradient @ guided) / 2) <= enough * value:
            return point, True
        if (curvature := float(move @ change)) > 1e-10:
            history.append(_Step(move, change, curvature))
            move = _direction(gradient, precondition, curvature / float(change @ (guided - earlier)), history)
        else:
            move = guided * -_FIRST_STEP
    return point, False


def _direction(gradient: Floats, precondition: Linear, scale: float, history: deque[_Step]) -> Floats:
    direction = -gradient
    shares = []
    for move, change, curvature in reversed(history):
        shares.append(float(move @ direction) / curvature)
        direction -= shares[-1] * change
    direction = precondition(direction) * scale
    for (move, change, curvature), share in zip(history, reversed(shares), strict=True):
        direction += (share - float(change @ direction) / curvature) * move
    return direction
