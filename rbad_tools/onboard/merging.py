"""Radars' bytes, as they arrive, to whole sequences: the same ones that a build makes of their recording."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from berthdata.text import numbered
from rbad_tools.captures.config import RadarConfig
from rbad_tools.captures.stream import PacketStream
from rbad_tools.curation.alignment import Timeline
from rbad_tools.curation.frames import Frames, RadarPart
from rbad_tools.recordings.logged import AFTER_RESTART
from rbad_tools.settings import RadarSettings

# A sequence waits this long for a radar that has fallen silent.
PATIENCE_NS = 10**9


@dataclass
class _Feed:
    config: RadarConfig
    stream: PacketStream = field(default_factory=PacketStream)
    start_ns: int | None = None
    #: When its last frame came.
    heard_ns: int = 0
    #: The first MRF that it may still add to.
    reached: int = 0
    has_ended: bool = False
    waiting: list[RadarPart] = field(default_factory=list)


class Merger:
    def __init__(self, configs: Sequence[RadarConfig], settings: RadarSettings, say: Callable[[str], object]) -> None:
        self._feeds = [_Feed(config) for config in configs]
        self._settings, self._say = settings, say
        self._timeline: Timeline | None = None
        self._given = 0

    def feed(self, number: int, data: bytes, time_ns: int, is_last: bool = False) -> None:
        feed = self._feeds[number]
        if feed.has_ended or (feed.start_ns is None and not data):
            feed.has_ended = True
            return
        if feed.start_ns is None:
            feed.start_ns = time_ns
        if self._timeline is None:
            self._timeline = Timeline.of([time_ns], [other.config.period_ns for other in self._feeds])
            for other in self._feeds:
                other.heard_ns = time_ns
        frames = feed.stream.feed(data, is_last)
        feed.has_ended = is_last
        if feed.stream.restarts and len(self._feeds) > 1:
            frames, feed.has_ended = frames.before(feed.stream.first_restart), True
            self._say(f"Radar {number + 1} is left out from here on: each {AFTER_RESTART}.")
        part = self._timeline.place("", frames, feed.start_ns, feed.config, self._settings.tolerance_ms)
        if len(part.frame):
            feed.heard_ns, feed.reached = time_ns, int(part.frame[-1]) + 1
            feed.stream.dropped["packet that came after its sequence was printed"] += int(
                (part.frame < self._given).sum()
            )
            feed.waiting.append(part.where(part.frame >= self._given))

    def sequences(self, now_ns: int) -> Iterator[tuple[Frames, bool]]:
        """Each MRS that every radar has passed, and whether the recording ends with it."""
        if self._timeline is None:
            return
        length = self._settings.mrs_frames
        running = [feed for feed in self._feeds if not feed.has_ended]
        awake = [feed for feed in running if now_ns - feed.heard_ns < PATIENCE_NS + feed.config.period_ns]
        furthest = max(feed.reached for feed in self._feeds)
        end = min((feed.reached for feed in awake), default=furthest) // length * length if running else furthest
        if end <= self._given:
            return
        chips = [feed for feed in self._feeds if feed.stream.chip]
        parts = []
        for name, feed in zip(numbered(str(feed.stream.chip) for feed in chips), chips, strict=True):
            if feed.waiting:
                columns = zip(
                    *([part.frame, part.time, part.counts, part.points] for part in feed.waiting), strict=True
                )
                whole = RadarPart(name, *map(np.concatenate, columns))
                parts.append(whole.where(whole.frame < end))
                feed.waiting = [whole.where(whole.frame >= end)]
        self._given = end
        frames = self._timeline.merge(parts)
        for first, stop in frames.sequence_bounds(length):
            yield frames.between(first, stop), not running and stop >= furthest

    def account(self) -> Iterator[str]:
        for number, feed in enumerate(self._feeds, 1):
            dropped = "".join(f"; {total:,} dropped: {reason}" for reason, total in (+feed.stream.dropped).items())
            yield f"Radar {number} ({feed.stream.chip or 'no packets'}): {feed.stream.packets:,} frames{dropped}."

    @property
    def has_frames(self) -> bool:
        return any(feed.stream.packets for feed in self._feeds)

    @property
    def has_ended(self) -> bool:
        return all(feed.has_ended for feed in self._feeds)
