"""Tables too large for memory, as memory-mapped arrays that all of a DataLoader's workers share.

The files are only a cache: deleting them loses nothing.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from berthdata import __version__
from berthdata.arrays import Array
from berthdata.store.atomic import WORK, atomic_file
from berthdata.store.fingerprints import digest
from berthdata.store.folder import Store


class MappedArray:
    """`rows` has one item for each row of `tables[0]`. `chunks` makes them in order, if they are not on disk yet."""

    def __init__(
        self, store: Store, tables: Sequence[str], dtype: np.dtype[Any], chunks: Callable[[], Iterable[Array]]
    ) -> None:
        files = [store.manifest.files[name] for table in tables for name in store.manifest.table_files(table)]
        folder = store.root.resolve() / WORK / "mapped"
        self._path: Path | None = folder / f"{tables[0]}.{digest([__version__, str(dtype), files])[:16]}.rows"
        self._dtype = dtype
        size = store.manifest.tables[tables[0]] * dtype.itemsize
        if size and self._path.is_file() and self._path.stat().st_size == size:
            return
        with suppress(OSError):
            if size:
                for stale in set(folder.glob(f"{tables[0]}.*.rows")) - {self._path}:
                    stale.unlink(missing_ok=True)
                with atomic_file(self._path) as temporary, temporary.open("wb") as file:
                    file.writelines(chunk.tobytes() for chunk in chunks())
                return
        # A read-only data set is served from memory.
        self._path, self.rows = None, np.concatenate([np.empty(0, dtype), *chunks()])

    @cached_property
    def rows(self) -> Array:
        return np.asarray(np.memmap(str(self._path), self._dtype, "r"))

    def __getstate__(self) -> dict[str, Any]:
        """A spawned worker maps the file itself."""
        return {name: value for name, value in vars(self).items() if name != "rows" or not self._path}
