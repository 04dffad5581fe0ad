"""Taking out rows whose position is plainly far away, before the cost of parsing them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from berthdata.arrays import Array, as_numpy


@dataclass(frozen=True)
class Sieve:
    """A row goes only if its columns `lon` and `lat` are valid degrees and lie in none of the boxes.

    Rows in any doubt stay, so a sieve changes the time that reading takes and nothing else.
    """

    #: Rows of west, south, east, north.
    boxes: Array

    def lines(self, chunk: bytearray, delimiter: str, positions: Mapping[str, int]) -> tuple[bytearray, Array, int]:
        """The lines that stay, their numbers from 0, and the number of all lines. `chunk` is overwritten."""
        from berthdata.tabular.sieve_loops import keep_lines

        size = len(chunk)
        chunk += b"\n" * (not chunk.endswith(b"\n")) + bytes(16)
        data = np.frombuffer(chunk, np.uint8)
        words = data[: len(data) // 8 * 8].view(np.uint64)
        end, numbers, total = keep_lines(
            data, words, size, ord(delimiter), positions["lon"], positions["lat"], self.boxes
        )
        return chunk[:end], numbers, total

    def rows(self, columns: Mapping[str, pa.Array]) -> Array | None:
        """Which rows of typed columns stay; None if they are not numbers."""
        if not all(pa.types.is_floating(columns[name].type) for name in ("lon", "lat")):
            return None
        lon, lat = as_numpy(columns["lon"]), as_numpy(columns["lat"])
        stays = ~((np.abs(lon) <= 180) & (np.abs(lat) <= 90))
        for west, south, east, north in self.boxes:
            stays |= (west <= lon) & (lon <= east) & (south <= lat) & (lat <= north)
        return stays
