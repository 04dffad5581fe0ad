import json
import re
import shutil
import zipfile
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import berthdata
import rbad_tools
from berthdata.errors import InputError
from rbad_tools import read_labelled
from rbad_tools.naming import Recording, recording_at
from rbad_tools.point_lists import parse_point_lists
from tests.support.data import LABELLED_HEADER, dropped, manifest, random_rows, snapshot, write_labelled, write_ports

NAME = "Arrival/Kos/log_Kos_11_05_06-11_05_labeled.csv"


def table_of(root):
    return berthdata.load_table(root, "labelled")


def test_every_value_of_the_published_layout_is_kept(rbad_files, rbad):
    path = next(rbad_files.folder.glob("Arrival/Kos/log_Kos_2_*"))
    source = pd.read_csv(path)
    recording = path.stem.removeprefix("log_").removesuffix("_labeled")
    built = table_of(rbad).filter(np.equal(table_of(rbad)["recording"].to_pylist(), recording))
    assert built["points"].to_pylist() == list(map(json.loads, source["Points"]))
    pairs = {"frame": "Frame_ID", "track": "Tracking_ID", "x": "X", "num_points": "Num_Points", "label": "Dock_Label"}
    for ours, theirs in pairs.items():
        assert built[ours].to_pylist() == list(source[theirs])
    assert built["id"][0].as_py() == f"{recording}_f{source['Frame_ID'][0]}_t{source['Tracking_ID'][0]}"
    assert len(set(table_of(rbad)["port"].to_pylist())) == 13
    assert (manifest(rbad)["simulated"], manifest(rbad)["details"]["official"]) == (True, False)


def test_zip_folder_both_and_any_order_or_jobs_give_the_same_tables(rbad_files, rbad):
    def data_files(root):
        return {name: content for name, content in snapshot(root).items() if name != "manifest.json"}

    files = sorted(rbad_files.folder.rglob("*.csv"), reverse=True)
    for number, inputs in enumerate([rbad_files.folder, rbad_files.folder.parent, files]):
        store = rbad_tools.build(inputs, f"set{number}", jobs=number + 1)
        assert data_files(f"set{number}") == data_files(rbad)
        assert store.manifest.simulated


def test_other_spellings_read_the_same():
    rows = random_rows(0)
    clean = read_labelled(write_labelled(Path("clean", NAME), rows))
    for row in rows:
        row[0], row[3] = "0:01", f"np.float64({row[3]})"
        row[7] = re.sub(r"[-\d.]+", r"np.float64(\g<0>)", row[7])
    header = [*LABELLED_HEADER[:-1], "Label"]
    assert read_labelled(write_labelled(NAME, rows[::-1], header, "utf-8-sig", delimiter=";")).equals(clean)


def test_duplicates_are_kept_flagged_and_counted():
    rows = random_rows(0)
    rows += [[*rows[0][:2], 7, *rows[0][3:8], 0], [*rows[3][:2], 8, *rows[3][3:]], [*rows[4][:3], *rows[6][3:]]]
    write_labelled(Path("in", NAME), rows)
    details = rbad_tools.build("in", "set").manifest.details
    assert (details["duplicate_rows"], details["duplicate_rows_with_conflicting_labels"]) == (4, 2)
    table = table_of("set").to_pandas()
    assert len(table) == table["id"].nunique() == 11
    assert sorted(table.query("duplicate")["track"]) == [1, 2, 7, 8]


def test_a_missing_centroid_comes_from_the_points():
    rows = random_rows(0)
    given, rows[0][3] = rows[0][3], ""
    store = rbad_tools.build(write_labelled(NAME, rows), "set")
    assert table_of("set")["x"][0].as_py() == pytest.approx(given, abs=0.005)
    assert store.manifest.details["rows_with_computed_centroid"] == 1


def test_bad_rows_are_counted_and_placed_and_never_run(cli):
    rows = random_rows(0, frames=5)
    rows[1][7] = "__import__('pathlib').Path('ran').touch()"
    rows[2][7] = rows[2][7][:-30]
    rows[3][7] = "[[nan, 1, 2, 3, 4]]"
    rows[4][8] = 2
    rows[5][1] = ""
    rows[6] = rows[6][:4]
    rows[7][6] = 99
    output = cli("build", "rbad", write_labelled(NAME, rows), "--out", "set").stdout
    assert not Path("ran").exists()
    assert dropped("set") == {
        "Points is not a whole list of five-number points": 2,
        "missing or impossible coordinates": 1,
        "label is not 0 or 1": 1,
        "no frame or track": 1,
        "wrong number of cells": 1,
    }
    assert table_of("set")["num_points"].to_pylist() == [21] * 4
    assert "labeled.csv: 2 rows dropped (Points is not a whole list of five-number points): row 3, 4" in output


@pytest.mark.parametrize(
    ("path", "right"),
    [
        (NAME, ("Kos_11_05_06-11_05", "Kos", "arrival")),
        ("ARRIVAL/kalymnos/log_Kalymnos_1_labeled.csv", ("Kalymnos_1", "Kalimnos", "arrival")),
        ("Downloads/log_Kos_11_05_06-11_05_labeled.csv", ("Kos_11_05_06-11_05", "Kos", None)),
        ("mine/Le Havre/=call 1.csv", ("Le_Havre_call_1", "Le Havre", None)),
        *(
            (f"{folder}/Kos/a.csv", ("Kos_a_port_idle", "Kos", "port idle"))
            for folder in ["Port\u2013Idle", "port_idle", "PortΓÇôIdle", "PortûIdle"]
        ),
    ],
)
def test_names_ports_and_stages(path, right):
    assert recording_at(PurePosixPath("/data", path)) == Recording(*right)


def test_clutter_and_other_tables_are_skipped():
    folder = write_ports("in", ["Kos"])
    (folder / "weather.csv").write_text("time,wind\n1,2\n")
    shutil.make_archive("packed", "zip", folder)
    with zipfile.ZipFile("packed.zip", "a") as archive:
        archive.writestr("__MACOSX/Arrival/Kos/._log_Kos_1_labeled.csv", b"\0\5")
    assert "weather.csv" in str(rbad_tools.build("packed.zip", "set"))
    assert dropped("set") == {"not a recording": 1}
    assert not manifest("set")["simulated"]


def test_two_versions_of_one_recording_are_refused():
    for seed in (1, 2):
        write_labelled(Path(f"in{seed}", NAME), random_rows(seed))
    with pytest.raises(InputError, match="both are the recording Kos_11_05_06-11_05"):
        rbad_tools.build(["in1", "in2"], "set")


@pytest.mark.parametrize("seed", range(10))
def test_the_point_parser_agrees_with_json_on_damaged_cells(seed):
    random = np.random.default_rng(seed)
    cells = []
    for _ in range(300):
        points = random.normal(size=(random.integers(4), 5)) * 10.0 ** random.integers(-8, 5)
        cell = list(str(points.tolist()))
        for _ in range(random.integers(3)):
            cell[random.integers(len(cell))] = random.choice(["", "[", "]", ",", "(", "x", "7", "é"])
        cells.append("".join(cell))
    points, counts, valid = parse_point_lists(pa.array(cells))
    for cell, parsed, is_valid in zip(cells, np.split(points, counts.cumsum()[:-1]), valid, strict=True):
        try:
            right = np.array(json.loads(cell), float)
        except ValueError:
            assert not is_valid or not set(cell) & set("(xé")
            continue
        if right.ndim == 2 and right.shape[1] == 5:
            assert is_valid
            np.testing.assert_array_equal(parsed, np.where(np.isfinite(right), right, np.nan))
        elif right.size:
            assert not is_valid
