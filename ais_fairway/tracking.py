"""Telling a ship's true positions from spikes, and two ships under one MMSI from each other.

Each report joins the track that it fits, or starts a new one. Only afterwards are tiny tracks that
contradict a larger one dropped, so a bad first report does not condemn the good ones after it.
"""

import numpy as np

from berthdata import geo
from berthdata.arrays import Array, compiled

TOO_FAST, SAME_TIME = -1, -2
_UNDECIDED = -3
# A track of this many reports is believed.
_ESTABLISHED = 3
_MOST_OPEN_TRACKS = 16
# Rows at one time are compared with each other in groups of at most this many.
_MOST_AT_ONE_TIME = 64

_SQUARE_METRES = geo.METRES_PER_DEGREE**2
_distance_m = compiled(geo.distance_m)


@compiled
def link_tracks(
    mmsi: Array, seconds: Array, lon: Array, lat: Array, max_speed_m_s: float, gap_s: float, same_ship_m: float
) -> Array:
    """For rows sorted by MMSI and time: the first row of each row's track, or `TOO_FAST` or `SAME_TIME`."""

    rows = len(mmsi)
    track, size = np.full(rows, _UNDECIDED), np.zeros(rows, np.int64)
    # The last and the last but one row of each open track.
    last, before = np.zeros(_MOST_OPEN_TRACKS, np.int64), np.zeros(_MOST_OPEN_TRACKS, np.int64)

    def apart(a: int, b: int) -> float:
        return float(_distance_m(lon[a], lat[a], lon[b], lat[b]))

    def reaches(a: int, b: int) -> bool:
        reach = max_speed_m_s * (seconds[b] - seconds[a])
        # Most steps are within reach even on a map that stretches longitude, which spares the trigonometry.
        stretched = ((lon[b] - lon[a]) ** 2 + (lat[b] - lat[a]) ** 2) * _SQUARE_METRES
        return bool((reach >= 0 and stretched <= reach**2) or apart(a, b) <= reach)

    def is_established(slot: int) -> bool:
        return bool(size[track[last[slot]]] >= _ESTABLISHED)

    def miss_m(slot: int, row: int) -> float:
        """How far `row` lies from where the track was heading."""
        a, b = before[slot], last[slot]
        ahead = 0.0 if a == b else (seconds[row] - seconds[b]) / (seconds[b] - seconds[a])
        east, north = (lon[b] - lon[a] + 180) % 360 - 180, lat[b] - lat[a]
        return float(_distance_m(lon[b] + east * ahead, lat[b] + north * ahead, lon[row], lat[row]))

    def best_pair(slots: int, start: int, stop: int, established: bool) -> tuple[int, int]:
        best_slot, best_row, best_miss = -1, -1, np.inf
        for slot in range(slots):
            for row in range(start, stop):
                if is_established(slot) == established and track[row] == _UNDECIDED and reaches(last[slot], row):
                    miss = miss_m(slot, row) if slots > 1 or stop - start > 1 else 0.0
                    if miss < best_miss:
                        best_slot, best_row, best_miss = slot, row, miss
        return best_slot, best_row

    def is_spike(slot: int, row: int, following: int) -> bool:
        """After a long interval even a spike is within reach; the next two rows expose it."""
        return bool(
            following + 1 < rows
            and mmsi[following + 1] == mmsi[row]
            and not (reaches(row, following) or reaches(row, following + 1))
            and reaches(last[slot], following)
            and reaches(following, following + 1)
            and apart(row, following) > same_ship_m
        )

    def drop_rows_beside(slot: int, start: int, stop: int) -> None:
        """A row that a track did not take, yet lies beside it, is the same ship and must not feed a rival."""
        same_time = seconds[last[slot]] == seconds[start]
        if same_time or is_established(slot):
            for row in range(start, stop):
                if track[row] == _UNDECIDED and apart(last[slot], row) <= same_ship_m:
                    track[row] = SAME_TIME if same_time else TOO_FAST

    slots = start = 0
    while start < rows:
        stop, limit = start + 1, min(rows, start + _MOST_AT_ONE_TIME)
        while stop < limit and mmsi[stop] == mmsi[start] and seconds[stop] == seconds[start]:
            stop += 1
        for slot in range(slots - 1, -1, -1):
            if mmsi[last[slot]] != mmsi[start] or seconds[start] - seconds[last[slot]] >= gap_s:
                slots -= 1
                last[slot], before[slot] = last[slots], before[slots]

        for established in (True, False):
            for _ in range(stop - start):
                if not established:
                    for slot in range(slots):
                        drop_rows_beside(slot, start, stop)
                slot, row = best_pair(slots, start, stop, established)
                if slot < 0:
                    break
                if is_spike(slot, row, stop):
                    track[row] = TOO_FAST
                else:
                    track[row] = track[last[slot]]
                    size[track[row]] += 1
                    before[slot], last[slot] = last[slot], row

        for row in range(start, stop):
            if track[row] == _UNDECIDED:
                # With every slot taken, the smallest and then the oldest track gives way.
                slot = slots if slots < _MOST_OPEN_TRACKS else int(np.argmin(size[track[last]] * rows + last))
                slots = max(slots, slot + 1)
                track[row], size[row], last[slot], before[slot] = row, 1, row, row
                drop_rows_beside(slot, start, stop)
        start = stop
    for _ in range(_ESTABLISHED - 1):  # a lone report may stand between a pair and its rival
        _drop_outvoted(track, size, mmsi, seconds, gap_s)
    return track


@compiled
def _drop_outvoted(track: Array, size: Array, mmsi: Array, seconds: Array, gap_s: float) -> None:
    """Drop each lone report that contradicts another track, and each tiny track that contradicts a larger."""
    rival, previous = np.zeros_like(size), -1
    for row in range(len(track)):
        if track[row] >= 0:
            if (
                previous >= 0
                and track[previous] != track[row]
                and mmsi[previous] == mmsi[row]
                and seconds[row] - seconds[previous] < gap_s
            ):
                rival[track[row]] = max(rival[track[row]], size[track[previous]])
                rival[track[previous]] = max(rival[track[previous]], size[track[row]])
            previous = row
    for row in range(len(track)):
        own = track[row]
        if own >= 0 and size[own] < _ESTABLISHED and rival[own] > (size[own] if size[own] > 1 else 0):
            track[row] = TOO_FAST
