"""One berthing's frames to its states and images."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np
import pyarrow as pa

from berthdata.arrays import Array
from lidar_berth.clouds.records import Cloud
from lidar_berth.filters import Filters, as_points
from lidar_berth.pose.estimating import Track, estimate
from lidar_berth.pose.geometry import to_berth
from lidar_berth.scans import Slot, Spool
from lidar_berth.settings import LidarSettings
from lidar_berth.site import Site
from lidar_berth.states import SCHEMA, UNKNOWN_SHIP, states_table, whole_seconds


@dataclass
class Extraction:
    states: pa.Table
    #: The frame nearest to each state.
    slots: list[Slot] = field(default_factory=list)
    #: Frames that gave no pose, by reason.
    dropped: Counter[str] = field(default_factory=Counter)
    track: Track | None = None


def estimate_states(
    frames: Iterable[tuple[float, Any]], site: Site, ship: str = UNKNOWN_SHIP, **thresholds: Any
) -> pa.Table:
    """The states of one berthing, from pairs of POSIX seconds and a cloud in the sensor's coordinates.

    A cloud is a table from `read_cloud` or an `(n, 3)` array. With no ship in the frames, the table is empty.
    """
    with spooling(Filters(site, LidarSettings(**thresholds))) as spool:
        added = [(time, spool.add(Cloud.of(*as_points(cloud).T))) for time, cloud in frames]
        return extract(
            "berthing", ship, np.array([time for time, _ in added]), [slot for _, slot in added], spool
        ).states


@contextmanager
def spooling(filters: Filters, folder: Path | None = None) -> Iterator[Spool]:
    with TemporaryFile(dir=folder) as file:
        yield Spool(file, filters)


def extract(berthing: str, ship: str, seconds: Array, slots: list[Slot], spool: Spool) -> Extraction:
    site, settings = spool.filters.site, spool.filters.settings
    timed = np.flatnonzero(np.abs(seconds) < 1e11)
    # Floats near today's POSIX time are only exact to a quarter of a microsecond, and sensors to far less.
    micros, firsts = np.unique(np.round(seconds[timed] * 1e5).astype(np.int64) * 10, return_index=True)
    dropped = Counter({"no time": len(slots) - len(timed), "same time as another": len(timed) - len(micros)})
    slots = [slots[row] for row in timed[firsts]]
    times = (micros - micros[:1]) / 1e6
    track = (
        estimate(times, lambda n: spool.scan(slots[n]), spool.has_return, site, site.size_of(ship), settings)
        if slots
        else None
    )
    dropped["no ship in view"] = len(slots) - (len(track.frames) if track else 0)
    if track is None:
        return Extraction(SCHEMA.empty_table(), dropped=dropped)

    usual_step = float(np.median(np.diff(micros))) if len(micros) > 1 else 0
    grid = whole_seconds(micros[track.frames], micros[0], settings.gap_seconds, usual_step)
    grid = grid if len(grid) else micros[track.frames[:1]]
    elapsed, shown = (grid - micros[0]) / 1e6, times[track.frames]
    nearest = np.searchsorted((shown[1:] + shown[:-1]) / 2, elapsed)
    chosen = [slots[frame] for frame in track.frames[nearest]]
    poses, rates, hull = track.motion(elapsed), track.motion(elapsed, 1), track.hull
    ends = np.stack([to_berth(end, poses) for end in (hull.bow, hull.stern)], axis=1)
    arms = ends - poses[:, None, :2]
    velocities = rates[:, None, :2] + rates[:, None, 2:] * arms[..., ::-1] * [-1, 1]
    seen = np.array([track.ends_seen(spool.scan(slot), pose) for slot, pose in zip(chosen, poses, strict=True)])
    clearance = np.array([to_berth(hull.outline, pose)[:, 1].min() for pose in poses])
    others = {
        "clearance": clearance,
        "bow_seen": seen[:, 0],
        "stern_seen": seen[:, 1],
        "surge_seen": track.is_placed[nearest],
    }
    states = states_table(berthing, ship, grid, ends, velocities, np.degrees(poses[:, 2] + hull.direction), others)
    return Extraction(states, chosen, dropped, track)
