"""Writing an HDF5 file so that a full disk is an ordinary error."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py


@contextmanager
def new_hdf5(path: Path) -> Iterator[h5py.File]:
    with _PatientFile(path, "w+") as stream:
        try:
            # A group's attributes are limited to 64 kB unless their order is tracked.
            with h5py.File(stream, "w", track_order=True) as file:
                yield file
        finally:
            if stream.fault:
                raise OSError(stream.fault.errno, stream.fault.strerror, str(path))


class _PatientFile(io.FileIO):
    """Keeps a failed write for later. HDF5 writes while it frees objects, where an error is lost or crashes it."""

    fault: OSError | None = None

    def write(self, content: Any) -> int:
        rest = view = memoryview(content).cast("B")
        try:
            while rest and not self.fault:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.fault = error
        return len(view)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.fault = self.fault or error
            return 0
