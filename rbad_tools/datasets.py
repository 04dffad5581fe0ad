"""R-BAD for PyTorch."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from berthdata.arrays import Array, as_matrix, as_numpy, compiled, ragged_arrays
from berthdata.dataset import Sample, SplitDataset
from berthdata.errors import InputError
from berthdata.store.folder import StrPath
from rbad_tools.feature_names import FEATURES
from rbad_tools.published import LABELLED_ARCHIVE, LABELLED_FOLDER, POINT_FIELDS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_WIDTH = len(POINT_FIELDS)


class RBADClusters(SplitDataset):
    """Radar clusters from a ferry's arrivals at 13 Greek ports, each labelled dock or not.

    A cluster is one second of detections from four mmWave radars. Y points along the boresight, X up and
    Z across the ship. R-BAD's authors labelled whole tracks, and publish the data under CC BY 4.0; cite
    https://doi.org/10.3390/electronics14204065.

    A sample has:

    - `id`: the string that a submission must give.
    - `points`: float32 `(max_points, 5)` of x, y, z (m), Doppler (m/s) and SNR (dB; 0 if unknown), then zeros.
    - `mask`: bool `(max_points,)`, true for real points.
    - `features`: float32, the paper's features in the order of `rbad_tools.FEATURES`.
    - `label`: int64, 1 for dock. A kit's test subset has none.

    Args:
        root: The data set's folder; by default `rbad` under `BERTHDATA_HOME`.
        split: `train`, `val` or `test`.
        scheme: A stored split; by default the data set's own, which for R-BAD is `split1`.
        transform: Applied to each sample.
        download: Download, build and split whatever is missing.
        max_points: A larger cluster is thinned evenly to this size, the paper's limit. `None` keeps all points.
        record: Another Zenodo record to download, as in `rbad_tools.download`.
    """

    source = "rbad"
    how_to_get = "Pass download=True, or as root the folder that `berthdata build rbad` wrote."

    def __init__(
        self,
        root: StrPath | None = None,
        split: str = "train",
        scheme: str | None = None,
        transform: Callable[[Sample], Sample] | None = None,
        download: bool = False,
        *,
        max_points: int | None = 256,
        record: str | int | None = None,
    ) -> None:
        if max_points is not None and max_points < 1:
            raise InputError(f"max_points must be 1 or more, or None for all points, not {max_points}.")
        self._record = record
        super().__init__(root, split, scheme, transform, download)
        self.max_points = max_points or int(np.diff(self._offsets).max())

    def prepare(self) -> None:
        from rbad_tools import build, download

        raw = self.root / "raw"
        # A folder without its archive was unpacked by hand, or is a selection of ports.
        if (raw / LABELLED_ARCHIVE).exists() or not (raw / LABELLED_FOLDER).exists():
            download(self.root, record=self._record)
        build(out=self.root)

    def load(self, table: pa.Table) -> None:
        #: Every sample's label, for class weights and samplers.
        self.labels = as_numpy(table["label"]).copy() if self.has_answers else np.empty(0, np.int64)
        self._features = as_matrix(table, FEATURES)
        self._points, self._offsets = ragged_arrays(table["points"])

    def fetch(self, indices: Array) -> dict[str, Array]:
        points = np.empty((len(indices), self.max_points, _WIDTH), np.float32)
        mask = np.empty((len(indices), self.max_points), np.bool_)
        _pad(self._points, self._offsets, indices, points, mask)
        return {
            "points": points,
            "mask": mask,
            "features": self._features.take(indices, axis=0),
        } | ({"label": self.labels.take(indices)} if self.has_answers else {})

    def plot(self, sample: Sample) -> Figure:
        """The cluster from the side and from above, coloured by SNR."""
        from rbad_tools.plots import plot_views

        label = (": dock" if sample["label"] else ": no dock") if "label" in sample else ""
        title = f"{sample['id']}{label}{' (simulated)' * self.simulated}"
        return plot_views(sample["points"][sample["mask"]].numpy(), title)


@compiled
def _pad(source: Array, offsets: Array, indices: Array, points: Array, mask: Array) -> None:
    limit = points.shape[1]
    for row, index in enumerate(indices % (len(offsets) - 1)):
        cluster, out = source[offsets[index] : offsets[index + 1]], points[row].reshape(-1)
        size = min(len(cluster), limit)
        if size == len(cluster):
            values = cluster.reshape(-1)
            for at in range(len(values)):
                out[at] = 0 if np.isnan(values[at]) else values[at]
        else:
            for point in range(size):
                values = cluster[point * len(cluster) // size]
                for at in range(_WIDTH):
                    out[point * _WIDTH + at] = 0 if np.isnan(values[at]) else values[at]
        out[size * _WIDTH :] = 0
        mask[row, :size] = True
        mask[row, size:] = False


# Load the compiled loop once here, or every forked worker would load it again in every epoch.
_pad(
    np.frombuffer(b"", np.float32).reshape(0, _WIDTH),  # read-only, as mapped points are
    np.zeros(2, np.int64),
    np.empty(0, np.int64),
    np.empty((0, 1, _WIDTH), np.float32),
    np.empty((0, 1), np.bool_),
)
