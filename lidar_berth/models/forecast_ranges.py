"""How far off a berthing's forecast may be, from how far ahead it looks and how much the ship moves."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from berthdata.arrays import Array, as_rows
from berthdata.geo import wrapped
from berthdata.models.ranges import coverage_to_ask, stretch
from lidar_berth.states import POINTS, RANGES, SPEEDS, TARGETS

_BANDS = 6


def fit_ranges(samples: pa.Table, forecast: Mapping[str, Array], actual: Array) -> dict[str, list[list[float]]]:
    """For each range, the coefficients of its logarithm and a factor for each step. `actual` must be unseen."""
    error = {name: forecast[name] - actual[..., at] for at, name in enumerate(TARGETS)}
    sizes = [
        *([np.hypot(error[f"{point}_x"], error[f"{point}_y"])] for point in POINTS),
        [np.abs(wrapped(error["angle"]))],
        [np.abs(error[name]) for name in SPEEDS],
    ]
    real = ~np.isnan(actual[..., 0])
    signs, step = _signs(samples, forecast)[real], np.nonzero(real)[1]
    # Bands of steps with as many errors each, since few windows reach the last steps.
    band_of_step = (
        np.searchsorted(np.sort(step), np.arange(real.shape[1])).clip(max=len(step) - 1) * _BANDS // len(step)
    )
    fitted, coverage = {}, coverage_to_ask(len(samples["berthing"].unique()))
    for name, errors in zip(RANGES, sizes, strict=True):
        own = np.array(errors)[:, real]
        logs = np.log(own + 0.1 * own.mean() + 1e-6).mean(axis=0)
        coefficients = np.linalg.solve(signs.T @ signs + 1e-3 * len(logs) * np.eye(signs.shape[1]), signs.T @ logs)
        spreads, bands = np.exp(signs @ coefficients), band_of_step[step]
        factors = {band: stretch(own[:, bands == band], spreads[bands == band], coverage) for band in np.unique(bands)}
        fitted[name] = [coefficients.tolist(), [factors.get(band, max(factors.values())) for band in band_of_step]]
    return fitted


def ranges(
    fitted: Mapping[str, list[list[float]]], samples: pa.Table, forecast: Mapping[str, Array]
) -> dict[str, Array]:
    signs = _signs(samples, forecast)
    return {name: np.exp(signs @ own) * factors[: signs.shape[1]] for name, (own, factors) in fitted.items()}


def _signs(samples: pa.Table, forecast: Mapping[str, Array]) -> Array:
    """`(windows, steps, signs)`."""
    past = as_rows(samples["history_mid_x"]) + 1j * as_rows(samples["history_mid_y"])
    travel = np.abs(forecast["mid_x"] + 1j * forecast["mid_y"] - past[:, -1:])
    turn = np.abs(wrapped(forecast["angle"] - as_rows(samples["history_angle"])[:, -1:]))
    unsteadiness = np.abs(np.diff(past, 2)).sum(axis=1, keepdims=True)
    ahead = np.arange(1, travel.shape[1] + 1)
    sizes = ahead, travel + 1, np.abs(past[:, -1:] - past[:, :1]) + 1, turn + 0.1, unsteadiness + 0.1
    return np.stack(np.broadcast_arrays(1, *map(np.log, sizes), np.log(forecast["mid_speed"] + 0.01)), axis=-1)
