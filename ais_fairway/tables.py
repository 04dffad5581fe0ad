"""A build's job for one partition: its rows of the tables `voyages` and `positions`."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ais_fairway.cleaning import Tracks, clean
from ais_fairway.fairway import Fairway
from ais_fairway.fates import steps_of
from ais_fairway.partitions import Partition
from ais_fairway.records import Runs, take
from ais_fairway.settings import AISSettings
from ais_fairway.statics import voyage_statics
from ais_fairway.stops import Layer, classify_stops
from ais_fairway.voyages import Voyages, cut_voyages
from berthdata.arrays import Array, as_column, time_column
from berthdata.store.tables import write_parquet
from berthdata.text import numbered


@dataclass(frozen=True)
class VoyageJob:
    """Everything but the partition that the result depends on."""

    files: Sequence[Runs]
    fairway: Fairway
    settings: AISSettings
    berths: Layer | None
    anchorages: Layer | None
    #: The ids that are no numbers, by the numbers that stand for them.
    names: Mapping[int, str]

    def __call__(self, partition: Partition, folder: Path) -> dict[str, Any]:
        records = partition.read(self.files)
        tracks = clean(records, self.settings)
        cuts = cut_voyages(tracks, self.fairway, self.settings)
        times = tracks.reports["time"]
        order = np.argsort(tracks.rows[cuts.first])
        order = order[partition.owns(times[tracks.rows[cuts.first[order]]])]
        derived = {"sog": 0, "cog": 0}
        if len(order):
            voyages, positions = self._tables(tracks, cuts, order, records)
            write_parquet(voyages, folder / "voyages.parquet")
            write_parquet(positions, folder / "positions.parquet")
            derived = {name: pc.sum(positions[f"{name}_derived"]).as_py() for name in derived}
        inbound = int(cuts.inbound[order].sum())
        return {
            "steps": list(map(asdict, steps_of(cuts.fates[partition.owns(times)]))),
            "fast_craft": cuts.fast_craft,
            "counts": {"inbound": inbound, "outbound": len(order) - inbound, **derived},
        }

    def _tables(self, tracks: Tracks, cuts: Voyages, order: Array, records: Array) -> tuple[pa.Table, pa.Table]:
        """Both in order of MMSI and start time."""
        first, last, inbound = cuts.first[order], cuts.last[order], cuts.inbound[order]
        sizes = last - first + 1
        voyage_of_point = np.repeat(np.arange(len(sizes)), sizes)
        offsets = sizes.cumsum() - sizes
        number = np.arange(sizes.sum()) - offsets[voyage_of_point]
        rows = first[voyage_of_point] + number
        points = take(tracks.reports, tracks.rows[rows])
        mmsi, micros = np.ascontiguousarray(points["mmsi"]), np.ascontiguousarray(points["time"])
        stop = np.where(inbound, last, first)
        kinds, places = classify_stops(tracks.lon[stop], tracks.lat[stop], self.berths, self.anchorages)
        statics = voyage_statics(points, voyage_of_point, records, self.settings.max_draught_m)
        voyages = pa.table(
            {
                "voyage": _voyage_ids(mmsi[offsets], micros[offsets]),
                "mmsi": mmsi[offsets],
                "direction": np.where(inbound, "inbound", "outbound"),
                "start": time_column(micros[offsets]),
                "end": time_column(micros[offsets + sizes - 1]),
                "points": sizes,
                "lon_start": tracks.lon[first],
                "lat_start": tracks.lat[first],
                "lon_end": tracks.lon[last],
                "lat_end": tracks.lat[last],
                **{name: as_column(values) for name, values in statics.items()},
                "stop": pa.array(kinds, pa.string()),
                "stop_name": pa.array(places, pa.string()),
                "vessel": [self.names.get(vessel, str(vessel)) for vessel in mmsi[offsets].tolist()],
            }
        )
        voyage = voyages["voyage"].take(voyage_of_point)
        positions = pa.table(
            {
                "id": pc.binary_join_element_wise(
                    voyage, pc.utf8_lpad(pa.array(number).cast(pa.string()), 4, "0"), "-"
                ),
                "voyage": voyage,
                "mmsi": mmsi,
                "time": time_column(micros),
                "elapsed": (micros - micros[offsets][voyage_of_point]) / 1e6,
                **{name: getattr(tracks, name)[rows] for name in ("lon", "lat", "cog", "sog")},
                "cog_derived": np.isnan(points["cog"]),
                "sog_derived": np.isnan(points["sog"]),
            }
        )
        return voyages, positions


def _voyage_ids(mmsi: Array, micros: Array) -> list[str]:
    pairs = zip(mmsi.tolist(), np.datetime_as_string(micros.astype("datetime64[us]"), "s"), strict=True)
    # Two ships under one MMSI may start in the same second.
    return numbered(f"v{vessel}-{time.replace('-', '').replace(':', '')}" for vessel, time in pairs)
