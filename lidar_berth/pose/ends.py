"""A hull's two ends and its beam, from a side that is seen and a far half that mostly is not.

Points are in plan: x along the side, outward towards the end at hand, and y inboard from the side.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.ndimage import median_filter
from scipy.optimize import least_squares

from berthdata.arrays import Array, run_starts

# With nothing else to go on, a ship is this many beams long, and its bow tapers over this many.
_USUAL_SLENDERNESS, _USUAL_ENTRANCE = 6.3, 1.25
# The area that a taper cuts from a box, in beams squared. A semicircle has 0.054, and a usual bow over 0.1.
_FINEST_STERN = 0.08


@dataclass(frozen=True)
class End:
    #: The outline, from the side to the tip or to where it curves out of sight.
    x: Array
    y: Array
    reach: float
    reach_error: float
    #: Whether the sensor ever looked at it from beyond; and whether it ends in a corner, and not just out of sight.
    is_faced: bool
    is_corner: bool
    #: Where it puts the centre line.
    centre: float
    #: The slope of the sensor's ray at the tip, when it saw most. A taper steeper than that is hidden.
    ray: float

    @classmethod
    def measure(cls, plan: Array, heights: Array, eyes: Array, shoulder: float, deck_reach: float) -> Self:
        """`plan` and `heights` are of walls. A deck may show as far as `deck_reach`, where the wall is hidden."""
        plan, heights = plan[plan[:, 0] > shoulder - 10], heights[plan[:, 0] > shoulder - 10]
        reach = float(np.sort(plan[:, 0])[-min(len(plan), 2)])
        furthest = max(reach, deck_reach)
        strip = np.maximum(np.floor(plan[:, 1] * 4 + 0.5), 0)
        order = np.lexsort((plan[:, 0], strip))
        x, y = plan[order[np.append(np.diff(strip[order]) > 0, True)]].T
        tip = plan[plan[:, 0] > reach - 0.12, 1]
        ray = float(np.min((reach - eyes[:, 0]) / np.maximum(np.abs(tip.mean() - eyes[:, 1]), 1)))
        is_faced = ray < -0.05 and tip.max() > 1
        centre = _between_sides(x, y, float(tip.min() + tip.max()) / 2) if is_faced else float(tip.min())
        x, y = _deck_edge(plan, heights)
        centre = centre if is_faced else min(centre, y[-1] + 1)
        last = y > y.max() - np.clip(y.max() / 4, 0.3, 2)
        slope = 1 / max(np.polyfit(x[last], y[last], 1)[0], 1e-3) if last.sum() > 2 else np.inf
        is_corner = slope > 2 * ray + 0.1 and furthest < reach + 1
        return cls(
            x,
            y,
            furthest,
            0.1 if is_faced else 0.25 if is_corner else 0.5 + 2 * max(ray, 0),
            is_faced,
            is_corner,
            centre,
            ray,
        )

    @property
    def fineness(self) -> float:
        """The area that its taper cuts from a box."""
        return float(np.trapezoid(self.y, self.x))

    def completed(self, half_beam: float, half_beam_error: float) -> Self:
        """As a bow, carried on to the centre line along a conic: anything from a wedge to an ellipse."""
        tapered = self.y > 0.1
        x, y = self.x[tapered], self.y[tapered]
        weights = np.sqrt(10 / max(len(y), 10)) * (0.3 + y / y.max(initial=1)) / 0.08

        def misfit(form: Array) -> Array:
            tip, entrance, roundness, half = form
            inboard = np.minimum(y / half, 1)
            along = np.sqrt((1 + roundness) * inboard - roundness * inboard**2)
            slope = entrance * (1 + roundness - 2 * roundness * inboard) / (2 * along * half)
            off = (tip - entrance * (1 - along) - x) / np.hypot(1, slope) + y - inboard * half
            usual = (
                (entrance / (2 * half) - _USUAL_ENTRANCE) / 0.4,
                (roundness - 0.2) / 0.7,
                (half - half_beam) / half_beam_error,
            )
            return np.append(off * weights, usual)

        if len(y) < 3:
            return replace(self, reach=self.reach + _USUAL_ENTRANCE * half_beam * 1.6, reach_error=half_beam)
        limits = (
            [self.reach, 0.1 * half_beam, -1, 0.3 * half_beam],
            [self.reach + 6 * half_beam + 2, 12 * half_beam, 1, 2 * half_beam],
        )
        tip, _, _, half = least_squares(misfit, [self.reach + 1, 2.5 * half_beam, 0.2, half_beam], bounds=limits).x
        x, y = np.append(self.x, tip), np.append(self.y, half)
        return replace(self, x=x, y=y, reach=tip, reach_error=0.2 + 0.25 * (tip - self.reach), centre=half)


def settle_ends(
    ends: list[End], seen: tuple[bool, bool], beam: float | None, middle: float | None, length: float, travel: float
) -> tuple[list[End], float, int]:
    """The ends with a hidden bow completed, the beam, and which end is the bow.

    `middle` is where the superstructure puts the centre line, and `travel` how far the ship moved towards end 1.
    """
    faced = [end.centre for end, is_seen in zip(ends, seen, strict=True) if is_seen and end.is_faced]
    half, error = length / _USUAL_SLENDERNESS / 2, length / 100
    inmost = max((end.centre for end, is_seen in zip(ends, seen, strict=True) if is_seen), default=0)
    if beam:
        half, error = beam / 2, 0.01
    elif faced or (middle and middle > inmost - 0.3):
        # Whatever is missing from an end or a wall is its far part, so the furthest inboard is the truest.
        half, error = max([*faced, middle or 0]), 0.1
    bow = _which_is_bow(ends, seen, 2 * half, length, travel)
    end = ends[bow]
    is_whole = end.is_faced or (end.centre > half - 0.25 if error < 0.2 else end.is_corner)
    # A bow with no taper at all is a barge's.
    if seen[bow] and not is_whole and (end.centre > 0.3 or not end.is_corner):
        end = end.completed(half, error)
    stern = ends[1 - bow]
    if not stern.is_faced and not stern.is_corner:  # it narrows on out of sight, for a length that nothing shows
        stern = replace(stern, reach=stern.reach + min(stern.reach_error / 2, half / 3))
    if error > 0.2 and seen[bow] and end.centre > half / 2:
        half = end.centre
    return [stern, end] if bow else [end, stern], 2 * half, bow


def is_on_deck(plan: Array, heights: Array) -> Array:
    """Inboard points at one of the few heights that hold far more of them than walls would."""
    layer, inboard = np.round((heights - heights.min()) / 0.04).astype(int) + 1, plan[:, 1] > 0.2
    counts = np.bincount(layer[inboard], minlength=layer.max() + 2)
    is_level = counts > 10 + 4 * median_filter(counts, 25)
    return np.asarray(inboard & (is_level | np.roll(is_level, 1) | np.roll(is_level, -1))[layer])


def width_of_deck(plan: Array) -> float:
    """The furthest that it reaches inboard, over more of its length than a tug on the far side would."""
    strip = np.unique(np.floor(plan[:, 0] / 4), return_inverse=True)[1]
    furthest = np.zeros(len(plan) + 9)
    np.maximum.at(furthest, strip, plan[:, 1])
    return float(np.sort(furthest)[-9])


def middle_of_walls(plan: Array, heights: Array) -> float | None:
    """Transoms and the fronts of deckhouses run across the ship, and are symmetric about its centre line."""
    inboard = plan[:, 1] > 0.3
    strip, y = (np.floor(plan[inboard, 0]) * 100 + np.floor(heights[inboard])), plan[inboard, 1]
    order = np.lexsort((y, strip))
    strip, y = strip[order], y[order]
    starts = np.flatnonzero(run_starts(strip) | (np.diff(y, prepend=0) > 1.5))
    near, far = y[starts], y[np.append(starts[1:], len(y)) - 1] if len(y) else y
    middles = np.sort(((near + far) / 2)[(far - near > 6) & (near < far / 3)])
    return float(middles[-2]) if len(middles) > 1 and middles[-1] - middles[-2] < 0.3 else None


def _which_is_bow(ends: list[End], seen: tuple[bool, bool], beam: float, length: float, travel: float) -> int:
    """The finer end, whichever way the ship moves. Only a ship with two like ends is taken to go ahead."""
    fineness = [end.fineness / beam**2 for end in ends]
    views = [
        (is_seen and end.is_faced, is_seen and end.is_corner, is_seen) for end, is_seen in zip(ends, seen, strict=True)
    ]
    # Length that is missing from a box is a taper, hidden behind the side.
    is_all_there = all(seen) and length - sum(end.reach for end in ends) < 0.3 * beam
    is_box = is_all_there and max(end.y.max() for end in ends) < 0.3 and max(end.ray for end in ends) < 2.5
    for known in range(0 if is_box else 2):
        if views[known] > views[1 - known] and not views[1 - known][0]:
            is_fine = fineness[known] > max(_FINEST_STERN * (0.6 + 0.4 * views[known][0]), fineness[1 - known])
            return known if is_fine else 1 - known
    is_clear = all(seen) and abs(fineness[1] - fineness[0]) > 0.005 + 0.1 * max(fineness)
    return int(fineness[1] > fineness[0] if is_clear else travel >= 0)


def _deck_edge(plan: Array, heights: Array) -> tuple[Array, Array]:
    """The outermost point in each half metre along. On a flared bow, lower waterlines stay in sight for longer."""
    strip = np.floor(plan[:, 0] * 2)
    order = np.lexsort((plan[:, 1], strip))
    starts = np.flatnonzero(run_starts(strip[order]))
    tops = np.maximum.reduceat(heights[order], starts)
    x, y = plan[order[starts]][tops >= np.quantile(tops, 0.3) - 1].T
    return x, np.maximum(np.minimum.accumulate(y[::-1])[::-1], 0)


def _between_sides(x: Array, y: Array, guess: float) -> float:
    """Halfway between the two sides of an end, as far back from its tip as both were seen."""
    middles = []
    for back in (0.3, 0.6, 1, 1.5, 2):
        level = x.max() - back
        first, last = np.flatnonzero(x >= level)[[0, -1]]
        if first > 0 and last + 1 < len(y) and y[first] < guess < y[last] and x[last + 1] > level - 1.5:
            middles.append(
                np.mean([np.interp(level, x[[a, b]], y[[a, b]]) for a, b in ((first - 1, first), (last + 1, last))])
            )
    return float(np.median(middles)) if middles else guess
