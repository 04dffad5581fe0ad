"""One radar's bytes to frames. Where the bytes are cut into chunks never changes the result."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from berthdata.arrays import Array
from rbad_tools.captures import counters, packets
from rbad_tools.captures.counters import count_ticks
from rbad_tools.captures.packets import CHIPS, MAGIC, decode_points, find_packets

_REASONS = {
    packets.DAMAGED: "damaged packet",
    packets.CUT_OFF: "packet cut off by the end of the capture",
    packets.UNSUPPORTED: "damaged packet",  # unless all are, which `unsupported` tells
}
# Ticks from the frame before a restart to the one after it: enough to end all tracks.
_RESTART_GAP = 200
# If only junk follows an odd counter, stop waiting for packets to bear it out.
_MOST_HELD = 4 * packets.LARGEST_PACKET


@dataclass(frozen=True)
class RadarFrames:
    """A row for each packet, and their points end to end."""

    #: Frame periods since the radar's start.
    tick: Array
    counter: Array
    counts: Array
    in_steps: Array
    raw_points: Array

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def before(self, tick: int | None) -> Self:
        if tick is None:
            return self
        rows = np.searchsorted(self.tick, tick)
        points = self.raw_points[: self.counts[:rows].sum()]
        return type(self)(self.tick[:rows], self.counter[:rows], self.counts[:rows], self.in_steps[:rows], points)

    def points(self, doppler_step: float) -> Array:
        """x, y, z, velocity and SNR."""
        points = self.raw_points.copy()
        points[np.repeat(self.in_steps, self.counts), 3] *= doppler_step
        return points


class PacketStream:
    def __init__(self) -> None:
        self.chip: str | None = None
        self.dropped: Counter[str] = Counter()
        #: Bytes that belong to no packet, such as the rest of one that began before the capture.
        self.stray_bytes = 0
        #: The platform word and SDK of a packet that was not understood.
        self.unsupported: tuple[int, int] | None = None
        self._held = b""
        self._in_dropped_packet = False
        self._states = np.zeros(1, counters.STATE)

    @property
    def packets(self) -> int:
        return int(self._states["packets"][0])

    @property
    def restarts(self) -> int:
        return int(self._states["restarts"][0])

    @property
    def first_restart(self) -> int | None:
        """The tick of the first frame whose true time is unknown."""
        return int(self._states["first_restart"][0]) or None

    def feed(self, chunk: bytes, is_last: bool = False) -> RadarFrames:
        """The frames that these bytes complete."""
        data = np.frombuffer(self._held + chunk, np.uint8)
        found = find_packets(data, is_last)
        whole = np.flatnonzero(found["status"] == packets.WHOLE)
        ticks = self._ticks(found, whole, is_last or len(self._held) > _MOST_HELD)
        if len(ticks) < len(whole):
            undecided, whole = whole[len(ticks)], whole[: len(ticks)]
        else:
            undecided = len(found) - (not is_last and len(found) > 0 and found["status"][-1] == packets.CUT_OFF)
        decided = found[:undecided]
        if undecided < len(found):
            used = found["start"][undecided]
        else:
            last_end = decided["end"][-1] if len(decided) and decided["status"][-1] == packets.WHOLE else 0
            used = len(data) if is_last else max(len(data) - len(MAGIC) + 1, last_end)
        self._held = data[used:].tobytes()
        self._count(decided, int(used))
        kept = found[whole[ticks >= 0]]
        self.dropped["frame counter out of order"] += len(whole) - len(kept)
        if len(kept) and not self.chip:
            self.chip = CHIPS[int(kept["platform"][0])]
        return RadarFrames(
            ticks[ticks >= 0], kept["counter"], kept["points"], kept["sdk"] < 3, decode_points(data, kept)
        )

    def _ticks(self, found: Array, whole: Array, cannot_wait: bool) -> Array:
        state, had_packets = self._states[0], self.packets > 0
        ticks = count_ticks(found["counter"][whole], found["subframe"][whole], self._states, _RESTART_GAP, cannot_wait)
        if self.packets and not had_packets:
            # Packets that are dropped at the very start shift nothing either.
            lost = self.dropped.total() + whole[np.argmax(ticks >= 0)]
            ticks[ticks >= 0] += lost
            state["tick"] += lost
            state["first_restart"] += lost * (state["first_restart"] > 0)
        return ticks

    def _count(self, decided: Array, used: int) -> None:
        for status, total in enumerate(np.bincount(decided["status"]).tolist()):
            if status != packets.WHOLE and total:
                self.dropped[_REASONS[status]] += total
        for packet in decided[decided["status"] == packets.UNSUPPORTED][:1]:
            self.unsupported = int(packet["platform"]), int(packet["sdk"])
        # A dropped packet runs to the next magic word.
        next_starts = np.append(decided["start"], used)
        is_whole = decided["status"] == packets.WHOLE
        self.stray_bytes += int((next_starts[1:] - decided["end"])[is_whole].sum())
        self.stray_bytes += 0 if self._in_dropped_packet else int(next_starts[0])
        self._in_dropped_packet = not is_whole[-1] if len(decided) else self._in_dropped_packet
