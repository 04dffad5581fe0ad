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

_distance_m = compiled(geo.distance_m)


@compiled
def link_tracks(
    mmsi: Array, seconds: Array, lon: Array, lat: Array, max_speed_m_s: float, gap_s: float, same_ship_m: float
) -> Array:
    """For rows sorted by MMSI and time: the first row of each row's track, or `TOO_FAST` or `SAME_TIME`."""

    def apart(a: int, b: int) -> float:
        return float(_distance_m(lon[a], lat[a], lon[b], lat[b]))

    def reaches(a: int, b: int) -> bool:
        return bool(apart(a, b) <= max_speed_m_s * (seconds[b] - seconds[a]))

    def miss_m(before: int, last: int, row: int) -> float:
        """How far `row` lies from where the track was heading."""
        ahead = 0.0 if before == last else (seconds[row] - seconds[last]) / (seconds[last] - seconds[before])
        east = (lon[last] - lon[before] + 180) % 360 - 180
        north = lat[last] - lat[before]
        return float(_distance_m(lon[last] + east * ahead, lat[last] + north * ahead, lon[row], lat[row]))

    rows = len(mmsi)
    track, size = np.full(rows, _UNDECIDED), np.zeros(rows, np.int64)
    # The last and the last but one row of each open track.
    last, before = np.zeros(_MOST_OPEN_TRACKS, np.int64), np.zeros(_MOST_OPEN_TRACKS, np.int64)
    open_tracks = start = 0
    while start < rows:
        stop = start + 1
        while (
            stop < min(rows, start + _MOST_AT_ONE_TIME)
            and mmsi[stop] == mmsi[start]
            and seconds[stop] == seconds[start]
        ):
            stop += 1
        for slot in range(open_tracks - 1, -1, -1):
            if mmsi[last[slot]] != mmsi[start] or seconds[start] - seconds[last[slot]] >= gap_s:
                open_tracks -= 1
                last[slot], before[slot] = last[open_tracks], before[open_tracks]
        contested = open_tracks > 1 or stop - start > 1

        # Established tracks choose first, and a row beside one never feeds a rival.
        for established in (True, False):
            for _ in range(stop - start):
                best_slot, best_row, best_miss = -1, -1, np.inf
                for slot in range(open_tracks):
                    if (size[track[last[slot]]] >= _ESTABLISHED) == established:
                        for row in range(start, stop):
                            if track[row] == _UNDECIDED and reaches(last[slot], row):
                                miss = miss_m(before[slot], last[slot], row) if contested else 0.0
                                if miss < best_miss:
                                    best_slot, best_row, best_miss = slot, row, miss
                if best_slot < 0:
                    break
                tail = last[best_slot]
                # After a long interval even a spike is within reach; the next two rows expose it.
                if (
                    stop + 1 < rows
                    and mmsi[stop + 1] == mmsi[start]
                    and not reaches(best_row, stop)
                    and not reaches(best_row, stop + 1)
                    and reaches(tail, stop)
                    and reaches(stop, stop + 1)
                    and apart(best_row, stop) > same_ship_m
                ):
                    track[best_row] = TOO_FAST
                else:
                    track[best_row] = track[tail]
                    size[track[tail]] += 1
                    before[best_slot], last[best_slot] = tail, best_row
            for row in range(start, stop):
                for slot in range(open_tracks):
                    tail = last[slot]
                    same_time = seconds[tail] == seconds[row]
                    if (
                        track[row] == _UNDECIDED
                        and (same_time or size[track[tail]] >= _ESTABLISHED)
                        and apart(tail, row) <= same_ship_m
                    ):
                        track[row] = SAME_TIME if same_time else TOO_FAST
                if track[row] == _UNDECIDED and not established:
                    slot = open_tracks
                    if open_tracks < _MOST_OPEN_TRACKS:
                        open_tracks += 1
                    else:
                        slot = int(np.argmin(size[track[last]] * rows + last))  # the smallest, then the oldest
                    track[row], size[row], last[slot], before[slot] = row, 1, row, row
        start = stop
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
