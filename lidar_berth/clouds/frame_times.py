"""Each frame's time: from its points, its name, or its number and the frame rate."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np

from berthdata.arrays import Array
from lidar_berth.clouds.records import Cloud

#: Later times have a date. Earlier ones only count seconds.
FIRST_DATE_S = 3e8
_WEEK_S = 604_800
_CALENDAR = re.compile(
    r"(?<!\d)(20\d\d)[-_]?(\d\d)[-_]?(\d\d)[-_T ]?(\d\d)[-_:.]?(\d\d)[-_:.]?(\d\d)(?:[-_.,]?(\d{1,9}))?(?!\d)"
)
_EPOCH = re.compile(r"(?<![\d.])([1-3]\d{9})(?:(\d{3}|\d{6}|\d{9})|[.,](\d{1,9})|[-_](\d{3}|\d{6}|\d{9}))?(?!\d)")


def point_time(cloud: Cloud) -> float:
    """The middle one of the times that its points have."""
    times = np.empty(0) if cloud.times is None else cloud.times[~np.isnan(cloud.times)]
    return float(np.median(times[:: 1 + len(times) // 1000])) if len(times) else np.nan


def natural_key(name: str) -> list[tuple[int, str]]:
    """Sorts 1, 2, 10."""
    return [(int(digits or -1), text) for digits, text in re.findall(r"(\d{1,30})|(\D+)", name.casefold())]


def frame_times(stems: Sequence[str], point_times: Array, places: Array, frame_rate: float) -> tuple[Array, str]:
    """Seconds for frames in their names' order, NaN where a frame lacks what the others have; and their origin.

    `places` number the frames, for names that do not.
    """
    candidates = {
        "points": np.where(point_times > FIRST_DATE_S, point_times, np.nan),
        "names": np.array([_name_time(stem) for stem in stems]),
        # Time of week starts again on Sunday.
        "points, with no date": point_times
        + _WEEK_S * (np.nan_to_num(point_times) < np.fmax.reduce(point_times) - _WEEK_S / 2),
    }
    for origin, times in candidates.items():
        known = np.sort(times[~np.isnan(times)])
        # Many sensors count from each frame's start, or in other units from power-on: those are no frame times.
        step = np.median(np.diff(known)) if len(known) > 1 else 1
        if 2 * len(known) > len(times) and (step > 0 if origin == "names" else 0.01 <= step <= 60):
            return times, origin
    numbers = [re.findall(r"\d{1,18}", stem) for stem in stems]
    counted = np.array([float(found[-1]) if found else np.nan for found in numbers])
    is_count = 2 * len(np.unique(counted[counted < 1e8])) > len(stems)
    counted = np.where(counted < 1e8, counted, np.nan) if is_count else places
    return counted / frame_rate, f"numbers, at {frame_rate:g} frames a second"


def _name_time(stem: str) -> float:
    if match := _CALENDAR.search(stem):
        try:
            year, month, day, hour, minute, second = map(int, match.groups()[:6])
            return datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp() + float(
                f"0.{match[7] or 0}"
            )
        except ValueError:
            pass
    match = _EPOCH.search(stem)
    return float(f"{match[1]}.{match[2] or match[3] or match[4] or 0}") if match else np.nan
