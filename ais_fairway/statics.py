"""The dimensions, draught and type that held during each voyage."""

import numpy as np
import pandas as pd
import pyarrow as pa

from ais_fairway.reading import STATICS
from berthdata.arrays import Array, as_column, as_numpy

_ALWAYS = np.iinfo(np.int64).min // 2


def voyage_statics(
    voyages: pa.Table, points: pa.Table, voyage_of_point: Array, others: pa.Table, max_draught_m: float
) -> dict[str, pa.Array]:
    """Take each value from the voyage's own rows, which matters when ships share an MMSI, else from `others`.

    `others` holds every report and the vessel list; a row with no time holds at all times.
    """
    start, end = (as_numpy(voyages[name].cast(pa.int64())) for name in ("start", "end"))
    wanted = pd.DataFrame({"mmsi": as_numpy(voyages["mmsi"]), "time": (start + end) // 2}).sort_values("time")
    mmsi = as_numpy(others["mmsi"])
    times = as_numpy(others["time"].cast(pa.int64()).fill_null(_ALWAYS))
    statics = {}
    for name in STATICS:
        own, values = _values(points, name, max_draught_m), _values(others, name, max_draught_m)
        found = _middle_value(own, voyage_of_point, voyages.num_rows)
        useful = ~np.isnan(values) & np.isin(mmsi, as_numpy(voyages["mmsi"])[np.isnan(found)])
        known = pd.DataFrame({"mmsi": mmsi[useful], "time": times[useful], "value": values[useful]})
        known = known.assign(since=known["time"]).sort_values(["time", "value"])
        for direction in ("backward", "forward"):
            nearest = pd.merge_asof(wanted, known, on="time", by="mmsi", direction=direction)
            nearest = nearest.set_index(wanted.index).sort_index()
            # A hull keeps its size, but a draught reported after the voyage is that of another load.
            applies = np.isnan(found) & ((name != "draught") | (nearest["since"].to_numpy(float) <= end))
            found = np.where(applies, nearest["value"].to_numpy(float), found)
        statics[name] = found
    statics["draught"][statics["draught"] > statics["length"]] = np.nan
    return {name: as_column(values) for name, values in statics.items()}


def _values(table: pa.Table, name: str, max_draught_m: float) -> Array:
    values = as_numpy(table[name].cast(pa.float64()))
    return np.where(values > max_draught_m, np.nan, values) if name == "draught" else values


def _middle_value(values: Array, voyage_of_point: Array, voyages: int) -> Array:
    """Each voyage's value halfway through the rows that have one."""
    known = np.flatnonzero(~np.isnan(values))
    counts = np.bincount(voyage_of_point[known], minlength=voyages)
    middle = np.full(voyages, np.nan)
    middle[counts > 0] = values[known[(counts.cumsum() - counts + (counts - 1) // 2)[counts > 0]]]
    return middle
