"""The base of every PyTorch Dataset: one subset of a split, in arrays, fetched a batch at a time."""

from __future__ import annotations

import operator
from collections import UserList
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

import numpy as np
import pyarrow as pa
import torch
from torch.utils.data import Dataset, default_collate, get_worker_info

from berthdata.arrays import Array
from berthdata.errors import InputError, NotFoundError
from berthdata.splits.files import subset_name
from berthdata.splits.mapped import mapped_subset
from berthdata.splits.storing import with_split
from berthdata.store.folder import Store, StrPath, info, locate

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Sample: TypeAlias = dict[str, Any]

_PIPED_TYPES = (torch.float32, torch.int64, torch.bool)
_PIPED_BYTES = 1 << 19


class BatchDataset(Dataset[Sample]):
    """A subclass keeps its samples in arrays, and turns indices into a batch.

    No sample is a Python object, so workers share the memory under fork and the Dataset pickles under spawn.
    """

    source: ClassVar[str]
    #: How to get the data, for the error when there is none.
    how_to_get: ClassVar[str]

    scheme: str | None
    simulated: bool

    def __init__(self, root: StrPath | None, split: str, transform: Callable[[Sample], Sample] | None) -> None:
        self.root = locate(self.source if root is None else root)
        self.split = split
        self.transform = transform

    @property
    def ids(self) -> list[str]:
        return self.ids_at(np.arange(len(self)))

    def open(self, scheme: str | None, download: bool) -> Store:
        """The data set. With `download`, it and the scheme's split are made if they are missing."""
        try:
            store = info(self.root)
        except NotFoundError:
            if not download:
                raise self._not_found() from None
            self.prepare()
            store = info(self.root)
        if store.manifest.source != self.source:
            raise InputError(f"{self.root} holds {store.manifest.source} data. Give a {self.source} root.")
        self.simulated = store.manifest.simulated
        return with_split(store, scheme) if download and scheme else store

    def prepare(self) -> None:
        """Download and build the data set in `self.root`."""
        raise self._not_found()

    def ids_at(self, indices: Array) -> list[str]:
        """Raises `IndexError` for an index that is out of range."""
        raise NotImplementedError

    def fetch(self, indices: Array) -> dict[str, Array]:
        """Fresh arrays whose first axis follows `indices`, which may be negative."""
        raise NotImplementedError

    def plot(self, sample: Sample) -> Figure:
        raise NotImplementedError

    def batch(self, indices: Sequence[int]) -> Sample:
        """The samples at `indices`, stacked and untransformed."""
        positions = np.array(indices, np.int64)
        # Indexing the ids first also checks the bounds.
        ids = self.ids_at(positions)
        return _as_tensors({"id": ids}, self.fetch(positions))

    @staticmethod
    def collate(samples: Sequence[Sample]) -> Sample:
        """A DataLoader's `collate_fn`: the default one's result, without making each sample first."""
        if isinstance(samples, LazySamples) and "data" not in vars(samples):
            batch = samples.dataset.batch(samples.indices)
            return batch if get_worker_info() is None else _PipedBatch(batch)
        stacked: Sample = default_collate(list(samples))
        return stacked

    def __len__(self) -> int:
        raise NotImplementedError

    def __getitem__(self, index: int) -> Sample:
        return self.__getitems__([operator.index(index)])[0]

    def __getitems__(self, indices: Sequence[int]) -> Sequence[Sample]:
        samples = LazySamples.of(self, indices)
        return samples if self.transform is None else [self.transform(sample) for sample in samples]

    def __repr__(self) -> str:
        what = f"{len(self):,} {'simulated ' * self.simulated}samples"
        return f"{type(self).__name__}({str(self.root)!r}, {self.split!r}, {self.scheme!r}): {what}"

    def _not_found(self) -> NotFoundError:
        return NotFoundError(f"There is no {self.source} data set in {self.root}. {self.how_to_get}")


class SplitDataset(BatchDataset):
    """One subset of a stored split, with a sample for each row of its file."""

    def __init__(
        self,
        root: StrPath | None = None,
        split: str = "train",
        scheme: str | None = None,
        transform: Callable[[Sample], Sample] | None = None,
        download: bool = False,
    ) -> None:
        super().__init__(root, subset_name(split), transform)
        store = self.open(scheme, download)
        self.scheme = store.find_split(scheme)[0]
        table = mapped_subset(store, self.scheme, self.split)
        self._ids = np.array(table["id"].cast(pa.binary()).to_pylist(), bytes)
        #: False for a kit's test subset, whose samples have only their inputs.
        self.has_answers = not (store.manifest.kit and self.split == "test")
        self.load(table)

    def load(self, table: pa.Table) -> None:
        """Keep the arrays that `fetch` needs."""
        raise NotImplementedError

    def ids_at(self, indices: Array) -> list[str]:
        return list(map(bytes.decode, self._ids.take(indices).tolist()))

    def __len__(self) -> int:
        return len(self._ids)


class LazySamples(UserList[Sample]):
    """A list of samples that makes them only when something other than `collate` looks at it."""

    dataset: BatchDataset
    indices: Sequence[int]

    @classmethod
    def of(cls, dataset: BatchDataset, indices: Sequence[int]) -> LazySamples:
        samples = cls.__new__(cls)
        samples.dataset, samples.indices = dataset, indices
        return samples

    @cached_property
    def data(self) -> list[Sample]:  # type: ignore[override]
        batch = self.dataset.batch(self.indices)
        return [dict(zip(batch, values, strict=True)) for values in zip(*batch.values(), strict=True)]

    def __iter__(self) -> Any:
        return iter(self.data)

    def __reduce__(self) -> tuple[type, tuple[Iterable[Sample]]]:
        return list, (self.data,)

    def __copy__(self) -> list[Sample]:  # type: ignore[override]
        return list(self.data)


class _PipedBatch(dict[str, Any]):
    """A batch that leaves a worker through its pipe. Shared memory costs a handshake for every tensor."""

    def __reduce__(self) -> tuple[Any, ...]:
        arrays = {
            name: value.numpy()
            for name, value in self.items()
            if isinstance(value, torch.Tensor) and value.dtype in _PIPED_TYPES and value.nbytes <= _PIPED_BYTES
        }
        return _as_tensors, ({name: None if name in arrays else value for name, value in self.items()}, arrays)


def _as_tensors(batch: Sample, arrays: dict[str, Array]) -> Sample:
    for name, array in arrays.items():
        batch[name] = torch.from_numpy(array)
    return batch
