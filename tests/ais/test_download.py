from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

import ais_fairway
import berthdata
from berthdata.errors import InputError
from tests.support.data import BOX, dropped, inbound, manifest, track
from tests.support.zips import zipped

RAW = Path("set/raw")
DMA_MONTH = "/aisdata.ais.dk/2018/aisdk-2018-06.zip"
FAR_BOX = (12.0, 55.0, 12.18, 55.1)


def reports(day):
    """One voyage into `BOX`, and one into `FAR_BOX`."""
    start = pd.Timestamp(f"{day} 10:00")
    return pd.concat([track(inbound(), start=start), track(inbound(), 219000002, start, lon=12.05)])


def serve_noaa(server, day, newer=False):
    year, rows = day[:4], reports(day)
    if newer:
        text = rows.set_axis(["mmsi", "base_date_time", "longitude", "latitude"], axis=1).to_csv(index=False)
        path, data = f"/ais/csv2/csv{year}/ais-{day}.csv.zst", pa.compress(text.encode(), "zstd", asbytes=True)
    else:
        name = f"AIS_{day.replace('-', '_')}"
        text = rows.set_axis(["MMSI", "BaseDateTime", "LON", "LAT"], axis=1).to_csv(index=False)
        path, data = f"/htdata/CMSP/AISDataHandler/{year}/{name}.zip", zipped({f"{name}.csv": text.encode()})
    server.files[path] = data
    return path


def old_danish(day):
    """No header, semicolons and decimal commas."""
    lines = (
        f"{row.time:%d/%m/%Y %H:%M:%S};Class A;{row.mmsi};{row.lat};{row.lon}{';' * 9}Cargo{';' * 8}AIS"
        for row in reports(day).itertuples()
    )
    return "\r\n".join(lines).replace(".", ",").encode()


def download(source, first, last=None, **options):
    return ais_fairway.download(source, first, last or first, "set", **options)


def stored():
    return sorted(path.name for path in RAW.glob("*/*") if path.parent.name[0] != "." and path.suffix != ".md")


def voyages(fairway=BOX):
    return ais_fairway.build(out="set", fairway=fairway).manifest.tables["voyages"]


def test_noaa_days_in_both_layouts_and_a_missing_one(server, cli):
    paths = [
        serve_noaa(server, "2024-12-29"),
        serve_noaa(server, "2024-12-31", True),
        serve_noaa(server, "2025-01-01", True),
    ]
    command = ["download", "ais", "--source", "noaa", "--from", "2024-12-29", "--to", "2025-01-01", "--out", "set"]
    output = cli(*command, code=1).stdout
    assert output.startswith("Downloading")
    assert "Missing 2024-12-30" in output
    assert [(RAW / "noaa" / Path(path).name).read_bytes() for path in paths] == [server.files[path] for path in paths]
    assert "CC0" in (RAW / "noaa/LICENSE.md").read_text()
    assert voyages() == 3

    server.requests.clear()
    late = serve_noaa(server, "2024-12-30")
    cli(*command)
    assert {request.path for request in server.requests} == {late}


def test_clipped_days_build_the_same_data_set_and_keep_the_count_of_rows(server):
    for day in (1, 2, 3):
        serve_noaa(server, f"2024-01-0{day}")
    ais_fairway.download("noaa", "2024-01-01", "2024-01-03", "whole")
    ais_fairway.build(out="whole", fairway=BOX)
    download("noaa", "2024-01-01", "2024-01-03", fairway=BOX)
    assert stored() == [f"2024-01-0{day}.clipped.parquet" for day in (1, 2, 3)]
    assert not list(RAW.rglob("*.zip"))
    assert len(ais_fairway.read_ais(RAW / "noaa/2024-01-01.clipped.parquet")) == len(inbound())
    assert voyages() == 3
    assert berthdata.load_table("set", "positions").equals(berthdata.load_table("whole", "positions"))
    assert manifest("set")["steps"] == manifest("whole")["steps"]
    assert dropped("set")["far from the fairway"] == 3 * len(inbound())


def test_a_build_over_a_larger_area_is_refused_until_that_is_downloaded(server):
    serve_noaa(server, "2024-01-01")
    download("noaa", "2024-01-01", fairway=BOX)
    smaller = (10.0, 55.0, 10.1, 55.06)
    assert voyages(smaller) == 1
    server.requests.clear()
    download("noaa", "2024-01-01", fairway=smaller)
    assert not server.requests
    for larger in (FAR_BOX, (10.0, 54.99, 10.18, 55.1)):
        with pytest.raises(InputError, match="was clipped"):
            voyages(larger)
    download("noaa", "2024-01-01", fairway=FAR_BOX)
    assert voyages(FAR_BOX) == voyages(BOX) == 1
    download("noaa", "2024-01-01")
    assert stored() == ["AIS_2024_01_01.zip"]


@pytest.mark.parametrize("fairway", [None, BOX])
@pytest.mark.parametrize("newer", [False, True])
def test_a_damaged_day_is_reported_and_not_kept(server, fairway, newer):
    path = serve_noaa(server, "2024-01-01", newer)
    server.files[path] = server.files[path][:-40]
    serve_noaa(server, "2024-01-02")
    result = download("noaa", "2024-01-01", "2024-01-02", fairway=fairway)
    assert Path(path).name in result.missing["2024-01-01"]
    assert len(stored()) == len(result.files) == 1


def test_a_day_resumes_unless_the_file_has_changed(server):
    path = serve_noaa(server, "2024-01-01")
    for edition, right_range in [("first", "bytes=100-"), ("second", "")]:
        server.headers["ETag"] = "first"
        server.faults += [None, ("drop", 100), *[504] * 6]
        assert "504" in download("noaa", "2024-01-01").missing["2024-01-01"]
        server.headers["ETag"] = edition
        kept = download("noaa", "2024-01-01").files[0].path
        assert server.requests[-1].headers.get("Range", "")[:10] == right_range
        assert kept.read_bytes() == server.files[path]
        kept.unlink()


def test_danish_days_are_found_in_either_folder_and_carry_the_attribution(server):
    for day, folder in [("2024-03-01", "2024/"), ("2024-03-02", "")]:
        server.files[f"/aisdata.ais.dk/{folder}aisdk-{day}.zip"] = zipped({f"aisdk-{day}.csv": old_danish(day)})
    assert not download("dma", "2024-03-01", "2024-03-02", fairway=BOX).missing
    assert voyages() == 2
    assert "Contains data from the Danish Maritime Authority" in manifest("set")["licence"]


@pytest.mark.parametrize("fairway", [None, BOX])
@pytest.mark.parametrize("whole_archive", [False, True])
def test_only_the_wanted_days_come_out_of_a_danish_month(server, fairway, whole_archive):
    days = {f"aisdk_201806{day:02}.csv": old_danish(f"2018-06-{day:02}") for day in range(1, 30)}
    server.files[DMA_MONTH] = zipped(days, "deflate64")
    result = download("dma", "2018-06-01", "2018-06-02", fairway=fairway, whole_archive=whole_archive)
    assert (result.transferred < len(server.files[DMA_MONTH]) / 10) != whole_archive
    assert voyages() == len(stored()) == 2
    found = berthdata.load_table("set", "voyages").to_pandas()
    assert (list(found["start"].dt.strftime("%F")), set(found["ship_type"])) == (["2018-06-01", "2018-06-02"], {70})
    assert "has no file for it" in download("dma", "2018-06-30").missing["2018-06-30"]


def test_a_dry_run_writes_nothing(server):
    path = serve_noaa(server, "2024-01-01")
    assert f"AIS_2024_01_01.zip  {len(server.files[path])} B" in str(download("noaa", "2024-01-01", dry_run=True))
    assert server.bytes_sent == 1
    assert not Path("set").exists()


def test_a_dead_server_is_not_asked_for_every_day():
    missing = download("noaa", "2024-01-01", "2024-12-31").missing
    assert "cannot be reached" in missing["2024-01-01"]
    assert "not tried" in missing["2024-12-31"]


@pytest.mark.parametrize(
    ("first", "last", "message"),
    [("01/02/2024", "2024-03-01", "year-month-day"), ("2024-02-02", "2024-02-01", "in order"), ("x", "y", "not two")],
)
def test_bad_dates(first, last, message):
    with pytest.raises(InputError, match=message):
        download("noaa", first, last)
