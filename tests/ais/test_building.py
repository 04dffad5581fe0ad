import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely

import ais_fairway
import berthdata
from ais_fairway.fairway import Fairway
from berthdata.errors import InputError
from tests.support.data import BOX, START, STEP, dropped, inbound, manifest, subset, track

OTHER = 219000002


def built(*frames, fairway=BOX, **options):
    """The voyages of one file per frame."""
    paths = [Path(f"reports{number}.csv") for number in range(len(frames))]
    for frame, path in zip(frames, paths, strict=True):
        frame.to_csv(path, index=False)
    ais_fairway.build(paths, "set", fairway=fairway, **options)
    return berthdata.load_table("set", "voyages").to_pandas()


def test_a_call_gives_an_inbound_and_an_outbound_voyage():
    way = inbound()
    voyages = built(track([*way, *way[::-1]], length=100, width=20, draught=5.5, ship_type="Tanker"))
    assert voyages[["voyage", "direction", "points"]].to_numpy().tolist() == [
        ["v219000001-20240313T100400", "inbound", 21],
        ["v219000001-20240313T103000", "outbound", 20],
    ]
    assert voyages.loc[0, ["lat_start", "lat_end", "length", "width", "draught", "ship_type"]].tolist() == (
        pytest.approx([55.00125, 55.04875, 100, 20, 5.5, 80])
    )
    assert dropped("set") == {"outside the fairway": 8, "stopped": 5}
    assert berthdata.load_table("set", "positions")["elapsed"].to_pylist()[:3] == [0, 60, 120]


@pytest.mark.parametrize(
    ("reason", "reports"),
    [
        ("passes through", track(inbound(45))),
        ("moves between stops", track([55.03, 55.03, *inbound(30)[16:]])),
        ("too few points", track(inbound(8))),
        ("too short", track(55 + (inbound() - 55) / 10)),
        ("starts or ends in a gap", track(inbound(36)).drop(range(10, 19))),
        (
            "remains of a fast craft",
            track([*inbound(30)], sog=[9] * 6 + [30] * 8 + [9] + [30] * 8 + [9] * 11 + [0] * 3),
        ),
        ("not a ship", track(inbound(), mmsi=2190066)),
    ],
)
def test_what_is_no_voyage_is_counted_by_reason(reason, reports):
    assert list(built(reports, track(inbound(), mmsi=OTHER))["mmsi"]) == [OTHER]
    assert dropped("set")[reason] > 0


def test_a_spike_outside_the_fairway_is_no_exit():
    way = inbound()
    way[14] = 54.98
    assert list(built(track(way))["points"]) == [20]


def test_data_that_was_already_clipped():
    assert list(built(track(inbound()[4:]), track(inbound()[:3:-1], mmsi=OTHER))["direction"]) == [
        "inbound",
        "outbound",
    ]


def test_a_single_stopped_row_is_in_one_voyage_only():
    way = inbound()[:-3]
    built(track([*way, *way[::-1]]))
    positions = berthdata.load_table("set", "positions").to_pandas()
    assert positions["voyage"].nunique() == 2
    assert positions["time"].is_unique


def test_two_ships_under_one_mmsi_keep_their_own_ids_and_sizes():
    voyages = built(track(inbound(), length=50), track(inbound(), lon=10.15, length=200))
    assert voyages["voyage"].is_unique
    assert voyages[["lon_start", "length"]].to_numpy().tolist() == [[10.05, 50], [10.15, 200]]


def test_a_voyage_across_midnight_in_two_files():
    reports = track(inbound(), start=pd.Timestamp("2024-03-13 23:50"))
    assert list(built(reports[10:], reports[:10])["points"]) == [21]


def test_statics_come_from_the_rows_then_the_vessel_list():
    Path("vessels.csv").write_text(f"MMSI;Length;Beam;Draft\n219000001;90;15,5;\n{OTHER};0;;40\n")
    next_load = track([55.04875], start=START + pd.Timedelta(hours=5), draught=9, ship_type=70)
    voyages = built(track(inbound(), length=100), next_load, track(inbound(), mmsi=OTHER), vessels="vessels.csv")
    statics = voyages[["length", "width", "draught", "ship_type"]].fillna(-1)
    assert statics.to_numpy().tolist() == [[100, 15.5, -1, 70], [-1, -1, -1, -1]]


def test_a_vessel_with_no_mmsi_is_counted():
    Path("vessels.csv").write_text("mmsi,length\n,80\n219000001,90\n")
    assert list(built(track(inbound()), vessels="vessels.csv")["length"]) == [90]
    assert "vessels.csv: 1 row with no MMSI not used." in manifest("set")["notes"]


def test_thresholds_are_options_and_recorded(cli):
    track(inbound(8), mmsi=7).rename(columns={"lat": "Breite"}).to_csv("reports.csv")
    options = ["--min-points", 5, "--no-mmsi-check", "--column", "lat=Breite", "--fairway", ",".join(map(str, BOX))]
    cli("build", "ais", "reports.csv", "--out", "set", *options)
    settings = manifest("set")["settings"]
    assert (settings["min_points"], settings["mmsi_check"], settings["max_speed_kn"]) == (5, False, 20)
    assert manifest("set")["details"]["derived"] == {"sog": 9, "cog": 9}


def test_no_voyages_says_where_the_rows_went():
    with pytest.raises(InputError, match=r"(?s)27 far from the fairway.*swapped"):
        built(track(inbound()), fairway=(55, 10, 55.1, 10.18))
    with pytest.raises(InputError, match="No voyages were found in 0 rows"):
        built(track([]))


def test_a_fairway_across_the_antimeridian():
    ring = [[179.9, 55], [-179.9, 55], [-179.9, 55.1], [179.9, 55.1], [179.9, 55]]
    Path("fairway.json").write_text(json.dumps({"type": "Polygon", "coordinates": [ring]}))
    places = np.linspace(179.95, 180.05, 12)
    ships = [track(inbound(), OTHER + n, lon=(lon + 180) % 360 - 180) for n, lon in enumerate(places)]
    assert len(built(*ships, fairway="fairway.json")) == len(built(*ships, fairway="179.9,55,-179.9,55.1")) == 12
    berthdata.train("set", out="run")
    assert berthdata.evaluate("set", berthdata.predict("run", "set")).score < 5000


def test_several_polygons_with_holes():
    ring = shapely.box(0, 0, 3, 3).difference(shapely.box(1, 1, 2, 2))
    shapes = [shapely.MultiPolygon([ring, shapely.box(5, 0, 6, 3)]), shapely.Point(4, 1.5)]
    features = [{"type": "Feature", "properties": {}, "geometry": shape.__geo_interface__} for shape in shapes]
    Path("fairway.json").write_text(json.dumps({"type": "FeatureCollection", "features": features}), "utf-8-sig")
    inside = Fairway.read("fairway.json").contains(np.array([0.5, 1.5, 4, 5.5]), np.full(4, 1.5))
    assert inside.tolist() == [True, False, False, True]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{", "not valid GeoJSON"),
        (shapely.to_geojson(shapely.Point(1, 2)), "no polygon"),
        (shapely.to_geojson(shapely.box(500000, 6e6, 510000, 6.1e6)), "EPSG:4326"),
    ],
)
def test_a_bad_fairway_names_its_cause(content, message):
    Path("fairway.json").write_text(content)
    with pytest.raises(InputError, match=message):
        Fairway.read("fairway.json")


@pytest.mark.parametrize("seed", range(6))
def test_row_and_file_order_change_nothing_and_every_row_is_counted(seed):
    random = np.random.default_rng(seed)
    ships = [track([*inbound(), *inbound()[::-1]], OTHER + n % 4, lon=10.02 + 0.03 * n) for n in range(5)]
    reports = pd.concat(ships, ignore_index=True)
    reports = pd.concat([reports, reports.sample(40, random_state=seed)], ignore_index=True)
    reports["lat"] += random.choice([0, STEP / 5, 0.03, 40], len(reports), p=[0.85, 0.05, 0.05, 0.05])
    reports["length"] = random.choice([np.nan, 80, 90], len(reports))
    first, positions = built(reports), berthdata.load_table("set", "positions")
    assert len(reports) == len(positions) + sum(dropped("set").values())
    shuffled = reports.sample(frac=1, random_state=seed)
    pd.testing.assert_frame_equal(built(shuffled[100:], shuffled[:100]), first)
    assert berthdata.load_table("set", "positions").equals(positions)


def test_the_simulated_voyages_are_all_found(ais, ais_files):
    assert manifest(ais)["details"]["inbound"] == manifest(ais)["details"]["outbound"] == ais_files.voyages / 2
    assert manifest(ais)["simulated"]
    assert " ".join(subset(ais, "test").columns) == (
        "id voyage mmsi lon_start lat_start lon_end lat_end length width draught ship_type elapsed lon lat cog sog"
    )


def test_new_york(reference_data):
    folder = reference_data / "ais/new-york"
    reports = ais_fairway.read_ais(folder / "positions.csv.gz").to_pandas()
    inside = Fairway.read(folder / "fairway.geojson").contains(reports["lon"].to_numpy(), reports["lat"].to_numpy())
    assert (len(reports), reports["mmsi"].nunique(), inside.sum()) == (181_770, 141, 82_746)
    store = ais_fairway.build(folder / "positions.csv.gz", "set", fairway=folder / "fairway.geojson")
    assert store.manifest.tables["voyages"] == pytest.approx(214, abs=5)
    errors = {}
    for scheme in ("voyage", "paper"):
        berthdata.train("set", "random-forest", out="run", scheme=scheme)
        errors[scheme] = berthdata.evaluate("set", berthdata.predict("run", "set"), scheme).score
    assert 1200 < errors["voyage"] < 2600
    assert 350 < errors["paper"] < 650
