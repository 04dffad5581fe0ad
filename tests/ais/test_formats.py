import json
import runpy
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely

import ais_fairway
import berthdata
from ais_fairway import FairwayVoyages, read_ais
from berthdata.errors import InputError
from tests.ais.test_nmea import call
from tests.support.data import BOX, dropped, inbound, subset, track


def voyages():
    return berthdata.load_table("set", "voyages").to_pandas()


def write_geoparquet(path, reports, geometry, **column):
    table = pa.table(reports.drop(columns=["lon", "lat"])).append_column("geom", geometry)
    pq.write_table(
        table.replace_schema_metadata({"geo": json.dumps({"primary_column": "geom", "columns": {"geom": column}})}),
        path,
    )


@pytest.mark.parametrize("form", [{}, {"byte_order": 0}, {"include_srid": True}, None])
def test_geoparquet_points(form):
    reports = track([55, 55.5, 56])
    points = shapely.set_srid(shapely.points(reports[["lon", "lat"]]), 4326)
    native = pa.StructArray.from_arrays([pa.array(reports["lon"]), pa.array(reports["lat"])], ["x", "y"])
    write_geoparquet("a.parquet", reports, native if form is None else pa.array(shapely.to_wkb(points, **form)))
    assert read_ais("a.parquet").select(["lon", "lat"]).to_pandas().equals(reports[["lon", "lat"]])


def test_geoparquet_with_other_shapes_or_in_metres():
    shapes = pa.array([None, b"\1", shapely.box(0, 0, 1, 1).wkb, shapely.Point(1, 2, 3).wkb])
    write_geoparquet("a.parquet", track([0] * 4), shapes)
    assert read_ais("a.parquet")["lat"].to_pylist() == [None, None, None, 2]
    write_geoparquet("a.parquet", track([0] * 4), shapes, crs={"type": "ProjectedCRS"})
    with pytest.raises(InputError, match="EPSG:4326"):
        read_ais("a.parquet")


@pytest.mark.parametrize(
    "cells", ["2024-03-13,09:05:00", "13.03.2024,9:05", "20240313,90500", "3/13/2024 0:00,9:05:00 AM"]
)
def test_date_and_time_in_two_columns(cells):
    Path("a.csv").write_text(f"MMSI,Date,Time,Lat,Lon\n219000001,{cells},55,10\n")
    assert read_ais("a.csv")["time"][0].as_py() == pd.Timestamp("2024-03-13 09:05", tz="UTC")


def test_every_format_in_one_build():
    ships = [track(inbound(), 219000010 + number) for number in range(5)]
    Path("in").mkdir()
    ships[0].rename(columns={"time": "BaseDateTime"}).to_csv("in/old.csv.gz")
    with pa.CompressedOutputStream("in/new.csv.zst", "zstd") as stream:
        stream.write(ships[1].rename(columns={"time": "base_date_time", "lat": "latitude"}).to_csv().encode())
    write_geoparquet("in/new.parquet", ships[2], pa.array(shapely.to_wkb(shapely.points(ships[2][["lon", "lat"]]))))
    danish = "".join(
        f"{r.time:%d/%m/%Y %T};Class A;{r.mmsi};{r.lat};{r.lon}{';' * 17}\n" for r in ships[3].itertuples()
    )
    with zipfile.ZipFile("in/packed.zip", "w") as archive:
        archive.writestr("dk.csv", danish.replace(".", ","))
        archive.writestr("README.txt", "Notes on the data")
    ships[4].rename(columns={"lat": "Breite"}).to_csv("in/mine.csv", sep=";")
    Path("in/receiver.csv").write_text("\n".join(call()))
    assert "README.txt" in str(ais_fairway.build("in", "set", fairway=BOX, columns={"lat": "Breite"}))
    assert voyages()[["points", "lat_end"]].values.tolist() == [[21, 55.04875]] * 6


def test_vessels_with_names_and_no_mmsi():
    pd.concat([track(inbound(), name) for name in ("=Aurora", "12e45", "7")]).to_csv("a.csv")
    with pytest.raises(InputError, match="--no-mmsi-check"):
        ais_fairway.build("a.csv", "set", fairway=BOX)
    Path("ships.csv").write_text("vessel_id,length\n=Aurora,90\n")
    ais_fairway.build("a.csv", "set", fairway=BOX, vessels="ships.csv", mmsi_check=False)
    assert voyages().set_index("vessel")["length"].fillna(0).to_dict() == {"7": 0, "12e45": 0, "=Aurora": 90}
    assert set(read_ais("a.csv", mmsi_check=False)["vessel"].to_pylist()) == {"=Aurora", "12e45", "7"}


@pytest.mark.parametrize("seed", range(8))
def test_sieving_far_rows_changes_no_count_and_no_row_number(seed, monkeypatch):
    random = np.random.default_rng(seed)
    mark = random.choice([",", ";", "\t"])
    odd = ["", "181", "-1e1", " 10.05", "x", '"10.05"', '"-70.1"', "10.05.1", "+10.05", "1005e-2", "-0.5", "55.02"]
    rows = [["name", "mmsi", "time", "lat", "lon", "note"]]
    for report in pd.concat(
        [track(inbound(), 219000001 + n, lon=lon) for n, lon in enumerate([10.05, 10.1, -70.1] * 4)]
    ).itertuples():
        lon = random.choice(odd) if report.mmsi > 219000001 and random.random() < 0.2 else str(report.lon)
        name, note = random.choice(["a", "", f'"b{mark} c"', '"say ""hi"""'], 2)
        rows += [[name, str(report.mmsi), str(report.time), str(report.lat), lon, note]] + [[""]] * (
            random.random() < 0.02
        )
    Path("a.csv").write_text("\n".join(map(mark.join, rows)), newline=random.choice(["\n", "\r\n", "\r"]))
    monkeypatch.setattr("berthdata.tabular.delimited.CHUNK_BYTES", int(random.integers(300, 9000)))
    sieved = ais_fairway.build("a.csv", "set", fairway=BOX).manifest
    monkeypatch.setattr("ais_fairway.scanning.Sieve", lambda boxes: None)
    plain = ais_fairway.build("a.csv", "plain", fairway=BOX).manifest
    assert (sieved.steps, sieved.notes, sieved.files) == (plain.steps, plain.notes, plain.files)
    assert dropped("set")["far from the fairway"] > 80


def write_layer(path, **shapes):
    features = [
        {"type": "Feature", "properties": {"Name": n}, "geometry": s.__geo_interface__} for n, s in shapes.items()
    ]
    Path(path).write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


def test_layers_tell_berths_from_anchorages():
    ships = [
        track([*inbound(), *inbound()[::-1]], 219000001 + n, lon=lon) for n, lon in enumerate([10.02, 10.08, 10.15])
    ]
    pd.concat(ships).to_csv("a.csv")
    berths = write_layer("berths.geojson", Far=shapely.Point(10.022, 55.049), North=shapely.Point(10.02, 55.0495))
    anchorages = write_layer("anchorages.geojson", Roads=shapely.box(10.07, 55.04, 10.09, 55.06))
    for layers, right in [
        ({"berths": berths}, ["berth North", "anchorage ", "anchorage "]),
        ({"berths": berths, "anchorages": anchorages}, ["berth North", "anchorage Roads", "other "]),
        ({}, [" "] * 3),
    ]:
        ais_fairway.build("a.csv", "set", fairway=BOX, **layers)
        assert list(voyages()["stop"].fillna("") + " " + voyages()["stop_name"].fillna("")) == list(np.repeat(right, 2))


def test_voyages_as_geojson(ais, cli):
    cli("export", "geojson", ais, "--out", "all.geojson")
    features = json.loads(Path("all.geojson").read_text())["features"]
    positions = berthdata.load_table(ais, "positions").to_pandas()
    assert [point for f in features for point in f["geometry"]["coordinates"]] == positions[
        ["lon", "lat"]
    ].values.tolist()
    assert [feature["id"] for feature in features] == list(positions["voyage"].unique())
    track(inbound(), lon=(np.linspace(179.99, 180.01, 27) + 180) % 360 - 180, sog=[9] * 24 + [0] * 3).to_csv("a.csv")
    ais_fairway.build("a.csv", "set", fairway="179.9,55,-179.9,55.1")
    ais_fairway.export_geojson("set", "all.geojson")
    assert shapely.from_geojson(Path("all.geojson").read_text()).length < 0.1
    assert "did not write" in cli("export", "geojson", ais, "--out", write_layer("mine.geojson"), code=1).output


def test_whole_voyages_hold_the_splits_points(ais):
    dataset, points = FairwayVoyages(ais, "test"), subset(ais, "test")
    batch = dataset.batch(range(len(dataset)))
    assert [
        f"{name}-{n:04d}" for name, mask in zip(batch["id"], batch["mask"], strict=True) for n in range(mask.sum())
    ] == list(points["id"])
    np.testing.assert_array_equal(
        batch["targets"][batch["mask"]], points[["lon", "lat", "cog", "sog"]].astype(np.float32)
    )
    assert not batch["elapsed"][~batch["mask"]].any()
    with pytest.raises(InputError, match="cuts voyages apart"):
        FairwayVoyages(ais, scheme="paper", download=True)


def test_the_new_york_example(capsys):
    pytest.importorskip("tracktable_data")
    runpy.run_path(str(Path(__file__).parents[2] / "examples/new_york.py"))["main"](Path("new-york"))
    output = capsys.readouterr().out
    unseen, leaking = (float(word.replace(",", "")) for word in output.split("position_error_m")[1].split()[:2])
    assert ("181,770" in output, unseen > 2 * leaking) == (True, True)
