"""Which detections are real echoes."""

import numpy as np

from berthdata.arrays import Array, compiled
from rbad_tools.published import LARGEST_VALUE
from rbad_tools.settings import RadarSettings

_REASONS = ("not finite", "coupling artefact", "out of limits")


def usable_rows(points: Array, settings: RadarSettings) -> tuple[Array, dict[str, int]]:
    """The rows to keep, and how many others there are by reason."""
    rows, dropped = _usable_rows(points, settings.min_range_m, min(settings.max_range_m, LARGEST_VALUE))
    return rows, dict(zip(_REASONS, dropped.tolist(), strict=True))


@compiled
def _usable_rows(points: Array, nearest: float, furthest: float) -> tuple[Array, Array]:
    rows, kept, dropped = np.empty(len(points), np.int64), 0, np.zeros(len(_REASONS), np.int64)
    for row in range(len(points)):
        x, y, z, velocity, snr = points[row, 0], points[row, 1], points[row, 2], points[row, 3], points[row, 4]
        distance = np.sqrt(x * x + y * y + z * z)
        if not (np.isfinite(x) and np.isfinite(y) and np.isfinite(z) and np.isfinite(velocity)):
            dropped[0] += 1
        elif distance < nearest:
            dropped[1] += 1
        elif distance > furthest or abs(velocity) >= LARGEST_VALUE or abs(snr) >= LARGEST_VALUE:
            dropped[2] += 1
        else:
            rows[kept], kept = row, kept + 1
    return rows[:kept], dropped
