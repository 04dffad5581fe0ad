"""A data set's frames, detections and videos, for reading at random."""

from collections import OrderedDict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from berthdata.arrays import Array, as_matrix, as_micros, as_numpy, offsets_of
from berthdata.errors import InputError, NotFoundError
from berthdata.store.folder import Store, StrPath, info
from berthdata.store.mapped import MappedArray
from berthdata.store.tables import read_parquet, read_parts, table_paths
from rbad_tools.published import POINT_FIELDS, STAGES
from rbad_tools.video.reading import VideoReader

NO_PTS = np.iinfo(np.int64).min
_DETECTION = np.dtype([("values", np.float32, len(POINT_FIELDS)), ("radar", np.int32)])
_FRAME = np.dtype(
    [
        *((name, np.int64) for name in ("frame", "time", "first", "video_pts")),
        *((name, np.int32) for name in ("recording", "stage", "count", "video_frame")),
    ]
)
_OPEN_VIDEOS = 16


class FrameStore:
    """`frames.rows` point at `detections.rows` with `first` and `count`. Codes are places in the lists here."""

    def __init__(self, store: Store) -> None:
        store.refuse_kit()
        if "frames" not in store.manifest.tables:
            raise NotFoundError(
                f"{store.root} has no raw frames. Pass download=True, or run `berthdata download rbad --part radar` "
                "and build again."
            )
        self.root = store.root.absolute()
        self.recordings: list[dict[str, Any]] = read_parts(table_paths(store, "recordings")).to_pylist()
        self.radars: list[str] = list(store.manifest.details["radars"])
        self.frames = MappedArray(store, ["frames", "recordings"], _FRAME, lambda: self._frames(store))
        self.detections = MappedArray(store, ["detections"], _DETECTION, lambda: self._detections(store))
        self._readers: OrderedDict[tuple[int, Any], VideoReader] = OrderedDict()

    def image(self, recording: int, pts: int, size: tuple[int, int] | None) -> Array:
        key = (recording, size)
        self._readers[key] = reader = self._readers.pop(
            key, VideoReader(self.root / self.recordings[recording]["video"], size)
        )
        if len(self._readers) > _OPEN_VIDEOS:
            self._readers.popitem(last=False)
        return reader.at(pts)

    def _frames(self, store: Store) -> Iterator[Array]:
        first = 0
        for path in table_paths(store, "frames"):
            table = read_parquet(path)
            rows, offsets = np.empty(table.num_rows, _FRAME), offsets_of(as_numpy(table["num_points"]))
            rows["frame"], rows["time"] = as_numpy(table["frame"]), as_micros(table["time"])
            rows["first"], rows["count"] = first + offsets[:-1], np.diff(offsets)
            rows["video_pts"] = as_numpy(table["video_pts"].fill_null(NO_PTS))
            rows["video_frame"] = as_numpy(table["video_frame"].fill_null(-1))
            rows["recording"] = _codes(table["recording"], [row["recording"] for row in self.recordings])
            rows["stage"] = _codes(table["stage"], list(STAGES))
            first += offsets[-1]
            yield rows

    def _detections(self, store: Store) -> Iterator[Array]:
        for path in table_paths(store, "detections"):
            table = read_parquet(path, [*POINT_FIELDS, "radar"])
            rows = np.empty(table.num_rows, _DETECTION)
            rows["values"], rows["radar"] = as_matrix(table, POINT_FIELDS), _codes(table["radar"], self.radars)
            rows["values"][np.isnan(rows["values"][:, -1]), -1] = 0
            yield rows


def video_frame(root: StrPath, recording: str, frame: int) -> Array:
    """The video frame that goes with a recording's frame, as uint8 RGB. Labelled recordings find their raw one."""
    store = info(root)
    rows = {row["recording"]: row for row in read_parts(table_paths(store, "recordings")).to_pylist()}
    if recording not in rows:
        raise InputError(f"{store.root} has no recording {recording!r}. Its table `recordings` lists them.")
    raw = rows[rows[recording]["raw_recording"] or recording]
    if not raw["video"]:
        raise NotFoundError(f"{recording} has no video. Run `berthdata download rbad --part radar --part video`.")
    wanted = (pc.field("recording") == raw["recording"]) & (pc.field("frame") == int(frame))
    found = pq.read_table(table_paths(store, "frames"), columns=["video_pts"], filters=wanted).drop_null()
    if not found.num_rows:
        raise InputError(f"Frame {frame} of {recording} has no video frame. `berthdata inspect` lists such frames.")
    return VideoReader(store.root / raw["video"]).at(found["video_pts"][0].as_py())


def _codes(column: pa.ChunkedArray, names: list[str]) -> Array:
    return as_numpy(pc.index_in(column, pa.array(names, pa.string())).fill_null(-1))
