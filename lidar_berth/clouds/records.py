"""What the readers of all formats share: rows of named fields to valid points."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from berthdata.arrays import Array, as_numpy, compiled
from berthdata.errors import InputError
from berthdata.inputs import InputFile

#: Far above any sensor's frame. A longer recording in one file must be LAS or LAZ, which are read in pieces.
LARGEST_FILE = 1 << 30
TIME_FIELDS = ("timestamp", "gps_time", "time", "t", "scalar_timestamp", "scalar_time", "scalar_gpstime")


class DamagedCloudError(InputError):
    """A file is cut short, garbled, or not what its name says."""

    def __init__(self, file: object, cause: str = "") -> None:
        super().__init__(file, cause)
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.args[0]} is not a readable point cloud: {self.cause}. Export or copy it again."


@dataclass(frozen=True)
class Cloud:
    """Valid points, `(n, 3)` float64, in the file's own coordinates."""

    points: Array
    #: Seconds since 1970 if the file has a date, else its own count of seconds. NaN or absent where it has none.
    times: Array | None
    no_returns: int

    @classmethod
    def of(cls, x: Array, y: Array, z: Array, times: Array | None = None, zero: float = 0) -> Self:
        """A ray with no return is NaN, or within `zero` of the origin."""
        x, y, z = (np.require(axis, np.float64, ["C", "W"]) for axis in (x, y, z))
        points, rows = _valid_points(x, y, z, float(zero))
        return cls(points, None if times is None else times[rows], len(x) - len(rows))

    @classmethod
    def from_fields(cls, file: InputFile, fields: Mapping[str, Array]) -> Self:
        named = {name.lower(): values for name, values in fields.items()}
        if not named.keys() >= set("xyz"):
            raise DamagedCloudError(file, f"it has no x, y and z, only {', '.join(named)[:200] or 'nothing'}")
        time = next((named[name] for name in TIME_FIELDS if name in named), None)
        return cls.of(named["x"], named["y"], named["z"], None if time is None else as_seconds(time))


def as_seconds(values: Array) -> Array:
    """Times since 1970 in seconds, ms, µs or ns as seconds. Smaller numbers stay, and 0 means no time."""
    seconds = np.where(values == 0, np.nan, values.astype(np.float64))
    typical = np.nanmax(seconds, initial=0)
    return seconds / next((unit for unit in (1e3, 1e6, 1e9) if 1e9 <= typical / unit < 4.1e9), 1)


def file_bytes(file: InputFile) -> bytes:
    blocks, size = [], 0
    for block in file.blocks(1 << 24):
        blocks.append(block)
        if max(size := size + len(block), file.size) > LARGEST_FILE:
            raise InputError(f"{file} is over {LARGEST_FILE >> 30} GiB. Save it as frames, or as LAS or LAZ.")
    return b"".join(blocks)


def binary_fields(file: InputFile, data: bytes, start: int, layout: np.dtype[Any], total: int) -> dict[str, Array]:
    if len(data) - start < total * layout.itemsize:
        whole = max(len(data) - start, 0) // layout.itemsize
        raise DamagedCloudError(file, f"it ends after {whole:,} of its {total:,} points")
    rows = np.frombuffer(data, layout, total, start)
    return {name: rows[name] for name in layout.names or ()}


def text_fields(file: InputFile, text: bytes, columns: Sequence[str], total: int) -> dict[str, Array]:
    """From `total` rows of numbers. They are read as float64 whatever the header says, to keep large coordinates."""
    words = pc.ascii_split_whitespace(
        pa.array([text.strip(b" \t\r\n\0")], pa.large_binary()).cast(pa.large_string(), safe=False)
    )
    words = words.flatten()[: None if total else 0]
    if len(words) != total * len(columns):
        raise DamagedCloudError(file, f"it has {len(words):,} values for {total:,} points of {len(columns)}")
    wanted = [(place, name) for place, name in enumerate(columns) if name.lower() in ("x", "y", "z", *TIME_FIELDS)]
    try:
        return {name: as_numpy(words[place :: len(columns)].cast(pa.float64())) for place, name in wanted}
    except (pa.ArrowInvalid, UnicodeDecodeError) as error:
        raise DamagedCloudError(file, "a coordinate is no number") from error


@compiled
def _valid_points(x: Array, y: Array, z: Array, zero: float) -> tuple[Array, Array]:
    points, rows, kept = np.empty((len(x), 3)), np.empty(len(x), np.int64), 0
    for row in range(len(x)):
        size = abs(x[row]) + abs(y[row]) + abs(z[row])
        points[kept, 0], points[kept, 1], points[kept, 2], rows[kept] = x[row], y[row], z[row], row
        kept += zero < size < np.inf
    return points[:kept], rows[:kept]
