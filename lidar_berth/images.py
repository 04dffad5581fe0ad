"""Bird's-eye images: each pixel is the greatest height above the water, in metres, and 0 where nothing returned."""

import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from berthdata.arrays import Array, compiled
from berthdata.store.hdf5 import new_hdf5
from lidar_berth.filters import as_points
from lidar_berth.settings import LidarSettings


def birds_eye(points: Any, water_level: float, **thresholds: Any) -> Array:
    """Of points in the berth frame. The berth line's middle is the centre; x runs right and y up."""
    settings = LidarSettings(**thresholds)
    return _heights(as_points(points), float(water_level), settings.image_pixels, settings.image_metres)


def packed_image(points: Array, water_level: float, settings: LidarSettings) -> bytes:
    """As HDF5 stores a chunk."""
    heights = _heights(points, water_level, settings.image_pixels, settings.image_metres)
    return zlib.compress(heights.astype("<f2").tobytes(), 1)


def write_images(path: Path, times: Array, packed: Iterable[bytes], settings: LidarSettings) -> None:
    side = settings.image_pixels
    with new_hdf5(path) as file:
        file.attrs["metres"] = settings.image_metres
        file.create_dataset("time", data=times, track_times=False)
        images = file.create_dataset(
            "images", (len(times), side, side), "<f2", chunks=(1, side, side), compression="gzip", track_times=False
        )
        for row, chunk in enumerate(packed):
            images.id.write_direct_chunk((row, 0, 0), chunk)


@compiled
def _heights(points: Array, water_level: float, pixels: int, metres: float) -> Array:
    image = np.zeros((pixels, pixels), np.float32)
    for at in range(len(points)):
        column, row = (0.5 + points[at, 0] / metres) * pixels, (0.5 - points[at, 1] / metres) * pixels
        if 0 <= row < pixels and 0 <= column < pixels:
            image[int(row), int(column)] = max(image[int(row), int(column)], points[at, 2] - water_level)
    return image
