"""Any point cloud file."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from berthdata.arrays import as_numpy
from berthdata.errors import InputError, NotFoundError
from berthdata.inputs import InputFile
from berthdata.store.folder import StrPath
from berthdata.tabular import Column, TableReader
from lidar_berth.clouds.las import las_pieces
from lidar_berth.clouds.pcd import read_pcd
from lidar_berth.clouds.ply import read_ply
from lidar_berth.clouds.records import Cloud, DamagedCloudError, as_seconds, binary_fields, file_bytes

LAS_SUFFIXES = (".las", ".laz")
BINARY_SUFFIXES = (*LAS_SUFFIXES, ".pcd", ".ply", ".bin")
CSV_COLUMNS = (
    *(Column(axis, "number", (f"Points_m_XYZ:{n}", axis, f"Points:{n}")) for n, axis in enumerate("xyz")),
    Column("time", "number", ("timestamp", "gps_time", "time"), required=False),
)
_KITTI = "x:f4,y:f4,z:f4,intensity:f4"


def read_cloud(path: StrPath, layout: str | None = None) -> pa.Table:
    """The valid points of a LAS, LAZ, PCD, PLY or CSV file: `x, y, z` as float64, and `time` if it has times.

    `time` is in seconds: since 1970 in UTC, or as the file counts them if it has no date. A headerless `.bin` needs
    its `layout`: `"kitti"`, or each field with its NumPy type, as in `"x:f4,y:f4,z:f4,intensity:f4,time:f8"`.
    """
    file = InputFile(Path(path).expanduser())
    if not file.path.is_file():
        raise NotFoundError(f"{file} is not a file. Give one point cloud.")
    cloud = load_cloud(file, layout)
    columns = dict(zip("xyz", np.ascontiguousarray(cloud.points.T), strict=True))
    has_times = cloud.times is not None and not np.isnan(cloud.times).all()
    return pa.table(columns | ({"time": pa.array(cloud.times, from_pandas=True)} if has_times else {}))


def load_cloud(file: InputFile, layout: str | None) -> Cloud:
    if file.suffix in LAS_SUFFIXES:
        pieces = list(las_pieces(file)) or [Cloud(np.empty((0, 3)), None, 0)]
        if len(pieces) == 1:
            return pieces[0]
        times = None if pieces[0].times is None else np.concatenate([p.times for p in pieces if p.times is not None])
        return Cloud(
            np.concatenate([piece.points for piece in pieces]), times, sum(piece.no_returns for piece in pieces)
        )
    if file.suffix == ".bin":
        return _read_bin(file, parse_layout(layout, file))
    return {".pcd": read_pcd, ".ply": read_ply}.get(file.suffix, _read_table)(file)


def parse_layout(layout: str | None, file: object) -> np.dtype[Any]:
    how = f'Give bin_layout under [sensor] in the site file (`layout=` in Python): "kitti", or as in "{_KITTI}".'
    if layout is None:
        raise InputError(f"{file} has no header, and a wrong guess at its layout would give wrong points. {how}")
    fields = [
        field.split(":") for field in re.split(r"[,\s]+", _KITTI if layout.lower() == "kitti" else layout.strip())
    ]
    try:
        parsed = np.dtype([(name, np.dtype(kind).newbyteorder("<")) for name, kind in fields])
        if all(parsed[axis].kind == "f" for axis in "xyz") and not parsed.hasobject:
            return parsed
    except (ValueError, TypeError, KeyError):
        pass
    raise InputError(f"{layout!r} is no layout with x, y and z as floats. {how}")


def _read_bin(file: InputFile, layout: np.dtype[Any]) -> Cloud:
    data = file_bytes(file)
    if len(data) % layout.itemsize:
        raise DamagedCloudError(file, f"its {len(data):,} bytes are no whole number of {layout.itemsize}-byte points")
    return Cloud.from_fields(file, binary_fields(file, data, 0, layout, len(data) // layout.itemsize))


def _read_table(file: InputFile) -> Cloud:
    reader = TableReader(file, CSV_COLUMNS)
    table = reader.read()
    if faults := [problem for problem in reader.problems() if " of time not " not in problem]:
        raise DamagedCloudError(file, "; ".join(faults))
    x, y, z, time = (as_numpy(table[column.name]) for column in CSV_COLUMNS)
    return Cloud.of(x, y, z, as_seconds(time) if "time" in reader.found else None)
