"""Carrying splits over a rebuild: groups keep their subsets, and no scored sample is lost."""

import shutil
from contextlib import suppress
from dataclasses import replace
from itertools import count

import pyarrow as pa
import pyarrow.compute as pc

from berthdata.errors import InputError, SplitError
from berthdata.splits.files import read_subset_file, subset_path
from berthdata.splits.planning import Plan, Population, content_digest, plan_split, stored_request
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
    plans, remarks = {}, []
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
            grew = plan and plan.record.formats and _only_grew(store, name, task, population.samples, plan)
            kept_as = None if grew else _freeze(change, name, manifest, earlier)
        except (InputError, FileNotFoundError):
            remarks.append(f"The split {name} has changed, and its earlier files were too damaged to keep.")
            continue
        remarks.append(
            f"The split {name} lost or changed samples. Its earlier content is kept as {kept_as}."
            if kept_as
            else f"The split {name} gained samples, and every group kept its subset. Earlier scores on it "
            "do not compare with new ones."
        )
    _choose_default(task, population, plans, manifest, earlier.default_split)
    write_splits(change, task, population.samples, manifest, plans.items())
    return remarks


def _replan(task: Task, population: Population, record: SplitRecord) -> Plan | None:
    """The stored split on new samples; none if too many of its groups are gone."""
    with suppress(SplitError):
        plan = plan_split(task, record.scheme, population, stored_request(record), record.placement)
        plan.store_as(record.formats)
        return plan
    return None


def _only_grew(earlier: Store, name: str, task: Task, samples: pa.Table, plan: Plan) -> bool:
    answers = samples.select(["id", *task.answers])
    for code, subset in enumerate(SUBSETS):
        old_ids = read_subset_file(subset_path(earlier, name, subset), ["id"])["id"]
        new = answers.filter(plan.subsets == code)
        still_there = new.take(pc.index_in(old_ids, new["id"]).drop_null())
        if content_digest(still_there) != earlier.manifest.splits[name].fingerprints[subset]:
            return False
    return True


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
