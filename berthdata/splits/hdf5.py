"""Tables as HDF5 files that h5py reads on its own: one data set per column."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np
import pyarrow as pa

from berthdata.arrays import Array, as_column, as_numpy, ragged_arrays, ragged_column
from berthdata.store.hdf5 import new_hdf5

_SCHEMA = "arrow_schema"
_CHUNK_ROWS = 16_384


def plain_arrays(name: str, column: pa.ChunkedArray) -> dict[str, Array]:
    """Null as NaN, a time as its integer, and a list column as its items end to end, with offsets."""
    if pa.types.is_list(column.type):
        values, offsets = ragged_arrays(column)
        return {name: values, f"{name}_offsets": offsets}
    return {name: as_numpy(column.cast(pa.int64()) if pa.types.is_timestamp(column.type) else column)}


@contextmanager
def hdf5_writer(path: Path) -> Iterator[Callable[[pa.Table], None]]:
    def append(table: pa.Table) -> None:
        file.attrs[_SCHEMA] = np.void(table.schema.serialize().to_pybytes())
        for column in table.column_names:
            for name, array in plain_arrays(column, table[column]).items():
                if name in file and array.dtype.kind == "f" != file[name].dtype.kind:  # the column's first null
                    array = np.append(file.pop(name)[()], array)
                if name not in file:
                    rows = max(min(len(array), _CHUNK_ROWS), 256)
                    kind, row_shape = h5py.string_dtype() if array.dtype == object else array.dtype, array.shape[1:]
                    file.create_dataset(
                        name, (0, *row_shape), kind, maxshape=(None, *row_shape), chunks=(rows, *row_shape)
                    )
                stored = file[name]
                if name != column and len(stored):
                    array = array[1:] + stored[-1]
                if len(array):
                    stored.resize(len(stored) + len(array), 0)
                    stored[-len(array) :] = array

    with new_hdf5(path) as file:
        yield append


def read_hdf5(path: Path, columns: Sequence[str] | None = None) -> pa.Table:
    with h5py.File(path, "r", locking=False) as file:
        schema = pa.ipc.read_schema(pa.py_buffer(file.attrs[_SCHEMA].tobytes()))
        fields = [schema.field(name) for name in columns or schema.names]
        arrays = []
        for field in fields:
            values = file[field.name][()]
            if pa.types.is_list(field.type):
                arrays.append(ragged_column(values, file[f"{field.name}_offsets"][()]).cast(field.type))
            else:
                column = as_column(values)
                arrays.append(
                    (column.cast(pa.int64()) if pa.types.is_timestamp(field.type) else column).cast(field.type)
                )
    return pa.table(arrays, schema=pa.schema(fields))
