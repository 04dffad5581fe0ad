"""A simulated scene as an onboard logger writes it, with the faults of a real one."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from rbad_tools.naming import stamped
from rbad_tools.simulator.radars import CHIPS, by_frame, packet

PERIOD_NS = 50_000_000
_LOST_BYTES_PER_PACKET = 0.002


def write_captures(
    path_of: Callable[[str], Path], detections: pd.DataFrame, frames: int, start_ns: int, random: np.random.Generator
) -> pd.DataFrame:
    """Write a subfolder per radar, and return the truth: `detections` with `counter` and `lost`.

    The first radar starts at frame 0 and the others up to half a second later, each up to 20 ms off the frame's time.
    Captures start and end inside a packet, and now and then lose bytes.
    """
    truth = detections.assign(counter=0, lost=False)
    for number, chip in enumerate(CHIPS):
        first = int(random.integers(10)) * bool(number)
        counters = int(random.integers(1, 50_000)) + np.arange(frames)
        packets = [
            packet(chip, counter, points, random.bytes(31))
            for counter, points in zip(counters.tolist(), by_frame(detections, chip, frames), strict=True)
        ]
        is_lost = (random.random(frames) < _LOST_BYTES_PER_PACKET) & (np.arange(frames) > first + 2)
        for frame in np.flatnonzero(is_lost):
            at, size = random.integers(8, len(packets[frame]) - 8), random.integers(1, 8)
            packets[frame] = packets[frame][:at] + packets[frame][at + size :]
        is_lost[:first] = True
        folder = stamped(chip.name, start_ns + first * PERIOD_NS + int(random.uniform(-20e6, 20e6)))
        path_of(f"{folder}/{chip.name}.bin").write_bytes(b"".join([packets[0][20:], *packets[first:], packets[0][:30]]))
        path_of(f"{folder}/{chip.name}.cfg").write_text(chip.cfg)
        own = truth["radar"] == chip.name
        truth.loc[own, "counter"], truth.loc[own, "lost"] = counters[truth["frame"][own]], is_lost[truth["frame"][own]]
    return truth
