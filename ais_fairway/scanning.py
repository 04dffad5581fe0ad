"""One input file to the reports of ships near the fairway."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ais_fairway.fairway import Fairway
from ais_fairway.reading import AISReader
from berthdata.arrays import Array, as_numpy
from berthdata.inputs import InputFile
from berthdata.store.manifest import Step
from berthdata.store.tables import write_parquet
from berthdata.tabular.times import DateOrder

#: Where a Parquet file's metadata holds the report of the scan that made it.
REPORT_KEY = b"berthdata.scan"

_LOWEST_MID, _HIGHEST_MID = 201, 775
_REASONS_BY_STEP = {
    "read": ["empty row", "wrong number of cells", "no time", "no position"],
    "check MMSI": ["no MMSI", "not a ship"],
    "clip to the margin": ["far from the fairway"],
}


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

    def __call__(self, file: InputFile) -> tuple[pa.Table, dict[str, Any]]:
        reader = AISReader(file, self.headers, self.date_order)
        kept, swapped = [], 0
        dropped: Counter[str] = Counter()
        west, south, east, north = self.area.shape.bounds
        for chunk in reader.chunks():
            lon, lat = as_numpy(chunk["lon"]), as_numpy(chunk["lat"])
            mmsi = as_numpy(chunk["mmsi"].fill_null(-1))
            keep = np.ones(chunk.num_rows, bool)
            for reason, passes in [
                ("no time", as_numpy(chunk["time"].is_valid())),
                ("no position", ~np.isnan(lon + lat)),
                ("no MMSI", mmsi >= 0),
                ("not a ship", is_ship(mmsi) | (not self.mmsi_check)),
                ("far from the fairway", self.area.contains(lon, lat)),
            ]:
                dropped[reason] += int((keep & ~passes).sum())
                keep &= passes
            swapped += int(((west <= lat) & (lat <= east) & (south <= lon) & (lon <= north)).sum())
            kept.append(chunk.filter(keep))

        dropped.update(reader.table.skipped_rows())
        # A day that was clipped as it arrived brings the account of the rows that it lost then.
        earlier = json.loads(reader.table.metadata.get(REPORT_KEY, b"{}"))
        for step in earlier.get("steps", []):
            dropped.update(step["dropped"])
        table = pa.concat_tables(kept)
        return table, {
            "steps": list(map(asdict, _steps(table.num_rows, dropped))),
            "problems": earlier.get("problems", []) + reader.table.problems(),
            "rows_inside_if_swapped": swapped,
            "simulated": earlier.get("simulated", reader.is_simulated),
            "dma": earlier.get("dma", reader.is_dma),
        }

    def write(self, file: InputFile, folder: Path) -> dict[str, Any]:
        table, report = self(file)
        write_parquet(table, folder / "reports.parquet")
        return report


def _steps(kept: int, dropped: Counter[str]) -> list[Step]:
    steps, left = [], kept + dropped.total()
    for name, reasons in _REASONS_BY_STEP.items():
        lost = {reason: dropped[reason] for reason in reasons}
        steps.append(Step.counted(name, left, left - sum(lost.values()), lost))
        left = steps[-1].kept
    return steps
