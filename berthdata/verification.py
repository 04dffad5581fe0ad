"""Checking a data set: its files against the manifest, and its splits for leaks."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from berthdata.errors import InputError
from berthdata.parallel import map_jobs
from berthdata.splits.digests import content_digest
from berthdata.splits.files import read_subset_file
from berthdata.splits.planning import copies_of_later_subsets
from berthdata.store.atomic import inside
from berthdata.store.fingerprints import file_fault
from berthdata.store.folder import MANIFEST, Store, StrPath, info
from berthdata.store.manifest import SUBSETS, split_file
from berthdata.task import Task, task_of
from berthdata.text import count, some


@dataclass(frozen=True)
class Verification:
    files: int
    splits: list[str]
    faults: list[str]
    #: Splits that leak by design.
    notes: list[str]

    @property
    def ok(self) -> bool:
        return not self.faults

    def __bool__(self) -> bool:
        return self.ok

    def to_dict(self) -> dict[str, Any]:
        return {"ok": self.ok, **asdict(self)}

    def __str__(self) -> str:
        if self.faults:
            lines = [f"{count(len(self.faults), 'fault')}:", *(f"  - {fault}" for fault in self.faults)]
            return "\n".join([*lines, "`berthdata build` writes missing and changed files again."])
        audit = f"; no group or sample is in two subsets of {some(self.splits, shown=20)}" if self.splits else ""
        return "\n".join([f"OK: {count(self.files, 'file')} match the manifest{audit}.", *self.notes])


def verify(root: StrPath) -> Verification:
    """Hash every file, and audit what the split files really hold."""
    store = info(root)
    task, files = task_of(store.manifest.source), store.manifest.files
    states = map_jobs(lambda name: file_fault(inside(store.root, name, MANIFEST), files[name]), list(files))
    faults = [f"{name} {state}" for name, state in zip(files, states, strict=True) if state]
    # Other tools read whole folders, so a stray file would change what they see.
    for pattern in ("tables/*/*.parquet", "splits/*/*.parquet", "splits/*/*.h5"):
        present = (path.relative_to(store.root).as_posix() for path in sorted(store.root.glob(pattern)))
        faults += [f"{name} is not in the manifest; move it away" for name in present if name not in files]
    sound, notes = [], []
    for name, record in store.manifest.splits.items():
        if store.manifest.kit:  # its test subset has aliases and no answers
            continue
        for format in record.formats:
            faults += [f"split {name} ({format}): {fault}" for fault in _audit(store, task, name, format)]
        if record.leak:
            notes.append(f"Note: {name} leaks: {record.leak}.")
        else:
            sound.append(name)
    return Verification(len(files), sound, faults, notes)


def _audit(store: Store, task: Task, name: str, format: str) -> Iterator[str]:
    record = store.manifest.splits[name]
    keys = list(dict.fromkeys(["id", record.group, *([] if record.leak else [task.unit])]))
    columns = list(dict.fromkeys([*keys, *task.answers, *task.identity]))
    try:
        tables = {
            subset: read_subset_file(inside(store.root, split_file(name, subset, format), MANIFEST), columns)
            for subset in SUBSETS
        }
        samples = pa.concat_tables([table.select(columns) for table in tables.values()], promote_options="permissive")
    except (InputError, KeyError, pa.ArrowException):
        yield "cannot be audited, since a file is unreadable"
        return
    for subset, table in tables.items():
        if content_digest(table.select(["id", *task.answers])) != record.fingerprints[subset]:
            yield f"the ids or answers of {subset} are not those in the manifest"
    for key in keys:
        values = {subset: table[key].cast(pa.string()) for subset, table in tables.items()}
        for first, second in combinations(SUBSETS, 2):
            distinct = values[first].unique()
            shared = distinct.filter(pc.is_in(distinct, values[second]))
            if len(shared):
                yield f"{key} {some(shared[:5].to_pylist(), len(shared))} is in both {first} and {second}"
    subsets = np.repeat(np.arange(len(SUBSETS)), [table.num_rows for table in tables.values()])
    copies = samples["id"].filter(copies_of_later_subsets(samples, task.identity, subsets))
    if len(copies):
        yield f"duplicates of a sample in another subset: {some(copies[:5].to_pylist(), len(copies))}"
