"""Tables of AIS reports, under their many headers, to one set of columns."""

import hashlib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from ais_fairway import dma
from ais_fairway.ship_types import ship_type_codes
from berthdata.arrays import as_array
from berthdata.inputs import InputFile
from berthdata.tabular import ROW, Column, MissingColumnsError, TableReader
from berthdata.tabular.numbers import parse_numbers
from berthdata.tabular.sieve import Sieve
from berthdata.tabular.times import DateOrder
from berthdata.text import match_key

REQUIRED = ("mmsi", "time", "lon", "lat")
_TIME_HEADERS = ("BaseDateTime", "timestamp", "date_time_utc", "datetime", "time_utc", "timestamp_utc", "msgtime")
COLUMNS = (
    Column("mmsi", "integer", ("mmsi", "sourcemmsi", "userid", "vessel_id", "ship_id", "ssvid", "craft_id")),
    Column("time", "time", (*_TIME_HEADERS, "time", "epoch", "unixtime", "ts", "t", "date")),
    Column("lon", "number", ("lon", "longitude", "long", "lng")),
    Column("lat", "number", ("lat", "latitude")),
    Column("sog", "number", ("sog", "speedoverground", "speed")),
    Column("cog", "number", ("cog", "courseoverground", "course")),
    Column("heading", "number", ("heading", "trueheading")),
    Column("length", "number", ("length", "loa", "ship_length", "vessel_length")),
    Column("width", "number", ("width", "beam", "breadth", "ship_width", "vessel_width")),
    Column("draught", "number", ("draught", "draft")),
    Column("ship_type", "text", ("ship_type", "vessel_type")),
)
# NOAA stored the 12-bit course in tenths of a degree as a signed number.
_NOAA_COURSE_WRAP = 409.6


class ReportTable:
    """With `names_vessels`, an id that is no number is kept: it gets a number of its own, which `names` explains."""

    def __init__(
        self,
        file: InputFile,
        headers: Mapping[str, str],
        date_order: DateOrder | None,
        names_vessels: bool = False,
        required: Collection[str] = REQUIRED,
    ) -> None:
        columns = [replace(column.headed(headers), required=column.name in required) for column in COLUMNS]
        columns[0] = replace(columns[0], kind="text" if names_vessels else "integer")
        try:
            self.reader = TableReader(file, columns, date_order, dma.header_for)
        except MissingColumnsError as error:
            raise MissingColumnsError(f"{error} --column NAME=HEADER names a column.", error.found) from None
        self.keys = set(map(match_key, self.reader.header))
        self.names: dict[int, str] = {}
        if "typeofmobile" in self.keys and date_order is None:
            self.reader.date_order = "day-first"

    def chunks(self, sieve: Sieve | None = None, threads: int = 1) -> Iterator[pa.Table]:
        yield self._tidy(self.reader.schema.empty_table())
        yield from map(self._tidy, self.reader.chunks(sieve, threads))

    def skipped_rows(self) -> dict[str, int]:
        return self.reader.skipped_rows() | {"far from the fairway": self.reader.sieved}

    def problems(self) -> list[str]:
        return self.reader.problems()

    def _tidy(self, rows: pa.Table) -> pa.Table:
        columns = {name: rows[name] for name in rows.column_names if name != ROW}
        if "basedatetime" in self.keys:
            course = columns["cog"]
            columns["cog"] = pc.if_else(pc.less(course, 0), pc.round(pc.add(course, _NOAA_COURSE_WRAP), 1), course)
        if pa.types.is_string(columns["mmsi"].type):
            columns["mmsi"] = self._numbered(as_array(columns["mmsi"]))
        return pa.table(columns | {"ship_type": ship_type_codes(columns["ship_type"])})

    def _numbered(self, ids: pa.Array) -> pa.Array:
        distinct = ids.dictionary_encode()
        # An id such as 12e45 is a name, though it reads as a number.
        is_plain = pc.match_substring_regex(distinct.dictionary, r"^\d{1,14}([.,]0*)?$")
        numbers = parse_numbers(pc.if_else(is_plain, distinct.dictionary, None), whole=True).to_pylist()
        for place, name in enumerate(distinct.dictionary.to_pylist()):
            if numbers[place] is None:
                # Fifteen digits, which no MMSI has and a spreadsheet still keeps.
                numbers[place] = 10**14 + int(hashlib.sha256(name.encode()).hexdigest(), 16) % (9 * 10**14)
                self.names[numbers[place]] = name
        return pa.array(numbers, pa.int64()).take(distinct.indices)
