"""Ranges that hold the truth nine times in ten, sized on groups that a model has not learned from."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from berthdata.arrays import Array, group_codes

COVERAGE = 0.9


def groups_to_hold_out(train: pa.Table, val: pa.Table, columns: Sequence[str]) -> Array:
    """Each training sample's group, by the first of `columns` that keeps validation apart, or else by the last.

    A new ship is harder to predict than a known ship's new voyage, so a range must be sized as it will be tested.
    """
    for column in columns:
        names, codes = group_codes(train[column])
        if len(names) > 2 and set(names).isdisjoint(group_codes(val[column])[0]):
            break
    return codes


def coverage_to_ask(groups: int) -> float:
    """A few groups understate how much the next may differ, so more of their errors must be held."""
    return COVERAGE + min(0.2 / groups, 0.08)


def stretch(errors: Array, spreads: Array, coverage: float = COVERAGE) -> float:
    """The factor by which a model's own spreads must grow to hold this share of its errors."""
    return float(np.quantile(errors / spreads, coverage))
