"""Parquet files of the store."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from berthdata.errors import InputError, NotFoundError
from berthdata.store.atomic import inside
from berthdata.store.folder import MANIFEST, Store, StrPath, info

# By bytes and not by rows, since one row may hold thousands of points.
_ROW_GROUP_BYTES = 16 << 20


def write_parquet(table: pa.Table, path: Path) -> None:
    with parquet_writer(path) as append:
        append(table)


@contextmanager
def parquet_writer(path: Path) -> Iterator[Callable[[pa.Table], None]]:
    writers: list[pq.ParquetWriter] = []

    def append(table: pa.Table) -> None:
        if not writers:
            # Dictionary columns are only a fast way to write text. With no Arrow schema, they read back as text.
            is_plain = not any(map(pa.types.is_dictionary, table.schema.types))
            # Measurements rarely repeat, so a dictionary of them costs a third of the time and saves little.
            repeating = [
                field.name for field in table.schema if not pa.types.is_floating(field.type) and field.name != "id"
            ]
            options = {"write_page_checksum": True, "store_schema": is_plain, "use_dictionary": repeating}
            writers.append(stack.enter_context(pq.ParquetWriter(path, table.schema, **options)))
        if table.num_rows:
            writers[0].write_table(table, max(1, _ROW_GROUP_BYTES * table.num_rows // max(table.nbytes, 1)))

    with ExitStack() as stack:
        yield append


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
    with reading(path), pq.ParquetFile(path, page_checksum_verification=True) as file:
        return file.read(columns)


def read_parts(paths: Sequence[Path], columns: Sequence[str] | None = None) -> pa.Table:
    return pa.concat_tables([read_parquet(path, columns) for path in paths])


def table_paths(store: Store, name: str) -> list[Path]:
    if name not in store.manifest.tables:
        raise NotFoundError(f"{store.root} has no table {name!r}; it has {', '.join(store.manifest.tables)}.")
    return [inside(store.root, file, MANIFEST) for file in store.manifest.table_files(name)]


def read_group(store: Store, name: str, column: str, group: str, columns: Sequence[str] | None = None) -> pa.Table:
    """The rows of one recording, berthing or voyage, from only the parts that can hold them."""
    parts = [path for path, low, high in index_groups(store, name, column) if low <= group <= high]
    wanted = columns and [column, *columns]
    table = read_parts(parts, wanted) if parts else read_parquet(table_paths(store, name)[0], wanted)[:0]
    return table.filter(pc.equal(table[column], group))


def index_groups(store: Store, name: str, column: str) -> list[tuple[Path, str, str]]:
    """Each part that has rows, with the least and greatest of a text column."""
    return _index(tuple(table_paths(store, name)), column, store.manifest.build_key)


@lru_cache(16)
def _index(paths: tuple[Path, ...], column: str, build: str) -> list[tuple[Path, str, str]]:
    found = []
    for path in paths:
        with reading(path):
            metadata = pq.read_metadata(path)
        place = [metadata.schema.column(at).path for at in range(metadata.num_columns)].index(column)
        ranges = [metadata.row_group(at).column(place).statistics for at in range(metadata.num_row_groups)]
        found += [(path, min(own.min for own in ranges), max(own.max for own in ranges))] if ranges else []
    return found


def load_table(root: StrPath, name: str, columns: Sequence[str] | None = None) -> pa.Table:
    """One of a data set's tables, such as `labelled` or `voyages`."""
    return read_parts(table_paths(info(root), name), columns)
