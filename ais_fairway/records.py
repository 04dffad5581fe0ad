"""Reports as fixed-size records, sorted by vessel in runs on disk, so that any vessels can be read back alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from berthdata.arrays import Array, as_numpy, run_starts

STATICS = ("length", "width", "draught", "ship_type")
#: `time` is in microseconds. A record with no `lon` only tells statics, and holds always if its time is `ALWAYS`.
RECORD = np.dtype(
    [("mmsi", np.int64), ("time", np.int64), *((n, np.float64) for n in ("lon", "lat", "sog", "cog", *STATICS))]
)
ALWAYS = -(2**62)
#: Rows sorted at once, and the most that are cleaned at once. They bound a build's memory.
RUN_ROWS, PARTITION_ROWS = 500_000, 750_000
_RECORDS, _INDEX = "reports.bin", "index.npy"


def as_records(table: pa.Table) -> Array:
    records = np.empty(table.num_rows, RECORD)
    records["mmsi"], records["time"] = (
        as_numpy(table["mmsi"].fill_null(-1)),
        as_numpy(table["time"].cast(pa.int64()).fill_null(ALWAYS)),
    )
    for name in RECORD.names[2:] if RECORD.names else ():
        records[name] = as_numpy(table[name])
    return records


def take(records: Array, rows: Array) -> Array:
    """NumPy copies records field by field, unless it sees them as plain bytes."""
    return records.view(f"V{RECORD.itemsize}").take(rows).view(RECORD)


def joined(parts: Sequence[Array]) -> Array:
    return np.concatenate([np.empty(0, np.uint8), *(part.view(np.uint8) for part in parts)]).view(RECORD)


class RunWriter:
    def __init__(self, folder: Path) -> None:
        self._folder, self._waiting, self._written = folder, list[Array](), 0
        self._index: list[Array] = []
        (folder / _RECORDS).touch()

    def add(self, records: Array) -> None:
        self._waiting.append(records)
        if sum(map(len, self._waiting)) >= RUN_ROWS:
            self._write_run()

    def close(self) -> dict[str, Any]:
        """Returns what `Runs` needs, as JSON."""
        self._write_run()
        np.save(self._folder / _INDEX, np.hstack(self._index))
        return {"runs": [index.shape[1] for index in self._index]}

    def _write_run(self) -> None:
        records, self._waiting = joined(self._waiting), []
        order = np.argsort(mmsi := np.ascontiguousarray(records["mmsi"]), kind="stable")
        starts = np.flatnonzero(run_starts(mmsi[order]))
        with (self._folder / _RECORDS).open("ab") as file:
            file.write(take(records, order).view(np.uint8).data)
        # Each vessel with its first record, and then the run's end.
        self._index.append(
            np.array([np.append(mmsi[order[starts]], 2**63 - 1), np.append(starts, len(mmsi)) + self._written])
        )
        self._written += len(mmsi)


@dataclass(frozen=True)
class Runs:
    """One input file's records."""

    folder: Path
    #: The length of each run's index.
    sizes: Sequence[int]

    def vessels(self) -> Iterator[tuple[Array, Array]]:
        """For each run, its vessels and their numbers of records."""
        return ((mmsi[:-1], np.diff(starts)) for mmsi, starts in self._indexes())

    def read(self, first: int, last: int) -> Iterator[Array]:
        """The records of the vessels from `first` to `last`, a run at a time."""
        with (self.folder / _RECORDS).open("rb") as file:
            for mmsi, starts in self._indexes():
                start, end = starts[np.searchsorted(mmsi, first)], starts[np.searchsorted(mmsi, last, "right")]
                file.seek(start * RECORD.itemsize)
                yield np.frombuffer(file.read((end - start) * RECORD.itemsize), RECORD)

    def _indexes(self) -> list[Array]:
        return np.split(np.asarray(np.load(self.folder / _INDEX, mmap_mode="r")), np.cumsum(self.sizes)[:-1], axis=1)
