"""Reports to tracks: no duplicates, no impossible speeds, and a speed and course on every row."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ais_fairway.settings import AISSettings
from ais_fairway.tracking import SAME_TIME, TOO_FAST, link_tracks
from berthdata import geo
from berthdata.arrays import Array, as_numpy, run_starts
from berthdata.store.manifest import Step


@dataclass(frozen=True)
class Tracks:
    #: Every report, sorted by MMSI and time, and which of them broke the speed limit.
    reports: pa.Table
    too_fast: Array
    #: The reports that were kept, sorted by track and time: their rows in `reports`, and their values.
    rows: Array
    starts_track: Array
    lon: Array
    lat: Array
    sog: Array
    cog: Array
    step: Step


def clean(reports: pa.Table, settings: AISSettings) -> Tracks:
    """The result does not depend on the order of the rows."""
    # Nulls sort last, so of two duplicates the fuller one stays.
    keys = ["mmsi", "time", "lon", "lat"]
    reports = reports.sort_by([(name, "ascending") for name in dict.fromkeys(keys + reports.column_names)])
    mmsi, lon, lat, sog, cog = (as_numpy(reports[name]) for name in ("mmsi", "lon", "lat", "sog", "cog"))
    seconds = as_numpy(reports["time"].cast(pa.int64())) / 1e6

    duplicate = ~run_starts(mmsi, seconds, lon, lat)
    too_fast = ~duplicate & (sog > settings.max_speed_kn)
    rows = np.flatnonzero(~duplicate & ~too_fast)
    limits = (settings.max_speed_kn * geo.KNOT_M_S, settings.gap_minutes * 60, settings.same_ship_m)
    track = link_tracks(mmsi[rows], seconds[rows], lon[rows], lat[rows], *limits)
    dropped = {
        "duplicate": duplicate.sum(),
        "reported speed too high": too_fast.sum(),
        "implied speed too high": (track == TOO_FAST).sum(),
        "second position at one time": (track == SAME_TIME).sum(),
    }
    too_fast[rows[track == TOO_FAST]] = True
    order = np.argsort(track, kind="stable")[(track < 0).sum() :]
    rows, starts_track = rows[order], run_starts(track[order])

    lon, lat = lon[rows], lat[rows]
    sog, cog = _with_derived_motion(seconds[rows], lon, lat, sog[rows], cog[rows], starts_track)
    step = Step.counted("clean", reports.num_rows, len(rows), dropped)
    return Tracks(reports, too_fast, rows, starts_track, lon, lat, sog, cog, step)


def _with_derived_motion(
    seconds: Array, lon: Array, lat: Array, sog: Array, cog: Array, starts_track: Array
) -> tuple[Array, Array]:
    """Fill in speed and course from the step that led to each row, or for a track's first row, from it."""
    position = np.arange(len(lon))
    ends_track = np.roll(starts_track, -1)
    missing = np.flatnonzero(np.isnan(sog + cog))
    origin = np.where(starts_track, position, position - 1)[missing]
    goal = np.where(starts_track & ~ends_track, position + 1, position)[missing]
    ends = (lon[origin], lat[origin], lon[goal], lat[goal])
    metres = geo.distance_m(*ends)
    # Rounded, so that the last bits of a machine's trigonometry do not reach a split's fingerprint.
    speed = np.round(metres / np.maximum(seconds[goal] - seconds[origin], 1e-6) / geo.KNOT_M_S, 3)
    course = np.where(metres > 0, np.round(geo.bearing(*ends), 2) % 360, np.nan)
    sog[missing] = np.where(np.isnan(sog[missing]), speed, sog[missing])
    cog[missing] = np.where(np.isnan(cog[missing]), course, cog[missing])

    # A ship that lies still keeps its last course or, having had none, takes its next.
    known = ~np.isnan(cog)
    cog = cog[np.maximum.accumulate(np.where(known | starts_track, position, 0))]
    following = np.minimum.accumulate(np.where(known | ends_track, position, len(lon))[::-1])[::-1]
    return sog, np.nan_to_num(np.where(np.isnan(cog), cog[following], cog))
