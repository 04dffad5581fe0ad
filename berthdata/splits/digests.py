"""The fingerprint of a subset's content."""

import hashlib
from collections import defaultdict
from typing import Any

import numpy as np
import pyarrow as pa

from berthdata.arrays import as_array
from berthdata.splits.hdf5 import plain_arrays
from berthdata.store.fingerprints import digest


class ContentDigest:
    """Of a table's values, whichever format they were stored in and however they are cut into parts."""

    def __init__(self) -> None:
        self._columns: defaultdict[str, Any] = defaultdict(hashlib.sha256)

    def add(self, table: pa.Table) -> None:
        for name, column in zip(table.column_names, table.columns, strict=True):
            if pa.types.is_string(column.type):
                column = as_array(column).view(pa.binary())
                offsets = np.frombuffer(column.buffers()[1] or bytes(4), np.int32, len(column) + 1, 4 * column.offset)
                self._columns[name].update((column.buffers()[2] or pa.py_buffer(b""))[offsets[0] : offsets[-1]])
                self._columns[f"{name}_offsets"].update(np.diff(offsets))
                continue
            for part, array in plain_arrays(name, column).items():
                self._columns[part].update((array if part == name else np.diff(array)).tobytes())

    def __str__(self) -> str:
        return digest([column.hexdigest() for column in self._columns.values()])


def content_digest(table: pa.Table) -> str:
    whole = ContentDigest()
    whole.add(table)
    return str(whole)
