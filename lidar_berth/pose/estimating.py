"""A berthing's scans to the hull and its motion."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from berthdata.arrays import Array
from lidar_berth.pose.finding import find_ship
from lidar_berth.pose.following import Follower
from lidar_berth.pose.geometry import shifted, to_berth
from lidar_berth.pose.matching import Match
from lidar_berth.pose.motion import Fixes, Motion
from lidar_berth.pose.outline import Evidence, Hull, hull_from_side, hull_from_transom
from lidar_berth.pose.side import Face
from lidar_berth.pose.view import View
from lidar_berth.scans import Scan
from lidar_berth.settings import LidarSettings
from lidar_berth.site import ShipSize, Site

# How many frames are searched for the ship, and pooled for its outline; the least time between those followed.
_SEARCHED, _POOLED, _FOLLOWED_S = 20, 150, 0.9


@dataclass(frozen=True)
class Track:
    hull: Hull
    motion: Motion
    #: The frames that show the ship, and for each whether anything in it placed the ship along its length.
    frames: Array
    is_placed: Array
    view: View
    has_moved: bool

    def ends_seen(self, scan: Scan, pose: Array) -> Array:
        """Whether the bow and the stern are in view, with points near them."""
        ends = to_berth(np.array([self.hull.bow, self.hull.stern]), pose)
        near = 0.25 * np.nan_to_num(self.hull.length, nan=100)
        gaps = scan.points[::3, :2, None] - ends.T.astype(np.float32)
        has_points = (np.square(gaps).sum(axis=1) < near**2).sum(axis=0) >= 2
        return np.asarray(has_points & self.view.shows(np.nan_to_num(ends), scan))


def estimate(
    times: Array, load: Callable[[int], Scan], has_return: Array, site: Site, size: ShipSize, settings: LidarSettings
) -> Track | None:
    """`times` rise, and `load` gives the scan of each. None if there is no ship."""
    sample = {frame: load(frame) for frame in _spread(np.arange(len(times)), _SEARCHED).tolist()}
    view = View(site, has_return, sample.values())
    found = find_ship(sample, view, size, settings.min_length_m, site.water_level)
    if found is None:
        return None
    widest = 70 if found.is_transom else size.beam + 1.5 if size.beam else min(70, 15 + 0.6 * found.sighting.ends[1])
    follower = Follower(found.sighting, sample[found.frame], view, site.water_level + settings.water_margin_m, widest)
    frames, fixes = _fix_frames(follower, times, load, found.frame)
    if not len(frames):
        return None
    motion = Motion(fixes)
    evidence = _evidence(follower, frames, fixes, motion, load)
    hull = (hull_from_transom if found.is_transom else hull_from_side)(evidence, size)
    if follower.is_bridged and size.length and follower.knows_end(0) and follower.knows_end(1):
        motion = Motion(_rebridged(fixes, hull, follower))
    return Track(hull, motion, frames, np.isfinite(fixes.errors[:, int(found.is_transom)]), view, found.has_moved)


def _fix_frames(follower: Follower, times: Array, load: Callable[[int], Scan], first: int) -> tuple[Array, Fixes]:
    """Follow the ship through about a frame a second, then fit every frame to the shape that this gave."""
    followed: dict[float, Match] = {}
    for frames in (range(first + 1, len(times)), range(first - 1, -1, -1)):
        chosen = [first]
        for frame in frames:
            if abs(times[frame] - times[chosen[-1]]) >= _FOLLOWED_S or frame == frames[-1]:
                chosen.append(frame)
        followed |= follower.follow(times[first], ((times[frame], partial(load, frame)) for frame in chosen[1:]))
    known = np.array(sorted(followed))
    guesses = np.column_stack(
        [np.interp(times, known, column) for column in np.transpose([followed[t].pose for t in known])]
    )
    is_near = np.abs(known[np.searchsorted((known[1:] + known[:-1]) / 2, times)] - times) <= _FOLLOWED_S
    rows = [
        (frame, *fit.pose[:3], *fit.errors)
        for frame in np.flatnonzero(is_near).tolist()
        if (fit := follower.refine(load(frame), guesses[frame]))
    ]
    table = np.reshape(rows, (-1, 7))
    fitted = table[:, 0].astype(np.int64)
    return fitted, Fixes(times[fitted], table[:, 1:4], table[:, 4:])


def _evidence(follower: Follower, frames: Array, fixes: Fixes, motion: Motion, load: Callable[[int], Scan]) -> Evidence:
    poses = motion(fixes.times)
    is_placed = np.isfinite(fixes.errors).all(axis=1)
    rows = _spread(np.flatnonzero(is_placed) if is_placed.any() else np.arange(len(frames)), _POOLED)
    pooled, sampled, eyes = [], [], []
    for row in rows:
        scan = load(frames[row])
        # A single fit has the roll, and is the better across the ship. The motion is the better along it.
        fit = follower.refine(scan, np.append(poses[row], 0))
        pose = fit.pose if fit and (fit.errors[:2] < 0.08).all() else np.append(poses[row], fit.pose[3] if fit else 0)
        local = follower.local(scan.points, pose)
        eyes.append(follower.eye(pose))
        sampled.append(local[:: 1 + len(local) * len(rows) // 50_000].copy())
        # The ends need every point, and the side only a few.
        is_wanted = np.abs(follower.face.depth(local)) > 0.1
        is_wanted |= (local[:, 0] < follower.extent[0] + 15) | (local[:, 0] > follower.extent[1] - 15)
        is_wanted[:: 1 + len(rows) // 25] = True
        local = local[is_wanted & follower.belongs(local, 0.5)]
        local = local[:: 1 + len(local) * len(rows) // 400_000]
        pooled.append(np.column_stack([local, np.linalg.norm(local - eyes[-1], axis=1)]))
    steps, direction = np.diff(poses[:, :2], axis=0), poses[1:, 2]
    along = steps[:, 0] @ np.cos(direction) + steps[:, 1] @ np.sin(direction)
    points, face = np.vstack(pooled), Face.fit(np.vstack(sampled), follower.face, (0.3, 0.2, 0.1))
    return Evidence(
        points[:, :3],
        points[:, 3],
        face,
        follower.surface,
        np.array(eyes),
        follower.ray_step,
        partial(follower.has_in_view, poses=poses[rows]),
        follower.knows_end,
        along,
    )


def _rebridged(fixes: Fixes, hull: Hull, follower: Follower) -> Fixes:
    """The ends never showed together, so each places the ship while it is in view, by the length that is given."""
    low, high = sorted([hull.bow[0], hull.stern[0]])
    eyes = np.array([follower.eye(np.append(pose, 0))[0] for pose in fixes.poses])
    moves = np.where(eyes < (low + high) / 2, low - follower.extent[0], high - follower.extent[1])
    poses = np.array([shifted(np.append(pose, 0), move, 0)[:3] for pose, move in zip(fixes.poses, moves, strict=True)])
    return replace(fixes, poses=poses)


def _spread(values: Array, most: int) -> Array:
    return values[np.unique(np.linspace(0, len(values) - 1, most).round().astype(int))]
