"""L-BFGS (Nocedal 1980) in single precision. SciPy's takes longer over each step than the objective does."""

from collections import deque
from collections.abc import Callable

from tutee.core.learner import Floats

_MEMORY = 6
_FIRST_STEP = 0.02
_ENOUGH_DESCENT = 1e-4


def minimise(
    objective: Callable[[Floats], tuple[float, Floats]], point: Floats, scales: Floats, evaluations: int
) -> tuple[Floats, float]:
    """The point reached, and the share of the value that the later half of the steps took off.

    `objective` gives its value and gradient. `scales` guesses the inverse of its curvature along each axis.
    """
    history: deque[tuple[Floats, Floats, float]] = deque(maxlen=_MEMORY)
    value, gradient = objective(point)
    step, halfway = _direction(gradient, scales, history), value
    for count in range(evaluations):
        halfway = value if count <= evaluations // 2 else halfway
        slope = float(gradient @ step)
        if -slope <= 1e-6 * abs(value):
            break
        trial = point + step
        new_value, new_gradient = objective(trial)
        if not new_value <= value + _ENOUGH_DESCENT * slope:
            step *= min(0.5, max(0.1, -slope / (2 * (new_value - value - slope))))  # To the parabola's lowest point.
            continue
        change = new_gradient - gradient
        if (curvature := float(step @ change)) > 1e-10:
            history.append((step, change, curvature))
        point, value, gradient = trial, new_value, new_gradient
        step = _direction(gradient, scales, history)
    return point, 1 - value / halfway if halfway > 0 else 0.0


def _direction(gradient: Floats, scales: Floats, history: deque[tuple[Floats, Floats, float]]) -> Floats:
    if not history:
        return gradient * scales * -_FIRST_STEP
    direction = -gradient
    shares = []
    for step, change, curvature in reversed(history):
        shares.append(float(step @ direction) / curvature)
        direction -= shares[-1] * change
    _, change, curvature = history[-1]
    direction *= scales * (curvature / float(change @ (scales * change)))
    for (step, change, curvature), share in zip(history, reversed(shares), strict=True):
        direction += (share - float(change @ direction) / curvature) * step
    return direction
