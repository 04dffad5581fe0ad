"""Simulated echoes of each object in each second of a docking stage.

The dock is not easy to tell: a moored ship or a breakwater closes at the same speed and is as large, the
ramp is as bright, and every port and object has its own size and reflectivity.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from berthdata.arrays import Array

_DOPPLER_STEP = 0.13
_TILT = np.tan(np.radians(12))


@dataclass(frozen=True)
class Kind:
    """Typical values of one kind of object. `spread` is in metres along x, y and z."""

    name: str
    spread: tuple[float, float, float]
    points: float
    snr: float
    doppler_spread: float


DOCK = Kind("dock", (0.35, 0.9, 2.6), 150, 21, 0.09)
MOORED_SHIP = Kind("ship", (0.8, 1.3, 2.3), 130, 21.5, 0.11)
BREAKWATER = Kind("breakwater", (0.45, 1.2, 2.4), 90, 18.5, 0.09)
RAMP = Kind("ramp", (0.5, 0.6, 1.3), 135, 21, 0.04)
VEHICLE = Kind("vehicle", (0.45, 1.0, 0.8), 70, 19, 0.25)
SEA = Kind("sea", (0.25, 1.4, 1.7), 55, 14, 0.45)


@dataclass(frozen=True)
class Echo:
    """One second of one object."""

    second: int
    object: int
    kind: str
    centre: Array
    points: Array


def varied(kind: Kind, random: np.random.Generator, by: float) -> Kind:
    x, y, z, points, doppler = np.exp(random.normal(0, by, 5))
    spread = (kind.spread[0] * x, kind.spread[1] * y, kind.spread[2] * z)
    return Kind(
        kind.name, spread, kind.points * points, kind.snr + random.normal(0, 7 * by), kind.doppler_spread * doppler
    )


def simulate_stage(stage: str, dock: Kind, seconds: int, random: np.random.Generator) -> list[Echo]:
    """Every echo, however weak, in order of object."""
    echoes = []
    for number, (kind, times, path) in enumerate(_objects(stage, dock, seconds, random)):
        if stage == "departure":
            times, path = seconds - 1 - times[::-1], path[::-1]
        velocity = np.gradient(np.linalg.norm(path, axis=1))
        for second, centre, closing in zip(times.tolist(), path, velocity, strict=True):
            echoes.append(Echo(second, number, kind.name, centre, _echoes(kind, centre, closing, random)))
    return echoes


def _objects(stage: str, dock: Kind, seconds: int, random: np.random.Generator) -> Iterator[tuple[Kind, Array, Array]]:
    """Each object's kind, the seconds in which it is seen, and its path. A departure is an arrival backward."""
    clock = np.arange(seconds)
    is_idle, is_cruising = stage == "port idle", stage.startswith("cruising")
    seen_from = 0 if is_idle or is_cruising else int(seconds * random.uniform(0.45, 0.65))
    approach = random.uniform(30, 50) * (np.clip(1 - (clock - seen_from) / (seconds - seen_from), 0, None)) ** 1.6
    approach *= not is_idle
    sway = random.normal(0, 0.15) * approach + np.cumsum(random.normal(0, 0.05, seconds))

    def span(share: float, earliest: int = 0) -> Array:
        length = max(2, int(seconds * share))
        start = random.integers(min(earliest, seconds - length), seconds - length + 1)
        return clock[start : start + length]

    def ashore(times: Array, beyond: float, across: float) -> Array:
        y = approach[times] + beyond
        return np.column_stack([y * _TILT - 5, y, sway[times] + across])

    if is_cruising:
        lowered = clock / seconds if stage.endswith("opening") else 1 - clock / seconds
        swing = np.radians(80) * (1 - lowered)
        path = np.column_stack([9 * np.sin(swing) - 3, 3 + 9 * np.cos(swing), np.full(seconds, random.uniform(0, 2.5))])
        yield varied(RAMP, random, 0.25), clock, path
    else:
        yield varied(dock, random, 0.15), clock[seen_from:], ashore(clock[seen_from:], random.uniform(5, 9), 0)
        for _ in range(2):
            times = span(random.uniform(0.1, 0.35))
            place = [random.uniform(-3.5, -1.5), random.uniform(7, 13), random.uniform(0, 2.5)]
            yield varied(RAMP, random, 0.25), times, np.tile(place, (len(times), 1))
    for kind in (MOORED_SHIP, BREAKWATER):
        if random.random() < 0.6:
            times = span(random.uniform(0.05, 0.25), seen_from)
            path = ashore(times, random.uniform(4, 20), random.choice([-1, 1]) * random.uniform(9, 18))
            yield varied(kind, random, 0.3), times, path
    for _ in range(0 if is_cruising else random.integers(1, 4) * (3 if is_idle else 1)):
        times = span(random.uniform(0.02, 0.08) * (3 if is_idle else 1), seen_from)
        drive = np.outer(times - times[0], [0, random.normal(0, 0.3), random.normal(0, 0.6)])
        yield varied(VEHICLE, random, 0.3), times, ashore(times, random.uniform(14, 25), 0) + drive
    for _ in range(random.poisson(seconds / (5 if is_cruising else 20))):
        times = span(min(random.uniform(2, 7) / seconds, 1))
        y = random.uniform(8, 25) + np.cumsum(random.normal(0, 0.5, len(times)))
        path = np.column_stack([y * _TILT - 7, y, np.full(len(y), random.normal(0, 6))])
        yield varied(SEA, random, 0.35), times, path


def _echoes(kind: Kind, centre: Array, closing: float, random: np.random.Generator) -> Array:
    """One second of detections: fewer, weaker and more scattered with range."""
    distance = max(float(np.linalg.norm(centre)), 5)
    size = random.poisson(kind.points * (15 / distance) ** 0.6 * random.lognormal(0, 0.3))
    spread = np.hypot(kind.spread * random.lognormal(0, 0.2, 3), 0.015 * distance)
    xyz = centre + random.normal(0, 1, (size, 3)) * spread
    doppler = np.round(random.normal(closing, kind.doppler_spread, size) / _DOPPLER_STEP) * _DOPPLER_STEP + 0.0
    snr = np.maximum(random.normal(kind.snr - 10 * np.log10(distance / 15) + random.normal(0, 1), 3, size), 5)
    # Most points come from the older chips, in steps of 1/512 m; the rest are float32 with SNR in 0.1 dB.
    older = random.random(size) < 0.7
    xyz = np.where(older[:, None], np.round(xyz * 512) / 512, xyz.astype(np.float32))
    snr = np.where(older, 10 * np.log10(np.round(10 ** (snr / 10))), np.round(snr, 1))
    return np.column_stack([xyz, doppler, snr])
