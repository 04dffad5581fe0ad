"""Reports to tracks: no duplicates, no impossible speeds, and a speed and course on every row."""

from dataclasses import dataclass

import numpy as np

from ais_fairway.fates import FATE, KEPT
from ais_fairway.records import RECORD, take
from ais_fairway.settings import AISSettings
from ais_fairway.tracking import SAME_TIME, TOO_FAST, link_tracks
from berthdata import geo
from berthdata.arrays import Array, compiled, run_starts


@dataclass(frozen=True)
class Tracks:
    #: The record of every position report, sorted by MMSI and time, and the fate of each so far.
    reports: Array
    fates: Array
    #: The reports that were kept, sorted by track and time: their rows in `reports`, and their values.
    rows: Array
    starts_track: Array
    lon: Array
    lat: Array
    sog: Array
    cog: Array


def clean(records: Array, settings: AISSettings) -> Tracks:
    """The result does not depend on the order of the records."""
    reports = take(records, _sorted_rows(records))
    mmsi, lon, lat, sog = (np.ascontiguousarray(reports[name]) for name in ("mmsi", "lon", "lat", "sog"))
    seconds = reports["time"] / 1e6

    fates = np.where(sog > settings.max_speed_kn, FATE["reported speed too high"], KEPT).astype(np.int8)
    fates[~run_starts(mmsi, seconds, lon, lat)] = FATE["duplicate"]
    rows = np.flatnonzero(fates == KEPT)
    limits = (settings.max_speed_kn * geo.KNOT_M_S, settings.gap_minutes * 60, settings.same_ship_m)
    track = link_tracks(mmsi[rows], seconds[rows], lon[rows], lat[rows], *limits)
    fates[rows[track == TOO_FAST]] = FATE["implied speed too high"]
    fates[rows[track == SAME_TIME]] = FATE["second position at one time"]
    rows, track = rows[track >= 0], track[track >= 0]
    order = np.argsort(track, kind="stable")
    rows, starts_track = rows[order], run_starts(track[order])

    lon, lat = lon[rows], lat[rows]
    sog, cog = _with_derived_motion(seconds[rows], lon, lat, sog[rows], reports["cog"][rows], starts_track)
    return Tracks(reports, fates, rows, starts_track, lon, lat, sog, cog)


def _sorted_rows(records: Array) -> Array:
    """Those with a position. Records come in runs that are mostly in order, which a stable sort is quick on."""
    rows = np.flatnonzero(~np.isnan(records["lon"]))
    rows = rows[np.argsort(records["mmsi"][rows], kind="stable")]
    mmsi, time = records["mmsi"][rows], records["time"][rows]
    starts = np.flatnonzero(run_starts(mmsi))
    _sort_each(time, rows, np.append(starts, len(rows)))
    # NaN sorts last, so of two duplicates the fuller one stays.
    is_first = run_starts(mmsi, time)
    tied = np.flatnonzero(~is_first | ~np.roll(is_first, -1))
    values = take(records, rows[tied])
    rows[tied] = rows[tied][
        np.lexsort([*(values[name] for name in (RECORD.names or ())[:1:-1]), is_first.cumsum()[tied]])
    ]
    return rows


@compiled
def _sort_each(times: Array, rows: Array, offsets: Array) -> None:
    """Sort both by time within each vessel."""
    for vessel in range(len(offsets) - 1):
        first, end = offsets[vessel], offsets[vessel + 1]
        is_sorted = True
        for at in range(first + 1, end):
            is_sorted &= times[at - 1] <= times[at]
        if not is_sorted:
            order = np.argsort(times[first:end], kind="mergesort")
            own_times, own_rows = times[first:end][order], rows[first:end][order]
            for at in range(end - first):
                times[first + at], rows[first + at] = own_times[at], own_rows[at]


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
