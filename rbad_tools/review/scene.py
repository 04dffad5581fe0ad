"""One recording as a person sees it: its clusters and their labels, its detections and its video."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from berthdata.arrays import Array, as_matrix, as_numpy, ragged_arrays
from berthdata.store.folder import Store
from berthdata.store.tables import load_table, read_group
from rbad_tools.marks.journal import UNMARKED, Marks
from rbad_tools.marks.matching import MarkedPoints
from rbad_tools.published import FRAMES_PER_SECOND, POINT_FIELDS
from rbad_tools.video.reading import VideoReader

_CLUSTER_COLUMNS = ["id", "frame", "track", "x", "y", "z", "points"]


def scene_rows(store: Store) -> dict[str, dict[str, Any]]:
    """The recordings by name. A labelled one stands for the raw one that it is linked to, and has its video."""
    rows = {row["recording"]: row for row in load_table(store.root, "recordings").to_pylist()}
    linked, scenes = {row["raw_recording"] for row in rows.values()}, {}
    for name, row in rows.items():
        has_labels = bool(row["labelled_clusters"]) and not row.get("labels_are_marks")
        raw = rows.get(row["raw_recording"] if has_labels else name, {})
        if has_labels or row.get("labels_are_marks") or name not in linked:
            borrowed = {key: raw.get(key) for key in ("video", "period_ms", "frames")}
            scenes[name] = row | borrowed | {"has_labels": has_labels, "raw_recording": raw.get("recording")}
    return scenes


@dataclass(frozen=True)
class Scene:
    """With a labelled file the clusters are that file's, since submissions name those; otherwise the computed ones."""

    store: Store
    row: dict[str, Any]
    clusters: pa.Table
    frames: pa.Table | None
    detections: pa.Table | None

    @classmethod
    def of(cls, store: Store, row: dict[str, Any], with_detections: bool = True) -> Self:
        if row["has_labels"]:
            clusters = read_group(store, "labelled", "recording", row["recording"])
        else:
            clusters = read_group(store, "clusters", "recording", row["recording"], _CLUSTER_COLUMNS)
        frames = detections = None
        if (raw := row["raw_recording"]) and with_detections:
            frames = read_group(store, "frames", "recording", raw, ["frame", "stage", "video_pts"])
            detections = read_group(store, "detections", "recording", raw, ["frame", "radar", *POINT_FIELDS])
        return cls(store, row, clusters.combine_chunks(), frames, detections and detections.combine_chunks())

    @staticmethod
    def frames_of(store: Store, row: dict[str, Any]) -> int:
        return FRAMES_PER_SECOND if row["has_labels"] else int(store.manifest.settings["mrs_frames"])

    @property
    def sequence_frames(self) -> int:
        return self.frames_of(self.store, self.row)

    @property
    def period_ms(self) -> float:
        return float(self.row["period_ms"] or 1000 / FRAMES_PER_SECOND)

    @cached_property
    def sequence(self) -> Array:
        """Each cluster's; in order."""
        return as_numpy(self.clusters["frame"]).astype(np.int64) // self.sequence_frames

    @cached_property
    def frame(self) -> Array:
        """Those that exist."""
        return as_numpy((self.frames or self.clusters)["frame"])

    @property
    def first(self) -> int:
        return int(self.sequence.min(initial=self.frame[0] // self.sequence_frames))

    @property
    def last_frame(self) -> int:
        return int(as_numpy(self.clusters["frame"]).max(initial=self.frame[-1]))

    @property
    def last(self) -> int:
        return self.last_frame // self.sequence_frames

    @cached_property
    def radars(self) -> list[str]:
        return sorted(self.detections["radar"].unique().to_pylist()) if self.detections else []

    @cached_property
    def marked_points(self) -> MarkedPoints:
        return MarkedPoints(self.clusters, self.sequence_frames)

    @cached_property
    def published(self) -> Array:
        if not self.row["has_labels"]:
            return np.full(self.clusters.num_rows, UNMARKED)
        return as_numpy(self.clusters["file_label" if "file_label" in self.clusters.column_names else "label"])

    def marks(self) -> Marks:
        return Marks.read(self.store.root, self.row["recording"])

    def marked(self, marks: Marks) -> Array:
        return self.marked_points.labels(marks.tracks)[0] if marks.tracks else np.full(len(self.sequence), UNMARKED)

    def labels(self) -> Array:
        """As they stand now, whether or not the data set was built since."""
        return np.where((marked := self.marked(self.marks())) == UNMARKED, self.published, marked)

    def rows_of(self, sequence: int) -> slice:
        return slice(*np.searchsorted(self.sequence, [sequence, sequence + 1]).tolist())

    def points(self, sequence: int) -> tuple[Array, Array]:
        """Its detections, and each one's place in `radars`. With no raw recording, the clusters' points."""
        if not self.detections:
            points = ragged_arrays(self.clusters["points"][self.rows_of(sequence)])[0].reshape(-1, len(POINT_FIELDS))
            return points, np.zeros(len(points), int)
        ends = np.searchsorted(
            as_numpy(self.detections["frame"]), np.array([sequence, sequence + 1]) * self.sequence_frames
        )
        own = self.detections[ends[0] : ends[1]]
        return as_matrix(own, POINT_FIELDS, float), as_numpy(pc.index_in(own["radar"], pa.array(self.radars)))

    def image(self, frame: int) -> Array | None:
        """The video frame that goes with it, or with the last frame before it in its sequence."""
        row = int(np.searchsorted(self.frame, frame, side="right")) - 1
        if not self.frames or not self.row["video"] or row < 0 or frame - self.frame[row] >= self.sequence_frames:
            return None
        return None if (pts := self.frames["video_pts"][row].as_py()) is None else self._video.at(pts)

    @cached_property
    def _video(self) -> VideoReader:
        return VideoReader(self.store.root / self.row["video"])
