"""One input file to the reports of ships near the fairway."""

import json
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ais_fairway.fairway import Fairway
from ais_fairway.reading import AISReader
from ais_fairway.records import STATICS, RunWriter, as_records
from berthdata.arrays import Array, as_numpy
from berthdata.errors import InputError
from berthdata.inputs import InputFile
from berthdata.store.manifest import Step
from berthdata.tabular.sieve import Sieve
from berthdata.tabular.times import DateOrder
from berthdata.text import count

#: Where a Parquet file's metadata holds the report of the scan that made it.
REPORT_KEY = b"berthdata.scan"

_LOWEST_MID, _HIGHEST_MID = 201, 775
_FAR, _STATIC = "far from the fairway", "static message, used for the ship's size"
# Every other reason belongs to the step "read". Clipping comes first because it spares reading the rest of a row.
_REASONS_BY_STEP = {"clip to the margin": [_FAR], "check time and MMSI": ["no time", "no MMSI", "not a ship"]}


def is_ship(mmsi: Array) -> Array:
    """Nine digits that start with a country's MID. Base stations, aircraft, buoys and beacons do not."""
    return (mmsi >= _LOWEST_MID * 10**6) & (mmsi < (_HIGHEST_MID + 1) * 10**6)


@dataclass(frozen=True)
class Scan:
    """Everything but the file that a scan's result depends on."""

    area: Fairway
    mmsi_check: bool
    headers: Mapping[str, str]
    date_order: DateOrder | None
    threads: int = 1

    def __call__(self, file: InputFile, keep: Callable[[pa.Table], object]) -> dict[str, Any]:
        """Hand each chunk's rows to `keep`, and return the account of all."""
        reader = AISReader(file, self.headers, self.date_order, not self.mmsi_check)
        kept, swapped, dropped = 0, 0, Counter[str]()
        boxes = self.area.boxes()
        # Rows that would be near with longitude and latitude swapped pass too, so that they can be counted.
        for chunk in reader.chunks(Sieve(np.vstack([boxes, boxes[:, [1, 0, 3, 2]]])), self.threads):
            lon, lat = as_numpy(chunk["lon"]), as_numpy(chunk["lat"])
            mmsi, has_time = as_numpy(chunk["mmsi"].fill_null(-1)), as_numpy(chunk["time"].is_valid())
            is_static = as_numpy(chunk["is_static"]) if "is_static" in chunk.column_names else np.zeros(len(lon), bool)
            is_vessel, stays = is_ship(mmsi) | (not self.mmsi_check), np.ones(chunk.num_rows, bool)
            for reason, passes in [
                (_STATIC, ~is_static),
                ("no position", ~np.isnan(lon + lat)),
                (_FAR, self.area.contains(lon, lat)),
                ("no time", has_time),
                ("no MMSI", mmsi >= 0),
                ("not a ship", is_vessel),
            ]:
                dropped[reason] += int((stays & ~passes).sum())
                stays &= passes
            swapped += sum(int(((w <= lat) & (lat <= e) & (s <= lon) & (lon <= n)).sum()) for w, s, e, n in boxes)
            kept += int(stays.sum())
            keep(chunk.filter(stays | (is_static & is_vessel)))

        dropped.update(reader.source.skipped_rows())
        table = reader.table
        # A day that was clipped as it arrived brings the account of the rows that it lost then.
        earlier = json.loads(table.reader.metadata.get(REPORT_KEY, b"{}")) if table else {}
        for step in earlier.get("steps", []):
            dropped.update(step["dropped"])
        return {
            "steps": list(map(asdict, _steps(kept, dropped))),
            "problems": earlier.get("problems", []) + reader.source.problems(),
            "rows_inside_if_swapped": swapped,
            "simulated": earlier.get("simulated", bool(table and "simulated" in table.keys)),
            "dma": earlier.get("dma", bool(table and "typeofmobile" in table.keys)),
            "names": list(table.names.items()) if table else [],
        }

    def write_reports(self, file: InputFile, folder: Path) -> dict[str, Any]:
        writer = RunWriter(folder)
        return self(file, lambda rows: writer.add(as_records(rows))) | writer.close()

    def write_vessels(self, file: InputFile, folder: Path) -> dict[str, Any]:
        """A vessel list, as records with no position."""
        reader, writer, nameless = (
            AISReader(file, self.headers, self.date_order, not self.mmsi_check, ["mmsi"]),
            RunWriter(folder),
            0,
        )
        if reader.table and not reader.table.reader.found.keys() & set(STATICS):
            raise InputError(f"{file} has none of the columns {', '.join(STATICS)}. Check --vessels.")
        for chunk in reader.chunks():
            records = as_records(chunk.filter(chunk["mmsi"].is_valid()))
            records["lon"], nameless = np.nan, nameless + chunk["mmsi"].null_count
            writer.add(records)
        problems = reader.source.problems() + [f"{count(nameless, 'row')} with no MMSI not used"] * bool(nameless)
        return {"problems": problems} | writer.close()


def _steps(kept: int, dropped: Counter[str]) -> list[Step]:
    later = [reason for reasons in _REASONS_BY_STEP.values() for reason in reasons]
    steps, left = [], kept + dropped.total()
    for name, reasons in ({"read": [reason for reason in dropped if reason not in later]} | _REASONS_BY_STEP).items():
        lost = {reason: dropped[reason] for reason in reasons}
        steps.append(Step.counted(name, left, left - sum(lost.values()), lost))
        left = steps[-1].kept
    return steps
