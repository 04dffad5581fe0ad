"""Fairway voyages for PyTorch."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from ais_fairway.columns import INPUTS, TARGETS
from berthdata.arrays import Array, as_matrix, group_codes, run_starts
from berthdata.dataset import Sample, SplitDataset
from berthdata.errors import InputError
from berthdata.store.folder import info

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
        self._inputs, self._targets = as_matrix(table, INPUTS), as_matrix(table, TARGETS * self.has_answers)
        self._known = ~np.isnan(self._inputs)
        self._inputs[~self._known] = 0

    def fetch(self, indices: Array) -> dict[str, Array]:
        arrays = {"inputs": self._inputs, "known": self._known} | (
            {"targets": self._targets} if self.has_answers else {}
        )
        return {name: values.take(indices, axis=0) for name, values in arrays.items()}

    def plot(self, sample: Sample) -> Figure:
        """The ship between its voyage's ends, over the traffic of this subset."""
        from ais_fairway.plots import plot_sample

        targets = sample["targets"].numpy()[None] if "targets" in sample else None
        title = f"{sample['id']}, after {sample['inputs'][-1]:.0f} s{' (simulated)' * self.simulated}"
        return plot_sample(self._targets, sample["inputs"].numpy(), targets, title)


class FairwayVoyages(SplitDataset):
    """Whole voyages between a fairway's edge and a stop, as sequences.

    A sample has:

    - `id`: the voyage. Its point n has the id `f"{id}-{n:04d}"` in a submission.
    - `inputs`, `known`: float32 and bool `(8,)`, as in `FairwayPoints` but without `elapsed`.
    - `elapsed`: float32 `(max_points,)`, the seconds since its start; then zeros.
    - `targets`: float32 `(max_points, 4)` of longitude, latitude, course (degrees) and speed (knots); then zeros.
    - `mask`: bool `(max_points,)`, true for real points. `max_points` is the subset's longest voyage.

    The arguments are those of `FairwayPoints`. A forecast that sees a test voyage's `elapsed` and `mask` knows how
    long it lasts, so its score does not compare with those of the fairway task.
    """

    source = "ais"
    how_to_get = FairwayPoints.how_to_get

    def load(self, table: pa.Table) -> None:
        if info(self.root).find_split(self.scheme)[1].group == "id":
            raise InputError(f"{self.scheme} cuts voyages apart. Give the scheme voyage, vessel or time.")
        first_rows = np.flatnonzero(run_starts(group_codes(table["voyage"])[1]))
        self._ids = np.array(table["voyage"].take(first_rows).cast(pa.binary()).to_pylist(), bytes)
        self._first_rows, self._sizes = first_rows, np.diff(first_rows, append=table.num_rows)
        self.max_points = int(self._sizes.max())
        self._inputs = as_matrix(table.take(first_rows), INPUTS[:-1])
        # A last row of zeros pads the shorter voyages.
        self._points = np.pad(as_matrix(table, ["elapsed", *TARGETS * self.has_answers]), [(0, 1), (0, 0)])

    def fetch(self, indices: Array) -> dict[str, Array]:
        steps, inputs = np.arange(self.max_points), self._inputs[indices]
        mask = steps < self._sizes[indices, None]
        points = self._points.take(np.where(mask, self._first_rows[indices, None] + steps, -1), axis=0)
        sequences = {"elapsed": points[..., 0].copy(), "mask": mask}
        sequences |= {"targets": points[..., 1:].copy()} if self.has_answers else {}
        return {"inputs": np.nan_to_num(inputs), "known": ~np.isnan(inputs), **sequences}

    def plot(self, sample: Sample) -> Figure:
        """The voyage, coloured by speed, over the traffic of this subset."""
        from ais_fairway.plots import plot_sample

        targets = sample["targets"][sample["mask"]].numpy() if "targets" in sample else None
        title = sample["id"] + " (simulated)" * self.simulated
        return plot_sample(self._points[:-1, 1:], sample["inputs"].numpy(), targets, title)
