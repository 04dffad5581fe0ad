"""A second, plain LiDAR simulator: upright prisms, so that the pose is tested on shapes it was not developed on."""

from pathlib import Path

import numpy as np

from lidar_berth import ShipSize, Site

EYE, WATER, START = np.array([-10.0, -6.0, 5.0]), -2.0, 1_719_828_900
SITE_TEXT = "[sensor]\nposition = [-10.0, -6.0, 5.0]\nyaw = 90.0\n[water]\nlevel = -2.0\n"
LENGTH, BEAM = 150.0, 24.0


def site(sized=False, **others):
    return Site(
        position=tuple(EYE), yaw=90, water_level=WATER, ship=ShipSize(LENGTH, BEAM) if sized else ShipSize(), **others
    )


def box(x0, x1, y0, y1):
    return np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]], float)


HULLS = {
    "wedge": np.array([[-75, -12], [50, -12], [75, 0], [50, 12], [-75, 12]], float),
    "box": box(-75, 75, -12, 12),
    "oval": np.vstack(
        [
            [(45 + 30 * np.cos(a), 12 * np.sin(a)) for a in np.linspace(-np.pi / 2, np.pi / 2, 41)],
            [(-65 - 10 * np.cos(a), -12 * np.sin(a)) for a in np.linspace(-np.pi / 2, np.pi / 2, 21)],
        ]
    ),
}


def placed(outline, x, y, degrees):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return outline @ np.array([[cos, sin], [-sin, cos]]) + [x, y]


def ship(form, pose, tug=False):
    """Prisms: an outline, and its bottom and top above the water."""
    parts = [(HULLS[form], 0, 9), (box(-50, 20, -9, 9), 9, 20)]
    parts += [(box(-30, 0, -22, -12.2), 0, 4), (box(-18, -10, -20, -14), 4, 9)] * tug
    return [(placed(outline, *pose), bottom, top) for outline, bottom, top in parts]


def scan(prisms, random, rain=0, step=1):
    """In the sensor's frame. A ray with no return is left out."""
    azimuth, elevation = np.radians(np.arange(-60, 60, 0.18 * step)), np.radians(np.arange(-12.5, 12.5, 0.24 * step))
    rays = np.column_stack([-np.sin(azimuth), np.cos(azimuth)])
    flat = np.full((len(azimuth), len(elevation)), np.inf)
    for outline, bottom, top in prisms:
        starts, edges = outline - EYE[:2], np.roll(outline, -1, axis=0) - outline
        with np.errstate(divide="ignore", invalid="ignore"):
            across = rays[:, :1] * edges[:, 1] - rays[:, 1:] * edges[:, 0]
            distance = (starts[:, 0] * edges[:, 1] - starts[:, 1] * edges[:, 0]) / across
            share = (starts[:, 0] * rays[:, 1:] - starts[:, 1] * rays[:, :1]) / across
            nearest = np.where((distance > 0) & (share >= 0) & (share <= 1), distance, np.inf).min(axis=1)[:, None]
            height = EYE[2] - WATER + nearest * np.tan(elevation)
        flat = np.where((bottom <= height) & (height <= top), np.minimum(flat, nearest), flat)
    drops = random.random(flat.shape) < rain
    flat[drops] = np.minimum(flat[drops], random.uniform(2, 60, drops.sum()))
    column, row = np.nonzero(flat < 500)
    flat = flat[column, row] + random.normal(0, 0.02, len(row))
    return flat[:, None] * np.column_stack([np.cos(azimuth[column]), np.sin(azimuth[column]), np.tan(elevation[row])])


def eased(start, end, seconds):
    def pose(time):
        share = (1 - np.cos(np.pi * np.clip(time / seconds, 0, 1))) / 2
        return np.add(start, share * np.subtract(end, start))

    return pose


def write_pcd(path, points):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    header = f"FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nWIDTH {len(points)}\nHEIGHT 1\nDATA binary\n"
    path.write_bytes(header.encode() + np.asarray(points, "<f4").tobytes())
    return path
