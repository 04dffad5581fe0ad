"""LAS and LAZ, a bounded piece at a time."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import laspy
import numpy as np

from berthdata.arrays import Array
from berthdata.inputs import InputFile
from lidar_berth.clouds.records import Cloud, DamagedCloudError

_PIECE_POINTS = 500_000
_GPS_EPOCH = 315_964_800
# The UTC times of the leap seconds since 1999, when GPS time was 13 s ahead.
_LEAPS = np.array([1_136_073_600, 1_230_768_000, 1_341_100_800, 1_435_708_800, 1_483_228_800])


def las_pieces(file: InputFile) -> Iterator[Cloud]:
    with file.path.open("rb") if file.is_plain else file.open() as stream, _reading(file):
        reader = laspy.LasReader(stream, closefd=False, laz_backend=laspy.LazBackend.Lazrs, read_evlrs=False)
        header, read = reader.header, 0
        is_dated = header.global_encoding.gps_time_type == laspy.header.GpsTimeType.STANDARD
        if header.are_points_compressed and stream.seekable():
            _check_chunk_table(file, stream, header)
        while read < header.point_count:
            rows = reader.read_points(_PIECE_POINTS).array
            if len(rows) < min(_PIECE_POINTS, header.point_count - read):
                raise DamagedCloudError(
                    file, f"it ends after {read + len(rows):,} of its {header.point_count:,} points"
                )
            read += len(rows)
            x, y, z = (rows[axis] * header.scales[n] + header.offsets[n] for n, axis in enumerate("XYZ"))
            times = _seconds(rows["gps_time"], is_dated) if "gps_time" in rows.dtype.names else None
            yield Cloud.of(x, y, z, times, zero=float(header.scales.sum()) / 2)


def _check_chunk_table(file: InputFile, stream: IO[bytes], header: laspy.LasHeader) -> None:
    """The LAZ decoder ends the whole process if a garbled table asks it for too much memory."""
    start = stream.seek(header.offset_to_point_data)
    table_at = int.from_bytes(stream.read(8), "little", signed=True)
    if table_at <= start:  # a writer that could not seek puts the table's place last
        stream.seek(-8, os.SEEK_END)
        table_at = int.from_bytes(stream.read(8), "little", signed=True)
    if start < table_at < file.size:
        stream.seek(table_at + 4)
        if int.from_bytes(stream.read(4), "little") > file.size // 8:
            raise DamagedCloudError(file, "its table of chunks is garbled")
    stream.seek(start)


def _seconds(gps_time: Array, is_dated: bool) -> Array:
    """Adjusted standard GPS time as POSIX time. Time of week has no date, and stays as it is."""
    seconds = np.where((gps_time == 0) | ~(np.abs(gps_time) < 1e10), np.nan, gps_time)
    if not is_dated:
        return seconds
    seconds += 1e9 + _GPS_EPOCH - 13
    return seconds - np.searchsorted(_LEAPS + np.arange(1, len(_LEAPS) + 1), seconds, side="right")


@contextmanager
def _reading(file: InputFile) -> Iterator[None]:
    try:
        yield
    except (DamagedCloudError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:  # laspy raises every kind, and a panic in its LAZ decoder is not even an Exception
        raise DamagedCloudError(file, f"it is cut short or not LAS ({str(error)[:100]})") from error
