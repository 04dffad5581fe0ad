"""Berthing windows for PyTorch."""

from __future__ import annotations

import os
from collections import OrderedDict
from typing import TYPE_CHECKING, Any

import h5py
import numpy as np
import pyarrow as pa

from berthdata.arrays import Array, as_micros, as_numpy, as_rows, group_codes
from berthdata.dataset import Sample, SplitDataset
from berthdata.errors import NotFoundError
from berthdata.store.atomic import inside
from berthdata.store.tables import load_table, reading
from berthdata.text import some
from lidar_berth.states import TARGETS
from lidar_berth.windows import INPUTS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_OPEN_FILES = 128
# A look-up is several times as fast as NumPy's own conversion.
_FLOAT16 = np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)


class BerthingWindows(SplitDataset):
    """Stretches of a ship's approach to its berth: a short history, and the future to predict from it.

    The task is that of https://doi.org/10.3390/jmse13081396. Values are in metres, degrees and m/s, in the berth
    frame: x along the quay and y towards the water. The data's licence is in its manifest.

    A sample has:

    - `id`: the string that a submission must give.
    - `history`: float32 `(5, 15)` in the order of `lidar_berth.INPUTS`; 0 where unknown.
    - `known`: bool `(5, 15)`, false where clearance or weather is unknown.
    - `future`: float32 `(60, 10)` in the order of `lidar_berth.TARGETS`; 0 after the berthing ends.
    - `mask`: bool `(60,)`, true for real steps. Learn from these only, and never give it to the model.

    Args:
        root: The data set's folder; by default `lidar` under `BERTHDATA_HOME`.
        split: `train`, `val` or `test`.
        scheme: A stored split; by default `berthing`.
        transform: Applied to each sample.
        download: Write the scheme's split if it is missing. There is no public data to download.
    """

    source = "lidar"
    how_to_get = "Run `berthdata build lidar INPUT --site FILE --out DIR`, and give DIR as root."
    #: The width of an image.
    _metres: float

    def load(self, table: pa.Table) -> None:
        history = np.stack([as_rows(table[f"history_{name}"]) for name in INPUTS], axis=-1, dtype=np.float32)
        self._arrays = {"history": np.nan_to_num(history), "known": ~np.isnan(history)}
        if self.has_answers:
            future = np.stack([as_rows(table[name]) for name in TARGETS], axis=-1, dtype=np.float32)
            self._arrays |= {"future": np.nan_to_num(future), "mask": as_rows(table["mask"])}

    def fetch(self, indices: Array) -> dict[str, Array]:
        return {name: values.take(indices, axis=0) for name, values in self._arrays.items()}

    def plot(self, sample: Sample) -> Figure:
        """The paths of bow, midships and stern, over the last bird's-eye image if the sample has images."""
        from lidar_berth.plots import plot_window

        image = (sample["images"][-1].numpy(), self._metres) if "images" in sample else None
        title = sample["id"] + " (simulated)" * self.simulated
        future = sample["future"][sample["mask"]] if "future" in sample else sample["history"][-1:]
        return plot_window(sample["history"].numpy(), future.numpy(), title, image)


class BerthingImages(BerthingWindows):
    """`BerthingWindows` with the bird's-eye image of each step of the history.

    `images` is float32 `(5, 128, 128)`: the greatest height above the water in each pixel, in metres, and 0 where
    nothing returned. An image covers 400 m about the middle of the berth line, with x to the right and y up.
    """

    def load(self, table: pa.Table) -> None:
        super().load(table)
        berthings = load_table(self.root, "berthings", ["berthing", "images"])
        files = dict(zip(*berthings.to_pydict().values(), strict=True))
        names, self._berthing = group_codes(table["berthing"])
        if without := [name for name in names if not files.get(name)]:
            raise NotFoundError(
                f"{self.root} has no images of {some(without)}: they were built from a table of states, or have since "
                "been left out. Use BerthingWindows, or build from point clouds."
            )
        self._paths = [inside(self.root.absolute(), files[name], self.root) for name in names]
        self._open: OrderedDict[tuple[int, int], h5py.Dataset] = OrderedDict()
        back = np.arange(1 - self._arrays["history"].shape[1], 1) * as_numpy(table["step_seconds"])[:, None]
        self._rows = np.empty(back.shape, np.int64)
        for code, path in enumerate(self._paths):
            with reading(path), h5py.File(path, locking=False) as file:
                own, self._metres = self._berthing == code, float(file.attrs["metres"])
                self._rows[own] = np.searchsorted(
                    file["time"][:], as_micros(table["time"])[own, None] + back[own] * 10**6
                )
                self._shape = file["images"].shape[1:]

    def fetch(self, indices: Array) -> dict[str, Array]:
        rows = self._rows[indices]
        images = np.empty((*rows.shape, *self._shape), np.float32)
        for sample, code in enumerate(self._berthing[indices].tolist()):
            with reading(self._paths[code]):
                for step, row in enumerate(rows[sample].tolist()):
                    images[sample, step] = _FLOAT16.take(self._images(code)[row].view(np.uint16))
        return super().fetch(indices) | {"images": images}

    def _images(self, code: int) -> h5py.Dataset:
        """Each process opens its own handles, since HDF5's do not survive a fork."""
        key = (os.getpid(), code)
        if key not in self._open:
            self._open[key] = h5py.File(self._paths[code], locking=False)["images"]
            if len(self._open) > _OPEN_FILES:
                self._open.popitem(last=False)
        return self._open[key]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_open": OrderedDict()}
