"""Fairway voyages for PyTorch."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from ais_fairway.task import INPUTS, TARGETS
from berthdata.arrays import Array, as_matrix
from berthdata.dataset import Sample, SplitDataset

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class FairwayPoints(SplitDataset):
    """Points of voyages between a fairway's edge and a stop, from the user's own AIS data.

    The task is that of https://doi.org/10.3390/app14188484: given a voyage's ends, the ship and the time
    since the start, say where the ship is and how it moves. The data's licence is in its manifest.

    A sample has:

    - `id`: the string that a submission must give.
    - `inputs`: float32 `(9,)` in the order of `ais_fairway.INPUTS`, in degrees, metres and seconds.
    - `known`: bool `(9,)`, false where an input is unknown and stands as 0.
    - `targets`: float32 `(4,)` of longitude, latitude, course (degrees) and speed (knots).

    Args:
        root: The data set's folder; by default `ais` under `BERTHDATA_HOME`.
        split: `train`, `val` or `test`.
        scheme: A stored split; by default `voyage`.
        transform: Applied to each sample.
        download: Write the scheme's split if it is missing. Days of AIS come from `ais_fairway.download`.
    """

    source = "ais"
    how_to_get = "Run `berthdata build ais FILE --fairway FILE --out DIR`, and give DIR as root."

    def load(self, table: pa.Table) -> None:
        self._inputs, self._targets = as_matrix(table, INPUTS), as_matrix(table, TARGETS)
        self._known = ~np.isnan(self._inputs)
        self._inputs[~self._known] = 0

    def fetch(self, indices: Array) -> dict[str, Array]:
        arrays = {"inputs": self._inputs, "known": self._known, "targets": self._targets}
        return {name: values.take(indices, axis=0) for name, values in arrays.items()}

    def plot(self, sample: Sample) -> Figure:
        """The ship between its voyage's ends, over the traffic of this subset."""
        from matplotlib import pyplot

        given = dict(zip(INPUTS, sample["inputs"].tolist(), strict=True))
        lon, lat, cog, sog = sample["targets"].tolist()
        figure, axes = pyplot.subplots(figsize=(7, 6), layout="constrained")
        traffic = self._targets[:: 1 + len(self) // 50_000]
        axes.plot(traffic[:, 0], traffic[:, 1], ".", color="0.8", markersize=2, label=f"{self.split} traffic")
        axes.plot(given["lon_start"], given["lat_start"], "o", label="start")
        axes.plot(given["lon_end"], given["lat_end"], "s", label="end")
        ship = f"after {given['elapsed']:.0f} s: {sog:.1f} kn, {cog:.0f}°"
        axes.plot(lon, lat, "k*", markersize=12, label=ship)
        axes.set(xlabel="Longitude (°)", ylabel="Latitude (°)", title=sample["id"] + " (simulated)" * self.simulated)
        axes.set_aspect(1 / np.cos(np.radians(lat)), "datalim")
        axes.ticklabel_format(useOffset=False)
        axes.legend()
        return figure
