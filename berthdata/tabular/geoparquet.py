"""GeoParquet's points as columns of longitude and latitude."""

import json
from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from berthdata.arrays import Array, as_column, compiled
from berthdata.errors import InputError

COORDINATES = ("longitude", "latitude")
_DEGREES = ("4326", "CRS84", "4269", "4258")


def point_column(file: object, schema: pa.Schema, metadata: Mapping[bytes, bytes]) -> str | None:
    """The column of points, if there is one."""
    try:
        geo = json.loads(metadata.get(b"geo", b"{}"))
        name = geo.get("primary_column", "geometry")
        crs = geo.get("columns", {}).get(name, {}).get("crs") or {}
        is_degrees = isinstance(crs, str) or not crs or crs.get("type") == "GeographicCRS"
        is_degrees = is_degrees and (not isinstance(crs, str) or any(code in crs for code in _DEGREES))
    except (ValueError, AttributeError) as error:
        raise InputError(f"{file} has damaged GeoParquet metadata. Write it again.") from error
    if name not in schema.names:
        return None
    if not is_degrees:
        raise InputError(f"{file} is not in degrees. Reproject it to EPSG:4326.")
    return str(name)


def coordinates(points: pa.Array) -> dict[str, pa.Array]:
    """Null for anything but a point."""
    points = points.storage if isinstance(points, pa.ExtensionArray) else points
    if pa.types.is_struct(points.type):
        return dict(zip(COORDINATES, points.flatten(), strict=False))
    wkb = points.cast(pa.large_binary()).fill_null(b"")
    offsets = np.frombuffer(wkb.buffers()[1], np.int64, len(wkb) + 1, 8 * wkb.offset)
    decoded = _decode_points(np.frombuffer(wkb.buffers()[2] or b"", np.uint8), offsets)
    return dict(zip(COORDINATES, map(as_column, decoded), strict=True))


@compiled
def _decode_points(data: Array, offsets: Array) -> Array:
    """Well-known binary: byte order, type (1 is a point, plus flags for height or SRID), and the coordinates."""
    bits = np.full((2, len(offsets) - 1), np.nan).view(np.int64)
    for row in range(len(offsets) - 1):
        at, end = offsets[row], offsets[row + 1]
        if end - at >= 21:
            is_little = data[at] == 1
            kind = _integer(data, at + 1, 4, is_little)
            at += 9 if kind & 0x20000000 else 5
            if (kind & 0xFFFF) % 1000 == 1 and at + 16 <= end:
                bits[0, row], bits[1, row] = _integer(data, at, 8, is_little), _integer(data, at + 8, 8, is_little)
    return bits.view(np.float64)


@compiled
def _integer(data: Array, at: int, size: int, is_little: bool) -> int:
    value = 0
    for byte in range(size):
        value = (value << 8) | int(data[at + (size - 1 - byte if is_little else byte)])
    return value
