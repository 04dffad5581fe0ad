"""The dimensions, draught and type that held during each voyage."""

import numpy as np

from ais_fairway.records import STATICS
from berthdata.arrays import Array


def voyage_statics(points: Array, voyage_of_point: Array, others: Array, max_draught_m: float) -> dict[str, Array]:
    """Take each value from the voyage's own records, which matters when ships share an MMSI, else from `others`."""
    sizes = np.bincount(voyage_of_point)
    first, last = points[sizes.cumsum() - sizes], points[sizes.cumsum() - 1]
    statics = {}
    for name in STATICS:
        highest = max_draught_m if name == "draught" else np.inf
        found = _middle_value(np.where(points[name] > highest, np.nan, points[name]), voyage_of_point, len(sizes))
        if len(open_voyages := np.flatnonzero(np.isnan(found))):
            mmsi, start, end = first["mmsi"][open_voyages], first["time"][open_voyages], last["time"][open_voyages]
            found[open_voyages] = value_in_force(others, name, mmsi, (start + end) // 2, end, highest)
        statics[name] = found
    statics["draught"][statics["draught"] > statics["length"]] = np.nan
    return statics


def value_in_force(records: Array, name: str, mmsi: Array, time: Array, end: Array, highest: float = np.inf) -> Array:
    """Each vessel's latest value at each time, or else its next.

    A hull keeps its size, but a draught that is first reported after `end` is that of another load.
    """
    rows = np.flatnonzero(records[name] <= highest)
    rows = rows[np.isin(records["mmsi"][rows], mmsi)]
    if not len(rows):
        return np.full(len(mmsi), np.nan)
    vessels, times, values = (records[field][rows] for field in ("mmsi", "time", name))
    order = np.lexsort(
        (np.append(values, np.full(len(mmsi), np.inf)), np.append(times, time), np.append(vessels, mmsi))
    )
    is_asked = order >= len(rows)
    following = np.empty(len(mmsi), np.int64)
    following[order[is_asked] - len(rows)] = np.cumsum(~is_asked)[is_asked]
    before, after = order[~is_asked][following - 1], order[~is_asked][following % len(rows)]
    has_before = (following > 0) & (vessels[before] == mmsi)
    has_after = (following < len(rows)) & (vessels[after] == mmsi) & ((name != "draught") | (times[after] <= end))
    return np.where(has_before, values[before], np.where(has_after, values[after], np.nan))


def _middle_value(values: Array, voyage_of_point: Array, voyages: int) -> Array:
    """Each voyage's value halfway through the rows that have one."""
    known = np.flatnonzero(~np.isnan(values))
    counts = np.bincount(voyage_of_point[known], minlength=voyages)
    middle = np.full(voyages, np.nan)
    middle[counts > 0] = values[known[(counts.cumsum() - counts + (counts - 1) // 2)[counts > 0]]]
    return middle
