"""TI captures that were logged together, into frames on one clock."""

from collections import Counter

import numpy as np

from berthdata.errors import InputError
from berthdata.inputs import InputFile
from berthdata.store.manifest import Step
from berthdata.text import clock_text, numbered
from rbad_tools.captures.reading import Capture, load_capture
from rbad_tools.curation.alignment import Timeline, align
from rbad_tools.curation.frames import Frames, RadarPart
from rbad_tools.findings import Finding
from rbad_tools.recordings.sources import Loaded, RadarFile, Source
from rbad_tools.settings import RadarSettings
from rbad_tools.video.containers import VideoIndex

AFTER_RESTART = "packet after the counter restarted, whose time is unknown"


def load_captures(source: Source, video: VideoIndex | None, settings: RadarSettings, cfg: InputFile | None) -> Loaded:
    findings, captures = [], []
    for radar in source.radars:
        try:
            captures.append((radar.start_ns or 0, capture := load_capture(radar.file, radar.configs, cfg)))
            fault = capture.fault
        except (InputError, PermissionError) as error:
            fault = str(error).rstrip(".")
        findings += [Finding(_label(radar), "excluded", fault)] if fault else []
    working = [(start, capture) for start, capture in captures if not capture.fault]
    if not working:
        raise InputError("; ".join(f"{finding.part}: {finding.reason}" for finding in findings) + ".")
    if source.radars[0].start_ns is None:
        findings.append(Finding("frames", "noted", "no name gives the start, so times count from 1970-01-01"))
    starts = [radar.start_ns or 0 for radar in source.radars]
    video_start = source.video_start_ns or min(starts)
    if video and source.video_start_ns is None:
        findings.append(
            Finding("video", "noted", "its name gives no start, so it is taken to start with the first radar")
        )
    timeline = Timeline.of(starts, [c.config.period_ns for _, c in captures], video_start if source.video else None)

    parts, dropped = [], sum((capture.stream.dropped for _, capture in captures), Counter[str]())
    for name, (start, capture) in zip(numbered(str(c.stream.chip) for _, c in working), working, strict=True):
        part, lost = _place(name, capture, start, timeline, settings, is_alone=len(working) == 1)
        parts.append(part)
        dropped += lost
        findings += [*capture.findings(name), *(Finding(name, "trimmed", why, total) for why, total in lost.items())]
    kept = sum(len(part.frame) for part in parts)
    if not kept:
        raise InputError("No radar frame lies within --tolerance-ms of a video frame.")
    frames = timeline.merge(parts)
    findings += [finding for part in parts for finding in _coverage(part, frames)]

    video_frame = np.full(len(frames.frame), -1)
    if video:
        seconds = (frames.time * 1000 - video_start) / 1e9
        video_frame = align(seconds, video.seconds, settings.tolerance_ms)
        start, capture = working[0]
        if len(working) == 1 and capture.stream.first_restart:
            restart_ns = start + (capture.stream.first_restart - 1) * capture.config.period_ns
            video_frame[frames.time * 1000 > restart_ns] = -1
    return Loaded(frames, video_frame, findings, [Step.counted("read packets", kept + dropped.total(), kept, dropped)])


def _label(radar: RadarFile) -> str:
    location = radar.file.location
    return location.name if radar.start_ns is None else f"{location.parent.name}/{location.name}"


def _place(
    name: str, capture: Capture, start_ns: int, timeline: Timeline, settings: RadarSettings, is_alone: bool
) -> tuple[RadarPart, Counter[str]]:
    """After a restart, a radar's frames would be merged with the wrong frames of the others."""
    timed = capture.frames if is_alone else capture.frames.before(capture.stream.first_restart)
    part = timeline.place(name, timed, start_ns, capture.config, settings.tolerance_ms)
    lost = {
        AFTER_RESTART: len(capture.frames.tick) - len(timed.tick),
        "packet further than the tolerance from any frame": len(timed.tick) - len(part.frame),
    }
    return part, +Counter(lost)


def _coverage(part: RadarPart, frames: Frames) -> list[Finding]:
    if not len(part.frame):
        return []
    ends = {"starts late": part.time[0] - frames.time[0], "stops early": frames.time[-1] - part.time[-1]}
    return [
        Finding(part.name, "noted", what, None, f"by {clock_text(by / 1e6)}") for what, by in ends.items() if by > 1e6
    ]
