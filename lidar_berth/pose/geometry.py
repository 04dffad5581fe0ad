"""Between the berth frame and ship coordinates."""

import numpy as np

from berthdata.arrays import Array, compiled


@compiled
def to_ship(points: Array, pose: Array, roll_height: float) -> Array:
    local, cos, sin = np.empty((len(points), 3)), np.cos(pose[2]), np.sin(pose[2])
    for row in range(len(points)):
        x, y, z = points[row, 0] - pose[0], points[row, 1] - pose[1], points[row, 2]
        local[row, 0], local[row, 1], local[row, 2] = (
            cos * x + sin * y,
            cos * y - sin * x + pose[3] * (z - roll_height),
            z,
        )
    return local


def to_berth(local: Array, poses: Array) -> Array:
    """One u, w for each pose, or the same for all, as x, y."""
    cos, sin, u, w = np.cos(poses[..., 2]), np.sin(poses[..., 2]), local[..., 0], local[..., 1]
    return np.stack([poses[..., 0] + cos * u - sin * w, poses[..., 1] + sin * u + cos * w], axis=-1)


@compiled
def shifted(pose: Array, u: float, w: float, turn: float = 0.0) -> Array:
    """The pose under which points lie `u` and `w` further along the ship's axes, and turned about its origin."""
    cos, sin = np.cos(pose[2] - turn), np.sin(pose[2] - turn)
    return np.array([pose[0] - cos * u + sin * w, pose[1] - sin * u - cos * w, pose[2] - turn, pose[3]])
