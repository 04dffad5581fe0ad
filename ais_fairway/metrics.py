"""Errors of position, course and speed, and the paper's MSE and adjusted R² of each target."""

from collections.abc import Mapping

import numpy as np

from ais_fairway.columns import INPUTS, RANGES, TARGETS
from berthdata import geo
from berthdata.arrays import Array
from berthdata.task import Metrics

_ERRORS = ("position_error_m", "course_error_deg", "speed_error_kn")
_COVERAGES = ("position_coverage", "course_coverage", "speed_coverage")


def _terms(truth: Mapping[str, Array], predicted: Mapping[str, Array]) -> dict[str, Array]:
    terms = {
        "position_error_m": geo.distance_m(truth["lon"], truth["lat"], predicted["lon"], predicted["lat"]),
        "course_error_deg": np.abs(geo.wrapped(predicted["cog"] - truth["cog"])),
        "speed_error_kn": np.abs(predicted["sog"] - truth["sog"]),
    }
    for name, error_name, range_name in zip(_COVERAGES, _ERRORS, RANGES, strict=True):
        if range_name in predicted:
            terms[name] = terms[error_name] <= predicted[range_name]
    for name in TARGETS:
        # The paper takes the course as a plain number. Longitude wraps, for fairways on the antimeridian.
        error, spread = predicted[name] - truth[name], truth[name] - truth[name][0]
        if name == "lon":
            error, spread = geo.wrapped(error), geo.wrapped(spread)
        terms |= {f"{name}_error²": error**2, name: spread, f"{name}²": spread**2}
    return terms


def _scores(sums: Mapping[str, Array]) -> dict[str, Array]:
    rows = sums["rows"]
    scores = {name: sums[name] / rows for name in (*_ERRORS, *_COVERAGES) if name in sums}
    scores |= {f"{name}_mse": sums[f"{name}_error²"] / rows for name in TARGETS}
    for name in TARGETS:
        variation = sums[f"{name}²"] - sums[name] ** 2 / rows
        unexplained = sums[f"{name}_error²"] / variation * (rows - 1) / (rows - len(INPUTS) - 1)
        defined = (rows > len(INPUTS) + 1) & (variation > 1e-12 * sums[f"{name}²"])
        scores[f"{name}_adjusted_r2"] = np.where(defined, 1 - unexplained, np.nan)
    return scores


METRICS = Metrics(primary="position_error_m", terms=_terms, scores=_scores)
