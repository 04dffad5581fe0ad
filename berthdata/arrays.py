"""Between Arrow columns, NumPy arrays and compiled loops."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

TIME = pa.timestamp("us", "UTC")
Array: TypeAlias = npt.NDArray[Any]
_Function = TypeVar("_Function", bound=Callable[..., Any])


def compiled(function: _Function) -> _Function:
    """Compile a loop with numba: cached on disk, and free of the GIL so that threads share the cores."""
    import numba

    return cast(_Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inlined(function: _Function) -> _Function:
    """A helper of compiled loops that is too small to be worth a call."""
    import numba

    return cast(_Function, numba.njit(inline="always", error_model="numpy")(function))


def as_array(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if isinstance(column, pa.Array):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def as_numpy(column: pa.Array | pa.ChunkedArray) -> Array:
    """Null numbers become NaN."""
    array = as_array(column)
    # `to_numpy` imports pandas, which takes longer than opening a Dataset.
    if len(array) and not array.null_count and (pa.types.is_integer(array.type) or pa.types.is_floating(array.type)):
        return np.from_dlpack(array)
    return cast(Array, array.to_numpy(zero_copy_only=False))


def as_column(values: Array) -> pa.Array:
    """NaN becomes null."""
    return pa.array(values, from_pandas=True)


def as_rows(column: pa.Array | pa.ChunkedArray) -> Array:
    """A column of numbers, or of lists that are all as long, with a row for each cell."""
    if not pa.types.is_list(column.type):
        return as_numpy(column)
    values, offsets = ragged_arrays(column)
    return values.reshape(len(column), offsets[-1] // max(len(column), 1), *values.shape[1:])


def rows_column(rows: Array) -> pa.Array:
    """The inverse of `as_rows`, for lists."""
    return ragged_column(rows.reshape(-1, *rows.shape[2:]), np.arange(len(rows) + 1) * rows.shape[1])


def as_micros(column: pa.Array | pa.ChunkedArray) -> Array:
    """Times as microseconds since 1970; with nulls, as floats with NaN."""
    return as_numpy(column.cast(TIME, safe=False).cast(pa.int64()))


def time_column(micros: Array) -> pa.Array:
    return pa.array(micros, pa.int64()).cast(TIME)


def text_column(codes: Array, names: Sequence[str]) -> pa.Array:
    """`names[code]` for each code, and null for a negative one, without making each string."""
    missing = codes < 0
    indices = pa.array(codes.astype(np.int32), mask=missing if missing.any() else None)
    return pa.DictionaryArray.from_arrays(indices, pa.array(names, pa.string()))


def as_matrix(table: pa.Table, names: Sequence[str], dtype: npt.DTypeLike = np.float32) -> Array:
    matrix = np.empty((len(names), table.num_rows), dtype)
    for row, name in zip(matrix, names, strict=True):
        row[:] = as_numpy(table[name])
    return np.ascontiguousarray(matrix.T)


def with_columns(table: pa.Table, columns: Mapping[str, Any]) -> pa.Table:
    """With these in place of its own columns of the same names."""
    return pa.table({name: columns.get(name, table[name]) for name in table.column_names})


def group_codes(column: pa.Array | pa.ChunkedArray) -> tuple[list[str], Array]:
    """The distinct values as sorted text, and each row's position among them."""
    encoded = as_array(column.cast(pa.string())).dictionary_encode()
    order = as_numpy(pc.sort_indices(encoded.dictionary))
    return encoded.dictionary.take(order).to_pylist(), np.argsort(order)[as_numpy(encoded.indices)]


def run_starts(*keys: Array) -> Array:
    """Which rows of sorted keys differ from the row before."""
    starts = np.zeros(len(keys[0]), bool)
    starts[:1] = True
    for key in keys:
        starts[1:] |= key[1:] != key[:-1]
    return starts


def offsets_of(counts: Array) -> Array:
    return np.concatenate([[0], np.cumsum(counts)]).astype(np.int64)


def ragged_column(values: Array, offsets: Array) -> pa.Array:
    """A list column whose row i is `values[offsets[i]:offsets[i + 1]]`."""
    items = pa.array(values.reshape(-1))
    for width in values.shape[:0:-1]:
        items = pa.FixedSizeListArray.from_arrays(items, width)
    return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), items)


def ragged_arrays(column: pa.Array | pa.ChunkedArray) -> tuple[Array, Array]:
    """The inverse of `ragged_column`, without a copy where the column is in one piece."""
    lists = as_array(column)
    items, shape = lists.flatten(), [-1]
    while pa.types.is_nested(items.type):
        if not pa.types.is_fixed_size_list(items.type):  # as they come back from a DataFrame
            items = items.cast(pa.list_(items.type.value_type, len(items[0]) if len(items) else 1))
        shape.append(items.type.list_size)
        items = items.flatten()
    offsets = as_numpy(lists.offsets).astype(np.int64)
    return as_numpy(items).reshape(shape), offsets - offsets[0]
