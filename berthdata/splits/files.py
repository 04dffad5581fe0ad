"""Reading and writing the files of a split."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from berthdata.errors import InputError, NotFoundError
from berthdata.splits.hdf5 import hdf5_writer, read_hdf5
from berthdata.store.atomic import inside
from berthdata.store.folder import MANIFEST, Store, StrPath, info
from berthdata.store.manifest import SUBSETS, split_file
from berthdata.store.tables import parquet_writer, read_parquet, reading

#: Each opens a file, and gives a function that appends a table to it.
WRITERS = {"parquet": parquet_writer, "hdf5": hdf5_writer}


def subset_name(subset: str) -> str:
    name = {"validation": "val", "valid": "val"}.get(subset.lower(), subset.lower())
    if name not in SUBSETS:
        raise InputError(f"There is no subset {subset!r}. Give train, val or test as the split.")
    return name


def subset_path(store: Store, scheme: str | None, subset: str) -> Path:
    name, record = store.find_split(scheme)
    if not record.formats:
        raise NotFoundError(f"The split {name} of {store.root} has no samples. {record.no_samples}")
    paths = [inside(store.root, split_file(name, subset_name(subset), f), MANIFEST) for f in record.formats]
    return next(filter(Path.exists, paths), paths[0])


def read_subset_file(path: Path, columns: Sequence[str] | None = None) -> pa.Table:
    if path.suffix == ".parquet":
        return read_parquet(path, columns)
    with reading(path):
        return read_hdf5(path, columns)


def read_subset_parts(path: Path, columns: Sequence[str]) -> Iterator[pa.Table]:
    """A Parquet file comes in pieces of bounded size."""
    if path.suffix != ".parquet":
        yield read_subset_file(path, columns)
        return
    with reading(path), pq.ParquetFile(path, page_checksum_verification=True) as file:
        yield from (file.read_row_group(number, columns) for number in range(file.num_row_groups))


def read_split(
    root: StrPath, split: str = "train", scheme: str | None = None, columns: Sequence[str] | None = None
) -> pa.Table:
    """One subset of a stored split, the same from Parquet and from HDF5."""
    return read_subset_file(subset_path(info(root), scheme, split), columns)
