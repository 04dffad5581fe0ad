"""The curation steps one by one, on Arrow tables or DataFrames. `build` runs the same code."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import pyarrow as pa

from berthdata.arrays import TIME, Array, as_column, as_matrix, as_micros, as_numpy, group_codes, text_column
from berthdata.errors import InputError
from berthdata.store.folder import StrPath
from berthdata.tabular.times import DateOrder
from rbad_tools.curation.filtering import usable_rows
from rbad_tools.curation.sequences import Clusters, stretches_of
from rbad_tools.curation.stages import StageTable
from rbad_tools.curation.tracking import Tracker
from rbad_tools.curation.visits import read_visits
from rbad_tools.published import FRAMES_PER_SECOND, POINT_FIELDS, STAGES
from rbad_tools.settings import RadarSettings


def find_visits(gps: StrPath, geofences: StrPath, date_order: DateOrder | None = None) -> pa.Table:
    """`port, attempt, start, end` of each visit, from tables of `time, lat, lon` and `port, lat, lon, radius`."""
    schema = pa.schema([("port", pa.string()), ("attempt", pa.int64()), ("start", TIME), ("end", TIME)])
    return pa.Table.from_pylist(list(map(asdict, read_visits(gps, geofences, date_order)[0])), schema)


def assign_stages(frames: Any, stages: StrPath, date_order: DateOrder | None = None) -> pa.Table:
    """Rows of `recording, time` with their `stage`, from a table of `recording, stage, start, end`.

    Starts and ends that are no dates count from each recording's first time in `frames`.
    """
    table, boundaries = _table(frames, "recording", "time"), StageTable.read(stages, date_order)
    time, codes = as_micros(table["time"]), np.empty(table.num_rows, np.int64)
    for name, rows in _recordings(table).items():
        codes[rows] = boundaries.codes(boundaries.of([name]), time[rows], time[rows].min(), time[rows].max())
    return _with(table, stage=text_column(codes, STAGES).cast(pa.string()))


def filter_detections(detections: Any, **thresholds: Any) -> tuple[pa.Table, dict[str, int]]:
    """The rows of `x, y, z` that are finite and within range, and how many others there were by reason."""
    table = _table(detections, *"xyz")
    rows, dropped = usable_rows(_points(table), RadarSettings(**thresholds))
    return table.take(rows), dropped


def merge_radars(radars: Mapping[str, Any]) -> pa.Table:
    """MRFs: the detections of radars whose `frame` numbers are aligned, with `radar`, in order of frame."""
    tables = [_table(radars[name], "frame") for name in sorted(radars)]
    named = [
        _with(table, radar=pa.repeat(name, table.num_rows)) for name, table in zip(sorted(radars), tables, strict=True)
    ]
    return pa.concat_tables(named, promote_options="permissive").replace_schema_metadata().sort_by("frame")


def number_sequences(detections: Any, mrs_frames: int = RadarSettings.mrs_frames) -> pa.Table:
    """Rows with `sequence`, the MRS of their `frame`: frames 0 to 19 are sequence 0."""
    table = _table(detections, "frame")
    return _with(table, sequence=_frames(table) // RadarSettings(mrs_frames=mrs_frames).mrs_frames)


def cluster_detections(detections: Any, **thresholds: Any) -> pa.Table:
    """DBSCAN on each MRS of `frame, x, y, z`. A row has `frame` (the MRS's last), the centroid and the points."""
    settings = RadarSettings(**thresholds)

    def cluster(table: pa.Table) -> pa.Table:
        frame = _frames(table)
        clusters = Clusters.find(frame, _points(table), settings)
        last = np.minimum((clusters.sequence + 1) * settings.mrs_frames - 1, frame.max(initial=0))
        return pa.table({"frame": last, **clusters.columns()})

    return _by_recording(_table(detections, "frame", *"xyz"), cluster)


def track_clusters(clusters: Any, frames: Any = None, **thresholds: Any) -> pa.Table:
    """Rows of `frame, x, y, z` in order of frame, with `track`, `distance` and `closing_speed`.

    `frames` is a table of every `frame` with its `time`. With it, a gap ends all tracks.
    """
    settings = RadarSettings(**thresholds)
    clock = None if frames is None else _table(frames, "frame", "time").sort_by("frame")
    spans = _recordings(clock) if clock is not None and "recording" in clock.column_names else {}

    def track(table: pa.Table) -> pa.Table:
        frame, centroids = _frames(table), as_matrix(table, "xyz", np.float64)
        if not np.isfinite(centroids).all():
            raise InputError("To be tracked, centroids must be finite. Filter the detections first.")
        stretches = np.zeros(len(frame), np.int64)
        if clock is not None and len(frame):
            name = table["recording"][0].as_py() if "recording" in table.column_names else None
            own = clock.take(spans[name]) if name in spans else clock
            rows = np.maximum(np.searchsorted(_frames(own), frame, side="right") - 1, 0)
            stretches = stretches_of(as_micros(own["time"]), settings)[rows]
        tracker = Tracker(settings, settings.mrs_frames / FRAMES_PER_SECOND)
        tracked = tracker.advance(frame // settings.mrs_frames, stretches, centroids)
        return _with(table, **{name: as_column(values) for name, values in vars(tracked).items()})

    return _by_recording(_table(clusters, "frame", *"xyz"), track)


def _table(data: Any, *columns: str) -> pa.Table:
    table = pa.table(data)
    if missing := [name for name in columns if name not in table.column_names]:
        raise InputError(f"The table has no column {', '.join(missing)}; it has {', '.join(table.column_names)}.")
    if empty := [name for name in columns if name not in POINT_FIELDS and table[name].null_count]:
        raise InputError(f"The column {empty[0]} has empty cells. Drop those rows first.")
    return table


def _with(table: pa.Table, **columns: Any) -> pa.Table:
    return pa.table(dict(zip(table.column_names, table.columns, strict=True)) | columns)


def _frames(table: pa.Table) -> Array:
    return as_numpy(table["frame"]).astype(np.int64)


def _points(table: pa.Table) -> Array:
    absent = {"velocity": np.zeros(table.num_rows), "snr": np.full(table.num_rows, np.nan)}
    filled = _with(table, **{name: values for name, values in absent.items() if name not in table.column_names})
    return as_matrix(filled, POINT_FIELDS, np.float64)


def _recordings(table: pa.Table) -> dict[str, Array]:
    names, codes = group_codes(table["recording"])
    return dict(zip(names, np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()), strict=False))


def _by_recording(table: pa.Table, step: Callable[[pa.Table], pa.Table]) -> pa.Table:
    """Apply a step to each recording's rows, in order of frame."""
    if "recording" not in table.column_names or not table.num_rows:
        return step(table.sort_by("frame"))
    results = {name: step(table.take(rows).sort_by("frame")) for name, rows in _recordings(table).items()}
    return pa.concat_tables([_with(rows, recording=pa.repeat(name, rows.num_rows)) for name, rows in results.items()])
