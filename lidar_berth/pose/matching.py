"""Fitting one scan to the learned surface."""

from dataclasses import dataclass

import numpy as np

from berthdata.arrays import Array, compiled
from lidar_berth.pose.geometry import shifted, to_ship
from lidar_berth.pose.surface import FIRM_U, FIRM_W, VARIANCE, Surface, cube_of, distance_to, nearest_plane

# The fewest points that must face along an axis to place the ship on it, and the largest error that counts as placed.
_FACING_POINTS, _PLACED_M = 10, 0.08
# How far u, w, the direction and the roll are trusted to stay at their first guess.
_PRIOR = np.diag(np.array([2.0, 2.0, 0.05, 0.02]) ** -2)


@dataclass
class Match:
    pose: Array
    #: Standard errors along u and w and of the direction. Infinite along an axis that nothing in view fixes.
    errors: Array
    points: int


def match(points: Array, guess: Array, surface: Surface, roll_height: float, reach: float) -> Match:
    """Point-to-plane least squares that ignore points further than a tolerance, which narrows from `reach`."""
    pose, finest = guess, 4 * surface.noise + 0.02
    tolerance, moved = max(reach, finest), np.zeros(4)
    for _ in range(12):
        is_fine = tolerance == finest
        sample = to_ship(points if is_fine else points[:: 1 + len(points) // 2000], pose, roll_height)
        normal, gradient, counts = _equations(
            sample, surface.index, surface.corner, surface.planes, surface.noise, roll_height, tolerance
        )
        prior = _PRIOR + np.diag([*(1e9 * (counts[:2] < _FACING_POINTS)), 0, 0])
        covariance = np.linalg.inv(normal + prior)
        step = -covariance @ (gradient + _PRIOR @ moved)
        pose, moved = shifted(pose, step[0], step[1], step[2]), moved + step
        pose[3] += step[3]
        change = abs(step[0]) + abs(step[1]) + 50 * abs(step[2])
        if is_fine and change < 0.01:
            break
        tolerance = max(finest, min(tolerance, max(tolerance / 3, 2 * change)))
    # The planes have errors of their own, which many points do not average away.
    errors = 3 * np.sqrt(np.diag(covariance)[:3])
    is_loose = (counts[:2] < _FACING_POINTS) | (errors[:2] > [_PLACED_M, 1.0])
    errors[:2] = np.where(is_loose, np.inf, errors[:2])
    return Match(shifted(pose, *np.where(is_loose, -moved[:2], 0)), errors, int(counts[2]))


def search(points: Array, guess: Array, surface: Surface, metres: float, radians: float) -> Array:
    """The pose near `guess` that puts most points into known cubes: first across and turned, then along, and again."""
    sample, pose = points[:: 1 + len(points) // 400], guess
    across, along = np.arange(-metres, metres, 0.5), np.arange(-metres, metres, 0.7)
    turns, still = np.arange(-radians, radians, 0.006), np.zeros(1)
    for grid in ((still, across, turns), (along, still, still), (still, across[np.abs(across) < 4], turns)):
        # Nearest first, so that of equal scores the smallest move wins.
        u, w, turn = (values[np.argsort(np.abs(values), kind="stable")] for values in grid)
        pose = shifted(
            pose, *_best_move(to_ship(sample, pose * [1, 1, 1, 0], 0), surface.index, surface.corner, u, w, turn)
        )
    return pose


@compiled
def _equations(
    local: Array, index: Array, corner: Array, planes: Array, noise: float, roll_height: float, tolerance: float
) -> tuple[Array, Array, Array]:
    """The normal equations in u, w, direction and roll; and how many points face along u, along w, and fit at all."""
    normal, gradient, counts = np.zeros((4, 4)), np.zeros(4), np.zeros(3, np.int64)
    for at in range(len(local)):
        u, w, z = local[at, 0], local[at, 1], local[at, 2]
        row = nearest_plane(index, planes, cube_of(u, w, z, corner), u, w, z, 1)
        distance = distance_to(planes, row, u, w, z)
        if not row or abs(distance) >= tolerance:
            continue
        weight = (1 - (distance / tolerance) ** 2) ** 2 / (noise**2 + planes[row, VARIANCE])
        firm_u, firm_w = planes[row, FIRM_U], planes[row, FIRM_W]
        slopes = (firm_u, firm_w, firm_w * u - firm_u * w, firm_w * (z - roll_height))
        for first in range(4):
            gradient[first] += weight * slopes[first] * distance
            for second in range(4):
                normal[first, second] += weight * slopes[first] * slopes[second]
        counts[0] += firm_u != 0
        counts[1] += firm_w != 0
        counts[2] += 1
    return normal, gradient, counts


@compiled
def _best_move(
    local: Array, index: Array, corner: Array, along: Array, across: Array, turns: Array
) -> tuple[float, float, float]:
    best, move = 0, (0.0, 0.0, 0.0)
    for turn in turns:
        cos, sin = np.cos(turn), np.sin(turn)
        for du in along:
            for dw in across:
                hits = 0
                for at in range(len(local)):
                    u, w = cos * local[at, 0] - sin * local[at, 1] + du, sin * local[at, 0] + cos * local[at, 1] + dw
                    hits += index[cube_of(u, w, local[at, 2], corner)] > 0
                if hits > best:
                    best, move = hits, (du, dw, turn)
    return move
