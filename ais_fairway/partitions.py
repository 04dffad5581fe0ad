"""Dividing all records into parts that each fit in memory, and that can be cleaned apart."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ais_fairway import records as store
from ais_fairway.records import ALWAYS, Runs, joined, take
from berthdata.arrays import Array
from berthdata.errors import InputError

_HOUR = 3600 * 10**6
# A vessel with more reports than fit is cut by time. Each piece sees this much more on both sides, to follow a
# voyage to its end: a week, or as many hours as hold half a partition.
_MOST_OVERLAP_HOURS = 168


@dataclass(frozen=True)
class Partition:
    """Vessels from `first` to `last`. It reads the times in `seen`, and answers for those in `own`."""

    first: int
    last: int
    own: tuple[int, int] = (ALWAYS, -ALWAYS)
    seen: tuple[int, int] = (ALWAYS, -ALWAYS)

    def read(self, files: Sequence[Runs]) -> Array:
        return joined([self._seen_of(run) for runs in files for run in runs.read(self.first, self.last)])

    def owns(self, times: Array) -> Array:
        return (self.own[0] <= times) & (times < self.own[1])

    def _seen_of(self, run: Array) -> Array:
        if self.seen == Partition.seen:
            return run
        return take(
            run,
            np.flatnonzero(((self.seen[0] <= run["time"]) & (run["time"] < self.seen[1])) | (run["time"] == ALWAYS)),
        )


def plan_partitions(files: Sequence[Runs]) -> list[Partition]:
    """In order of vessel and time. They depend on the records alone, and not on the files that these came in."""
    vessels = np.empty(0, np.int64)
    totals: Array = np.empty(0)
    for runs in files:
        own, counts = zip(*runs.vessels(), strict=True)
        vessels, places = np.unique(np.concatenate([vessels, *own]), return_inverse=True)
        totals = np.bincount(places, np.concatenate([totals, *counts]))
    partitions: list[Partition] = []
    for first, end in _fitting(totals, store.PARTITION_ROWS):
        if totals[first] > store.PARTITION_ROWS:
            partitions += _by_time(int(vessels[first]), files)
        else:
            partitions.append(Partition(int(vessels[first]), int(vessels[end - 1])))
    return partitions


def _fitting(sizes: Array, most: int) -> Iterator[tuple[int, int]]:
    """Runs that each sum to at most `most`, or are a single item."""
    ends, first = np.cumsum(sizes), 0
    while first < len(sizes):
        end = max(int(np.searchsorted(ends, ends[first] - sizes[first] + most, "right")), first + 1)
        yield first, end
        first = end


def _by_time(vessel: int, files: Sequence[Runs]) -> Iterator[Partition]:
    per_hour: Counter[int] = Counter()
    for runs in files:
        for run in runs.read(vessel, vessel):
            found, counts = np.unique(run["time"][run["time"] != ALWAYS] // _HOUR, return_counts=True)
            per_hour.update(dict(zip(found.tolist(), counts.tolist(), strict=True)))
    hours, sizes = np.array(sorted(per_hour.items()) or [(0, 0)]).T
    if sizes.max() > store.PARTITION_ROWS / 2:
        raise InputError(
            f"The vessel {vessel} has {sizes.max():,} reports in one hour, over the limit of "
            f"{store.PARTITION_ROWS // 2:,}. Check that the vessel column tells ships apart, "
            "and that the times have their hours."
        )
    before = np.cumsum(sizes) - sizes
    edges = np.concatenate([[ALWAYS], hours[1:] * _HOUR, [-ALWAYS]]).tolist()
    for first, end in _fitting(sizes, store.PARTITION_ROWS // 2):
        low = max(
            np.searchsorted(before, before[first] - store.PARTITION_ROWS / 2),
            np.searchsorted(hours, hours[first] - _MOST_OVERLAP_HOURS),
        )
        high = min(
            np.searchsorted(before, before[end - 1] + sizes[end - 1] + store.PARTITION_ROWS / 2),
            np.searchsorted(hours, hours[end - 1] + _MOST_OVERLAP_HOURS, "right"),
        )
        yield Partition(vessel, vessel, (edges[first], edges[end]), (edges[low], edges[high]))
