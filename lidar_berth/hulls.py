"""One berthing's states and images, as pictures need them."""

from dataclasses import dataclass
from typing import Any, Self

import h5py
import numpy as np
import pyarrow as pa

from berthdata.arrays import Array, as_matrix, as_micros
from berthdata.store.atomic import inside
from berthdata.store.folder import MANIFEST, Store
from berthdata.store.tables import load_table, read_group, reading
from lidar_berth.states import POSITIONS

#: A ship's outline, as shares of its length from the stern and of its beam.
HULL = ((0, -0.5), (0.85, -0.5), (1, 0), (0.85, 0.5), (0, 0.5))
_USUAL_BEAM_SHARE = 0.15


def berthing_rows(store: Store) -> dict[str, dict[str, Any]]:
    return {row["berthing"]: row for row in load_table(store.root, "berthings").to_pylist()}


@dataclass(frozen=True)
class Berthing:
    store: Store
    row: dict[str, Any]
    states: pa.Table

    @classmethod
    def of(cls, store: Store, row: dict[str, Any]) -> Self:
        return cls(store, row, read_group(store, "states", "berthing", row["berthing"]))

    @property
    def seconds(self) -> Array:
        micros = as_micros(self.states["time"])
        return (micros - micros[0]) / 1e6

    @property
    def points(self) -> Array:
        """Bow, midships and stern, `(states, 3, 2)`; NaN where unknown."""
        return as_matrix(self.states, POSITIONS, float).reshape(-1, 3, 2)

    @property
    def outlines(self) -> Array:
        """`(states, corners, 2)`. A beam that was not measured is drawn as a usual one."""
        bow, _, stern = self.points.transpose(1, 0, 2)
        along = bow - stern
        length = np.linalg.norm(along, axis=1, keepdims=True).clip(min=1e-6)
        across = along[:, ::-1] * [-1, 1] * (self.row["beam"] / length if self.row["beam"] else _USUAL_BEAM_SHARE)
        return np.stack([stern + a * along + b * across for a, b in HULL], axis=1)

    def image(self, state: int) -> tuple[Array, float]:
        """The heights, and the metres that they cover."""
        with (
            reading(path := inside(self.store.root, self.row["images"], MANIFEST)),
            h5py.File(path, locking=False) as file,
        ):
            row = np.searchsorted(file["time"][:], as_micros(self.states["time"])[state])
            return file["images"][min(row, len(file["time"]) - 1)].astype(np.float32), float(file.attrs["metres"])
