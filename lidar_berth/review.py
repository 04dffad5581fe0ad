"""Berthings for `berthdata view`."""

from functools import lru_cache
from typing import Any

import numpy as np
from matplotlib import colormaps

from berthdata.arrays import Array, as_matrix, as_micros
from berthdata.review.base import Reviewer, rounded
from berthdata.store.folder import Store
from berthdata.text import clock_text
from lidar_berth.hulls import Berthing, berthing_rows
from lidar_berth.states import POSITIONS

_HIGHEST_M = 30
_READINGS = {
    "clearance": "Clearance (m)",
    "angle": "Angle (°)",
    "mid_speed": "Speed (m/s)",
    "mid_approach_speed": "Towards the berth (m/s)",
}


class BerthingReviewer(Reviewer):
    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._rows = berthing_rows(store)
        self._berthing = lru_cache(2)(lambda name: Berthing.of(store, self._rows[name]))

    def groups(self) -> dict[str, str]:
        return {name: f"{row['ship']}, {clock_text(row['states'])}" for name, row in self._rows.items()}

    def open(self, name: str) -> dict[str, Any]:
        berthing = self._berthing(name)
        return {
            **{"first": 0, "last": berthing.states.num_rows - 1, "seconds": 1, "times": rounded(berthing.seconds)},
            "metres": berthing.image(0)[1] if berthing.row["images"] else None,
            "points": rounded(berthing.points),
            "outlines": rounded(berthing.outlines),
            "readings": dict(
                zip(_READINGS.values(), rounded(as_matrix(berthing.states, list(_READINGS), float).T), strict=True)
            ),
        }

    def step(self, name: str, index: int) -> dict[str, Any]:
        """The submission's latest forecast by then, or its first."""
        if not self.scored or not len(rows := self.predicted_rows(name)):
            return {"forecast": []}
        (answers, predicted), now = self.scored, as_micros(self._berthing(name).states["time"])[index]
        row = rows[max(np.searchsorted(as_micros(answers.table["time"])[rows], now, side="right") - 1, 0)]
        paths = np.array([predicted[column][row, answers.actual["mask"][row]] for column in POSITIONS])
        return {"forecast": rounded(paths.reshape(3, 2, -1).transpose(0, 2, 1))}

    def image(self, name: str, index: int) -> Array | None:
        if not (berthing := self._berthing(name)).row["images"]:
            return None
        heights = berthing.image(index)[0]
        return np.asarray(colormaps["viridis"](heights / _HIGHEST_M, alpha=1.0 * (heights > 0), bytes=True))
