"""Errors of forecasts. As in the paper, each window counts once, however long its future."""

from collections.abc import Mapping

import numpy as np

from berthdata.arrays import Array
from berthdata.geo import wrapped
from berthdata.task import Metrics
from lidar_berth.states import POINTS, RANGES, SPEEDS


def _terms(truth: Mapping[str, Array], predicted: Mapping[str, Array]) -> dict[str, Array]:
    mask, steps = truth["mask"], truth["mask"].sum(axis=1)

    def error(name: str) -> Array:
        return np.where(mask, predicted[name] - truth[name], 0)

    def mean(errors: Array) -> Array:
        return np.asarray(errors.sum(axis=1) / steps)

    apart = {point: np.hypot(error(f"{point}_x"), error(f"{point}_y")) for point in POINTS}
    average = {f"{point}_ade_m": mean(values) for point, values in apart.items()}
    final = {f"{point}_fde_m": values[np.arange(len(steps)), steps - 1] for point, values in apart.items()}
    angle, speeds = wrapped(error("angle")), np.array([error(name) for name in SPEEDS])
    terms = {
        "ade_m": np.mean(list(average.values()), axis=0),
        "fde_m": np.mean(list(final.values()), axis=0),
        "angle_mae_deg": mean(np.abs(angle)),
        "angle_mse": mean(angle**2),
        "speed_mae_m_s": mean(np.abs(speeds).mean(axis=0)),
        "speed_mse": mean((speeds**2).mean(axis=0)),
    }
    firsts = {f"first_window_{name}": values * truth["is_first"] for name, values in terms.items()}
    sizes = [*([values] for values in apart.values()), [np.abs(angle)], np.abs(speeds)]
    held = {
        f"{name.partition('_')[0]}_coverage": mean(mask * np.mean(own <= predicted[name][None], axis=0))
        for name, own in zip(RANGES, sizes, strict=True)
        if name in predicted
    }
    return terms | average | final | held | firsts | {"first_windows": truth["is_first"]}


def _scores(sums: Mapping[str, Array]) -> dict[str, Array]:
    names = [name for name in sums if name not in ("rows", "first_windows")]
    return {name: sums[name] / sums["first_windows" if name.startswith("first_window_") else "rows"] for name in names}


METRICS = Metrics(primary="ade_m", terms=_terms, scores=_scores)
