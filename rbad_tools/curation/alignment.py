"""Radars and video on one clock."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from berthdata.arrays import Array, compiled
from rbad_tools.captures.config import RadarConfig
from rbad_tools.captures.stream import RadarFrames
from rbad_tools.curation.frames import Detections, Frames, RadarPart
from rbad_tools.settings import RadarSettings

UNPAIRED = -1


def align(times: Any, reference: Any, tolerance_ms: float = RadarSettings.tolerance_ms) -> Array:
    """For each of `times`, the index of the nearest of `reference` within the tolerance, or -1.

    Each is used once: where two want the same, the nearer gets it. Times are timestamps or seconds, in any order.
    """
    ours, theirs = _micros(times), _micros(reference)
    order = np.argsort(theirs, kind="stable")
    order = order[~np.isnan(theirs[order])]
    after = np.searchsorted(theirs[order], ours)
    rows, places = np.repeat(np.arange(len(ours)), 2), np.column_stack([after - 1, after]).ravel()
    exists = (places >= 0) & (places < len(order))
    rows, columns = rows[exists], order[places[exists]]
    apart = np.abs(ours[rows] - theirs[columns])
    by_distance = np.argsort(apart, kind="stable")[: np.count_nonzero(apart <= tolerance_ms * 1000)]
    return _pair_off(rows[by_distance], columns[by_distance], len(ours), len(theirs))


@dataclass(frozen=True)
class Timeline:
    """MRF n is at `origin_ns + n * period_ns`."""

    origin_ns: int
    period_ns: int

    @classmethod
    def of(cls, starts_ns: Sequence[int], periods_ns: Sequence[int], video_start_ns: int | None = None) -> Self:
        """As fast as the fastest radar, in step with the video, and starting with the first radar."""
        period = min(periods_ns)
        if len(periods_ns) > 1 or video_start_ns is not None:
            # Slow radars get a finer grid, or their frames could lie too far from any MRF.
            period //= -(-period // round(2e6 * RadarSettings.tolerance_ms))
        first = min(starts_ns)
        phase = first if video_start_ns is None else video_start_ns
        return cls(phase + (first - phase + period // 2) // period * period, period)

    def place(
        self, name: str, frames: RadarFrames, start_ns: int, config: RadarConfig, tolerance_ms: float
    ) -> RadarPart:
        """A radar's frames in their nearest MRFs. No two share one, since no radar is faster than the grid."""
        elapsed = start_ns - self.origin_ns + frames.tick * config.period_ns
        frame = (elapsed + self.period_ns // 2) // self.period_ns
        points = frames.points(config.doppler_step)
        part = RadarPart(name, frame, (self.origin_ns + elapsed) // 1000, frames.counts, points)
        return part.where(np.abs(elapsed - frame * self.period_ns) <= tolerance_ms * 1e6)

    def merge(self, parts: Sequence[RadarPart]) -> Frames:
        frame = np.unique(np.concatenate([part.frame for part in parts]))
        time = (self.origin_ns + frame * self.period_ns) // 1000
        return Frames(frame, time, Detections.merged(parts), self.period_ns)


def _micros(times: Any) -> Array:
    values = np.asarray(times)
    if values.dtype.kind in "iuf":
        return np.asarray(np.round(values * 1e6))
    import pandas as pd

    stamps = pd.to_datetime(values, utc=True).as_unit("us")
    return np.where(stamps.isna(), np.nan, stamps.asi8)


@compiled
def _pair_off(rows: Array, columns: Array, total_rows: int, total_columns: int) -> Array:
    partners, is_taken = np.full(total_rows, UNPAIRED), np.zeros(total_columns, np.bool_)
    for index, row in enumerate(rows):
        if partners[row] == UNPAIRED and not is_taken[columns[index]]:
            partners[row], is_taken[columns[index]] = columns[index], True
    return partners
