"""Labelled clusters to the raw recording, and the video frames, that they came from."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from berthdata.arrays import TIME, Array, as_matrix, as_numpy, ragged_arrays
from berthdata.store.cache import Piece
from berthdata.store.tables import read_parquet
from rbad_tools.curation.stages import recording_key
from rbad_tools.naming import Recording
from rbad_tools.published import FRAMES_PER_SECOND
from rbad_tools.settings import RadarSettings

LINK_COLUMNS = pa.schema([("raw_recording", pa.string()), ("time", TIME), ("video_frame", pa.int64())])
_PROBED_CLUSTERS, _PROBED_POINTS = 5, 50
# Labelled files may hold rounded coordinates.
_SAME_POINT_M = 0.011


@dataclass(frozen=True)
class RawRecording:
    row: dict[str, Any]
    piece: Piece

    def read(self, table: str, columns: Sequence[str]) -> pa.Table:
        rows = read_parquet(self.piece.table(table), ["recording", *columns])
        return rows.filter(pc.equal(rows["recording"], self.row["recording"]))


def candidates_for(labelled: Recording, raws: Sequence[RawRecording]) -> tuple[list[RawRecording], bool]:
    """Raw recordings that could be this one, and whether its name settles it."""
    peers = [raw for raw in raws if raw.row["port"].casefold() == labelled.port.casefold()]
    peers = [raw for raw in peers if not labelled.stage or raw.row["stage"] in (None, labelled.stage)]
    for key, name, among in [("recording", labelled.name, raws), ("stem", labelled.stem, peers)]:
        namesakes = [raw for raw in among if recording_key(raw.row[key]) == recording_key(name)]
        if len(namesakes) == 1:
            return namesakes, True
    return peers, False


def link(
    table: pa.Table, candidates: Sequence[RawRecording], by_name: bool, settings: RadarSettings
) -> tuple[pa.Table, dict[str, Any]]:
    """The table with `LINK_COLUMNS`, and a report. Without a namesake, the points themselves must be found."""
    holders = [raw for raw in candidates if _holds_points(raw, table)] if table.num_rows else []
    raw = candidates[0] if by_name else holders[0] if len(holders) == 1 else None
    columns = [pa.nulls(table.num_rows, field.type) for field in LINK_COLUMNS]
    frame, is_dock = as_numpy(table["frame"]), as_numpy(table["label"]) == 1
    report: dict[str, Any] = {
        "raw_recording": raw and raw.row["recording"],
        "points_found": bool(holders),
        "linked": 0,
        "labelled_quality": _quality(frame[is_dock] // FRAMES_PER_SECOND, as_numpy(table["track"])[is_dock]),
    }
    if raw:
        frames = raw.read("frames", ["frame", "time", "video_frame"])
        # The last frame that the cluster's second really has.
        place = np.searchsorted(raw_frame := as_numpy(frames["frame"]), frame, side="right") - 1
        is_there = (place >= 0) & (frame - raw_frame[place] < FRAMES_PER_SECOND)
        columns = frames.take(pa.array(place, mask=~is_there)).select(["recording", "time", "video_frame"]).columns
        report["linked"] = int(is_there.sum())
        report["computed_quality"] = _computed_quality(raw, table.filter(is_dock), settings)
    for field, column in zip(LINK_COLUMNS, columns, strict=True):
        table = table.append_column(field, column)
    return table, report


def _holds_points(raw: RawRecording, table: pa.Table) -> bool:
    detections = raw.read("detections", ["frame", "x", "y", "z"])
    frames, xyz = as_numpy(detections["frame"]), as_matrix(detections, "xyz", np.float64)
    probes = table.take(np.unique(np.linspace(0, table.num_rows - 1, _PROBED_CLUSTERS).astype(int)))
    points, offsets = ragged_arrays(probes["points"])
    found = []
    for row, frame in enumerate(as_numpy(probes["frame"])):
        second = xyz[slice(*np.searchsorted(frames, [frame - FRAMES_PER_SECOND, frame + 1]))]
        for point in points[offsets[row] : offsets[row + 1]][:_PROBED_POINTS, :3]:
            found.append(np.abs(second - point).max(axis=1).min(initial=np.inf) <= _SAME_POINT_M)
    return bool(np.mean(found) > 0.5)


def _computed_quality(raw: RawRecording, docks: pa.Table, settings: RadarSettings) -> dict[str, int]:
    """One of our clusters is the dock if it is the nearest to a labelled one of its second, within DBSCAN's radius."""
    clusters = raw.read("clusters", ["frame", "track", "x", "y", "z"])
    frame, track, centroids = as_numpy(clusters["frame"]), as_numpy(clusters["track"]), as_matrix(clusters, "xyz")
    seconds = as_numpy(docks["frame"]) // FRAMES_PER_SECOND
    if not len(seconds):
        return _quality(seconds, seconds)
    sequence, ours = frame // settings.mrs_frames, []
    for second, centre in zip(seconds, as_matrix(docks, "xyz"), strict=True):
        rows = np.arange(*np.searchsorted(frame, np.array([second, second + 1]) * FRAMES_PER_SECOND))
        distance = np.linalg.norm(centroids[rows] - centre, axis=1)
        by_distance = rows[np.argsort(distance)][: np.count_nonzero(distance <= settings.eps_m)]
        ours += by_distance[np.unique(sequence[by_distance], return_index=True)[1]].tolist()
    first, end = seconds.min() * FRAMES_PER_SECOND, (seconds.max() + 1) * FRAMES_PER_SECOND
    in_view = end // settings.mrs_frames - first // settings.mrs_frames
    return _quality(sequence[ours], track[ours]) | {"sequences": int(in_view)}


def _quality(sequences: Array, tracks: Array) -> dict[str, int]:
    """The counts behind section 5.3, from the dock's clusters."""
    by_sequence: dict[int, set[int]] = {}
    for sequence, track in sorted(zip(sequences.tolist(), tracks.tolist(), strict=True)):
        by_sequence.setdefault(sequence, set()).add(track)
    ids = list(by_sequence.values())
    return {
        "sequences": max(by_sequence) - min(by_sequence) + 1 if ids else 0,
        "clustered": len(ids),
        "id_changes": sum(before.isdisjoint(after) for before, after in pairwise(ids)),
    }
