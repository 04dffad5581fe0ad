"""Raw NMEA logs to reports."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ais_fairway.nmea_lines import FATES, MESSAGE, WAITING, read_lines
from berthdata.arrays import TIME, Array, as_column, compiled, offsets_of
from berthdata.inputs import InputFile
from berthdata.tabular.delimited import line_chunks
from berthdata.tabular.times import DateOrder, parse_times, settle_date_order
from berthdata.text import count, some

NO_TIMES = (
    "NMEA sentences carry no date, and these have no time beside them: no tag block with c:, no epoch or date before "
    "or after, and no $PGHP line. Log them again with time stamps"
)
# For each kind of message, each field's first bit, its width (negative if signed) and its divisor. ITU-R M.1371.
_CLASS_B = {
    "sog": (46, 10, 10),
    "lon": (57, -28, 600_000),
    "lat": (85, -27, 600_000),
    "cog": (112, 12, 10),
    "heading": (124, 9, 1),
}
_CLASS_A = {name: (first + 4, width, divisor) for name, (first, width, divisor) in _CLASS_B.items()}
_LONG_RANGE = {"lon": (44, -18, 600), "lat": (62, -17, 600), "sog": (79, 6, 1), "cog": (85, 9, 1)}


def _hull(ship_type: int, bow: int) -> dict[str, tuple[int, int, int]]:
    sides = {"bow": (bow, 9, 1), "stern": (bow + 9, 9, 1), "port": (bow + 18, 6, 1), "starboard": (bow + 24, 6, 1)}
    return {"ship_type": (ship_type, 8, 1), **sides}


_FIELDS = {
    **dict.fromkeys((1, 2, 3), _CLASS_A),
    18: _CLASS_B,
    19: _CLASS_B | _hull(263, 271),
    27: _LONG_RANGE,
    5: _hull(232, 240) | {"draught": (294, 8, 10)},
    24: _hull(40, 132),
}
_STATIC_TYPES = (5, 24)
_PLAIN = ("lon", "lat", "sog", "cog", "heading")


def is_nmea(file: InputFile) -> bool:
    head = next(file.blocks(1 << 16), b"")
    return not head.startswith(b"PAR1") and bool(re.search(rb"[!$]..VD[MO],\d,\d,\d?,", head))


class NMEALog:
    """Its tables have `is_static`, for rows that tell a ship's size and no position."""

    def __init__(self, file: InputFile, date_order: DateOrder | None) -> None:
        self.file, self._date_order = file, date_order
        self._fates, self._bad_lines = np.zeros(len(FATES), np.int64), np.zeros(3, np.int64)
        self._unused = {"other type of message": 0, "message cut short": 0}
        self._has_times = False

    def chunks(self) -> Iterator[pa.Table]:
        waiting = np.zeros(WAITING, MESSAGE)
        for messages in self._messages(waiting, self._fates, self._bad_lines):
            yield self._decode(messages)
        self._fates[FATES.index("part of a lost message")] += waiting["parts"].sum()

    def skipped_rows(self) -> dict[str, int]:
        """The lines that gave no row, by reason."""
        return dict(zip(FATES[1:], self._fates[1:].tolist(), strict=True)) | self._unused

    def problems(self) -> list[str]:
        skipped = self.skipped_rows()
        bad, lost = skipped["bad line"], skipped["part of a lost message"]
        lines = some(self._bad_lines[: min(bad, 3)], bad)
        return [
            *[NO_TIMES] * (not self._has_times),
            *[f"{count(bad, 'line')} with no sentence or a wrong checksum: line {lines}"] * bool(bad),
            *[f"{count(lost, 'part')} of messages whose other parts are missing"] * bool(lost),
        ]

    def _messages(self, waiting: Array, fates: Array, bad_lines: Array) -> Iterator[Array]:
        clock = np.array([-1, 0])
        for chunk in line_chunks(self.file):
            yield read_lines(np.frombuffer(chunk, np.uint8), waiting, clock, fates, bad_lines)

    def _decode(self, messages: Array) -> pa.Table:
        payloads, everything = np.ascontiguousarray(messages["payload"]), np.arange(len(messages))
        kinds = payloads[:, 0].copy()
        # The first part of type 24 holds only a name.
        kinds[(kinds == 24) & (_bits(payloads, everything, 38, 2) != 1)] = 0
        names = {name for fields in _FIELDS.values() for name in fields}
        values, is_used = {name: np.full(len(kinds), np.nan) for name in names}, np.zeros(len(kinds), bool)
        for kind, fields in _FIELDS.items():
            needed = max(first + abs(width) for first, width, _ in fields.values())
            rows = np.flatnonzero((kinds == kind) & (6 * messages["length"] >= needed))
            is_used[rows] = True
            for name, (first, width, divisor) in fields.items():
                values[name][rows] = _bits(payloads, rows, first, width) / divisor
        values["sog"][(kinds == 27) & (values["sog"] == 63)] = np.nan
        is_known = np.isin(kinds, list(_FIELDS))
        self._unused["other type of message"] += int((~is_known).sum())
        self._unused["message cut short"] += int((is_known & ~is_used).sum())
        times = pc.coalesce(
            parse_times(_stamps(messages), self._settled_order),
            pa.array(messages["micros"], TIME, mask=messages["micros"] < 0),
        )
        self._has_times |= times.null_count < len(times)
        columns = {name: values[name] for name in _PLAIN} | {
            "length": values["bow"] + values["stern"],
            "width": values["port"] + values["starboard"],
            "draught": values["draught"],
        }
        return pa.table(
            {
                "mmsi": _bits(payloads, everything, 8, 30),
                "time": times,
                **{name: as_column(np.round(column, 6)) for name, column in columns.items()},
                "ship_type": as_column(np.where(values["ship_type"] > 0, values["ship_type"], np.nan)).cast(pa.int64()),
                "is_static": np.isin(kinds, _STATIC_TYPES),
            }
        ).filter(is_used)

    def _settled_order(self) -> DateOrder:
        if self._date_order is None:
            chunks = self._messages(np.zeros(WAITING, MESSAGE), self._fates.copy(), self._bad_lines.copy())
            self._date_order = settle_date_order(self.file, map(_stamps, chunks))
        return self._date_order


def _stamps(messages: Array) -> pa.Array:
    sizes, width = messages["stamp_size"], int(messages["stamp_size"].max(initial=0))
    text = messages["stamp"][:, :width][np.arange(width) < sizes[:, None]]
    stamps = pa.StringArray.from_buffers(
        len(sizes), pa.py_buffer(offsets_of(sizes).astype(np.int32)), pa.py_buffer(text)
    )
    return pc.if_else(sizes > 0, stamps, None)


@compiled
def _bits(payloads: Array, rows: Array, first: int, width: int) -> Array:
    values, size = np.empty(len(rows), np.int64), abs(width)
    for place, row in enumerate(rows):
        value = 0
        for character in range(first // 6, (first + size - 1) // 6 + 1):
            value = value << 6 | int(payloads[row, character])
        value = value >> (-(first + size) % 6) & (1 << size) - 1
        values[place] = value - (1 << size) if width < 0 and value >> (size - 1) else value
    return values
