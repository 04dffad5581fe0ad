"""Cutting tracks into voyages: from the fairway's edge to a stop, or from a stop to the edge."""

from dataclasses import dataclass

import numpy as np

from ais_fairway.cleaning import Tracks
from ais_fairway.fairway import Fairway
from ais_fairway.fates import FATE, KEPT
from ais_fairway.settings import AISSettings
from berthdata import geo
from berthdata.arrays import Array, run_starts

_EDGE, _STOP, _SILENCE = 0, 1, 2
# One missed report must not hide a crossing.
_REPORTS_TO_EDGE = 2


@dataclass(frozen=True)
class Voyages:
    #: Each voyage's first and last row in the tracks.
    first: Array
    last: Array
    inbound: Array
    #: MMSIs that break the speed limit for most of their way through the fairway.
    fast_craft: list[int]
    #: Of every report.
    fates: Array


def cut_voyages(tracks: Tracks, fairway: Fairway, settings: AISSettings) -> Voyages:
    report_inside = fairway.contains(*(np.ascontiguousarray(tracks.reports[name]) for name in ("lon", "lat")))
    inside = report_inside[tracks.rows]
    moving = inside & (tracks.sog >= settings.stop_speed_kn)
    ends_track = np.roll(tracks.starts_track, -1)

    # A leg is an unbroken run of moving rows inside the fairway.
    first = np.flatnonzero(moving & (tracks.starts_track | ~np.roll(moving, 1)))
    last = np.flatnonzero(moving & (ends_track | ~np.roll(moving, -1)))
    before, after = first - ~tracks.starts_track[first], last + ~ends_track[last]
    origin = _what_bounds(tracks, fairway, inside, first, before, np.minimum(first + 1, last), settings)
    goal = _what_bounds(tracks, fairway, inside, last, after, np.maximum(last - 1, first), settings)
    moving_rows = last - first + 1

    mmsi = np.ascontiguousarray(tracks.reports["mmsi"])
    too_fast = report_inside & (
        (tracks.fates == FATE["reported speed too high"]) | (tracks.fates == FATE["implied speed too high"])
    )
    fast_craft = _fast_craft(mmsi, too_fast, tracks.rows[moving], settings.min_points)
    fast_so_far = too_fast.cumsum()
    mostly_fast = fast_so_far[tracks.rows[after]] - fast_so_far[tracks.rows[before]] > moving_rows

    # The stop is the voyage's end, unless one stopped row would have to end one voyage and start the next.
    inbound, outbound = (origin == _EDGE) & (goal == _STOP), (origin == _STOP) & (goal == _EDGE)
    last = last + inbound
    first = first - (outbound & ~np.isin(before, last[inbound]))
    distance = geo.distance_m(tracks.lon[first], tracks.lat[first], tracks.lon[last], tracks.lat[last])

    verdicts = np.full(len(first), KEPT, np.int8)
    for reason, bad in [
        ("remains of a fast craft", mostly_fast | np.isin(mmsi[tracks.rows[first]], fast_craft)),
        ("starts or ends in a gap", (origin == _SILENCE) | (goal == _SILENCE)),
        ("passes through", (origin == _EDGE) & (goal == _EDGE)),
        ("moves between stops", (origin == _STOP) & (goal == _STOP)),
        ("too few points", last - first + 1 < settings.min_points),
        ("too short", distance < settings.min_distance_m),
    ]:
        verdicts[(verdicts == KEPT) & bad] = FATE[reason]
    keep = verdicts == KEPT
    own = np.where(inside, FATE["stopped"], FATE["outside the fairway"]).astype(np.int8)
    own[moving], own[first[keep]], own[last[keep]] = np.repeat(verdicts, moving_rows), KEPT, KEPT
    fates = tracks.fates.copy()
    fates[tracks.rows] = own
    return Voyages(first[keep], last[keep], inbound[keep], fast_craft.tolist(), fates)


def _what_bounds(
    tracks: Tracks, fairway: Fairway, inside: Array, end: Array, beyond: Array, within: Array, settings: AISSettings
) -> Array:
    """What lies past each leg's `end` row. `beyond` is the track's next row that way, or `end` if it has none."""
    kinds = np.where(inside[beyond], _STOP, _EDGE)
    # Data that was already clipped has no row outside. Carry the track on, and see whether it leaves.
    silent = beyond == end
    lon, lat, inner = tracks.lon[end[silent]], tracks.lat[end[silent]], within[silent]
    step_m = geo.distance_m(tracks.lon[inner], tracks.lat[inner], lon, lat)
    steps = np.maximum(settings.edge_m / np.maximum(step_m, 1e-3), _REPORTS_TO_EDGE * (settings.edge_m > 0))
    along = np.linspace(0, 1, 9)[1:, None] * steps
    lon_ahead = geo.wrapped(lon + along * geo.wrapped(lon - tracks.lon[inner]))
    leaves = ~fairway.contains(lon_ahead, lat + along * (lat - tracks.lat[inner])).all(axis=0)
    kinds[silent] = np.where(leaves, _EDGE, _SILENCE)
    return kinds


def _fast_craft(mmsi: Array, too_fast: Array, moving_rows: Array, least: int) -> Array:
    starts = run_starts(mmsi)
    vessel = starts.cumsum() - 1
    fast = np.bincount(vessel[too_fast], minlength=starts.sum())
    slow = np.bincount(vessel[moving_rows], minlength=starts.sum())
    craft: Array = mmsi[starts][(fast > slow) & (fast >= least)]
    return craft
