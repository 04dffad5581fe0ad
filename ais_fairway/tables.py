"""The `voyages` and `positions` tables."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ais_fairway.cleaning import Tracks
from ais_fairway.reading import STATICS
from ais_fairway.statics import voyage_statics
from ais_fairway.voyages import Voyages
from berthdata.arrays import as_numpy
from berthdata.text import numbered


def voyage_tables(
    tracks: Tracks, cuts: Voyages, vessels: list[pa.Table], max_draught_m: float
) -> tuple[pa.Table, pa.Table]:
    """Both in order of MMSI and start time. `vessels` has more statics, in the reports' columns."""
    order = np.argsort(tracks.rows[cuts.first])
    first, last = cuts.first[order], cuts.last[order]
    sizes = last - first + 1
    voyage_of_point = np.repeat(np.arange(len(sizes)), sizes)
    offsets = sizes.cumsum() - sizes
    number = np.arange(sizes.sum()) - offsets[voyage_of_point]
    rows = first[voyage_of_point] + number
    points = tracks.reports.take(tracks.rows[rows])

    mmsi, start = points["mmsi"].take(offsets), points["time"].take(offsets)
    voyages = pa.table(
        {
            "voyage": _voyage_ids(mmsi, start),
            "mmsi": mmsi,
            "direction": np.where(cuts.inbound[order], "inbound", "outbound"),
            "start": start,
            "end": points["time"].take(offsets + sizes - 1),
            "points": sizes,
            "lon_start": tracks.lon[first],
            "lat_start": tracks.lat[first],
            "lon_end": tracks.lon[last],
            "lat_end": tracks.lat[last],
        }
    )
    others = pa.concat_tables([table.select(["mmsi", "time", *STATICS]) for table in [tracks.reports, *vessels]])
    for name, values in voyage_statics(voyages, points, voyage_of_point, others, max_draught_m).items():
        voyages = voyages.append_column(name, values)

    voyage = voyages["voyage"].take(voyage_of_point)
    micros = as_numpy(points["time"].cast(pa.int64()))
    positions = pa.table(
        {
            "id": pc.binary_join_element_wise(voyage, pc.utf8_lpad(pa.array(number).cast(pa.string()), 4, "0"), "-"),
            "voyage": voyage,
            "mmsi": points["mmsi"],
            "time": points["time"],
            "elapsed": (micros - micros[offsets][voyage_of_point]) / 1e6,
            "lon": tracks.lon[rows],
            "lat": tracks.lat[rows],
            "cog": tracks.cog[rows],
            "sog": tracks.sog[rows],
            "cog_derived": points["cog"].is_null(),
            "sog_derived": points["sog"].is_null(),
        }
    )
    return voyages, positions


def _voyage_ids(mmsi: pa.ChunkedArray, start: pa.ChunkedArray) -> list[str]:
    times = np.datetime_as_string(as_numpy(start), "s")
    pairs = zip(mmsi.to_pylist(), times, strict=True)
    # Two ships under one MMSI may start in the same second.
    return numbered(f"v{vessel}-{time.replace('-', '').replace(':', '')}" for vessel, time in pairs)
