import gzip
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from berthdata.errors import InputError
from berthdata.inputs import InputFile
from berthdata.tabular import Column, TableReader, delimited
from berthdata.tabular.numbers import parse_numbers

COLUMNS = [Column("ship_name", "text"), Column("count", "integer"), Column("depth", "number"), Column("time", "time")]
CLEAN = "ship_name,count,depth,time\nAnna,1200,-1.5,2024-01-31T10:00:00\nBo,7,2.25,2024-02-01T23:30:15\n"
RIGHT = [
    {"ship_name": "Anna", "count": 1200, "depth": -1.5, "time": datetime(2024, 1, 31, 10, tzinfo=UTC)},
    {"ship_name": "Bo", "count": 7, "depth": 2.25, "time": datetime(2024, 2, 1, 23, 30, 15, tzinfo=UTC)},
]


def reader_of(content, name="table.csv", **options):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return TableReader(InputFile(Path(name)), COLUMNS, **options)


def rows_of(reader):
    return reader.read().drop_columns("row").to_pylist()


def with_times(first, second):
    return CLEAN.replace("2024-01-31T10:00:00", first).replace("2024-02-01T23:30:15", second)


SAVED = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "title": "Depth survey, time and count\n\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "headers as words": CLEAN.replace("ship_name,count,depth", " Ship Name ,COUNT,Depth (m)"),
    "empty rows": CLEAN.replace("Bo", "\n  \n,,,\nBo") + ",,,\n\n",
    "space before quotes": CLEAN.replace("time\n", "time,note\n")
    .replace("0\n", '0, "a, b"\n')
    .replace("5\n", "5, c\n"),
    "separator after data only": CLEAN.replace("0\n", "0,\n").replace("5\n", "5,\n"),
    "separator after header only": CLEAN.replace("time\n", "time,\n"),
    "stray quotes": CLEAN.replace("ship", "note,ship").replace("Anna", '"x,Anna').replace("Bo", '"y,Bo'),
    "line break in a cell": CLEAN.replace("ship", "note,ship").replace("Anna", '"x\ny",Anna').replace("Bo", ",Bo"),
    "Latin-1 in another column": CLEAN.replace("\n", ",Æø\n").encode("latin-1"),
    "thousands and minus sign": CLEAN.replace("1200", '"1,200"').replace("-1.5", "\u22121.5"),
    "whole numbers with a point": CLEAN.replace("1200", "1200.0").replace(",7,", ",7.0,"),
    "day first": with_times("31/01/2024 10:00", "01/02/2024 23:30:15"),
    "month first": with_times("1/31/24 10:00 AM", "2/1/24 11:30:15 PM"),
    "dots": with_times("31.01.2024 10:00:00", "01.02.2024 23:30:15"),
    "month names": with_times("31 Jan 2024 10:00", "01-Feb-2024 23:30:15"),
    "zones": with_times("2024-01-31T12:00:00+02:00", "2024-02-02 01:30:15 UTC+2"),
    "epoch": with_times("1706695200", "1706830215000"),
    "compact": with_times("20240131100000", "20240201T233015"),
    "spreadsheet days": with_times("45322.4166666667", "45323.9793402778"),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_table_as_people_save_it_reads_like_the_clean_one(content):
    reader = reader_of(content)
    assert rows_of(reader) == RIGHT
    assert reader.problems() == []


def test_compressed_zipped_and_parquet_tables():
    assert rows_of(reader_of(gzip.compress(CLEAN.encode()), "table.CSV.GZ")) == RIGHT
    with zipfile.ZipFile("table.zip", "w") as archive:
        archive.writestr("inner/table.csv", CLEAN)
    assert rows_of(TableReader(InputFile(Path("table.zip"), "inner/table.csv"), COLUMNS)) == RIGHT
    frame = pd.DataFrame(RIGHT).astype({"ship_name": "category", "count": float})
    assert rows_of(reader_of(frame.to_parquet(), "table.parquet")) == RIGHT


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (b"PK\x03\x04 a workbook", "CSV UTF-8"),
        (b"PAR1 cut short", "not a whole Parquet file"),
        (CLEAN.replace("depth", "Depth (ft)"), "no column depth"),
        (CLEAN.replace("\n", ",depth\n"), "columns 3 and 5"),
        (with_times("01/02/2024", "03/02/2024"), "'01/02/2024' is ambiguous.*--date-order"),
        (with_times("31/01/2024", "01/31/2024"), "day first.*month first"),
    ],
)
def test_what_cannot_be_read_names_its_cause(content, message):
    with pytest.raises(InputError, match=f"table.csv.*{message}"):
        reader_of(content).read()


def test_a_cut_off_gzip_is_an_error():
    with pytest.raises(InputError, match="cannot be read to its end"):
        reader_of(gzip.compress(CLEAN.encode() * 50)[:-12], "table.csv.gz").read()


def test_date_order_is_an_option_or_proved_anywhere_in_the_file(monkeypatch):
    ambiguous = with_times("01/02/2024", "03/02/2024")
    assert rows_of(reader_of(ambiguous, date_order="month-first"))[0]["time"].month == 1
    monkeypatch.setattr(delimited, "CHUNK_BYTES", 64)
    assert rows_of(reader_of(ambiguous + "Cy,1,1,03/02/2024\n" * 20 + "Di,1,1,13/02/2024\n"))[0]["time"].month == 2


def test_unreadable_cells_and_rows_are_counted_with_their_places():
    reader = reader_of("Title\n" + CLEAN + "Cy,1,about 3,10:00\nDi,2\n\nEd,2.5,inf,n/a\n")
    assert reader.read()["row"].to_pylist() == [3, 4, 5, 8]
    assert reader.problems() == [
        "1 cell of count not readable as a whole number: row 8 '2.5'",
        "2 cells of depth not readable as a number: row 5 'about 3', row 8 'inf'",
        "1 cell of time not readable as a time: row 5 '10:00'",
        "1 row without the header's 4 cells: row 6 'Di,2'",
    ]


@pytest.mark.parametrize(
    ("cells", "whole", "right"),
    [
        (["1.234,5", "1,234.5", "1\u00a0234,5", "1e3"], False, [1234.5, 1234.5, 1234.5, 1000]),
        (["55,001", "10,000"], False, [55.001, 10]),
        (["1,234", "2.5"], False, [None, 2.5]),
        (["367.000.140", "367,000,140", "367 000 140", "1.219"], True, [367000140] * 3 + [1219]),
        (["59.000", "1.000"], True, [59, 1]),
        (["(1,5)", "2,25-", "(-3)", "4-5"], False, [-1.5, -2.25, None, None]),
        (["True", "false", "np.int64(3)"], True, [1, 0, 3]),
    ],
)
def test_number_spellings(cells, whole, right):
    assert parse_numbers(pa.array(cells), whole).to_pylist() == right


@pytest.mark.parametrize("seed", range(20))
def test_every_row_is_returned_or_counted_wherever_chunks_end(seed, monkeypatch):
    random = np.random.default_rng(seed)
    kinds = ["A,{},1.5,2024-01-01", '"B\nb",{},2,2024-01-02', "", ",,,", "cut,{}", "C,{},x,y"]
    choices = random.integers(len(kinds), size=80)
    monkeypatch.setattr(delimited, "CHUNK_BYTES", int(random.integers(60, 400)))
    lines = ["ship_name,count,depth,time"] + [kinds[kind].format(row) for row, kind in enumerate(choices, 2)]
    reader = reader_of("\n".join(lines) + "\n")
    table = reader.read()
    right = [row for row, kind in enumerate(choices, 2) if kind in (0, 1, 5)]
    assert table["count"].to_pylist() == table["row"].to_pylist() == right
    assert (reader.empty_rows, reader.malformed.total) == (np.isin(choices, [2, 3]).sum(), (choices == 4).sum())


def test_an_endless_line_is_refused(monkeypatch):
    monkeypatch.setattr(delimited, "CHUNK_BYTES", 1 << 19)
    monkeypatch.setattr(delimited, "LONGEST_LINE", 1 << 20)
    with pytest.raises(InputError, match="longer than 1 MiB"):
        reader_of(CLEAN + "x" * (3 << 20)).read()
