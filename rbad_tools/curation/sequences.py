"""From MRFs to tracked clusters, one Multi-Radar Sequence (MRS) at a time or all at once."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa

from berthdata.arrays import Array, as_column, compiled, ragged_column, run_starts
from rbad_tools.curation.dbscan import label_sequences
from rbad_tools.curation.filtering import usable_rows
from rbad_tools.curation.frames import Detections, Frames
from rbad_tools.curation.tracking import Tracked, Tracker
from rbad_tools.naming import cluster_ids
from rbad_tools.settings import RadarSettings


@dataclass(frozen=True)
class Clusters:
    """In order of their MRS. Cluster i has the points from `offsets[i]` to `offsets[i + 1]`."""

    sequence: Array
    centroids: Array
    offsets: Array
    points: Array

    @classmethod
    def find(cls, frame: Array, points: Array, settings: RadarSettings) -> Self:
        """From detections in order of frame."""
        sequence = frame // settings.mrs_frames
        labels = label_sequences(points, np.append(np.flatnonzero(run_starts(sequence)), len(frame)), settings)
        return cls(*_gather(labels, sequence, points))

    def columns(self) -> dict[str, Any]:
        return {
            **dict(zip("xyz", np.ascontiguousarray(self.centroids.T), strict=True)),
            "num_points": np.diff(self.offsets),
            "points": ragged_column(self.points, self.offsets),
        }


@dataclass(frozen=True)
class Result:
    #: Those that the filter kept, and the number of the others by reason.
    detections: Detections
    dropped: dict[str, int]
    clusters: Clusters
    tracked: Tracked
    #: For each cluster, the last frame of its MRS, and the row of the last MRF that the MRS really has.
    frame: Array
    last_row: Array

    def table(self, recording: str, port: str) -> pa.Table:
        track = self.tracked.track
        return pa.table(
            {
                "id": pa.array(cluster_ids(recording, self.frame.tolist(), track.tolist()), pa.string()),
                "recording": pa.repeat(recording, len(track)),
                "port": pa.repeat(port, len(track)),
                "frame": self.frame,
                "track": track,
                **self.clusters.columns(),
                "distance": self.tracked.distance,
                "closing_speed": as_column(self.tracked.closing_speed),
            }
        )


class Pipeline:
    """Filters, clusters and tracks. Each call takes the whole sequences that follow those of the last."""

    def __init__(self, settings: RadarSettings, period_ns: int) -> None:
        self._settings = settings
        self._tracker = Tracker(settings, settings.mrs_frames * period_ns / 1e9)
        self._last_time: int | None = None
        self._stretch = 0

    def advance(self, frames: Frames, is_last: bool = True) -> Result:
        """`is_last` says that the recording ends with these frames, so that their last MRS may be short."""
        settings = self._settings
        rows, dropped = usable_rows(frames.detections.points, settings)
        detections = frames.detections.take(rows)
        clusters = Clusters.find(detections.frame, detections.points, settings)

        stretches = self._stretch + stretches_of(frames.time, settings, self._last_time)
        self._last_time, self._stretch = frames.time[-1], stretches[-1]
        last_frame = (clusters.sequence + 1) * settings.mrs_frames - 1
        last_row = np.searchsorted(frames.frame, last_frame, side="right") - 1
        tracked = self._tracker.advance(clusters.sequence, stretches[last_row], clusters.centroids)
        frame = np.minimum(last_frame, frames.frame[-1]) if is_last else last_frame
        return Result(detections, dropped, clusters, tracked, frame, last_row)


def stretches_of(time: Array, settings: RadarSettings, time_before: int | None = None) -> Array:
    """For each frame, the number of gaps before it."""
    pauses = np.diff(time, prepend=time[:1] if time_before is None else time_before)
    return np.cumsum(pauses > settings.gap_seconds * 1e6)


@compiled
def _gather(labels: Array, sequence: Array, points: Array) -> tuple[Array, Array, Array, Array]:
    total = labels.max() + 1 if len(labels) else 0
    offsets = np.zeros(total + 1, np.int64)
    for label in labels:
        offsets[label + 1] += label >= 0
    offsets = offsets.cumsum()
    sequences, centroids = np.empty(total, np.int64), np.zeros((total, 3))
    members, next_row = np.empty((offsets[-1], points.shape[1])), offsets.copy()
    for row, label in enumerate(labels):
        if label >= 0:
            sequences[label] = sequence[row]
            for field in range(points.shape[1]):
                members[next_row[label], field] = points[row, field]
            for axis in range(3):
                centroids[label, axis] += points[row, axis]
            next_row[label] += 1
    for label in range(total):
        for axis in range(3):
            centroids[label, axis] /= offsets[label + 1] - offsets[label]
    return sequences, centroids, offsets, members
