"""The test subset as a kit asks it. It follows from the split alone, so an organiser has no key to keep."""

import hashlib
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from berthdata.arrays import group_codes, with_columns
from berthdata.store.manifest import SplitRecord

#: Kit ids start with this.
PREFIX = "kit"
#: The column that says which asked rows count. The others only hide which do.
SCORED = "scored"


@dataclass(frozen=True)
class Aliases:
    """Names that only one who has the test answers can make or undo."""

    key: bytes

    @classmethod
    def of(cls, split: SplitRecord) -> "Aliases":
        return cls(bytes.fromhex(split.fingerprints["test"]))

    def __call__(self, column: pa.Array | pa.ChunkedArray) -> pa.Array:
        names, codes = group_codes(column)
        hidden = [PREFIX + hashlib.blake2b(name.encode(), key=self.key, digest_size=8).hexdigest() for name in names]
        return pa.array(hidden, pa.string()).take(codes)


def hidden(test: pa.Table, unit: str, aliases: Aliases) -> pa.Table:
    """With aliases for ids and units, in an order that says nothing, and all scored."""
    renamed = with_columns(test, {name: aliases(test[name]) for name in ("id", unit)})
    return renamed.append_column(SCORED, pa.array(np.ones(test.num_rows, bool))).sort_by("id")
