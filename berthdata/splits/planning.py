"""Deciding what a split holds, apart from writing it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from berthdata.arrays import Array, as_numpy
from berthdata.errors import InputError, SplitError
from berthdata.splits.digests import ContentDigest
from berthdata.splits.population import Population
from berthdata.splits.schemes import UNPLACED, Groups, Request, Scheme
from berthdata.store.fingerprints import digest
from berthdata.store.manifest import SUBSETS, SplitRecord
from berthdata.task import Task
from berthdata.text import count, match_key, some


@dataclass(frozen=True)
class Plan:
    record: SplitRecord
    #: For each part of the samples, each sample's subset.
    subsets: list[Array]
    #: Whether the scheme had a place for every group.
    complete: bool

    def store_as(self, formats: list[str]) -> None:
        self.record.formats = [] if self.record.no_samples else formats or ["parquet"]


def scheme_of(task: Task, name: str) -> Scheme:
    if name not in task.schemes:
        raise InputError(f"{task.source} has no scheme {name!r}. Choose from {', '.join(task.schemes)}.")
    return task.schemes[name]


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
        plan = _plan_samples(task, scheme_name, population, request, earlier)
    except SplitError as error:
        if population.recordings is None:
            raise
        return _plan_groups(task, scheme_name, population.groups(scheme.group), request, earlier, str(error))
    if population.recordings is not None:
        groups = population.groups(scheme.group)
        subsets, plan.record.placement = scheme.place(groups, request, plan.record.placement)
        labelled = set(population.sample_groups(scheme.group).names)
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
    return Plan(record, [], complete=not record.unplaced)


def _plan_samples(
    task: Task, scheme_name: str, population: Population, request: Request, earlier: Mapping[str, Any]
) -> Plan:
    scheme = task.schemes[scheme_name]
    groups = population.sample_groups(scheme.group)
    group_subsets, placement = _place(task, scheme_name, groups, request, earlier)
    left_out, leak = {}, scheme.leak
    if unknown := _unplaced(groups, group_subsets):
        reason = f"the scheme does not know the {scheme.group} {some(unknown, shown=20)}"
        left_out[reason] = int(groups.sizes[group_subsets == UNPLACED].sum())

    names = pa.array(groups.names, pa.string())
    for drops_copies in (True, False):
        subsets, digests, kept, copies = [], [ContentDigest() for _ in SUBSETS], np.zeros(len(names), np.int64), 0
        for part in population.parts():
            codes = as_numpy(pc.index_in(part[scheme.group].cast(pa.string()), names))
            own = group_subsets[codes].astype(np.int8)
            is_copy = copies_of_later_subsets(part, task.identity, own)
            own[is_copy & drops_copies], copies = UNPLACED, copies + int(is_copy.sum())
            kept += np.bincount(codes[own != UNPLACED], minlength=len(names))
            for code, subset_digest in enumerate(digests):
                subset_digest.add(part.select(["id", *task.answers]).filter(own == code))
            subsets.append(own)
        sizes = {subset: kept[group_subsets == code] for code, subset in enumerate(SUBSETS)}
        if all(map(np.any, sizes.values())):
            break
        leak = f"a subset is made only of copies of another's samples ({count(copies, 'sample')})"
    if copies and drops_copies:
        left_out["copies of samples that validation or test holds"] = copies
    record = SplitRecord(
        scheme=scheme_name,
        group=scheme.group,
        seed=request.seed,
        val=list(request.val),
        test=list(request.test),
        formats=[],
        rows={subset: int(own.sum()) for subset, own in sizes.items()},
        groups={subset: int(np.count_nonzero(own)) for subset, own in sizes.items()},
        left_out=left_out,
        leak=leak,
        fingerprints=dict(zip(SUBSETS, map(str, digests), strict=True)),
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
