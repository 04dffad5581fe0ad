"""Any file of AIS reports, with units settled and "not available" as null."""

import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ais_fairway.nmea import NMEALog, is_nmea
from ais_fairway.records import STATICS, as_records
from ais_fairway.report_tables import COLUMNS, REQUIRED, ReportTable
from ais_fairway.statics import value_in_force
from berthdata.arrays import as_column, as_numpy
from berthdata.errors import InputError
from berthdata.inputs import InputFile, find_files
from berthdata.store.folder import StrPath
from berthdata.tabular import MissingColumnsError
from berthdata.tabular.columns import check_headers
from berthdata.tabular.sieve import Sieve
from berthdata.tabular.times import DateOrder
from berthdata.text import match_key

_TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".geoparquet")
SUFFIXES = (*_TABLE_SUFFIXES, ".txt", ".nmea", ".nm4", ".ais", ".log", ".dat", "")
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


class AISReader:
    """The format is told by the content, never by the name."""

    def __init__(
        self,
        file: InputFile,
        headers: Mapping[str, str],
        date_order: DateOrder | None,
        names_vessels: bool = False,
        required: Collection[str] = REQUIRED,
    ) -> None:
        if date_order not in (None, "day-first", "month-first"):
            raise InputError(f"The date order must be day-first or month-first, not {date_order!r}.")
        self.table: ReportTable | None = None
        self.source: ReportTable | NMEALog
        try:
            self.source = self.table = ReportTable(file, headers, date_order, names_vessels, required)
        except MissingColumnsError:
            if not is_nmea(file):
                raise
            self.source = NMEALog(file, date_order)

    def chunks(self, sieve: Sieve | None = None, threads: int = 1) -> Iterator[pa.Table]:
        for rows in self.table.chunks(sieve, threads) if self.table else self.source.chunks():
            columns = dict(zip(rows.column_names, rows.columns, strict=True))
            for name, (low, high) in _VALID.items():
                valid = pc.and_(pc.greater_equal(columns[name], low), pc.less_equal(columns[name], high))
                columns[name] = pc.if_else(valid, columns[name], None)
            yield pa.table(columns)


def find_reports(
    paths: Sequence[Path], headers: Mapping[str, str], leaving: Collection[Path] = ()
) -> tuple[list[InputFile], list[str]]:
    """The files of reports, and the names of those in a folder or zip that are plainly something else."""
    files, skipped, unused = [], [], {name: match_key(header) for name, header in headers.items()}
    others = {path.resolve() for path in leaving} - {path.resolve() for path in paths}
    for file in find_files(paths, SUFFIXES):
        if others and file.path.resolve() in others:  # a vessel list that lies in an input folder
            continue
        try:
            table = AISReader(file, headers, None).table
        except MissingColumnsError as error:
            # A table that cannot be read may be a day of reports, and must not be passed over.
            if error.found or file.suffix in _TABLE_SUFFIXES or (file.path in paths and not file.member):
                raise
            skipped.append(file.location.name)
            continue
        files.append(file)
        unused = {name: key for name, key in unused.items() if not table or key not in table.keys}
    for name in unused if files else ():
        raise InputError(
            f"{files[0]} has no column {headers[name]!r} for {name}, nor has any other input. Check --column."
        )
    return files, skipped


def read_ais(
    path: StrPath,
    columns: Mapping[str, str] | None = None,
    date_order: DateOrder | None = None,
    *,
    mmsi_check: bool = True,
) -> pa.Table:
    """One row per position report, before cleaning: `mmsi, time, lon, lat, sog, cog, heading` and the statics.

    `path` is a table, an NMEA log, or a folder or zip of them. Rows and cells that cannot be read are reported in a
    warning. NMEA's statics come from the vessel's latest static message, or else (but for the draught) its next.

    Args:
        columns: The header of any column with an unusual one, as in `{"lat": "Breite"}`.
        date_order: For dates such as 01/06/2018, where the file does not settle it.
        mmsi_check: False keeps vessel ids that are no numbers, in a further column `vessel`.
    """
    headers, tables, names = check_headers(columns, COLUMNS), list[pa.Table](), dict[int, str]()
    for file in find_reports([Path(path).expanduser()], headers)[0]:
        reader = AISReader(file, headers, date_order, not mmsi_check)
        tables += reader.chunks()
        names |= reader.table.names if reader.table else {}
        if problems := reader.source.problems():
            warnings.warn(f"{file}: {'; '.join(problems)}", stacklevel=2)
    if not tables:
        raise InputError(f"{path} holds no table of reports and no NMEA log. Check the path.")
    reports = pa.concat_tables(tables, promote_options="default")
    reports = _with_statics(reports) if "is_static" in reports.column_names else reports
    if not mmsi_check:
        places = pc.index_in(reports["mmsi"], pa.array(list(names), pa.int64()))
        vessel = pc.coalesce(
            pa.array(list(names.values()), pa.string()).take(places), reports["mmsi"].cast(pa.string())
        )
        reports = reports.append_column("vessel", vessel)
    return reports


def _with_statics(rows: pa.Table) -> pa.Table:
    is_static = as_numpy(rows["is_static"].fill_null(False))
    records, reports = as_records(rows), rows.filter(~is_static).drop_columns("is_static")
    if rows["time"].null_count:  # the order of the lines stands in for their times
        records["time"] = np.arange(len(records))
    mmsi, time = records["mmsi"][~is_static], records["time"][~is_static]
    for name in STATICS:
        own = records[name][~is_static]
        filled = np.where(np.isnan(own), value_in_force(records, name, mmsi, time, time), own)
        reports = reports.set_column(reports.column_names.index(name), name, as_column(filled).cast(reports[name].type))
    return reports
