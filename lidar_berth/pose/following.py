"""Following the ship from its best view, forward and backward in time, and learning its shape on the way."""

from collections import deque
from collections.abc import Callable, Iterable

import numpy as np

from berthdata.arrays import Array
from lidar_berth.pose.edges import EdgeMemory, Edges, outermost, spacing_at
from lidar_berth.pose.geometry import shifted, to_berth, to_ship
from lidar_berth.pose.matching import Match, match, search
from lidar_berth.pose.side import Sighting
from lidar_berth.pose.surface import Surface
from lidar_berth.pose.view import View, bearings_of
from lidar_berth.scans import Scan

_LEAST_POINTS = 25
# Bounds on a berthing ship's speed and rate of turn, for searching when its motion is not known.
_TOP_SPEED, _TOP_TURN = 3.0, np.radians(1.0)
# Further outboard than this, a point is a tug or a fender. Across a wider gap, it is another vessel.
_OUTBOARD_M, _GAP_M = 0.4, 3.0


class Follower:
    def __init__(self, sighting: Sighting, scan: Scan, view: View, lowest: float, widest: float) -> None:
        self.face, self._view, self._lowest, self._widest = sighting.face, view, lowest, widest
        self.ray_step = view.ray_step
        self.surface = Surface(lowest, sighting.face.noise)
        #: The u that the ship is known to cover.
        self.extent = list(sighting.ends)
        #: Whether one end was reached from the other only by dead reckoning.
        self.is_bridged = False
        self._edges = EdgeMemory(int(sighting.face.height - lowest) + 4)
        self._first = Match(sighting.pose, np.array([0.02, 0.01, 1e-4]), sighting.points)
        self._learn(scan, self._first)

    def follow(self, start: float, frames: Iterable[tuple[float, Callable[[], Scan]]]) -> dict[float, Match]:
        """`frames` lead away in time from the first view, which is at `start`."""
        found = {start: self._first}
        recent, speed = deque([(start, self._first.pose)], 5), np.zeros(4)
        placed_at, tried_at, size = start, start, self._first.points
        for time, load in frames:
            last_time, last_pose = recent[-1]
            pause, unplaced = abs(time - last_time), abs(time - placed_at)
            if abs(time - tried_at) < pause / 10 or len((scan := load()).points) < _LEAST_POINTS:
                continue
            tried_at, guess = time, last_pose + speed * np.clip(time - last_time, -30, 30)
            guess[3] = 0
            is_unsure = len(recent) < 2 or pause > 2.5 * abs(last_time - recent[-2][0]) + 1
            best = self._match(scan, guess, 1.0)
            if is_unsure or best.points < 0.7 * size:
                reach = min(1 + _TOP_SPEED * pause, 80), min(0.01 + _TOP_TURN * pause, 0.6)
                other = self._match(scan, search(scan.points, guess, self.surface, *reach), 1.0)
                best = other if other.points > 1.03 * best.points else best
            if np.isinf(best.errors[0]) and unplaced > 5:  # an end may have come back into view, far from the guess
                other = self._match(scan, search(scan.points, best.pose, self.surface, min(unplaced / 3, 40), 0), 1.0)
                best = other if np.isfinite(other.errors[0]) and other.points > 1.01 * best.points else best
            if not self._is_ship(scan, best, is_lost=pause > 10 and len(recent) > 1):
                continue
            by_surface = np.isfinite(best.errors[:2])
            self._place_by_edges(scan, best, 1 + (_TOP_SPEED * pause if is_unsure else 0.15 * unplaced))
            self._learn(scan, best, by_surface)
            placed_at = time if np.isfinite(best.errors[0]) else placed_at
            found[time], size = best, best.points
            recent.append((time, best.pose))
            earlier = next((entry for entry in recent if abs(time - entry[0]) <= 4), recent[-2])
            earlier = recent[-2] if earlier[0] == time else earlier
            speed = (best.pose - earlier[1]) / (time - earlier[0])
        return found

    def refine(self, scan: Scan, guess: Array) -> Match | None:
        """Against the finished shape."""
        best = self._match(scan, guess, 0.3)
        if not self._is_ship(scan, best, is_lost=False):
            return None
        self._place_by_edges(scan, best, 1.0)
        return best

    def local(self, points: Array, pose: Array) -> Array:
        return to_ship(points, pose, self.face.height)

    def eye(self, pose: Array) -> Array:
        """The sensor in ship coordinates."""
        return np.asarray(to_ship(self._view.point[None], pose, self.face.height)[0])

    def has_in_view(self, place: Array, poses: Array) -> Array:
        """Whether a u, w lies in the field of view under each pose."""
        return self._view.is_open[bearings_of(to_berth(place, poses), self._view.point)[0]]

    def belongs(self, local: Array, margin: float | Array = _GAP_M) -> Array:
        is_along = (self.extent[0] - margin <= local[:, 0]) & (local[:, 0] <= self.extent[1] + margin)
        return is_along & (self.face.depth(local) > -_OUTBOARD_M) & (local[:, 1] < self._widest)

    def knows_end(self, end: int, reach: float | None = None) -> bool:
        return self._edges.knows(end, self.extent[end] if reach is None else reach)

    def _match(self, scan: Scan, guess: Array, reach: float) -> Match:
        return match(scan.points, guess, self.surface, self.face.height, reach)

    def _is_ship(self, scan: Scan, found: Match, is_lost: bool) -> bool:
        """A tug's side fits the ship's too, so a ship that was lost must show more of itself than a tug has."""
        if found.points < _LEAST_POINTS or found.errors[2] > np.radians(1) or np.isinf(found.errors[:2]).all():
            return False
        if not is_lost:
            return True
        local = self.local(scan.points, found.pose)
        known = local[self.surface.seen_often(local, 2)]
        return bool(found.points > 0.6 * len(local) or len(np.unique(np.round(known[:, :2]) @ [1, 1e3])) > 50) and bool(
            np.ptp(known[:, 0]) > min(35, np.ptp(self.extent) / 2) or found.points > 2000
        )

    def _place_by_edges(self, scan: Scan, found: Match, gate: float) -> None:
        if np.isfinite(found.errors[:2]).all():
            return
        local = self.local(scan.points, found.pose)
        edges = self._edges_in(scan, local, self.belongs(local, gate + 1), found.pose)
        for axis in np.flatnonzero(np.isinf(found.errors[:2])).tolist():
            if shift := self._edges.shift(edges, axis, gate):
                found.pose, found.errors[axis] = shifted(found.pose, *np.eye(2)[axis] * shift[0]), shift[1]
        if np.isinf(found.errors[0]) and len(side := local[np.abs(self.face.depth(local)) < 0.1, 0]) > 100:
            # However far it has drifted, the side in view ends at the ship's ends.
            first, last = np.quantile(side, [0.01, 0.99])
            back = max(last - self.extent[1], 0) * self.knows_end(1) - max(self.extent[0] - first, 0) * self.knows_end(
                0
            )
            found.pose = shifted(found.pose, -back, 0)

    def _learn(self, scan: Scan, found: Match, by_surface: Iterable[bool] = (True, True)) -> None:
        local, is_placed = self.local(scan.points, found.pose), np.isfinite(found.errors[:2])
        before, is_open = list(self.extent), [not self.knows_end(end) for end in range(2)]
        if not is_placed[1] or not (is_placed[0] or any(is_open)):
            return
        self._grow(local[self.belongs(local, np.inf)], found.pose, [is_placed[0] or free for free in is_open])
        is_ship = self.belongs(local, 0)
        is_new = (local[:, 0] < before[0]) | (local[:, 0] > before[1])
        self.surface.add(local[is_ship & (is_new | is_placed[0])])
        edges = self._edges_in(scan, local, self.belongs(local, 6), found.pose)
        # A wall that runs on past the ship as it is known so far does not end there.
        for places in (edges.place[0], edges.free_ends):
            places[(places < self.extent[0] - 1.5) | (places > self.extent[1] + 1.5)] = np.nan
        for axis, is_firm in enumerate(by_surface):
            self._edges.learn(edges, axis, bool(is_firm))
        self.is_bridged |= not is_placed[0] and any(is_open[end] and self.knows_end(end) for end in range(2))

    def _grow(self, local: Array, pose: Array, may_grow: list[bool]) -> None:
        """Extend each end over the points that follow on from it."""
        eye = self.eye(pose)
        for end, sign in enumerate((-1, 1)):
            beyond = local[sign * local[:, 0] > sign * self.extent[end]]
            if may_grow[end] and len(beyond) >= 2:
                beyond = beyond[np.argsort(sign * beyond[:, 0])]
                steps = sign * np.diff(beyond[:, 0], prepend=self.extent[end])
                reached = np.argmax(
                    np.append(
                        steps
                        > np.clip(
                            2.5 * spacing_at(beyond, eye, 0, self.ray_step),
                            _GAP_M,
                            8 * self.ray_step / np.radians(0.18),
                        ),
                        True,
                    )
                )
                self.extent[end] = beyond[reached - 1, 0] if reached else self.extent[end]

    def _edges_in(self, scan: Scan, local: Array, is_ship: Array, pose: Array) -> Edges:
        own = np.flatnonzero(is_ship)
        rows = outermost(local[own], self._lowest)
        place, spacing = np.full(rows.shape, np.nan), np.ones(rows.shape)
        eye, exists = self.eye(pose), rows >= 0
        chosen = own[rows[exists]]
        axis, end, _ = np.nonzero(exists)
        spacing[exists] = np.where(axis, *(spacing_at(local[chosen], eye, along, self.ray_step) for along in (1, 0)))
        is_free = self._view.shows_beyond(scan.points[chosen], scan, scan.points[~is_ship])
        is_faced = (eye[axis] - local[chosen, axis]) * (end - 0.5) > 0
        ends = np.full(rows.shape, np.nan)
        ends[exists] = np.where(is_free & (is_faced | (spacing[exists] < 5)), local[chosen, axis], np.nan)
        # The true edge lies between the last ray that hit and the first that missed.
        place[exists] = ends[exists] + (end - 0.5) * spacing[exists] * ~is_faced
        return Edges(np.where(spacing < 3, place, np.nan), spacing, ends[0])
