"""When a clearance falls to a level, and how fast.

A forecast is smoother than any one berthing, so it closes too slowly at the fenders. Unseen berthings correct that.
"""

from collections.abc import Sequence

import numpy as np

from berthdata.arrays import Array
from berthdata.models.ranges import stretch

_LEVELS_M = (1.0, 2.0, 4.0, 8.0)
_FEWEST_CROSSINGS = 20


def crossing(clearances: Array, level: float) -> tuple[Array, Array]:
    """For rows that start with the present: the steps until the level, and the metres closed in that step; or NaN."""
    gap, rows = clearances - level, np.arange(len(clearances))
    step = (gap[:, 1:] <= 0).argmax(axis=1)
    before, after = gap[rows, step], gap[rows, step + 1]
    closed = np.where((gap[:, 0] > 0) & (after <= 0), before - after, np.nan)
    return step + before / closed, closed


def at_crossing(values: Array, steps: Array) -> Array:
    """Each row's forecast value in the step in which it crosses; NaN if it does not."""
    return np.where(
        np.isnan(steps), np.nan, values[np.arange(len(steps)), np.ceil(np.nan_to_num(steps)).astype(int) - 1]
    )


def fit_closing(predicted: Array, actual: Array, ranges: Array) -> list[list[float]]:
    """Rows of a level, the factor of the forecast closing there, and the factor of its `ranges`, in metres a step."""
    factors = []
    for level in _LEVELS_M:
        (steps, ours), true = crossing(predicted, level), crossing(actual, level)[1]
        if (both := np.isfinite(ours + true)).sum() >= _FEWEST_CROSSINGS:
            factor = float(np.clip(np.median(true[both] / ours[both]), 0.5, 2))
            factors.append(
                [level, factor, stretch(np.abs(true - factor * ours)[both], at_crossing(ranges, steps)[both])]
            )
    return factors or [[0, 1, 1]]


def closing_factors(fitted: Sequence[Sequence[float]], level: float) -> list[float]:
    levels, *factors = np.transpose(fitted)
    return [float(np.interp(level, levels, own)) for own in factors]
