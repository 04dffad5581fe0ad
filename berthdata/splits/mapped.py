"""Subsets as memory-mapped Arrow files.

Decoding R-BAD's points from Parquet takes a third of a second and 100 MB in every process. A mapped copy
opens at once, and all processes share its pages. It is only a cache: deleting it loses nothing.
"""

from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from berthdata.splits.files import read_subset_file, subset_path
from berthdata.store.atomic import WORK, atomic_file
from berthdata.store.folder import Store
from berthdata.store.tables import reading

_MOST_ROWS_IN_ADVANCE = 1_000_000


def mapped_subset(store: Store, scheme: str | None, subset: str) -> pa.Table:
    """A subset whose columns are each in one piece. Writes the copy if it is missing or out of date."""
    path = subset_path(store, scheme, subset)
    copy = store.root / WORK / "mapped" / path.parent.name / f"{path.stem}.arrow"
    with reading(path):
        status = path.stat()
    stamp = {b"copy of": f"{store.find_split(scheme)[1].fingerprint} {status.st_size} {status.st_mtime_ns}".encode()}
    with suppress(OSError, pa.ArrowException):
        if (table := _map(copy)).schema.metadata == stamp:
            return table
    table = read_subset_file(path).combine_chunks().replace_schema_metadata(stamp)
    with suppress(OSError):  # a read-only data set is served from memory
        with atomic_file(copy) as temporary, pa.ipc.new_file(str(temporary), table.schema) as writer:
            writer.write_table(table)
        return _map(copy)
    return table


def _map(path: Path) -> pa.Table:
    with pa.memory_map(str(path)) as file:
        return pa.ipc.open_file(file).read_all()


def map_in_advance(store: Store, scheme: str) -> None:
    """So that even the first Dataset opens at once; unless the copy would set the memory that a build needs."""
    record = store.find_split(scheme)[1]
    if record.formats and record.rows["train"] <= _MOST_ROWS_IN_ADVANCE:
        mapped_subset(store, scheme, "train")
