"""Simulated approaches: a pilot steers for a plan, with a lag, while the wind pushes the ship off it."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.signal import lfilter

from berthdata.arrays import Array
from lidar_berth.simulator.hulls import Ship

KINDS = ("ahead", "astern", "stern on", "broadside")
_FENDER_M = 0.6


@dataclass(frozen=True)
class Approach:
    kind: str
    seconds: int
    #: Midships' x and y, and the heading in radians, by the second.
    path: CubicSpline
    #: Rows of wind speed (m/s), the direction that it comes from (degrees clockwise from +y), and wave height (m).
    weather: Array


def simulate_approach(ship: Ship, kind: str, seconds: int, random: np.random.Generator) -> Approach:
    time = np.arange(seconds + 1)
    speed = np.abs(random.gamma(4, 1.5) * (1 + 0.2 * _wander(random, len(time), 40)))
    origin = (random.uniform(0, 360) + 12 * _wander(random, len(time), 90)) % 360
    waves = 0.05 + 0.006 * speed.mean() ** 2 * (1 + 0.1 * _wander(random, len(time), 200))
    wind = -(speed**2) * np.array([np.sin(np.radians(origin)), np.cos(np.radians(origin))])

    side, way = random.choice([-1, 1]), random.uniform(0.8, 1.2) * seconds / 480
    along, off, turn = {
        "ahead": (random.uniform(120, 260), random.uniform(90, 170), random.uniform(8, 30)),
        "astern": (random.uniform(100, 220), random.uniform(80, 150), random.uniform(5, 25)),
        "stern on": (random.uniform(0, 40), random.uniform(60, 110), random.uniform(75, 100)),
        "broadside": (random.uniform(0, 50), random.uniform(100, 170), random.uniform(-8, 8)),
    }[kind]
    # Against an offshore wind the ship closes more slowly; before an onshore one the pilot holds it off for longer.
    closed_at = np.clip(random.uniform(0.8, 0.92) + 0.0008 * wind[1].mean(), 0.7, 0.97)

    def remaining(done_at: float) -> Array:
        share = np.clip(time / (done_at * seconds), 0, 1)
        return np.asarray((1 - share) ** random.uniform(1.5, 2.6) * (1 + share * random.uniform(0, 1)))

    final_heading = np.pi * ((side > 0) == (kind in ("ahead", "broadside")))
    heading = final_heading + side * np.radians(turn) * remaining(random.uniform(0.65, 0.9))
    x = random.normal(0, 6) + side * along * way * remaining(random.uniform(0.55, 0.85))
    clearance = off * max(way, 0.8) * remaining(closed_at)

    # The wind's push fades as tugs and lines take hold. A gust moves the ship until the pilot answers it.
    grip = clearance / (clearance + 15)
    x += _answered(1e-5 * wind[0], 90) * grip + 0.6 * _wander(random, len(time), 60, smooth=True) * grip
    clearance += _answered(4e-5 * wind[1], 55) * grip + 0.5 * _wander(random, len(time), 50, smooth=True) * grip
    heading += (
        _answered(1e-7 * wind[1], 50) * random.choice([-1, 1]) + 0.006 * _wander(random, len(time), 50, smooth=True)
    ) * grip
    reach = -ship.lowest_y(heading)
    # A ship's centre moves smoothly, even as the part of it that is nearest the quay changes.
    window = np.hanning(61) / np.hanning(61).sum()
    reach = np.convolve(np.pad(reach, 30, "reflect", reflect_type="odd"), window, "valid")
    y = _FENDER_M + np.maximum(clearance, 0) + reach
    path = CubicSpline(time, np.column_stack([x, y, heading]))
    return Approach(kind, seconds, path, np.column_stack([speed, origin, waves]))


def _wander(random: np.random.Generator, size: int, seconds: float, smooth: bool = False) -> Array:
    """Noise of unit spread that forgets over `seconds`."""
    keep = np.exp(-1 / (seconds / 2 if smooth else seconds))
    values = random.normal(size=size + 2000)
    for _ in range(3 if smooth else 1):
        values = lfilter([1], [1, -keep], values)
    return np.asarray(values[-size:] / values[500:].std())


def _answered(push: Array, seconds: float) -> Array:
    """The offset of a critically damped body under an acceleration."""
    keep = np.exp(-1 / seconds)
    return np.asarray(lfilter([1], [1, -2 * keep, keep**2], push))
