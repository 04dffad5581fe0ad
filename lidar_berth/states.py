"""The table `states`: a berthing's key points, second by second."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from berthdata.arrays import TIME, Array, as_column, time_column
from berthdata.geo import wrapped

POINTS = ("bow", "mid", "stern")
POSITIONS = tuple(f"{point}_{axis}" for point in POINTS for axis in "xy")
SPEEDS = tuple(f"{point}_speed" for point in POINTS)
#: What a forecast gives for each step.
TARGETS = (*POSITIONS, "angle", *SPEEDS)
#: What it may add: the half widths of 90% ranges. One serves the three speeds.
RANGES = (*(f"{point}_range_m" for point in POINTS), "angle_range_deg", "speed_range_m_s")
WEATHER = ("wind_speed", "wind_dir", "wave_height")
UNKNOWN_SHIP = "unknown"

SCHEMA = pa.schema(
    [
        ("berthing", pa.string()),
        ("ship", pa.string()),
        ("time", TIME),
        *((name, pa.float64()) for name in (*TARGETS, "clearance")),
        *((name, pa.bool_()) for name in ("bow_seen", "stern_seen")),
        *((name, pa.float64()) for name in (*WEATHER, *(f"{point}_approach_speed" for point in POINTS))),
        ("surge_seen", pa.bool_()),
    ]
)


def whole_seconds(times: Array, origin: int, gap_seconds: float, usual_step: float) -> Array:
    """The whole seconds from `origin` that lie among `times` and in no gap. All are microseconds."""
    cuts = np.flatnonzero(np.diff(times) > max(gap_seconds * 1e6, 2.5 * usual_step))
    firsts, lasts = times[np.append(0, cuts + 1)] - origin, times[np.append(cuts, -1)] - origin
    slack = int(min(usual_step / 2, 50_000))  # for a clock's jitter
    runs = [
        np.arange(-((slack - first) // 10**6), (last + slack) // 10**6 + 1)
        for first, last in zip(firsts, lasts, strict=True)
    ]
    return origin + 10**6 * np.unique(np.concatenate(runs))


def states_table(
    berthing: str, ship: str, times: Array, ends: Array, velocities: Array, angle: Array, others: Mapping[str, Array]
) -> pa.Table:
    """`ends` and `velocities` are `(n, 2, 2)`: bow and stern, by x and y. Columns that `others` lack are null."""
    columns = {"angle": wrapped(angle)}
    for point, shares in zip(POINTS, ([0], [0, 1], [1]), strict=True):
        (x, y), (x_speed, y_speed) = ends[:, shares].mean(axis=1).T, velocities[:, shares].mean(axis=1).T
        columns |= {f"{point}_x": x, f"{point}_y": y, f"{point}_speed": np.hypot(x_speed, y_speed)}
        columns[f"{point}_approach_speed"] = -y_speed
    arrays = {name: as_column(np.ascontiguousarray(values)) for name, values in (columns | dict(others)).items()}
    arrays |= {
        "berthing": pa.repeat(berthing, len(times)),
        "ship": pa.repeat(ship, len(times)),
        "time": time_column(times),
    }
    return pa.table([arrays.get(field.name, pa.nulls(len(times), field.type)) for field in SCHEMA], schema=SCHEMA)
