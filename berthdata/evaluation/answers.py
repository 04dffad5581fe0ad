"""What a submission is asked, and the answers that it is scored against."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from berthdata.arrays import Array, as_numpy, as_rows, group_codes
from berthdata.errors import InputError, SubmissionError
from berthdata.evaluation.submission import Submission
from berthdata.publishing.hiding import SCORED, Aliases, hidden
from berthdata.splits.digests import content_digest
from berthdata.splits.files import read_split, read_subset_file, subset_path
from berthdata.store.fingerprints import digest
from berthdata.store.folder import Store
from berthdata.store.manifest import SUBSETS
from berthdata.task import Task, task_of


@dataclass(frozen=True)
class Answers:
    """One subset of a split, or a kit's form of its test subset."""

    store: Store
    scheme: str
    subset: str
    is_kit: bool
    fingerprint: str
    #: The ids that a submission must give, and the places among them of those that count.
    asked: pa.ChunkedArray
    scored: Array
    table: pa.Table
    actual: dict[str, Array]
    #: For each column that scores are given by: its values, and each row's place among them.
    groups: dict[str, tuple[list[str], Array]]

    @classmethod
    def of(cls, store: Store, scheme: str, subset: str, is_kit: bool = False, whole: bool = False) -> Self:
        """With `whole`, `table` has the inputs too."""
        task, fingerprint = task_of(store.manifest.source), store.manifest.splits[scheme].fingerprint
        if store.manifest.kit and subset == "test":
            raise InputError(
                f"{store.root} is a kit, so it has no test answers. `berthdata check` checks a submission's form, "
                "and --split val scores one on validation."
            )
        grouping = list(dict.fromkeys([task.unit, *task.report_by]))
        if is_kit:
            table = asked_of(store, scheme)
            asked, scored = table["id"], np.flatnonzero(as_numpy(table[SCORED]))
            table = table.take(scored)
            fingerprint = digest(["kit", content_digest(table.select(["id", *task.answers]))])
        else:
            columns = list(dict.fromkeys(["id", *task.answers, *task.scored_with, *grouping]))
            table = checked_subset(store, scheme, subset, None if whole else columns)
            asked, scored = table["id"], np.arange(table.num_rows)
        actual = {name: as_rows(table[name]) for name in (*task.answers, *task.scored_with)}
        groups = {column: group_codes(table[column]) for column in grouping}
        return cls(store, scheme, subset, is_kit, fingerprint, asked, scored, table, actual, groups)

    @property
    def task(self) -> Task:
        return task_of(self.store.manifest.source)

    def predictions(self, given: Submission) -> dict[str, Array]:
        """Row for row with `actual`."""
        steps = self.actual[self.task.step_mask] if self.task.step_mask else None
        if steps is not None and self.is_kit:  # or a fault would tell which steps are real
            steps = np.ones((len(self.asked), steps.shape[1]), bool)
        try:
            aligned = given.aligned_to(self.asked, steps)
        except SubmissionError as error:
            scheme, subset = subset_with(self.store, given.ids) or (self.scheme, self.subset)
            advice = f"its ids are those of another subset: give --scheme {scheme} --split {subset}"
            is_other = (scheme, subset) != (self.scheme, self.subset)
            raise SubmissionError(error.name, error.faults + [advice] * is_other) from None
        return {name: values[self.scored] for name, values in aligned.items()} if self.is_kit else aligned


def checked_subset(store: Store, scheme: str, subset: str, columns: Sequence[str] | None = None) -> pa.Table:
    task, path = task_of(store.manifest.source), subset_path(store, scheme, subset)
    table = read_subset_file(path, columns)
    if content_digest(table.select(["id", *task.answers])) != store.manifest.splits[scheme].fingerprints[subset]:
        raise InputError(f"{path} has changed since it was written. Run `berthdata build` again to restore it.")
    return table


def asked_of(store: Store, scheme: str) -> pa.Table:
    """A kit's test rows, still with their answers."""
    task, test = task_of(store.manifest.source), checked_subset(store, scheme, "test")
    aliases = Aliases.of(store.manifest.splits[scheme])
    if task.kit_rows is None:
        return hidden(test, task.unit, aliases)
    return task.kit_rows(test, partial(read_split, store.root, "train", scheme), aliases)


def step_count(task: Task, samples: pa.Table) -> int | None:
    return len(samples[task.step_mask][0]) if task.step_mask else None


def subset_with(store: Store, ids: pa.Array | pa.ChunkedArray) -> tuple[str, str] | None:
    """The stored split and subset that have exactly these ids; the default split before the others."""
    distinct, manifest = ids.unique(), store.manifest
    for name in sorted(manifest.splits, key=lambda name: name != manifest.default_split):
        for subset in SUBSETS[::-1]:
            if manifest.splits[name].rows[subset] == len(distinct) > 0:
                expected = read_subset_file(subset_path(store, name, subset), ["id"])["id"]
                if pc.all(pc.is_in(expected, distinct)).as_py():
                    return name, subset
    return None
