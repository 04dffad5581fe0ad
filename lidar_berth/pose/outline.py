"""The hull's centre line, ends and outline, from all the points that were placed on it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import shapely

from berthdata.arrays import Array
from lidar_berth.pose.edges import spacing_at
from lidar_berth.pose.ends import End, is_on_deck, middle_of_walls, settle_ends, width_of_deck
from lidar_berth.pose.side import Face
from lidar_berth.pose.surface import Surface
from lidar_berth.site import ShipSize

# Few ships are less than this many beams long.
_STUBBIEST = 4.2
# A tug's bulwark is lower than this above the lowest points.
_BULWARK_M = 3.0


@dataclass(frozen=True)
class Hull:
    """In ship coordinates. An end that never showed, on a ship of unknown length, is NaN."""

    bow: Array
    stern: Array
    #: The direction from stern to bow.
    direction: float
    #: The convex outline from above.
    outline: Array
    length: float
    beam: float
    #: A rough standard error, which is large where an end was never seen whole.
    length_error: float = 0


@dataclass(frozen=True)
class Evidence:
    points: Array
    #: The range at which each was seen.
    ranges: Array
    face: Face
    surface: Surface
    #: The sensor's places in ship coordinates, and the radians between its rays.
    eyes: Array
    ray_step: float
    #: From which of those places a u, w lay in the field of view.
    has_in_view: Callable[[Array], Array]
    #: Whether the low (0) or the high (1) end, which reaches to about this u, was ever in view.
    was_seen: Callable[[int, float], bool]
    #: How far the ship moved along u.
    travel: float


def hull_from_side(evidence: Evidence, size: ShipSize) -> Hull:
    face = evidence.face
    on_side = face.holds(evidence.points)
    deck = float(np.quantile(evidence.points[on_side, 2], 0.999))
    # From here on, x runs along the side and y inboard from its outermost height.
    turn = float(np.arctan(face.skew))
    axes = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
    outermost = deck if face.lean < 0 else float(evidence.points[on_side, 2].min())
    origin = np.array([0, face.offset + face.lean * (outermost - face.height)])

    def plan(points: Array) -> Array:
        return np.asarray((points[:, :2] - origin) @ axes.T)

    side = plan(evidence.points[on_side])
    straight = np.quantile(side[:, 0], [0.005, 0.995])
    eyes = plan(evidence.eyes)
    points = evidence.points[_is_hull(evidence, plan(evidence.points), eyes, straight, deck)]
    on_deck = (
        is_on_deck(plan(points), points[:, 2]) if (evidence.eyes[:, 2] > deck).any() else np.zeros(len(points), bool)
    )
    decks, points = plan(points[on_deck]), points[~on_deck]
    top_view = plan(points)
    ends = []
    for sign, shoulder in zip((-1, 1), straight, strict=True):
        in_view = evidence.has_in_view(points[np.argmax(sign * top_view[:, 0]), :2])
        seen_from = (eyes[in_view] if in_view.any() else eyes) * [sign, 1]
        deck_reach = (sign * decks[:, 0]).max(initial=-np.inf)
        ends.append(End.measure(top_view * [sign, 1], points[:, 2], seen_from, sign * shoulder, deck_reach))
    looks = -ends[0].reach, ends[1].reach
    seen = evidence.was_seen(0, looks[0]), evidence.was_seen(1, looks[1])
    beam = size.beam or _between_two_sides(top_view, eyes, looks[1] - looks[0])
    middle = max(middle_of_walls(top_view, points[:, 2]) or 0, width_of_deck(decks) / 2)
    ends, beam, bow_end = settle_ends(ends, seen, beam, middle, size.length or looks[1] - looks[0], evidence.travel)
    low, high, sign = -ends[0].reach, ends[1].reach, 2 * bow_end - 1
    if high - low < _STUBBIEST * beam and not size.length:
        # The ship is longer than it looks, so an end that only went out of sight is not its end.
        seen = seen[0] and (ends[0].is_faced or ends[0].is_corner), seen[1] and (ends[1].is_faced or ends[1].is_corner)
    errors = np.where(seen, [end.reach_error for end in ends], 1e3)
    if size.length and any(seen):
        low -= (size.length - (high - low)) * errors[0] ** 4 / (errors**4).sum()
        high = low + size.length
    is_known = [is_seen or bool(size.length and any(seen)) for is_seen in seen]
    tips = np.where(np.array(is_known)[:, None], [[low, beam / 2], [high, beam / 2]], np.nan)
    # The farthest of many noisy points lies well outside the hull, so each is first moved onto its surface.
    on_side = face.holds(points)
    flat = points[on_side] - np.outer(face.depth(points[on_side]), [0, 1, 0])
    near_half = plan(np.vstack([flat, evidence.surface.denoised(points[~on_side])]))
    near_half = near_half[near_half[:, 1] <= beam / 2]
    near_half[:, 0], near_half[:, 1] = np.clip(near_half[:, 0], low, high), np.maximum(near_half[:, 1], 0)
    # Beyond what was seen, the bow runs to its tip and the stern keeps its width.
    stern_tip, bow_tip = (low, high)[::sign]
    beyond = [[bow_tip - sign * 0.05, beam / 2], [stern_tip + sign * 0.05, beam / 2]]
    if abs(stern_tip - looks[1 - bow_end]) > 8 or ends[1 - bow_end].y[-1] < 0.1:
        beyond.append([stern_tip, ends[1 - bow_end].y[-1]])
    half = _convex(np.vstack([_outermost_cells(near_half), beyond]))
    outline = _convex(np.vstack([half, half * [1, -1] + [0, beam]]))
    stern, bow = (tips @ axes + origin)[::sign]
    length = high - low if all(is_known) else np.nan
    return Hull(
        bow,
        stern,
        turn + (sign < 0) * np.pi,
        outline @ axes + origin,
        length,
        beam,
        0 if size.length else float(np.hypot(*errors)),
    )


def hull_from_transom(evidence: Evidence, size: ShipSize) -> Hull:
    """For a ship that only ever shows its stern. Its sides are edge on, so its length cannot be seen."""
    face = evidence.face
    on_face = evidence.points[face.holds(evidence.points)]
    left, right = np.quantile(on_face[:, 0], [0.001, 0.999])
    aftmost = face.offset + min(face.lean * (np.quantile(on_face[:, 2], [0.001, 0.999]) - face.height))
    turn = float(np.arctan(face.skew))
    across, ahead = np.array([np.cos(turn), np.sin(turn)]), np.array([-np.sin(turn), np.cos(turn)])
    stern = np.array([(left + right) / 2, aftmost + face.skew * (left + right) / 2])
    corners = [stern + side * (right - left) / 2 * across for side in (-1, 1)]
    length = size.length or np.nan
    outline = np.array([*corners, stern + (size.length or 1) * ahead])
    return Hull(stern + length * ahead, stern, turn + np.pi / 2, outline, length, size.beam or right - left)


def _is_hull(evidence: Evidence, plan: Array, eyes: Array, straight: Array, deck: float) -> Array:
    """Without raindrops, which are near and alone, and tugs: they lie outboard, are low, or are apart from the ends."""
    heights = evidence.points[:, 2]
    lowest, cell = heights.min(), np.unique(np.floor(plan * 2) @ [1, 1e4], return_inverse=True)[1]
    top = np.full(cell.max() + 1, -np.inf)
    np.maximum.at(top, cell, heights)
    keep = (plan[:, 1] > -4 * evidence.face.noise - 0.03) & (
        np.bincount(cell, (evidence.ranges / 70) ** 2 + 0.25)[cell] >= 1
    )
    keep &= (top[cell] >= lowest + min(0.6 * (deck - lowest), _BULWARK_M)) | (np.abs(plan[:, 1]) < 0.1)
    along = np.unique(np.round(plan[keep, 0], 1))
    between_rays = spacing_at(
        np.column_stack([along[1:], np.zeros(len(along) - 1)])[:, None], eyes, 0, evidence.ray_step
    )
    breaks = np.flatnonzero(np.diff(along) > np.maximum(1.5, 1.5 * between_rays.min(axis=1)))
    low = max(along[breaks + 1][along[breaks + 1] <= straight[0]], default=-np.inf)
    high = min(along[breaks][along[breaks] >= straight[1]], default=np.inf)
    return np.asarray(keep & (plan[:, 0] >= low - 0.1) & (plan[:, 0] <= high + 0.1))


def _between_two_sides(plan: Array, eyes: Array, length: float) -> float | None:
    """The beam of a ship that turned and showed its other side."""
    far = float(np.quantile(plan[:, 1], 0.995))
    is_side = len(np.unique(np.round(plan[np.abs(plan[:, 1] - far) < 0.1, 0]))) > length / 4
    return far if is_side and (eyes[:, 1] > far).any() else None


def _outermost_cells(plan: Array) -> Array:
    """In each 10 cm along, the mean of the outermost points. The very outermost is the one with the worst error."""
    strip = np.unique(np.floor(plan[:, 0] * 10), return_inverse=True)[1]
    least = np.full(strip.max() + 1, np.inf)
    np.minimum.at(least, strip, plan[:, 1])
    is_outer = plan[:, 1] < least[strip] + 0.07
    return np.column_stack([np.bincount(strip, is_outer * axis) / np.bincount(strip, is_outer) for axis in plan.T])


def _convex(points: Array) -> Array:
    return np.asarray(shapely.get_coordinates(shapely.convex_hull(shapely.multipoints(points))))
