"""One smooth motion through the poses of single frames, each of which may fix the ship along one axis only."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline
from scipy.sparse.linalg import spsolve

from berthdata.arrays import Array

# A ship's typical jerk and acceleration, in m/s³ and m/s². Turning is scaled by the arm to its ends.
_JERK, _ACCELERATION, _ARM_M = 0.004, 0.05, 70.0
# No fit is better than this along u and w, in metres, and in direction, in radians.
_LEAST_ERRORS = np.array([0.02, 0.005, 0.00007])
_ALONGSIDE_M = 5
# Across a longer pause, the motion before tells nothing of the motion after.
_LONGEST_PAUSE_S = 300


@dataclass(frozen=True)
class Fixes:
    """Rows of x, y and direction, and their errors along u and w and in direction."""

    times: Array
    poses: Array
    errors: Array

    def runs(self) -> list[Self]:
        cuts = np.flatnonzero(np.diff(self.times) > _LONGEST_PAUSE_S) + 1
        return [type(self)(*parts) for parts in zip(*(np.split(a, cuts) for a in vars(self).values()), strict=True)]


class Motion:
    def __init__(self, fixes: Fixes) -> None:
        runs = fixes.runs()
        self._starts = np.array([run.times[0] for run in runs])
        self._splines = [_smooth(_with_blind_ends(run)) for run in runs]

    def __call__(self, times: Array, derivative: int = 0) -> Array:
        """x, y and direction."""
        run, values = np.maximum(np.searchsorted(self._starts, times + 1, "right") - 1, 0), np.empty((len(times), 3))
        for number, spline in enumerate(self._splines):
            values[run == number] = spline(times[run == number], derivative)
        return values


def _smooth(fixes: Fixes) -> BSpline:
    """A cubic spline with a knot each second, and a penalty on jerk. Fixes far from it lose their weight."""
    times, poses = fixes.times, fixes.poses
    knots = times[0] + np.arange(-3, np.floor(times[-1] - times[0]) + 5)
    basis = BSpline.design_matrix(times, knots, 3)
    size = basis.shape[1]
    first, second, third = (
        sparse.diags_array(row, offsets=range(len(row)), shape=(size - len(row) + 1, size))
        for row in ([-1.0, 1], [1.0, -2, 1], [-1.0, 3, -3, 1])
    )
    penalty = third.T @ third / _JERK**2 + second.T @ second / _ACCELERATION**2 + first.T @ first / 30**2
    cos, sin = (sparse.diags_array(function(poses[:, 2])) @ basis for function in (np.cos, np.sin))
    design = sparse.block_array([[cos, sin, None], [-sin, cos, None], [None, None, basis / _ARM_M]], format="csr")
    offsets = poses - poses[0]
    along = offsets[:, 0] * np.cos(poses[:, 2]) + offsets[:, 1] * np.sin(poses[:, 2])
    across = offsets[:, 1] * np.cos(poses[:, 2]) - offsets[:, 0] * np.sin(poses[:, 2])
    measured = np.concatenate([along, across, offsets[:, 2]])
    errors = np.minimum(np.hypot(fixes.errors, _LEAST_ERRORS), 1000).T.ravel()
    trust = np.ones(len(errors))
    for _ in range(4):
        weighted = design.T @ sparse.diags_array(trust / errors**2)
        solution = spsolve((weighted @ design + sparse.block_diag([penalty] * 3)).tocsc(), weighted @ measured)
        trust = 1 / (1 + ((design @ solution - measured) / (5 * errors)) ** 2)
    return BSpline(knots, solution.reshape(3, -1).T / [1, 1, _ARM_M] + poses[0], 3)


def _with_blind_ends(fixes: Fixes) -> Fixes:
    """Carry the ship on along its own axis before the first and after the last frame that places it there."""
    placed = np.flatnonzero(np.isfinite(fixes.errors[:, 0]))
    if not len(placed) or (placed[0] == 0 and placed[-1] == len(fixes.times) - 1):
        return fixes
    path = _smooth(fixes)(fixes.times)[:, :2]
    poses, errors = fixes.poses.copy(), fixes.errors.copy()
    for rows in (np.arange(placed[0], len(path)), np.arange(placed[-1], -1, -1)):
        known = np.flatnonzero(np.isfinite(fixes.errors[rows, 0]))[-1] + 1
        if known == len(rows):
            continue
        direction = poses[rows[-1], 2]
        axes = np.array([[np.cos(direction), np.sin(direction)], [-np.sin(direction), np.cos(direction)]])
        along, across = axes @ path[rows].T
        blind, elapsed = rows[known:], np.abs(fixes.times[rows] - fixes.times[rows[0]])
        own_axis = np.column_stack([np.cos(poses[blind, 2]), np.sin(poses[blind, 2])])
        for _ in range(2):  # a ship at an angle moves across as it is moved along
            move = (_carried_on(elapsed, along, across, known) - poses[blind, :2] @ axes[0]) / np.maximum(
                own_axis @ axes[0], 0.5
            )
            poses[blind, :2] += move[:, None] * own_axis
            across[known:] = poses[blind, :2] @ axes[1]
        errors[blind, 0] = 0.3
    return replace(fixes, poses=poses, errors=errors)


def _carried_on(time: Array, along: Array, across: Array, known: int) -> Array:
    """`along` after its first `known` values: a mean of ways to come to rest, by how well each fits the last minute.

    The way still to go is a power either of the time still to run, or of the gap to the quay still to close.
    """
    time, last = time - time[known - 1], along[known - 1]
    recent = np.flatnonzero(time[:known] >= -60)
    if len(recent) < 5:
        speed = (last - along[recent[0]]) / max(-time[recent[0]], 1e-9)
        return np.asarray(last + speed * 60 * (1 - np.exp(-time[known:] / 60)))
    rows = np.append(recent, np.arange(known, len(time)))
    sparse_rows = rows[np.unique(np.append(np.linspace(0, len(rows) - 1, 400).astype(int), len(recent) - 1))]
    stops, powers = np.geomspace(3, 3000, 60)[:, None, None], np.array([1.5, 2, 2.5, 3, 5, 20])[:, None]
    families = [(np.clip(1 - time[sparse_rows] / stops, 0, None) ** powers).reshape(-1, len(sparse_rows))]
    whole_gap = across[known - 1] - across[-1]
    gap = np.clip((across[sparse_rows] - across[-1]) / (whole_gap or 1), 0, None)
    is_past = sparse_rows < known
    if abs(whole_gap) > 2 and gap[0] > 1.03 and gap[~is_past].max() < 1.1:
        families.append(np.minimum(gap, 100) ** (2 ** np.arange(-0.5, 3.5, 0.05))[:, None])
    shapes = np.vstack(families) - 1
    prior = np.concatenate([np.full(len(family), 1 / len(family)) for family in families])
    weights, moved = np.exp(time[sparse_rows[is_past]] / 30), along[sparse_rows[is_past]] - last
    past = shapes[:, is_past]
    scales = (past * weights) @ moved / np.maximum(past**2 @ weights, 1e-12)
    misfit = (scales[:, None] * past - moved) ** 2 @ weights / weights.sum() + 0.01**2
    belief = prior * (misfit.min() / misfit) ** 1.5
    if abs(across[-1]) < _ALONGSIDE_M:
        # A recording that ends alongside ends with the ship at rest, and not far from the middle of its berth.
        last_speed = scales * (shapes[:, -1] - shapes[:, -2]) / (time[sparse_rows[-1]] - time[sparse_rows[-2]])
        belief /= (1 + (last_speed / 0.03) ** 2) * (1 + ((last + scales * shapes[:, -1]) / 15) ** 2) ** 1.5
    return np.asarray(last + np.interp(time[known:], time[sparse_rows], (belief * scales) @ shapes / belief.sum()))
