"""Deciding what a split holds, apart from writing it."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from berthdata.arrays import Array, as_numpy, group_codes
from berthdata.errors import InputError, SplitError
from berthdata.splits.hdf5 import plain_arrays
from berthdata.splits.schemes import UNPLACED, Groups, Request, Scheme
from berthdata.store.fingerprints import digest
from berthdata.store.manifest import SUBSETS, Manifest, SplitRecord
from berthdata.task import Task
from berthdata.text import count, match_key, some


@dataclass(frozen=True)
class Plan:
    record: SplitRecord
    #: Each sample's subset.
    subsets: Array
    #: Whether the scheme had a place for every group.
    complete: bool

    def store_as(self, formats: list[str]) -> None:
        self.record.formats = [] if self.record.no_samples else formats or ["parquet"]


@dataclass(frozen=True)
class Population:
    """What a split divides: the samples, and the recordings of a source that may have unlabelled ones."""

    samples: pa.Table | None
    recordings: pa.Table | None

    @classmethod
    def of(cls, task: Task, manifest: Manifest, load_table: Callable[[str], pa.Table]) -> Self:
        has_samples = task.labelled_table is None or task.labelled_table in manifest.tables
        return cls(
            task.samples(load_table) if has_samples else None,
            load_table(task.recordings_table) if task.recordings_table else None,
        )

    def groups(self, column: str) -> Groups:
        """All groups, with or without samples."""
        return find_groups(self.samples if self.recordings is None else self.recordings, column)


def scheme_of(task: Task, name: str) -> Scheme:
    if name not in task.schemes:
        raise InputError(f"{task.source} has no scheme {name!r}. Choose from {', '.join(task.schemes)}.")
    return task.schemes[name]


def find_groups(samples: pa.Table, column: str) -> Groups:
    names, codes = group_codes(samples[column])
    if len(names) < len(SUBSETS):
        raise SplitError(
            f"A split by {column} needs at least three groups, one for each subset, and the data has "
            f"{len(names)} ({some(names)}). Build with more data."
        )
    return Groups(samples, names, codes)


def resolve_request(
    task: Task, scheme_name: str, groups: Groups, seed: int, val: Sequence[str], test: Sequence[str]
) -> Request:
    """Check the user's lists of groups, and spell them as the data does."""
    scheme = task.schemes[scheme_name]
    if (val or test) and not scheme.takes_lists:
        others = " or ".join(name for name, other in task.schemes.items() if other.takes_lists)
        raise InputError(f"The scheme {scheme_name} picks its own groups. Use --val and --test with {others}.")
    known = {match_key(name): name for name in groups.names} if val or test else {}
    known |= {match_key(a): name for a, name in task.group_aliases.items() if match_key(name) in known}

    def spelled(typed: Iterable[str]) -> tuple[str, ...]:
        names = [
            part for entry in map(str, typed) for part in ([entry] if match_key(entry) in known else entry.split(","))
        ]
        if unknown := [name for name in names if match_key(name) not in known]:
            raise InputError(
                f"The data has no {scheme.group} {some(map(repr, unknown))}. It has {some(groups.names, shown=20)}."
            )
        return tuple(sorted({known[match_key(name)] for name in names}))

    request = Request(seed, spelled(val), spelled(test))
    if both := sorted(set(request.val) & set(request.test)):
        raise InputError(f"{some(both)} cannot be in both --val and --test. Name each group once.")
    return request


def stored_request(record: SplitRecord) -> Request:
    return Request(record.seed, tuple(record.val), tuple(record.test))


def plan_split(
    task: Task, scheme_name: str, population: Population, request: Request, earlier: Mapping[str, Any]
) -> Plan:
    """Samples decide the placement, and groups without any follow. With too few samples, only groups are placed."""
    scheme = task.schemes[scheme_name]
    try:
        if population.samples is None:
            raise SplitError("The data set has no labels; build it with labelled recordings too.")
        plan = _plan_samples(task, scheme_name, find_groups(population.samples, scheme.group), request, earlier)
    except SplitError as error:
        if population.recordings is None:
            raise
        return _plan_groups(task, scheme_name, population.groups(scheme.group), request, earlier, str(error))
    if population.recordings is not None:
        groups = population.groups(scheme.group)
        subsets, plan.record.placement = scheme.place(groups, request, plan.record.placement)
        labelled = set(group_codes(population.samples[scheme.group])[0])
        plan.record.unplaced = [name for name in _unplaced(groups, subsets) if name not in labelled]
    return plan


def _place(
    task: Task, scheme_name: str, groups: Groups, request: Request, earlier: Mapping[str, Any]
) -> tuple[Array, dict[str, Any]]:
    scheme = task.schemes[scheme_name]
    subsets, placement = scheme.place(groups, request, earlier)
    if empty := [subset for code, subset in enumerate(SUBSETS) if code not in subsets]:
        raise SplitError(
            f"The scheme {scheme_name} leaves {' and '.join(empty)} empty when the {scheme.group} values are "
            f"{some(groups.names, shown=15)}. Use other groups or another scheme."
        )
    return subsets, placement


def _unplaced(groups: Groups, subsets: Array) -> list[str]:
    return [groups.names[index] for index in np.flatnonzero(subsets == UNPLACED)]


def _plan_groups(
    task: Task, scheme_name: str, groups: Groups, request: Request, earlier: Mapping[str, Any], why: str
) -> Plan:
    subsets, placement = _place(task, scheme_name, groups, request, earlier)
    members = {name: np.array(groups.names)[subsets == code].tolist() for code, name in enumerate(SUBSETS)}
    record = SplitRecord(
        scheme=scheme_name,
        group=task.schemes[scheme_name].group,
        seed=request.seed,
        val=list(request.val),
        test=list(request.test),
        formats=[],
        rows=dict.fromkeys(SUBSETS, 0),
        groups={subset: len(names) for subset, names in members.items()},
        left_out={},
        leak=None,
        fingerprints={subset: digest(names) for subset, names in members.items()},
        placement=placement,
        no_samples=why,
        unplaced=_unplaced(groups, subsets),
    )
    return Plan(record, np.empty(0, int), complete=not record.unplaced)


def _plan_samples(task: Task, scheme_name: str, groups: Groups, request: Request, earlier: Mapping[str, Any]) -> Plan:
    scheme, samples = task.schemes[scheme_name], groups.samples
    group_subsets, placement = _place(task, scheme_name, groups, request, earlier)
    subsets = group_subsets[groups.codes]
    left_out, leak = {}, scheme.leak
    if unknown := _unplaced(groups, group_subsets):
        reason = f"the scheme does not know the {scheme.group} {some(unknown, shown=20)}"
        left_out[reason] = int((subsets == UNPLACED).sum())

    copies = copies_of_later_subsets(samples, task.identity, subsets)
    if len(set(subsets[~copies]) - {UNPLACED}) < len(SUBSETS):
        leak = f"a subset is made only of copies of another's samples ({count(copies.sum(), 'sample')})"
    elif copies.any():
        left_out["copies of samples that validation or test holds"] = int(copies.sum())
        subsets[copies] = UNPLACED

    answers = samples.select(["id", *task.answers])
    masks = {subset: subsets == code for code, subset in enumerate(SUBSETS)}
    record = SplitRecord(
        scheme=scheme_name,
        group=scheme.group,
        seed=request.seed,
        val=list(request.val),
        test=list(request.test),
        formats=[],
        rows={subset: int(mask.sum()) for subset, mask in masks.items()},
        groups={subset: len(np.unique(groups.codes[mask])) for subset, mask in masks.items()},
        left_out=left_out,
        leak=leak,
        fingerprints={subset: content_digest(answers.filter(mask)) for subset, mask in masks.items()},
        placement=placement,
    )
    return Plan(record, subsets, complete=not unknown)


def copies_of_later_subsets(samples: pa.Table, identity: Sequence[str], subsets: Array) -> Array:
    """Which samples have a copy in a subset that comes after their own, in the order train, val, test."""
    identities = np.zeros(samples.num_rows, np.int64)
    for name in identity:
        encoded = samples[name].combine_chunks().dictionary_encode(null_encoding="encode")
        pairs = identities * len(encoded.dictionary) + as_numpy(encoded.indices)
        identities = as_numpy(pc.dictionary_encode(pairs).indices).astype(np.int64)
    latest = np.full(samples.num_rows, UNPLACED)
    np.maximum.at(latest, identities, subsets)
    copies: Array = (subsets != UNPLACED) & (subsets < latest[identities])
    return copies


def content_digest(table: pa.Table) -> str:
    """Of a table's values, whichever format they were stored in."""
    hashed = hashlib.sha256()
    for name in table.column_names:
        for array in plain_arrays(name, table[name]).values():
            hashed.update("\n".join(array).encode() if array.dtype == object else array.tobytes())
    return hashed.hexdigest()
