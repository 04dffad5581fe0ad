"""`berthdata live`."""

import math
import queue
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from berthdata.errors import InputError
from berthdata.models.runs import load_model
from berthdata.store.folder import StrPath
from rbad_tools.captures.stream import PacketStream
from rbad_tools.curation.frames import Frames
from rbad_tools.inspection import load_alone, one_source_at
from rbad_tools.onboard.aid import Aid
from rbad_tools.onboard.boards import COMMAND_BAUD, DATA_BAUD, Board, Chunk, Radar
from rbad_tools.onboard.merging import Merger
from rbad_tools.onboard.recorder import Recorder
from rbad_tools.settings import RadarSettings

_SILENCE_SECONDS = 5


def live(
    replay: StrPath | None = None,
    *,
    radars: Sequence[Radar | tuple[str, str, StrPath]] = (),
    run: StrPath | None = None,
    record: StrPath | None = None,
    seconds: float | None = None,
    speed: float | None = None,
    cfg: StrPath | None = None,
    timezone: str = "UTC",
    command_baud: int = COMMAND_BAUD,
    data_baud: int = DATA_BAUD,
    stop: threading.Event | None = None,
    announce: Callable[[str], object] = lambda line: None,
    **thresholds: Any,
) -> Iterator[dict[str, Any]]:
    """Yield a report for each sequence (MRS): its `frame`, `time` and `tracks`, as `build` would find them.

    Args:
        replay: A raw CSV, a logged recording's folder or a capture, in place of radars.
        radars: Each one's command port, data port and `.cfg`.
        run: A trained dock model. Tracks then have `dock` and `score`, and `dock` is the nearest such track.
        record: A new folder in which to log what the radars send.
        seconds: Stop after this long; by default, when the ports close or `stop` is set.
        speed: Replay at this many times real time; by default, as fast as possible.
        cfg: For replayed captures that have none beside them.
        announce: Called with lines about the radars' state.
        thresholds: Any field of `RadarSettings`.
    """
    settings, stop = RadarSettings(**thresholds), stop or threading.Event()
    if (replay is None) == (not radars):
        raise InputError("Give either a recording to replay, or --radar COMMAND_PORT DATA_PORT CFG for each radar.")
    if replay is not None and record is not None:
        raise InputError("--record logs radars. A replay is a recording already.")
    if any(value is not None and not 0 < value < math.inf for value in (seconds, speed)):
        raise InputError("--seconds and --speed must be more than 0.")
    model = load_model(run) if run else None
    if model and model.record.source != "rbad":
        raise InputError(f"{run} was trained on {model.record.source} data. Give a run of rbad.")
    aid = Aid(settings, model)
    if replay is not None:
        frames = load_alone(one_source_at(replay, timezone), settings, cfg, with_video=False)
        for finding in frames.findings:
            if finding.part != "video":
                announce(str(finding))
        sequences = _replay(frames.frames, settings, seconds or math.inf, speed, stop)
    else:
        aid.warm_up()
        boards = [radar if isinstance(radar, Radar) else Radar(*radar) for radar in radars]
        sequences = _listen(boards, (command_baud, data_baud), settings, record, seconds or math.inf, stop, announce)
    with closing(sequences):  # type: ignore[type-var]
        for sequence, is_last in sequences:
            yield aid.report(sequence, is_last)


def _replay(
    frames: Frames, settings: RadarSettings, seconds: float, speed: float | None, stop: threading.Event
) -> Iterator[tuple[Frames, bool]]:
    started = time.monotonic()
    for first, end in frames.sequence_bounds(settings.mrs_frames):
        sequence = frames.between(first, end)
        elapsed = (sequence.time[-1] - frames.time[0]) / 1e6
        if elapsed > seconds or stop.wait(max(started + elapsed / speed - time.monotonic(), 0) if speed else 0):
            return
        yield sequence, end > frames.frame[-1]


def _listen(
    radars: Sequence[Radar],
    bauds: tuple[int, int],
    settings: RadarSettings,
    record: StrPath | None,
    seconds: float,
    stop: threading.Event,
    say: Callable[[str], object],
) -> Iterator[tuple[Frames, bool]]:
    chunks: queue.SimpleQueue[Chunk] = queue.SimpleQueue()
    PacketStream().feed(b"", is_last=True)  # loads the compiled loops
    with ExitStack() as stack:
        boards = [stack.enter_context(closing(Board(n, radar, bauds, chunks))) for n, radar in enumerate(radars)]
        recorder = stack.enter_context(closing(Recorder(Path(record).expanduser(), radars, say))) if record else None
        for board in boards:
            board.configure()
        for board in boards:
            board.start()
        merger, started = Merger([board.config for board in boards], settings, say), time.time_ns()
        heard = dict.fromkeys(range(len(boards)), started)
        while not merger.has_ended and not stop.is_set():
            try:
                chunk = chunks.get(timeout=0.1)
            except queue.Empty:
                chunk = None
            # Time is that of arrival, so that a slow reader of the reports changes nothing.
            now = chunk.time_ns if chunk else time.time_ns()
            if now - started > seconds * 1e9:
                break
            if chunk:
                _take(chunk, radars[chunk.board], merger, recorder, say)
                heard[chunk.board] = now
            for number in [n for n, last in heard.items() if now - last > _SILENCE_SECONDS * 1e9]:
                say(f"Radar {number + 1} on {radars[number].data_port} has sent nothing for {_SILENCE_SECONDS} s.")
                del heard[number]
            yield from merger.sequences(now)
    for number in range(len(radars)):
        merger.feed(number, b"", time.time_ns(), is_last=True)
    yield from merger.sequences(time.time_ns())
    for line in merger.account():
        say(line)
    if recorder and recorder.fault:
        raise recorder.fault
    if not merger.has_frames:
        raise InputError("No radar sent a whole packet. Check the data ports and --data-baud.")


def _take(chunk: Chunk, radar: Radar, merger: Merger, recorder: Recorder | None, say: Callable[[str], object]) -> None:
    if isinstance(chunk.end, InputError) and not merger.has_frames:
        raise chunk.end
    if chunk.end:
        say(str(chunk.end) if isinstance(chunk.end, InputError) else f"{radar.data_port} has closed.")
    if recorder:
        recorder.write(chunk)
    if not isinstance(chunk.end, InputError):
        merger.feed(chunk.board, chunk.data, chunk.time_ns, is_last=chunk.end is not None)
