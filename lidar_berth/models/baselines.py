"""Forecasts that learn nothing."""

import numpy as np
import pyarrow as pa

from berthdata.arrays import Array, as_numpy, as_rows
from berthdata.geo import wrapped
from berthdata.models.base import Unlearned
from lidar_berth.states import POINTS, POSITIONS


class ConstantVelocity(Unlearned):
    """Each key point, and the angle, keeps the change of its last step."""

    _KEPT_SHARE = 1.0

    def predict(self, samples: pa.Table) -> dict[str, Array]:
        ahead = np.arange(1, as_numpy(samples["future_steps"]).max(initial=0) + 1)
        forecast, moves = {}, {}
        for name in (*POSITIONS, "angle"):
            history = as_rows(samples[f"history_{name}"])[:, -2:]
            change = history[:, -1:] - history[:, :1]
            moves[name] = self._KEPT_SHARE * (wrapped(change) if name == "angle" else change)
            forecast[name] = history[:, -1:] + moves[name] * ahead
        for point in POINTS:
            speed = np.hypot(moves[f"{point}_x"], moves[f"{point}_y"]) / as_numpy(samples["step_seconds"])[:, None]
            forecast[f"{point}_speed"] = np.repeat(speed, len(ahead), axis=1)
        return forecast | {"angle": wrapped(forecast["angle"])}


class StandingStill(ConstantVelocity):
    """The ship stays where it is."""

    _KEPT_SHARE = 0.0
