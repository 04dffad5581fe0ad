"""Docking stages from a table of `recording, stage, start, end`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa

from berthdata.arrays import Array, as_micros, as_numpy
from berthdata.errors import InputError
from berthdata.inputs import InputFile
from berthdata.store.folder import StrPath
from berthdata.tabular import ROW, Column, TableReader
from berthdata.tabular.numbers import parse_numbers
from berthdata.tabular.times import DateOrder, parse_times, settle_date_order
from berthdata.text import clock_text, slug
from rbad_tools.naming import stage_named
from rbad_tools.published import STAGES

NO_STAGE = -1
_COLUMNS = (
    Column("recording", "text", ("recording", "name")),
    Column("stage", "text"),
    Column("start", "text", ("start", "start (s)", "start time", "from")),
    Column("end", "text", ("end", "end (s)", "end time", "to", "stop")),
)
_CLOCK = re.compile(r"(?:(\d{1,3}):)?(\d{1,4}):([0-5]\d(?:[.,]\d*)?)(\s*[AP]M)?", re.IGNORECASE)
# Smaller numbers are seconds from the recording's start; larger ones are POSIX times.
_LONGEST_RECORDING_S = 1e8


@dataclass(frozen=True)
class Moment:
    micros: int
    is_absolute: bool
    typed: str
    #: What a small number means if it is a spreadsheet's day.
    as_date: int | None = None


@dataclass(frozen=True)
class Interval:
    row: int
    recording: str
    stage: str
    start: Moment
    end: Moment


@dataclass(frozen=True)
class StageTable:
    file: str
    intervals: tuple[Interval, ...]

    @classmethod
    def read(cls, path: StrPath, date_order: DateOrder | None = None) -> Self:
        reader = TableReader(file := InputFile(Path(path).expanduser()), _COLUMNS)
        table = reader.read()
        if problems := reader.problems() or ([] if table.num_rows else ["there are no rows"]):
            raise InputError(f"{file}: {'; '.join(problems)}. Give each row a recording, stage, start and end.")
        cells = pa.concat_arrays([table[name].combine_chunks() for name in ("start", "end")])
        moments = _moments(cells, file, date_order)
        intervals = []
        for row, start, end in zip(table.to_pylist(), moments, moments[table.num_rows :], strict=False):
            place, stage = f"{file}, row {row[ROW]}", stage_named(row["stage"] or "")
            if not row["recording"]:
                raise InputError(f"{place} names no recording. Fill it in.")
            if stage is None:
                raise InputError(f"{place}: there is no stage {row['stage']!r}. Choose from {', '.join(STAGES)}.")
            if start is None or end is None:
                raise InputError(
                    f"{place}: {row['start' if start is None else 'end'] or ''!r} is no time. Give seconds or m:ss "
                    "from the recording's start, or a date and time."
                )
            intervals.append(Interval(row[ROW], row["recording"], stage, start, end))
        return cls(str(file), tuple(intervals))

    def of(self, names: Iterable[str]) -> list[Interval]:
        """The intervals of a recording that goes by any of these names."""
        keys = set(map(recording_key, names))
        return [interval for interval in self.intervals if recording_key(interval.recording) in keys]

    def codes(self, intervals: Iterable[Interval], time: Array, origin: int, last: int) -> Array:
        """The place in `STAGES` of each time's stage, for a recording from `origin` to `last`. Ends are exclusive."""

        def micros(moment: Moment, row: int) -> int:
            is_far_past = not moment.is_absolute and origin + moment.micros > last + 600e6
            if is_far_past and moment.as_date and abs(moment.as_date - origin) < 30 * 86_400e6:
                return moment.as_date
            if is_far_past and moment.typed.count(":") == 2:
                raise InputError(
                    f"{self.file}, row {row}: {moment.typed!r} lies far past the end of a recording of "
                    f"{clock_text((last - origin) / 1e6)}. It may be a time of day, or m:ss that a spreadsheet took "
                    "for hours. Give seconds from the recording's start, or a date and time."
                )
            return moment.micros if moment.is_absolute else origin + moment.micros

        spans = sorted((micros(i.start, i.row), micros(i.end, i.row), i.row, i.stage) for i in intervals)
        for (_, end, row, stage), (start, _, next_row, next_stage) in pairwise(spans):
            if start < end and stage != next_stage:
                raise InputError(f"{self.file}: rows {row} and {next_row} overlap. A frame has one stage.")
        codes = np.full(len(time), NO_STAGE)
        for start, end, row, stage in spans:
            if end <= start:
                raise InputError(f"{self.file}, row {row}: the stage does not end after it starts. Check both times.")
            codes[(start <= time) & (time < end)] = STAGES.index(stage)
        return codes


def recording_key(name: str) -> str:
    """Only case and the kind of separator may differ: `call_1_11` is not `call_11_1`."""
    return "_".join(re.findall(r"[^\W_]+", slug(re.sub(r"(?i)\.(csv|bin|dat|mp4|h264)$", "", name)).casefold()))


def _moments(cells: pa.Array, file: InputFile, date_order: DateOrder | None) -> list[Moment | None]:
    times = as_micros(parse_times(cells, lambda: date_order or settle_date_order(file, [cells])))
    moments: list[Moment | None] = []
    for typed, number, time in zip(cells.to_pylist(), as_numpy(parse_numbers(cells)), times, strict=True):
        if clock := _CLOCK.fullmatch(typed or ""):
            hours = int(clock[1] or 0) % 12 + 12 * ("P" in clock[4].upper()) if clock[4] else int(clock[1] or 0)
            number = hours * 3600 + int(clock[2]) * 60 + float(clock[3].replace(",", "."))
        if 0 <= number < _LONGEST_RECORDING_S:
            moments.append(Moment(round(number * 1e6), False, typed, None if np.isnan(time) else int(time)))
        else:
            moments.append(None if np.isnan(time) else Moment(int(time), True, typed))
    return moments
