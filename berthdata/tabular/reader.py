"""Typed columns from a CSV or Parquet file, with a count of all that could not be read."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from berthdata.arrays import TIME, as_numpy
from berthdata.errors import InputError, NotFoundError
from berthdata.inputs import InputFile
from berthdata.tabular.columns import Column, locate_columns, match_columns
from berthdata.tabular.delimited import Cells, find_layout, headerless_layout, read_cells
from berthdata.tabular.numbers import is_missing, parse_numbers
from berthdata.tabular.sieve import Sieve
from berthdata.tabular.times import DateOrder, parse_times, settle_date_order, with_dates
from berthdata.text import count, match_key, some

ROW = "row"
_TYPES = {"text": pa.string(), "number": pa.float64(), "integer": pa.int64(), "time": TIME, "clock": TIME}
_EXPECTED = {
    "text": "UTF-8 text",
    "number": "a number",
    "integer": "a whole number",
    "time": "a time",
    "clock": "a time",
}
_EXAMPLES = 3
# A time of day takes its date from such a column.
_DATE = "date of the time"
_DATE_COLUMN = Column(_DATE, "text", ("date", "date_utc", "utc_date", "day"))


@dataclass
class Tally:
    """How often something went wrong, and the first places."""

    total: int = 0
    examples: list[str] = field(default_factory=list)

    def add(self, total: int, rows: Sequence[int], values: Sequence[object]) -> None:
        self.total += total
        self.examples += [f"row {row} {str(value)[:40]!r}" for row, value in zip(rows, values, strict=True)]
        del self.examples[_EXAMPLES:]

    def __str__(self) -> str:
        return some(self.examples, self.total)


class TableReader:
    """Reads the wanted columns, whatever the separator, letter case, title lines, numbers and dates.

    Tables have every wanted column, null where the file lacks it or a cell is unreadable, and `row`.
    Once read, the file's rows are those returned plus `skipped_rows()` and `sieved`.
    """

    def __init__(
        self,
        file: InputFile,
        columns: Sequence[Column],
        date_order: DateOrder | None = None,
        header_for: Callable[[list[str]], list[str] | None] | None = None,
    ):
        if not file.path.is_file():
            raise NotFoundError(f"{file.path} is not a file. Check the path.")
        self.file = file
        self.columns = columns
        self.date_order = date_order
        self.empty_rows = 0
        self.malformed = Tally()
        self.unreadable: defaultdict[str, Tally] = defaultdict(Tally)
        with file.open() as stream:
            signature = stream.read(4)
        if signature == b"PK\x03\x04":
            raise InputError(f"{file} is a workbook or an archive. Save the table as CSV UTF-8.")
        #: A Parquet file's key-value metadata.
        self.metadata: dict[bytes, bytes] = {}
        self._points: str | None = None
        #: Rows that the sieve given to `chunks` took out.
        self.sieved = 0
        if signature == b"PAR1":
            stored = self._parquet().schema_arrow
            self._layout, self.header, self.metadata = None, list(stored.names), stored.metadata or {}
            # A table with coordinates of its own needs no others.
            if (b"geo" in self.metadata or "geometry" in self.header) and not {"lon", "longitude"} & set(
                map(match_key, self.header)
            ):
                from berthdata.tabular.geoparquet import COORDINATES, point_column

                self._points = point_column(file, stored, self.metadata)
                self.header += COORDINATES if self._points else ()
        else:
            self._layout = (headerless_layout(file, header_for) if header_for else None) or find_layout(file, columns)
            self.header = self._layout.header
        #: The position of each wanted column that the file has.
        self.found = locate_columns(file, self.header, columns)
        dates = match_columns(self.header, [_DATE_COLUMN]).get(_DATE, [])[:1]
        has_times = any(column.kind in ("time", "clock") and column.name in self.found for column in columns)
        self._date_place = [place for place in dates if has_times and place not in self.found.values()]
        self.schema = pa.schema([*((c.name, _TYPES[c.kind]) for c in columns), (ROW, pa.int64())])

    def read(self) -> pa.Table:
        return pa.concat_tables([self.schema.empty_table(), *self.chunks()])

    def chunks(self, sieve: Sieve | None = None, threads: int = 1) -> Iterator[pa.Table]:
        """The table in pieces of bounded size."""
        for cells in self._cells(sieve, threads):
            self.sieved += cells.sieved
            broken = {row: text for row, text in cells.irregular.items() if text}
            self.malformed.add(len(broken), list(broken)[:_EXAMPLES], list(broken.values())[:_EXAMPLES])
            empty = np.ones(len(cells.rows), bool)
            typed = {}
            for column in self.columns:
                if column.name in self.found:
                    typed[column.name], missing = self._convert(column, cells)
                    empty &= missing
                else:
                    typed[column.name] = pa.nulls(len(cells.rows), _TYPES[column.kind])
            table = pa.table({**typed, ROW: cells.rows}, schema=self.schema)
            self.empty_rows += int(empty.sum()) + len(cells.irregular) - len(broken)
            yield table.filter(~empty) if empty.any() else table

    def skipped_rows(self) -> dict[str, int]:
        """The rows that no table holds, by reason."""
        return {"empty row": self.empty_rows, "wrong number of cells": self.malformed.total}

    def problems(self) -> list[str]:
        """A sentence for each kind of thing that could not be read."""
        found = [
            f"{count(tally.total, 'cell')} of {column.name} not readable as {_EXPECTED[column.kind]}: {tally}"
            for column in self.columns
            if (tally := self.unreadable.get(column.name))
        ]
        if self.malformed.total:
            rows = count(self.malformed.total, "row")
            found.append(f"{rows} without the header's {len(self.header)} cells: {self.malformed}")
        return found

    def _convert(self, column: Column, cells: Cells) -> tuple[pa.Array, np.ndarray]:
        """A column's values, and which of its cells are empty."""
        raw = cells.columns[column.name]
        try:
            if column.kind == "text":
                values = pc.utf8_trim_whitespace(raw.cast(pa.string()))
                values = pc.if_else(pc.equal(values, ""), None, values)
            elif column.kind in ("time", "clock"):
                values = parse_times(raw, lambda: self._settled_order(column.name), column.kind == "clock")
            else:
                values = parse_numbers(raw, whole=column.kind == "integer")
        except (pa.ArrowNotImplementedError, pa.ArrowInvalid) as error:
            raise InputError(
                f"{self.file}: column {column.name} holds {raw.type}. Store {_EXPECTED[column.kind]} there."
            ) from error
        missing = as_numpy(values.is_null())
        if values.null_count > raw.null_count:
            suspects = np.flatnonzero(missing)
            bad = suspects[~as_numpy(is_missing(raw.take(suspects)))]
            if len(bad):
                first = bad[:_EXAMPLES]
                self.unreadable[column.name].add(len(bad), cells.rows[first].tolist(), raw.take(first).to_pylist())
                missing[bad] = False
        return values, missing

    def _settled_order(self, name: str) -> DateOrder:
        if self.date_order is None:
            self.date_order = settle_date_order(self.file, (cells.columns[name] for cells in self._cells()))
        return self.date_order

    def _cells(self, sieve: Sieve | None = None, threads: int = 1) -> Iterator[Cells]:
        positions = self.found | dict(zip([_DATE], self._date_place, strict=False))
        for cells in (
            read_cells(self.file, self._layout, positions, sieve, threads)
            if self._layout
            else self._parquet_cells(positions, sieve)
        ):
            for column in self.columns if self._date_place else ():
                if column.kind in ("time", "clock") and column.name in self.found:
                    cells.columns[column.name] = with_dates(cells.columns[column.name], cells.columns[_DATE])
            yield cells

    def _parquet_cells(self, positions: Mapping[str, int], sieve: Sieve | None) -> Iterator[Cells]:
        headers = {name: self.header[position] for name, position in positions.items()}
        first_row, stored = 1, self._parquet()
        wanted = [name for name in stored.schema_arrow.names if name in (*headers.values(), self._points)]
        try:
            for batch in stored.iter_batches(1 << 17, columns=wanted, use_threads=False):
                read = dict(zip(batch.schema.names, batch.columns, strict=True))
                if self._points:
                    from berthdata.tabular.geoparquet import coordinates

                    read |= coordinates(read[self._points])
                columns, rows = {name: read[header] for name, header in headers.items()}, np.arange(batch.num_rows)
                if sieve and (stays := sieve.rows(columns)) is not None and not stays.all():
                    columns, rows = {name: column.filter(stays) for name, column in columns.items()}, rows[stays]
                yield Cells(
                    {name: _plain(c) for name, c in columns.items()}, rows + first_row, {}, batch.num_rows - len(rows)
                )
                first_row += batch.num_rows
        except (OSError, pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise self._damaged(error) from error

    def _parquet(self) -> pq.ParquetFile:
        try:
            if self.file.is_plain:
                return pq.ParquetFile(self.file.path)
            with self.file.open() as stream:
                return pq.ParquetFile(pa.BufferReader(stream.read()))
        except (OSError, pa.ArrowInvalid) as error:
            raise self._damaged(error) from error

    def _damaged(self, error: Exception) -> InputError:
        return InputError(f"{self.file} is not a whole Parquet file ({error}). Write or copy it again.")


def _plain(column: pa.Array) -> pa.Array:
    """Parquet's several kinds of text as one."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    is_text = pa.types.is_large_string(column.type) or pa.types.is_string_view(column.type)
    return column.cast(pa.string()) if is_text else column
