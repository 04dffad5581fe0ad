"""Parquet files of the store."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from berthdata.arrays import Array, ragged_arrays
from berthdata.errors import InputError, NotFoundError
from berthdata.parallel import map_jobs
from berthdata.store.atomic import inside
from berthdata.store.folder import MANIFEST, StrPath, info

# Small enough that the row groups of a point column decode in cache, on all cores.
_ROW_GROUP_BYTES = 4 << 20


def write_parquet(table: pa.Table, path: Path) -> None:
    rows = max(1, _ROW_GROUP_BYTES * table.num_rows // max(table.nbytes, 1))
    pq.write_table(table, path, row_group_size=rows, write_page_checksum=True)


def open_parquet(path: Path, metadata: pq.FileMetaData | None = None) -> pq.ParquetFile:
    return pq.ParquetFile(path, metadata=metadata, page_checksum_verification=True)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn a failure to read one of the store's files into advice."""
    try:
        yield
    except (OSError, KeyError, pa.ArrowException) as error:
        raise InputError(
            f"{path} is missing or damaged ({error}). `berthdata verify` lists such files, "
            "and `berthdata build` writes them again."
        ) from error


def read_parquet(path: Path, columns: Sequence[str] | None = None) -> pa.Table:
    with reading(path), open_parquet(path) as file:
        return file.read(columns)


def read_ragged_parquet(path: Path, column: str) -> tuple[Array, Array]:
    """Decode row groups on all cores, each straight into its place, so the column is never held twice."""
    with open_parquet(path) as file:
        metadata = file.metadata
        leaf = [file.schema.column(i).path.partition(".")[0] for i in range(len(file.schema))].index(column)
        no_items, _ = ragged_arrays(pa.array([], file.schema_arrow.field(column).type))
    groups = range(metadata.num_row_groups)
    # An empty list takes one slot, so these are upper bounds.
    width = math.prod(no_items.shape[1:])
    starts = np.cumsum([0, *(metadata.row_group(group).column(leaf).num_values // width for group in groups)])
    items = np.empty((starts[-1], *no_items.shape[1:]), no_items.dtype)

    def decode(group: int) -> Array:
        with open_parquet(path, metadata) as file:
            values, offsets = ragged_arrays(file.read_row_group(group, [column], use_threads=False)[column])
        items[starts[group] : starts[group] + len(values)] = values
        return offsets

    offsets = map_jobs(decode, groups)
    spare = [np.arange(start + ends[-1], stop) for start, stop, ends in zip(starts, starts[1:], offsets, strict=False)]
    if any(map(len, spare)):
        items = np.delete(items, np.concatenate(spare), axis=0)
    return items, np.concatenate([[0], *map(np.diff, offsets)]).cumsum()


def read_parts(paths: Sequence[Path], columns: Sequence[str] | None = None) -> pa.Table:
    return pa.concat_tables([read_parquet(path, columns) for path in paths])


def load_table(root: StrPath, name: str, columns: Sequence[str] | None = None) -> pa.Table:
    """One of a data set's tables, such as `labelled` or `voyages`."""
    store = info(root)
    if name not in store.manifest.tables:
        raise NotFoundError(f"{store.root} has no table {name!r}; it has {', '.join(store.manifest.tables)}.")
    return read_parts([inside(store.root, file, MANIFEST) for file in store.manifest.table_files(name)], columns)
