"""A CSV of aggregated frames, as R-BAD publishes them: a row per frame and a column of points per radar."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from berthdata.arrays import Array, as_micros, as_numpy, compiled, run_starts
from berthdata.errors import InputError
from berthdata.inputs import InputFile
from berthdata.store.manifest import Step
from berthdata.tabular import ROW, Column, TableReader
from berthdata.text import some
from rbad_tools.captures.config import RadarConfig
from rbad_tools.captures.packets import CHIPS
from rbad_tools.curation.frames import Detections, Frames, RadarPart
from rbad_tools.findings import Finding, dropped_frames, spans
from rbad_tools.point_lists import parse_point_lists
from rbad_tools.recordings.script_faults import signs_of_script_faults
from rbad_tools.recordings.sources import Loaded
from rbad_tools.settings import RadarSettings
from rbad_tools.video.containers import VideoIndex

COLUMNS = (
    Column("frame", "integer", ("Frame Number", "frame no", "frame")),
    Column("time", "clock", ("POSIX Timestamp", "timestamp", "time")),
)
#: Enough to tell such a table from others.
PROBE = (*COLUMNS, *(Column(chip, "text", required=False) for chip in CHIPS.values()))

_RADAR_HEADER = re.compile(r"\s*([AI]WR)[\s_-]*(\d{4})[\s_-]*(\w*)\s*", re.IGNORECASE)
# Over a year at 20 Hz.
_LAST_FRAME = 10**9


@dataclass
class _Rows:
    """The rows that are still in, and the account of the others."""

    numbers: Array
    keep: Array
    dropped: Counter[str]
    findings: list[Finding]

    def trim(self, reason: str, bad: Array) -> None:
        if (bad := bad & self.keep).any():
            self.dropped[reason] += int(bad.sum())
            self.findings.append(
                Finding("frames", "trimmed", reason, int(bad.sum()), f"row {spans(self.numbers[bad])}")
            )
            self.keep &= ~bad


def load_table(file: InputFile, video: VideoIndex | None, settings: RadarSettings) -> Loaded:
    reader, radars = _reader(file)
    chunks = [_parse(chunk, radars) for chunk in reader.chunks()]
    if not sum(len(chunk["frame"][0]) for chunk in chunks):
        raise InputError(f"{file.location.name} has {'; '.join(reader.problems()) or 'a header and no rows'}.")
    parsed = {name: list(map(np.concatenate, zip(*(c[name] for c in chunks), strict=True))) for name in chunks[0]}
    frame, time, numbers = parsed["frame"]
    rows = _Rows(numbers, np.ones(len(frame), bool), Counter(reader.skipped_rows()), [])
    if reader.malformed.total:
        rows.findings.append(
            Finding("frames", "trimmed", "wrong number of cells", reader.malformed.total, str(reader.malformed))
        )
    order = _valid_rows(frame, time, rows)
    if not len(order):
        raise InputError(f"{file.location.name} has no usable row: {'; '.join(map(str, rows.findings))}.")
    # Raw files count from 1, and labels from 0.
    frame = np.where(rows.keep, frame - (frame[order[0]] > 0), 0).astype(np.int64)
    time = np.where(rows.keep, time, 0).astype(np.int64)

    parts, findings, garbled = [], rows.findings, 0
    for name in radars:
        points, counts, well_formed = parsed[name]
        parts.append(RadarPart(name, frame, time, counts, points).where(rows.keep))
        if (bad := ~well_formed & rows.keep).any():
            garbled += int(bad.sum())
            findings.append(
                Finding(name, "trimmed", "cell is no list of points", int(bad.sum()), f"row {spans(numbers[bad])}")
            )
    frames = Frames(frame[order], time[order], Detections.merged(parts), RadarConfig.period_ns)
    findings += dropped_frames("frames", frames.frame, frames.frame)
    findings += _pauses(frames, settings)
    findings += signs_of_script_faults(parts)
    findings += [Finding(chip, "noted", "no column") for chip in CHIPS.values() if chip not in radars]
    known = set(reader.found.values())
    if others := [header for place, header in enumerate(reader.header) if place not in known and header.strip()]:
        findings.append(Finding("frames", "noted", "columns that name no radar", len(others), some(map(repr, others))))
    video_frame = _video_frames(frames.frame, video)
    cells = len(order) * len(radars)
    steps = [
        Step.counted("read raw rows", len(order) + rows.dropped.total(), len(order), rows.dropped),
        Step.counted("read radar cells", cells, cells - garbled, {"not a list of points": garbled}),
    ]
    return Loaded(frames, video_frame, findings, steps)


def _reader(file: InputFile) -> tuple[TableReader, list[str]]:
    header = TableReader(file, PROBE).header
    matches = {cell: match for cell in header if (match := _RADAR_HEADER.fullmatch(cell))}
    radars = {f"{match[1].upper()}{match[2]}{f'_{match[3]}' * bool(match[3])}": cell for cell, match in matches.items()}
    if not radars:
        raise InputError(f"{file.location.name} has no radar column. Name each for its chip, as in AWR1843.")
    columns = [*COLUMNS, *(Column(name, "text", (cell,)) for name, cell in radars.items())]
    return TableReader(file, columns), sorted(radars)


def _parse(chunk: pa.Table, radars: list[str]) -> dict[str, tuple[Array, Array, Array]]:
    clock = as_numpy(chunk["frame"]), as_micros(chunk["time"]), as_numpy(chunk[ROW])
    return {"frame": clock, **{name: parse_point_lists(chunk[name], bare=True) for name in radars}}


def _valid_rows(frame: Array, time: Array, rows: _Rows) -> Array:
    """In order of frame."""
    rows.trim("no frame number", ~((frame >= 0) & (frame < _LAST_FRAME)))
    rows.trim("no time", np.isnan(time))

    def keep_only(reason: str, order: Array) -> Array:
        others = np.ones(len(frame), bool)
        others[order] = False
        rows.trim(reason, others)
        return order

    order = np.flatnonzero(rows.keep)
    order = order[np.lexsort((time[order], frame[order]))]
    order = keep_only("frame number used twice", order[run_starts(frame[order])])
    return keep_only("time runs backward", order[_longest_rise(time[order].astype(np.int64))])


@compiled
def _longest_rise(times: Array) -> Array:
    """The most rows whose times never fall, and of such choices the one with the earliest rows.

    One time that leaps ahead then costs one row, and not all that follow it.
    """
    tails, lengths, longest = np.empty(len(times), np.int64), np.empty(len(times), np.int64), 0
    for row in range(len(times) - 1, -1, -1):
        lengths[row] = np.searchsorted(tails[:longest], -times[row], side="right")
        tails[lengths[row]], longest = -times[row], max(longest, lengths[row] + 1)
    chosen, taken = np.empty(longest, np.int64), 0
    for row in range(len(times)):
        if lengths[row] == longest - taken - 1 and (taken == 0 or times[row] >= times[chosen[taken - 1]]):
            chosen[taken], taken = row, taken + 1
    return chosen


def _pauses(frames: Frames, settings: RadarSettings) -> list[Finding]:
    before = np.flatnonzero((np.diff(frames.time) > settings.gap_seconds * 1e6) & (np.diff(frames.frame) == 1))
    where = f"after frame {some(frames.frame[before], len(before))}"
    return [Finding("frames", "noted", "leaps in time", len(before), where)] * bool(len(before))


def _video_frames(frame: Array, video: VideoIndex | None) -> Array:
    """Row n goes with video frame n."""
    if video is None:
        return np.full(len(frame), -1)
    slots = video.slots
    # A file that was cut from a longer one, together with its video, may keep the longer one's numbers.
    span = frame[-1] - frame[0]
    wanted = frame - frame[0] if frame[0] > 20 and abs(slots[-1] - span) < frame[0] / 10 else frame
    place = np.minimum(np.searchsorted(slots, wanted), len(slots) - 1)
    return np.where(slots[place] == wanted, place, -1)
