"""Carrying splits over a rebuild: groups keep their subsets, and no scored sample is lost."""

import shutil
from contextlib import suppress
from dataclasses import replace
from itertools import count

import numpy as np
import pyarrow as pa

from berthdata.arrays import Array, as_rows
from berthdata.errors import InputError, SplitError
from berthdata.splits.digests import ContentDigest
from berthdata.splits.files import read_subset_parts, subset_path
from berthdata.splits.planning import Plan, plan_split, stored_request
from berthdata.splits.population import Population
from berthdata.splits.schemes import Request
from berthdata.splits.storing import write_splits
from berthdata.store.atomic import Transaction, inside
from berthdata.store.folder import MANIFEST, Store
from berthdata.store.manifest import SUBSETS, Manifest, SplitRecord
from berthdata.task import Task


def rebuild_splits(
    change: Transaction, task: Task, population: Population, manifest: Manifest, earlier: Manifest
) -> list[str]:
    """Stage the earlier splits and the default one from new samples. Returns what the user should know."""
    plans, remarks, manifest.exported = {}, [], earlier.exported
    for name, record in earlier.splits.items():
        if record.frozen:
            manifest.splits[name] = record
            manifest.files |= {file: earlier.files[file] for file in record.files(name)}
            continue
        plan = _replan(task, population, record)
        if plan:
            plans[name] = plan
            if plan.record.fingerprint == record.fingerprint:
                continue
        if record.no_samples:
            continue
        try:
            store = Store(change.root, earlier)
            may_grow = record.fingerprint not in earlier.exported
            grew = may_grow and plan and plan.record.formats and _only_grew(store, name, task, population, plan)
            kept_as = None if grew else _freeze(change, name, manifest, earlier)
        except (InputError, FileNotFoundError):
            remarks.append(f"The split {name} has changed, and its earlier files were too damaged to keep.")
            continue
        remarks.append(
            f"The split {name} has other samples now. Its earlier content is kept as {kept_as}."
            if kept_as
            else f"The split {name} gained samples, and every group kept its subset. Earlier scores on it "
            "do not compare with new ones."
        )
    _choose_default(task, population, plans, manifest, earlier.default_split)
    write_splits(change, task, population, manifest, plans)
    return remarks


def _replan(task: Task, population: Population, record: SplitRecord) -> Plan | None:
    """The stored split on new samples; none if too many of its groups are gone."""
    with suppress(SplitError):
        plan = plan_split(task, record.scheme, population, stored_request(record), record.placement)
        plan.store_as(record.formats)
        return plan
    return None


def _only_grew(earlier: Store, name: str, task: Task, population: Population, plan: Plan) -> bool:
    """Whether every earlier sample is still in its subset, with its answers. It takes 8 bytes a sample."""
    columns, hashes = ["id", *task.answers], []
    for part, subsets in zip(population.parts(), plan.subsets, strict=True):
        hashes.append(_row_hashes(part.select(columns)) + subsets.astype(np.uint64))
    new = np.concatenate(hashes)
    new.sort()
    for code, subset in enumerate(SUBSETS):
        stored = ContentDigest()
        for old in read_subset_parts(subset_path(earlier, name, subset), columns):
            stored.add(old)
            wanted = np.sort(_row_hashes(old) + np.uint64(code))
            if (new[np.searchsorted(new, wanted) % len(new)] != wanted).any():
                return False
        if str(stored) != earlier.manifest.splits[name].fingerprints[subset]:
            raise InputError(f"{subset} has changed since it was written.")
    return True


def _row_hashes(table: pa.Table) -> Array:
    from pandas.util import hash_array

    hashes = np.zeros(table.num_rows, np.uint64)
    for column in table.columns if table.num_rows else ():
        for values in as_rows(column).reshape(table.num_rows, -1).T:
            hashes = hashes * np.uint64(1_000_003) + hash_array(np.ascontiguousarray(values), categorize=False)
    return hashes


def _freeze(change: Transaction, name: str, manifest: Manifest, earlier: Manifest) -> str:
    record = earlier.splits[name]
    frozen = next(f"{name}-v{n}" for n in count(1) if f"{name}-v{n}" not in earlier.splits)
    # Look at every file first, so that a missing one leaves nothing half copied.
    sources = [inside(change.root, file, MANIFEST).resolve(strict=True) for file in record.files(name)]
    for source, target in zip(sources, record.files(frozen), strict=True):
        shutil.copyfile(source, change.path(target))
    manifest.splits[frozen] = replace(record, frozen=True)
    return frozen


def _choose_default(
    task: Task, population: Population, plans: dict[str, Plan], manifest: Manifest, earlier_default: str | None
) -> None:
    """Keep the default while it places every group; else take, and plan, the first scheme that does.

    One with samples goes before one that only places groups.
    """
    candidates = {}
    for name in [earlier_default, *task.default_schemes]:
        plan = plans.get(name or "")
        if plan is None and name in task.default_schemes:
            try:
                plan = plan_split(task, name, population, Request(), {})
                plan.store_as([])
            except SplitError as error:
                manifest.no_split = str(error)
        if name and plan and plan.complete:
            candidates[name] = plan
            if plan.record.formats:
                break
    if candidates:
        chosen = min(candidates, key=lambda name: not candidates[name].record.formats)
        plans[chosen] = candidates[chosen]
        manifest.default_split, manifest.no_split = chosen, None
