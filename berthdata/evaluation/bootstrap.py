"""Sums of per-row terms over groups, and over resamples of whole groups."""

from collections.abc import Mapping, Sequence

import numpy as np

from berthdata.arrays import Array

RESAMPLES = 2000
CONFIDENCE = 0.95


def group_sums(terms: Mapping[str, Array], codes: Array) -> dict[str, Array]:
    return {name: np.bincount(codes, values) for name, values in terms.items()}


def resampled_sums(entries: Sequence[Mapping[str, Array]], seed: int = 0) -> list[dict[str, Array]]:
    """Totals over groups drawn with replacement. One seed gives every submission the same draws."""
    per_group = np.column_stack([values for sums in entries for values in sums.values()])
    groups = len(per_group)
    # This generator's stream is frozen, so intervals stay the same in every NumPy release.
    random = np.random.RandomState(seed)
    totals = np.empty((RESAMPLES, per_group.shape[1]))
    block = max(1, (1 << 20) // groups)
    for start in range(0, RESAMPLES, block):
        size = min(block, RESAMPLES - start)
        draws = random.randint(groups, size=(size, groups), dtype=np.int64) + groups * np.arange(size)[:, None]
        weights = np.bincount(draws.ravel(), minlength=size * groups).reshape(size, groups)
        totals[start : start + size] = weights.astype(float) @ per_group
    columns = iter(np.ascontiguousarray(totals.T))
    return [{name: next(columns) for name in sums} for sums in entries]


def percentile_interval(scores: Array) -> tuple[float, float]:
    """Over the resamples in which the score is defined."""
    defined = scores[np.isfinite(scores)]
    if not len(defined):
        return np.nan, np.nan
    low, high = np.quantile(defined, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return float(low), float(high)
