"""What inspection found in a recording."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa

from berthdata.arrays import Array
from berthdata.text import count, some

NO_VIDEO = "there is none"
FINDING_COLUMNS = pa.schema(
    [
        *((name, pa.string()) for name in ("recording", "part", "action", "reason")),
        ("count", pa.int64()),
        ("where", pa.string()),
    ]
)


@dataclass(frozen=True)
class Finding:
    #: A radar, "video", "frames" or "recording".
    part: str
    action: Literal["excluded", "trimmed", "noted"]
    reason: str
    count: int | None = None
    where: str = ""

    def __str__(self) -> str:
        amount = "" if self.count is None else f" ({self.count:,})"
        return f"{self.part} {self.action}: {self.reason}{amount}{f', {self.where}' * bool(self.where)}"


def spans(numbers: Array) -> str:
    """Rising whole numbers as "3 to 7, 12"."""
    breaks = np.flatnonzero(np.diff(numbers) > 1)
    firsts, lasts = numbers[np.append(0, breaks + 1)], numbers[np.append(breaks, -1)]
    return some((f"{a} to {b}" if a < b else a for a, b in zip(firsts, lasts, strict=True)), len(firsts))


def dropped_frames(part: str, positions: Array, names: Array, unit: str = "frame") -> list[Finding]:
    """The holes in rising `positions`, each placed by the name of the frame before it."""
    steps = np.diff(positions)
    before = np.flatnonzero(steps > 1)
    if not len(before):
        return []
    where = f"in {count(len(before), 'gap')} after {unit} {some(names[before], len(before))}"
    return [Finding(part, "noted", "dropped frames", int((steps[before] - 1).sum()), where)]
