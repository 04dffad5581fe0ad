"""Single files that users ask for with --out."""

from collections.abc import Collection
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv
import pyarrow.parquet as pq

from berthdata.errors import InputError
from berthdata.store.atomic import atomic_file
from berthdata.store.folder import MANIFEST, Store, StrPath


def file_target(out: StrPath, suffixes: Collection[str], store: Store) -> Path:
    """Checked before the work is done."""
    target = Path(out).expanduser()
    if target.suffix.lower() not in suffixes or target.is_dir():
        raise InputError(f"{target} cannot be written. Give a file that ends in {' or '.join(suffixes)}.")
    if target.resolve() in {(store.root / name).resolve() for name in (MANIFEST, *store.manifest.files)}:
        raise InputError(f"{target} is part of the data set. Give another --out.")
    return target


def table_target(out: StrPath | None, store: Store) -> Path | None:
    return None if out is None else file_target(out, (".csv", ".parquet"), store)


def write_table(table: pa.Table, target: Path | None) -> pa.Table:
    """Returns the table, and writes nothing with no target."""
    if target:
        with atomic_file(target) as temporary:
            if target.suffix.lower() == ".parquet":
                pq.write_table(table, temporary)
            else:
                arrow_csv.write_csv(pa.table(list(map(_inert, table.columns)), table.column_names), temporary)
    return table


def _inert(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A spreadsheet would run a name that starts like a formula."""
    if pa.types.is_string(column.type) and not pc.all(pc.utf8_is_alnum(pc.utf8_slice_codeunits(column, 0, 1))).as_py():
        return pc.replace_substring_regex(column, r"^([=+\-@\t\r])", r"'\1")
    return column
