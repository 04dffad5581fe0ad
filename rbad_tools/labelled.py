"""One labelled CSV to rows of the `labelled` table, and back."""

import csv
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from berthdata.arrays import Array, as_matrix, as_numpy, offsets_of, ragged_column, run_starts
from berthdata.inputs import InputFile
from berthdata.store.folder import StrPath
from berthdata.store.manifest import Step
from berthdata.tabular import ROW, Column, TableReader
from berthdata.text import count, some
from rbad_tools.naming import Recording, cluster_ids, recording_at
from rbad_tools.point_lists import parse_point_lists
from rbad_tools.published import FRAMES_PER_SECOND, LARGEST_VALUE

COLUMNS = (
    Column("frame", "integer", ("Frame_ID", "frame")),
    Column("track", "integer", ("Tracking_ID", "track_id", "track")),
    *(Column(axis, "number", required=False) for axis in "xyz"),
    Column("num_points", "integer", ("Num_Points",), required=False),
    Column("points", "text", ("Points",)),
    Column("label", "integer", ("Dock_Label", "Label")),
)


@dataclass(frozen=True)
class LabelledFile:
    table: pa.Table
    step: Step
    #: Rows that were kept although something is odd about them, by kind.
    flagged: dict[str, int]
    problems: list[str]


def read_labelled(path: StrPath) -> pa.Table:
    """A labelled CSV's clusters, by frame and track. Rows that cannot be read are reported in a warning."""
    file = InputFile(Path(path))
    parsed = parse_labelled(file, recording_at(file.location))
    if parsed.problems:
        warnings.warn(f"{file}: {'; '.join(parsed.problems)}", stacklevel=2)
    return parsed.table


def parse_labelled(file: InputFile, recording: Recording) -> LabelledFile:
    reader = TableReader(file, COLUMNS)
    rows = reader.read()
    points, counts, well_formed = parse_point_lists(rows["points"])
    offsets = offsets_of(counts)
    frame, track, label = (as_numpy(rows[name]) for name in ("frame", "track", "label"))
    centroids = as_matrix(rows, "xyz", np.float64)
    no_centroid = np.isnan(centroids).any(axis=1) & (counts > 0)
    for row in np.flatnonzero(no_centroid):
        centroids[row] = points[offsets[row] : offsets[row + 1], :3].mean(axis=0)
    x, y, z = centroids.T

    keep = np.ones(rows.num_rows, bool)
    dropped = reader.skipped_rows()
    total = rows.num_rows + sum(dropped.values())
    problems = reader.problems()
    for reason, bad in [
        ("no frame or track", np.isnan(frame + track)),
        ("label is not 0 or 1", (label != 0) & (label != 1)),
        ("Points is not a whole list of five-number points", ~well_formed | (counts == 0)),
        ("missing or impossible coordinates", _impossible(points, offsets, centroids)),
    ]:
        if (bad := bad & keep).any():
            dropped[reason] = int(bad.sum())
            problems.append(f"{count(bad.sum(), 'row')} dropped ({reason}): row {some(as_numpy(rows[ROW])[bad])}")
            keep &= ~bad

    # Sorted by content, so that ids do not depend on the order of the rows.
    order = np.lexsort((label, counts, z, y, x, track, frame))
    order = order[keep[order]]
    frame, track, label = (values[order].astype(np.int64) for values in (frame, track, label))
    centroid = {"x": x[order], "y": y[order], "z": z[order]}
    duplicate, conflicting = _find_duplicates([frame, *centroid.values(), counts[order]], label)
    clusters = ragged_column(points, offsets)
    table = pa.table(
        {
            "id": pa.array(cluster_ids(recording.name, frame.tolist(), track.tolist()), pa.string()),
            "recording": pa.repeat(recording.name, len(order)),
            "port": pa.repeat(recording.port, len(order)),
            "frame": frame,
            "track": track,
            **centroid,
            "num_points": counts[order],
            "points": clusters if np.array_equal(order, np.arange(len(keep))) else clusters.take(order),
            "label": label,
            "duplicate": duplicate,
        }
    )
    flagged = {
        "duplicate_rows": int(duplicate.sum()),
        "duplicate_rows_with_conflicting_labels": int(conflicting.sum()),
        "rows_with_computed_centroid": int(no_centroid[order].sum()),
        "rows_with_wrong_num_points": int((np.abs(as_numpy(rows["num_points"]) - counts)[order] > 0).sum()),
    }
    return LabelledFile(table, Step.counted("read labelled rows", total, len(order), dropped), flagged, problems)


def write_labelled(
    path: Path, clusters: Iterable[tuple[int, int, Array, Array, int]], frames_per_second: float = FRAMES_PER_SECOND
) -> None:
    """As R-BAD publishes them. A cluster is its frame, track, centroid, points and label."""
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["Time", "Frame_ID", "Tracking_ID", "X", "Y", "Z", "Num_Points", "Points", "Dock_Label"])
        for frame, track, centroid, points, label in clusters:
            time = "{:02d}:{:02d}".format(*divmod(int(frame / frames_per_second), 60))
            writer.writerow([time, frame, track, *centroid.tolist(), len(points), points.tolist(), label])


def _impossible(points: Array, offsets: Array, centroids: Array) -> Array:
    bad: Array = ~(np.abs(centroids).max(axis=1) < LARGEST_VALUE)
    if len(points) and not -LARGEST_VALUE < points.min() <= points.max() < LARGEST_VALUE:
        plausible = np.abs(points) < LARGEST_VALUE
        plausible[:, -1] |= np.isnan(points[:, -1])  # some radars send no SNR
        bad[np.searchsorted(offsets[1:], np.flatnonzero(~plausible.all(axis=1)), side="right")] = True
    return bad


def _find_duplicates(keys: list[Array], label: Array) -> tuple[Array, Array]:
    """Rows whose cluster appears more than once in its frame, and those of them whose labels disagree."""
    order = np.lexsort(keys)
    cluster = np.empty(len(order), np.int64)
    cluster[order] = run_starts(*(key[order] for key in keys)).cumsum()
    copies, docks = np.bincount(cluster)[cluster], np.bincount(cluster, label)[cluster]
    return copies > 1, (docks > 0) & (docks < copies)
