"""Marks to the labels of clusters, however those were clustered."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa

from berthdata.arrays import Array, as_numpy, ragged_arrays
from rbad_tools.marks.journal import UNMARKED, TrackMark

#: A cluster takes a label if this share of its points was marked so, and at most the other share otherwise.
_AGREEING, _DISAGREEING = 0.8, 0.05
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class MarkedPoints:
    """A recording's clusters as detections that can be found again: by their values, and their sequence."""

    def __init__(self, clusters: pa.Table, sequence_frames: int) -> None:
        points, offsets = ragged_arrays(clusters["points"])
        self._frames, self._sizes = sequence_frames, np.diff(offsets)
        self._sequence = as_numpy(clusters["frame"]).astype(np.int64) // sequence_frames
        self._cluster = np.repeat(np.arange(clusters.num_rows), self._sizes)
        self._hashes = np.zeros(len(points), np.uint64)
        for values in np.nan_to_num(points.astype(np.float32) + 0).view(np.uint32).T:
            self._hashes = (self._hashes ^ self._hashes >> np.uint64(29) ^ values) * _MIXER

    def mark(self, chosen: Array, label: int) -> TrackMark:
        """For the clusters where `chosen` is true."""
        first = self._sequence[chosen] * self._frames
        clusters = np.column_stack([first, first + self._frames - 1, self._sizes[chosen]])
        return TrackMark(label, clusters, self._hashes[chosen[self._cluster]])

    def labels(self, marks: Sequence[TrackMark]) -> tuple[Array, int]:
        """Each cluster's label or `UNMARKED`; and how many clusters have marked points, yet too few or too mixed."""
        total = len(self._sizes)
        if not marks or not total:
            return np.full(total, UNMARKED), 0
        keys, key_of_point = self._keys
        given = np.full(len(keys), UNMARKED)
        for mark in marks:
            first, last = (np.repeat(ends // self._frames, mark.clusters[:, 2]) for ends in mark.clusters.T[:2])
            for offset in range((last - first).max(initial=0) + 1):
                wanted = np.sort(_keys(mark.points, first + offset)[first + offset <= last])
                places = np.searchsorted(keys, wanted) % len(keys)
                given[places[keys[places] == wanted]] = mark.label
        no, yes = (np.bincount(self._cluster, given[key_of_point] == label, total) / self._sizes for label in (0, 1))
        is_clear = (np.maximum(no, yes) >= _AGREEING) & (np.minimum(no, yes) <= _DISAGREEING)
        return np.where(is_clear, yes > no, UNMARKED), int((~is_clear & (no + yes > 0)).sum())

    @cached_property
    def _keys(self) -> tuple[Array, Array]:
        return np.unique(_keys(self._hashes, self._sequence[self._cluster]), return_inverse=True)


def _keys(hashes: Array, sequences: Array) -> Array:
    return hashes + sequences.astype(np.uint64) * _MIXER
