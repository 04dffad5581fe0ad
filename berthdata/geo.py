"""Distances and directions on a sphere of the Earth's mean radius. Angles are in degrees.

Each function takes numbers or arrays, and numba can compile it as it stands.
"""

from typing import Any

import numpy as np

EARTH_RADIUS_M = 6_371_008.8
METRES_PER_DEGREE = EARTH_RADIUS_M * np.pi / 180
KNOT_M_S = 1852 / 3600


def distance_m(lon_from: Any, lat_from: Any, lon_to: Any, lat_to: Any) -> Any:
    north = np.sin(np.radians(lat_to - lat_from) / 2)
    east = np.sin(np.radians(lon_to - lon_from) / 2)
    haversine = north**2 + np.cos(np.radians(lat_from)) * np.cos(np.radians(lat_to)) * east**2
    return 2 * EARTH_RADIUS_M * np.arcsin(np.sqrt(np.minimum(haversine, 1.0)))


def bearing(lon_from: Any, lat_from: Any, lon_to: Any, lat_to: Any) -> Any:
    """The initial course, clockwise from north, from 0 to 360."""
    start, end, east = np.radians(lat_from), np.radians(lat_to), np.radians(lon_to - lon_from)
    north = np.cos(start) * np.sin(end) - np.sin(start) * np.cos(end) * np.cos(east)
    return np.degrees(np.arctan2(np.sin(east) * np.cos(end), north)) % 360


def wrapped(angle: Any, centre: Any = 0.0) -> Any:
    """The same angle within 180 degrees of `centre`; bit for bit the same if it already is."""
    return angle - 360 * np.round((angle - centre) / 360)
