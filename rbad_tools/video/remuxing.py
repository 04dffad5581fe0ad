"""Raw H.264 into MP4. The stream has no timestamps, so each packet is given its own."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

import av

from berthdata.errors import InputError
from berthdata.store.atomic import atomic_file
from berthdata.store.folder import StrPath
from rbad_tools.published import FRAMES_PER_SECOND
from rbad_tools.video.containers import VideoIndex, index_video, open_video, reading_video


def remux(source: StrPath, target: StrPath | None = None, fps: float = FRAMES_PER_SECOND) -> Path:
    """Copy a raw `.h264` stream into an MP4 (by default beside it) at `fps`, without re-encoding."""
    stream = Path(source).expanduser()
    if target is None and stream.with_suffix(".mp4").exists():
        raise InputError(f"{stream.with_suffix('.mp4')} exists already. Name it as the target to replace it.")
    path = stream.with_suffix(".mp4") if target is None else Path(target).expanduser()
    if path.resolve() == stream.resolve():
        raise InputError(f"{path} is the source itself. Give another target.")
    with atomic_file(path) as temporary:
        write_mp4(stream, temporary, fps)
    return path


def write_mp4(source: Path, target: Path, fps: float) -> VideoIndex:
    period = 1 / Fraction(fps).limit_denominator(1001)
    with reading_video(source.name):
        places = _shown_places(source)
        delay = max((number - place for number, place in (places or {}).items()), default=0)
        written = skipped = 0
        # Through a Python file, a full disk is an OSError and not a bad video.
        with open_video(source, "h264") as raw, target.open("wb") as file, av.open(file, "w", format="mp4") as mp4:
            stream = mp4.add_stream_from_template(raw.streams.video[0])
            stream.time_base = period
            for number, packet in _packets(raw):
                if (number not in places) if places is not None else not (written or packet.is_keyframe):
                    skipped += 1
                    continue
                packet.pts = written if places is None else places[number]
                packet.dts = written - delay
                packet.time_base, packet.duration, packet.stream = period, 1, stream
                mp4.mux(packet)
                written += 1
    if not written:
        raise InputError(f"{source.name} holds no keyframe. Copy it again.")
    index = index_video(target)
    # A stream that starts between keyframes begins with frames that cannot be decoded, yet they took their time.
    return replace(index, seconds=index.seconds + float(skipped * period), unreadable=skipped)


def _shown_places(source: Path) -> dict[int, int] | None:
    """With B-frames, packets are not in the order shown, and only decoding tells each one's place."""
    with open_video(source, "h264") as raw:
        decoder = raw.streams.video[0].codec_context
        if not decoder.has_b_frames:
            return None
        decoder.options = {"skip_loop_filter": "all", "skip_idct": "all"}
        shown = []
        for number, packet in _packets(raw):
            packet.pts = packet.dts = number
            try:
                shown += [frame.pts for frame in decoder.decode(packet)]
            except av.InvalidDataError:
                continue
        shown += [frame.pts for frame in decoder.decode(None)]
    return {number: place for place, number in enumerate(dict.fromkeys(shown)) if number is not None}


def _packets(raw: av.container.InputContainer) -> Iterator[tuple[int, Any]]:
    return enumerate(packet for packet in raw.demux(video=0) if packet.size)
