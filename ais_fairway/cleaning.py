"""Reports to tracks: no duplicates, no impossible speeds, and a speed and course on every row."""

from dataclasses import dataclass

import numpy as np

from ais_fairway.fates import FATE, KEPT
from ais_fairway.records import RECORD, take
from ais_fairway.settings import AISSettings
from ais_fairway.tracking import SAME_TIME, TOO_FAST, link_tracks
from berthdata import geo
from berthdata.arrays import Array, compiled, run_starts

_distance_m, _bearing = compiled(geo.distance_m), compiled(geo.bearing)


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

    lon, lat, sog, cog = lon[rows], lat[rows], sog[rows], reports["cog"][rows]
    _derive_motion(seconds[rows], lon, lat, sog, cog, starts_track)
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


@compiled
def _derive_motion(seconds: Array, lon: Array, lat: Array, sog: Array, cog: Array, starts_track: Array) -> None:
    """Fill in speed and course from the step that led to each row, or for a track's first row, from it."""
    for row in range(len(lon)):
        if np.isnan(sog[row] + cog[row]):
            a = row if starts_track[row] else row - 1
            b = row + 1 if starts_track[row] and row + 1 < len(lon) and not starts_track[row + 1] else row
            metres = _distance_m(lon[a], lat[a], lon[b], lat[b])
            # Rounded, so that the last bits of a machine's trigonometry do not reach a split's fingerprint.
            if np.isnan(sog[row]):
                sog[row] = np.rint(metres / max(seconds[b] - seconds[a], 1e-6) / geo.KNOT_M_S * 1000) / 1000
            if np.isnan(cog[row]) and metres > 0:
                cog[row] = np.rint(_bearing(lon[a], lat[a], lon[b], lat[b]) * 100) % 36_000 / 100
            # A ship that lies still keeps its last course or, having had none, takes its next.
            if np.isnan(cog[row]) and not starts_track[row]:
                cog[row] = cog[row - 1]
    for row in range(len(lon) - 1, -1, -1):
        if np.isnan(cog[row]):
            cog[row] = cog[row + 1] if row + 1 < len(lon) and not starts_track[row + 1] else 0
