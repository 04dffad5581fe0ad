"""What a split divides: the samples, a part at a time, and the recordings of a source that has unlabelled ones."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from berthdata.arrays import group_codes
from berthdata.errors import SplitError
from berthdata.splits.schemes import Groups
from berthdata.store.manifest import SUBSETS, Manifest
from berthdata.store.tables import read_parquet, read_parts
from berthdata.task import Task
from berthdata.text import some


class Population:
    def __init__(self, task: Task, manifest: Manifest, paths_of: Callable[[str], Sequence[Path]]) -> None:
        self.has_samples = task.labelled_table is None or task.labelled_table in manifest.tables
        self.recordings = read_parts(paths_of(task.recordings_table)) if task.recordings_table else None
        self._task, self._paths_of = task, paths_of
        self._part_count = max(len(paths_of(name)) for name in manifest.tables) if task.by_parts else 1
        self._groups: dict[str, Groups] = {}

    def parts(self) -> Iterator[pa.Table]:
        if self._part_count == 1:
            yield self._whole
        for number in range(self._part_count if self._part_count > 1 else 0):
            yield self._task.samples(lambda name: read_parquet(self._paths_of(name)[number]))  # noqa: B023

    def sample_groups(self, column: str) -> Groups:
        if not self.has_samples:
            raise SplitError("The data set has no labels; build it with labelled recordings too.")
        if column not in self._groups:
            self._groups[column] = find_groups(self.parts(), column, self._task.private)
        return self._groups[column]

    def groups(self, column: str) -> Groups:
        """All groups, with or without samples."""
        return self.sample_groups(column) if self.recordings is None else find_groups([self.recordings], column)

    @cached_property
    def _whole(self) -> pa.Table:
        return self._task.samples(lambda name: read_parts(self._paths_of(name)))


def find_groups(parts: Iterable[pa.Table], column: str, shared: Sequence[str] = ()) -> Groups:
    """`shared` are columns that a scheme needs, and that a group's samples agree in."""
    firsts, sizes = [], []
    for part in parts:
        _, rows, counts = np.unique(group_codes(part[column])[1], return_index=True, return_counts=True)
        firsts.append(part.select([column, *shared]).take(rows))
        sizes.append(counts)
    found = pa.concat_tables(firsts)
    names, codes = group_codes(found[column])
    if len(names) < len(SUBSETS):
        raise SplitError(
            f"A split by {column} needs at least three groups, one for each subset, and the data has "
            f"{len(names)} ({some(names)}). Build with more data."
        )
    return Groups(names, np.bincount(codes, np.concatenate(sizes)), found.take(np.unique(codes, return_index=True)[1]))
