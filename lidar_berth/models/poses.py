"""Windows as poses in the frame of the berth that the training ships came to."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from berthdata.arrays import Array, as_numpy, as_rows, group_codes
from berthdata.geo import wrapped
from lidar_berth.models.approach import ACROSS, ALONG, CLEARANCE, HALF_LENGTH, HEADING
from lidar_berth.models.timing import futures, histories
from lidar_berth.states import POINTS, TARGETS
from lidar_berth.windows import INPUTS

_FEWEST_STEPS, _MOST_STEPS = 3, 16


@dataclass(frozen=True)
class Berth:
    """Where midships usually ends up, and the direction in radians in which the hull then lies."""

    x: float
    y: float
    heading: float
    #: How far the nearer end of the centre line then is from the berth line.
    stand_off: float

    @classmethod
    def of(cls, train: pa.Table) -> Self:
        rows, steps = last_states(train)
        final = futures(train.take(last := np.unique(rows)))[np.arange(len(last)), steps[last]]
        doubled = np.exp(2j * np.radians(final[:, TARGETS.index("angle")]))
        heading = np.angle(np.median(doubled.real) + 1j * np.median(doubled.imag)) / 2
        x, y = np.median(final[:, 2:4], axis=0).tolist()
        return cls(x, y, float(heading), float(np.median(_nearer_end(final))))

    def shown(self, samples: pa.Table) -> Array:
        """`(windows, 5, steps)`. The heading has no jumps, and ends within half a turn of 0."""
        history = histories(samples)[:, -_MOST_STEPS:]
        history = np.pad(history, [(0, 0), (max(_FEWEST_STEPS - history.shape[1], 0), 0), (0, 0)], "edge")
        measured = history[..., INPUTS.index("clearance")]
        return self._poses(history, np.where(np.isnan(measured), _nearer_end(history) - self.stand_off, measured), 0)

    def following(self, train: pa.Table, shown: Array) -> Array:
        """The same for the futures; NaN where unknown. A step's clearance is in the window that ends there."""
        future, step = futures(train), as_numpy(train["step_seconds"])[:, None]
        elapsed = as_numpy(train["elapsed"])
        keys = group_codes(train["berthing"])[1] * (elapsed.max() + step.max() * future.shape[1] + 1) + elapsed
        order, wanted = np.argsort(keys), keys[:, None] + step * np.arange(1, future.shape[1] + 1)
        later = order[np.searchsorted(keys[order], wanted) % len(keys)]
        clearance = np.where(keys[later] == wanted, shown[later, CLEARANCE, -1], np.nan)
        return self._poses(future, clearance, np.degrees(shown[:, HEADING, -1:]))

    def states(self, poses: Array, step_seconds: int) -> dict[str, Array]:
        """The submission's columns for poses that start with the last one shown."""
        turn = np.exp(1j * self.heading)
        mid = (poses[:, ALONG] + 1j * poses[:, ACROSS]) * turn + complex(self.x, self.y)
        arm = poses[:, HALF_LENGTH] * np.exp(1j * poses[:, HEADING]) * turn
        columns = {"angle": wrapped(np.degrees(poses[:, HEADING] + self.heading)), "clearance": poses[:, CLEARANCE]}
        for point, path in zip(POINTS, (mid + arm, mid, mid - arm), strict=True):
            speed = np.abs(np.gradient(path, step_seconds, axis=1))
            columns |= {f"{point}_x": path.real, f"{point}_y": path.imag, f"{point}_speed": speed}
        return {name: columns[name][:, 1:] for name in (*TARGETS, "clearance")}

    def _poses(self, states: Array, clearance: Array, near_degrees: Array | float) -> Array:
        bow, mid, stern = (states[..., at] + 1j * states[..., at + 1] for at in (0, 2, 4))
        place = (mid - complex(self.x, self.y)) * np.exp(-1j * self.heading)
        heading = np.unwrap(states[..., TARGETS.index("angle")] - np.degrees(self.heading), period=360)
        anchor = heading[:, :1] if np.ndim(near_degrees) else heading[:, -1:]
        heading += wrapped(anchor, near_degrees) - anchor
        return np.stack([place.real, place.imag, np.radians(heading), np.abs(bow - stern) / 2, clearance], axis=1)


def _nearer_end(states: Array) -> Array:
    return np.minimum(states[..., TARGETS.index("bow_y")], states[..., TARGETS.index("stern_y")])


def last_states(train: pa.Table) -> tuple[Array, Array]:
    """For each window the last window of its berthing, and the index of its own last real step."""
    codes = group_codes(train["berthing"])[1]
    order = np.lexsort((as_numpy(train["elapsed"]), codes))
    steps = as_rows(train["mask"]).sum(axis=1) - 1
    return order[np.bincount(codes).cumsum() - 1][codes], steps
