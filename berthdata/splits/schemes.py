"""Ways to place groups in subsets. A source names the ones that suit its data."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from berthdata.arrays import Array, as_numpy
from berthdata.store.manifest import SUBSETS
from berthdata.text import slug

TRAIN, VAL, TEST, UNPLACED = 0, 1, 2, -1
SHARES = (0.8, 0.1, 0.1)
_BALANCING_ORDERS = 32


@dataclass(frozen=True)
class Request:
    """The user's choices: the seed, and groups to put in validation and test."""

    seed: int = 0
    val: tuple[str, ...] = ()
    test: tuple[str, ...] = ()


@dataclass(frozen=True)
class Groups:
    """Their sorted names, their numbers of samples, and a row of the task's private columns for each."""

    names: list[str]
    sizes: Array
    shared: pa.Table


@dataclass(frozen=True)
class Scheme:
    #: The column whose values stay in one subset.
    group: str

    takes_lists: ClassVar[bool] = False
    leak: ClassVar[str | None] = None

    def folds(self, name: str, groups: Groups, request: Request) -> dict[str, Request]:
        """The splits that the scheme writes, by name."""
        return {name: request}

    def place(self, groups: Groups, request: Request, earlier: Mapping[str, Any]) -> tuple[Array, dict[str, Any]]:
        """Each group's subset, and the JSON that a rebuild gives back as `earlier` to keep them there."""
        raise NotImplementedError


@dataclass(frozen=True)
class Shuffled(Scheme):
    """Groups at random, 8:1:1 by their number or, with `by_size`, by their samples."""

    by_size: bool = False

    takes_lists: ClassVar[bool] = True

    def place(self, groups: Groups, request: Request, earlier: Mapping[str, Any]) -> tuple[Array, dict[str, Any]]:
        lists = earlier or {"train": [], "val": request.val, "test": request.test}
        pinned = _listed(groups.names, lists)
        sizes = groups.sizes if self.by_size else np.ones(len(groups.names))
        free = np.flatnonzero(pinned == UNPLACED)
        open_subsets = [TRAIN] + [VAL] * (not request.val) + [TEST] * (not request.test)
        names = [groups.names[index] for index in free]
        candidates = [
            _fill(pinned, free[np.argsort(_lots(names, f"{request.seed}/{attempt}"))], sizes, open_subsets)
            for attempt in range(_BALANCING_ORDERS if self.by_size else 1)
        ]
        subsets = min(candidates, key=lambda placed: np.abs(np.bincount(placed, sizes, 3) / sizes.sum() - SHARES).sum())
        # Groups that are absent today stay listed, so that they return to the same subset.
        return subsets, {
            subset: sorted({*lists[subset], *(groups.names[index] for index in np.flatnonzero(subsets == code))})
            for code, subset in enumerate(SUBSETS)
        }


@dataclass(frozen=True)
class LeaveOneOut(Shuffled):
    """One split per group: test on it, and validate on the next in the alphabet."""

    takes_lists: ClassVar[bool] = False

    def folds(self, name: str, groups: Groups, request: Request) -> dict[str, Request]:
        names = sorted(groups.names, key=str.casefold)
        return {
            f"{name}-{slug(test)}": Request(val=(val,), test=(test,))
            for test, val in zip(names, [*names[1:], names[0]], strict=True)
        }


@dataclass(frozen=True)
class Fixed(Scheme):
    """Published lists. A group that they do not name is left out, and counted."""

    train: tuple[str, ...]
    val: tuple[str, ...]
    test: tuple[str, ...]

    def place(self, groups: Groups, request: Request, earlier: Mapping[str, Any]) -> tuple[Array, dict[str, Any]]:
        lists = {subset: list(getattr(self, subset)) for subset in SUBSETS}
        return _listed(groups.names, lists), lists


@dataclass(frozen=True)
class Chronological(Scheme):
    """The earliest groups train and the latest test. `start` is a timestamp that a group's samples share."""

    start: str

    def place(self, groups: Groups, request: Request, earlier: Mapping[str, Any]) -> tuple[Array, dict[str, Any]]:
        starts = np.datetime_as_string(as_numpy(groups.shared[self.start]), "us")
        return _cut(np.array([f"{t} {name}" for t, name in zip(starts, groups.names, strict=True)]), earlier)


@dataclass(frozen=True)
class RandomRows(Scheme):
    """Samples at random, as papers often split them."""

    group: str = "id"

    leak: ClassVar[str | None] = (
        "rows are split at random, so a model is tested on groups that it has seen. "
        "Use this scheme only to compare with published tables"
    )

    def place(self, groups: Groups, request: Request, earlier: Mapping[str, Any]) -> tuple[Array, dict[str, Any]]:
        return _cut(_lots(groups.names, str(request.seed)), earlier)


def _lots(names: Sequence[str], seed: str) -> Array:
    """A random number per name, the same on every machine and whatever the other names."""
    digests = b"".join(hashlib.blake2b(f"{seed}/{name}".encode(), digest_size=6).digest() + b"\0\0" for name in names)
    return np.frombuffer(digests, "<i8")


def _listed(names: Sequence[str], lists: Mapping[str, Sequence[str]]) -> Array:
    subset_of = {name: code for code, subset in enumerate(SUBSETS) for name in lists[subset]}
    return np.array([subset_of.get(name, UNPLACED) for name in names])


def _fill(pinned: Array, order: Array, sizes: Array, open_subsets: list[int]) -> Array:
    """Give each group in turn to the subset furthest below its share, and leave none empty."""
    subsets = pinned.copy()
    loads = [float(sizes[pinned == code].sum()) for code in range(3)]
    total = sum(loads[code] for code in open_subsets) + sizes[order].sum()
    goals = [total * share / sum(SHARES[code] for code in open_subsets) for share in SHARES]
    for done, index in enumerate(order):
        empty = [code for code in open_subsets if not loads[code]]
        choices = empty if len(empty) >= len(order) - done else open_subsets
        subsets[index] = chosen = max(choices, key=lambda code: goals[code] - loads[code])
        loads[chosen] += sizes[index]
    return subsets


def _cut(keys: Array, earlier: Mapping[str, Any]) -> tuple[Array, dict[str, Any]]:
    """Cut sorted keys 8:1:1. The cuts stay where they are when more keys come."""
    held_out = max(1, round(len(keys) * SHARES[TEST]))
    cuts = earlier["cuts"] if earlier else np.sort(keys)[[-2 * held_out, -held_out]].tolist()
    return np.searchsorted(cuts, keys, side="right"), {"cuts": cuts}
