"""Adding a split to a built data set."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

import pyarrow as pa

from berthdata.errors import InputError, NotFoundError, SplitError
from berthdata.parallel import map_jobs
from berthdata.splits.files import WRITERS
from berthdata.splits.mapped import map_in_advance
from berthdata.splits.planning import Plan, plan_split, resolve_request, scheme_of, stored_request
from berthdata.splits.population import Population
from berthdata.splits.schemes import LeaveOneOut
from berthdata.store.atomic import Transaction, transaction
from berthdata.store.folder import Store, StrPath, commit_manifest, info
from berthdata.store.manifest import SUBSETS, Manifest, split_file
from berthdata.store.tables import table_paths
from berthdata.task import Task, task_of


@dataclass(frozen=True)
class WrittenSplits:
    store: Store
    names: list[str]

    def __str__(self) -> str:
        title = f"{self.store.root}: {'simulated ' * self.store.manifest.simulated}{self.store.manifest.source}"
        return f"{title} data set\n{self.store.describe_splits(self.names)}"


def split(
    root: StrPath,
    scheme: str,
    *,
    format: str = "parquet",
    seed: int = 0,
    val: Sequence[str] = (),
    test: Sequence[str] = (),
    name: str | None = None,
    overwrite: bool = False,
) -> WrittenSplits:
    """Write train, val and test under `name` (by default, the scheme's).

    Asking again for a stored split changes nothing, or adds it in another format. Replacing it with
    different content needs `overwrite`.
    """
    (store := info(root)).refuse_kit()
    folder = store.root
    scheme, name = scheme.lower(), name or scheme.lower()
    val, test = ([groups] if isinstance(groups, str) else groups for groups in (val, test))
    if format not in WRITERS:
        raise InputError(f"There is no format {format!r}. Choose from {', '.join(WRITERS)}.")
    if not re.fullmatch(r"\w([\w.-]{0,98}\w)?", name):
        raise InputError(f"{name!r} cannot name a split. Use up to 100 letters, digits, dots and hyphens.")
    with transaction(folder) as change:
        manifest = info(folder).manifest
        earlier_files = list(manifest.files)
        task = task_of(manifest.source)
        population = Population(task, manifest, partial(table_paths, Store(folder, manifest)))
        groups = population.groups(scheme_of(task, scheme).group)
        request = resolve_request(task, scheme, groups, seed, val, test)
        spelling = {stored.casefold(): stored for stored in manifest.splits}
        plans = {}
        for fold, fold_request in task.schemes[scheme].folds(name, groups, request).items():
            fold = spelling.get(fold.casefold(), fold)
            stored = manifest.splits.get(fold)
            same_request = stored and (stored.scheme, stored_request(stored)) == (scheme, fold_request)
            placement = stored.placement if stored and same_request and not overwrite else {}
            plan = plans[fold] = plan_split(task, scheme, population, fold_request, placement)
            plan.store_as([format])
            if stored and stored.fingerprint == plan.record.fingerprint and not stored.frozen and not overwrite:
                plan.record.formats += [other for other in stored.formats if other != format]
            elif stored and not overwrite:
                raise SplitError(
                    f"{folder} already has a split {fold} with other content, and scores may rest on it. "
                    "Store the new one under another --name, or replace it with --overwrite."
                )
            for file in stored.files(fold) if stored else ():
                manifest.files.pop(file, None)
        write_splits(change, task, population, manifest, plans)
        commit_manifest(change, manifest, earlier_files)
    store = Store(folder, manifest)
    if len(plans) == 1:
        map_in_advance(store, name)
    return WrittenSplits(store, list(plans))


def write_splits(
    change: Transaction, task: Task, population: Population, manifest: Manifest, plans: Mapping[str, Plan]
) -> None:
    """Stage the plans' files, and enter them in the manifest."""
    manifest.splits |= {name: plan.record for name, plan in plans.items()}
    with ExitStack() as stack:
        jobs = [
            (plan, code, stack.enter_context(WRITERS[format](change.path(split_file(name, subset, format)))))
            for name, plan in plans.items()
            for format in plan.record.formats
            for code, subset in enumerate(SUBSETS)
        ]
        for number, part in enumerate(population.parts() if jobs else ()):
            map_jobs(partial(_append, part.drop_columns(list(task.private)), number), jobs, label="Writing splits")


def _append(part: pa.Table, number: int, job: tuple[Plan, int, Callable[[pa.Table], None]]) -> None:
    plan, code, append = job
    append(part.filter(plan.subsets[number] == code))


def with_split(store: Store, name: str | None) -> Store:
    """The store, after writing the split that `name` calls for if it is one of the source's schemes."""
    try:
        store.find_split(name)
    except NotFoundError:
        scheme, _, fold = (name or "").lower().partition("-")
        known = task_of(store.manifest.source).schemes.get(scheme)
        if known is None or isinstance(known, LeaveOneOut) != bool(fold):
            raise
        return split(store.root, scheme).store
    return store
