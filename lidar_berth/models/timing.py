"""Windows as arrays, and the check that a model is asked about windows like those it learned from."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from berthdata.arrays import Array, as_numpy, as_rows
from berthdata.errors import InputError
from lidar_berth.states import TARGETS
from lidar_berth.windows import INPUTS


def histories(samples: pa.Table) -> Array:
    """`(windows, steps, 15)` in the order of `INPUTS`."""
    return _stacked(samples, [f"history_{name}" for name in INPUTS])


def futures(samples: pa.Table) -> Array:
    """`(windows, steps, 10)` in the order of `TARGETS`; NaN past a berthing's end."""
    return _stacked(samples, TARGETS)


def timing_of(samples: pa.Table) -> dict[str, int]:
    """The settings of the build that cut these windows."""
    first = {name: int(as_numpy(samples[name][:1])[0]) for name in ("step_seconds", "future_steps")}
    return first | {"history_steps": len(samples["history_mid_x"][0])}


def require_timing(samples: pa.Table, learned: dict[str, int]) -> None:
    """A shorter future than the learned one is fine."""
    asked = timing_of(samples)
    if any(asked[name] > size if name == "future_steps" else asked[name] != size for name, size in learned.items()):
        flags = " ".join(f"--{name.replace('_', '-')} {size}" for name, size in learned.items())
        raise InputError(f"The run learned from other windows than these. Build with {flags}, or train on these.")


def _stacked(samples: pa.Table, names: Sequence[str]) -> Array:
    return np.stack([as_rows(samples[name]) for name in names], axis=-1, dtype=np.float64)
