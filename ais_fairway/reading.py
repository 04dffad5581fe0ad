"""Tables of AIS reports, under their many headers, to one set of columns."""

import warnings
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from ais_fairway import dma
from ais_fairway.ship_types import ship_type_codes
from berthdata.errors import InputError
from berthdata.inputs import InputFile, find_files
from berthdata.store.folder import StrPath
from berthdata.tabular import ROW, TEXT_SUFFIXES, Column, MissingColumnsError, TableReader
from berthdata.tabular.times import DateOrder
from berthdata.text import match_key

SUFFIXES = (*TEXT_SUFFIXES, ".parquet")
STATICS = ("length", "width", "draught", "ship_type")
REQUIRED = ("mmsi", "time", "lon", "lat")

_TIME_HEADERS = ("BaseDateTime", "timestamp", "date_time_utc", "datetime", "time_utc", "timestamp_utc", "msgtime")
_COLUMNS = (
    Column("mmsi", "integer", ("mmsi", "sourcemmsi", "userid", "vessel_id", "ship_id")),
    Column("time", "time", (*_TIME_HEADERS, "time", "epoch", "ts", "t")),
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
# AIS spells "not available" as the first value past each range.
_VALID = {
    "lon": (-180, 180),
    "lat": (-90, 90),
    "sog": (0, 102.25),
    "cog": (0, 360 - 1e-9),
    "heading": (0, 360 - 1e-9),
    "length": (1e-9, 1022),
    "width": (1e-9, 126),
    "draught": (1e-9, float("inf")),
}
# NOAA stored the 12-bit course in tenths of a degree as a signed number.
_NOAA_COURSE_WRAP = 409.6


class AISReader:
    """One file's reports, with units settled and "not available" as null."""

    def __init__(
        self,
        file: InputFile,
        headers: Mapping[str, str] | None = None,
        date_order: DateOrder | None = None,
        required: Collection[str] = REQUIRED,
    ) -> None:
        headers = {name.strip().lower(): header for name, header in (headers or {}).items()}
        names = [column.name for column in _COLUMNS]
        if unknown := sorted(set(headers) - set(names)):
            raise InputError(f"--column has no name {unknown[0]!r}. Choose from {', '.join(names)}.")
        if date_order not in (None, "day-first", "month-first"):
            raise InputError(f"The date order must be day-first or month-first, not {date_order!r}.")
        columns = [
            replace(column, headers=(headers[column.name], *column.headers), required=column.name in required)
            if column.name in headers
            else replace(column, required=column.name in required)
            for column in _COLUMNS
        ]
        try:
            self.table = TableReader(file, columns, date_order, dma.header_for)
        except MissingColumnsError as error:
            raise MissingColumnsError(f"{error} --column NAME=HEADER names a column.", error.found) from None
        keys = set(map(match_key, self.table.header))
        for name in headers.keys() - self.table.found.keys():
            raise InputError(f"{file} has no column {headers[name]!r} for {name}. Check --column.")
        self.is_noaa = "basedatetime" in keys
        self.is_dma = "typeofmobile" in keys
        self.is_simulated = "simulated" in keys
        if self.is_dma and date_order is None:
            self.table.date_order = "day-first"

    def chunks(self) -> Iterator[pa.Table]:
        yield self._tidy(self.table.schema.empty_table())
        yield from map(self._tidy, self.table.chunks())

    def _tidy(self, rows: pa.Table) -> pa.Table:
        columns = {name: rows[name] for name in rows.column_names if name != ROW}
        if self.is_noaa:
            course = columns["cog"]
            columns["cog"] = pc.if_else(pc.less(course, 0), pc.round(pc.add(course, _NOAA_COURSE_WRAP), 1), course)
        for name, (low, high) in _VALID.items():
            valid = pc.and_(pc.greater_equal(columns[name], low), pc.less_equal(columns[name], high))
            columns[name] = pc.if_else(valid, columns[name], None)
        columns["ship_type"] = ship_type_codes(columns["ship_type"])
        return pa.table(columns)


def read_ais(path: StrPath, columns: Mapping[str, str] | None = None, date_order: DateOrder | None = None) -> pa.Table:
    """One row per report, before cleaning: `mmsi, time, lon, lat, sog, cog, heading` and the statics.

    `columns` gives the header of any column with an unusual one, as in `{"lat": "Breite"}`.
    Rows and cells that cannot be read are reported in a warning.
    """
    tables: list[pa.Table] = []
    for file in find_files([Path(path).expanduser()], SUFFIXES):
        reader = AISReader(file, columns, date_order)
        tables += reader.chunks()
        if problems := reader.table.problems():
            warnings.warn(f"{file}: {'; '.join(problems)}", stacklevel=2)
    if not tables:
        raise InputError(f"{path} holds no CSV or Parquet file. Check the path.")
    return pa.concat_tables(tables)
