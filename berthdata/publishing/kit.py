"""`berthdata export kit`: a split for entrants, with no test answers."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from berthdata.arrays import as_rows, group_codes
from berthdata.errors import InputError
from berthdata.evaluation.answers import asked_of, checked_subset, step_count
from berthdata.evaluation.submission import submission_table
from berthdata.publishing.hiding import SCORED, Aliases
from berthdata.splits.digests import content_digest
from berthdata.splits.files import read_split
from berthdata.store.atomic import transaction
from berthdata.store.fingerprints import file_fault
from berthdata.store.folder import (
    BUILT_FOLDERS,
    MANIFEST,
    Store,
    StrPath,
    commit_manifest,
    info,
    read_manifest,
    refuse_foreign,
)
from berthdata.store.manifest import Manifest, split_file
from berthdata.store.outputs import write_table
from berthdata.store.tables import write_parquet
from berthdata.task import Task, task_of

SAMPLE = "sample_submission.csv"


def export_kit(root: StrPath, out: StrPath, scheme: str | None = None) -> Store:
    """Write train and val whole, test without its answers, a sample submission and a data card into `out`.

    `evaluate` and `leaderboard` on `root` know the kit's submissions by their ids.
    """
    store, folder = info(root), Path(out).expanduser()
    task, (scheme, record), manifest = task_of(store.manifest.source), store.find_split(scheme), store.manifest
    if manifest.kit:
        raise InputError(f"{store.root} is a kit already. Give the data set that it was exported from.")
    if record.leak:
        raise InputError(f"The split {scheme} would give its answers away: {record.leak}. Give another --scheme.")
    refuse_foreign(folder, MANIFEST, [*BUILT_FOLDERS, SAMPLE])
    earlier = read_manifest(folder) if (folder / MANIFEST).exists() else None
    if folder.exists() and not (earlier and earlier.kit) and any(p.name[0] != "." for p in folder.iterdir()):
        raise InputError(f"{folder} is not empty, and all in a kit is published. Give a new folder as --out.")
    asked = asked_of(store, scheme)
    answers = {name: checked_subset(store, scheme, name, ["id", *task.answers]) for name in ("train", "val")}
    test = task.blind(asked.drop_columns(SCORED))
    public = replace(
        record,
        formats=["parquet"],
        rows=record.rows | {"test": test.num_rows},
        groups=record.groups | {"test": len(group_codes(test[record.group])[0])},
        fingerprints=record.fingerprints | {"test": content_digest(asked.select(["id"]))},
        seed=0,
        val=[],
        test=[],
        left_out={},
        placement={},
        unplaced=[],
        frozen=False,
    )
    # Nothing else of the manifest is copied: its counts and names tell of the test groups.
    kit = Manifest(
        source=task.source,
        simulated=manifest.simulated,
        licence=manifest.licence,
        citation=manifest.citation,
        default_split=scheme,
        splits={scheme: public},
        kit=True,
    )
    with transaction(folder) as change:
        for name in answers:
            file = split_file(scheme, name, "parquet")
            if file in manifest.files and not file_fault(store.root / file, manifest.files[file]):
                shutil.copyfile(store.root / file, change.path(file))
            else:
                write_parquet(read_split(store.root, name, scheme), change.path(file))
        write_parquet(test, change.path(split_file(scheme, "test", "parquet")))
        write_table(_sample(task, answers["train"], test["id"]), change.path(SAMPLE))
        if task.kit_files:
            kit.tables = task.kit_files(store, scheme, Aliases.of(record), change)
        commit_manifest(change, kit, earlier.files if earlier else ())
    if record.fingerprint not in manifest.exported and os.access(store.root, os.W_OK):
        with transaction(store.root) as change:
            (manifest := read_manifest(store.root)).exported.append(record.fingerprint)
            commit_manifest(change, manifest, manifest.files)
    return Store(folder, kit)


def _sample(task: Task, train: pa.Table, ids: pa.ChunkedArray) -> pa.Table:
    """The training median for every sample."""
    shape = (len(ids), *filter(None, [step_count(task, train)]))
    columns = {}
    for target in (target for target in task.targets if target.required):
        middle = np.nanmedian(as_rows(train[target.name]))
        columns[target.name] = np.full(shape, int(middle) if target.whole else round(middle, 4))
    return submission_table({"id": ids, **columns})
