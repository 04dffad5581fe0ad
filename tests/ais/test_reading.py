from datetime import UTC, datetime
from pathlib import Path

import pytest

from ais_fairway import read_ais
from berthdata.errors import InputError


def rows_of(text, **options):
    Path("reports.csv").write_text(text)
    return read_ais("reports.csv", **options).to_pylist()


def test_noaa_courses_sentinels_and_unknown_dimensions():
    with pytest.warns(UserWarning, match="row 4 '36A000000'"):
        first, second, third = rows_of(
            "MMSI,BaseDateTime,LAT,LON,SOG,COG,Heading,VesselType,Length,Width,Draft\n"
            "367000140,2020-06-30T00:00:00,40.6,-74.1,0.0,-60.6,246.0,60.0,94.0,0,\n"
            "367000140,2020-06-30 00:01:00,91,181,102.3,-49.6,511.0,0,0,21,3.5\n"
            "36A000000,2020-06-30T00:02:00,40.6,-74.1,-3,360,1,70,1,1,1\n"
        )
    assert [first[name] for name in ("cog", "ship_type", "length", "width")] == [349.0, 60, 94, None]
    assert {second[name] for name in ("lon", "lat", "sog", "cog", "heading", "ship_type", "length")} == {None}
    assert {third[name] for name in ("mmsi", "sog", "cog")} == {None}


def test_danish_dates_have_the_day_first():
    (row,) = rows_of(
        "# Timestamp,Type of mobile,MMSI,Latitude,Longitude,Ship type,Draught\n"
        "01/06/2018 00:00:00,Class A,215810000,55.9,17.3,Cargo, \n"
    )
    assert (row["time"], row["ship_type"], row["draught"]) == (datetime(2018, 6, 1, tzinfo=UTC), 70, None)


def test_unusual_headers_can_be_named():
    text = "sourcemmsi,t,Breite,lon\n219000001,1722621763484,55,10\n"
    with pytest.raises(InputError, match=r"no column lat.*--column"):
        rows_of(text)
    with pytest.raises(InputError, match="no column 'Fahrt' for sog"):
        rows_of(text, columns={"lat": "Breite", "sog": "Fahrt"})
    (row,) = rows_of(text, columns={"lat": "Breite"})
    assert (row["lat"], row["time"]) == (55, datetime(2024, 8, 2, 18, 2, 43, 484000, tzinfo=UTC))


@pytest.mark.parametrize(
    ("name", "rows", "day"),
    [
        ("formats/noaa-2024.zip", 99, "2024-01-01"),
        ("formats/dma-2018.csv", 138, "2018-06-01"),
        ("new-york/noaa-2020-first-hour.csv", 8689, "2020-06-30"),
    ],
)
def test_real_files(reference_data, name, rows, day):
    reports = read_ais(reference_data / "ais" / name).to_pandas()
    assert (len(reports), set(reports["time"].dt.strftime("%F"))) == (rows, {day})
    assert reports["cog"].dropna().between(0, 359.9).all()
