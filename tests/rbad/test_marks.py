import shutil

import numpy as np
import pandas as pd
import pytest
import requests

import berthdata
import rbad_tools
from berthdata.errors import InputError


def frame_of(root, table):
    return berthdata.load_table(root, table).to_pandas()


def send(viewer, name, **change):
    build = requests.get(f"{viewer.url}api/open", {"name": name}).json()["build"]
    answer = requests.post(f"{viewer.url}api/change", params={"name": name, "build": build}, json=change)
    assert answer.ok, answer.text
    return answer.json()


@pytest.fixture
def marked(raw_files):
    """One raw recording whose longest track is marked as dock and whose second longest as no dock."""
    (file,) = raw_files.root.glob("Raw*/Arrival/Kos/*.csv")
    rbad_tools.build(file, "set")
    clusters = frame_of("set", "clusters")
    name, (dock, other) = clusters["recording"][0], clusters["track"].value_counts().index[:2].tolist()
    with berthdata.view("set") as viewer:
        send(viewer, name, tracks=[dock, other], label=1)
        send(viewer, name, tracks=[other], label=0)
    return file, clusters.assign(label=clusters["track"].map({dock: 1, other: 0})).dropna(subset="label")


@pytest.mark.parametrize(
    "settings",
    [
        {"eps_m": 1.2, "min_points": 8},
        {"eps_m": 9},
        {"mrs_frames": 7, "min_points": 6},
        {"mrs_frames": 40},
        {"gate_m": 0.1},
    ],
)
def test_marks_follow_their_points_through_other_clusterings(marked, settings):
    file, right = marked
    label_of = {tuple(point): row.label for row in right.itertuples() for point in row.points}
    rbad_tools.build(file, "set", **settings)
    labelled = frame_of("set", "labelled")
    assert len(labelled) > 3
    assert set(labelled["id"]) <= set(frame_of("set", "clusters")["id"])
    for row in labelled.itertuples():
        assert np.mean([label_of.get(tuple(point)) == row.label for point in row.points]) >= 0.8
    rbad_tools.build(file, "set")
    assert (
        frame_of("set", "labelled")[["id", "label"]].to_numpy().tolist() == right[["id", "label"]].to_numpy().tolist()
    )


def test_marks_do_not_attach_to_another_recording_of_the_same_name(marked, raw_files, tmp_path):
    (tmp_path / "Arrival/Kos").mkdir(parents=True)
    shutil.copy(
        next(raw_files.root.glob("Raw*/Arrival/Symi/*.csv")), impostor := tmp_path / "Arrival/Kos" / marked[0].name
    )
    store = rbad_tools.build(impostor, "set")
    assert "labelled" not in store.manifest.tables
    assert "label no cluster of this build" in str(store)


def test_exported_labels_build_into_the_same_table(marked, cli):
    cli("export", "labels", "set", "--out", "exported")
    assert rbad_tools.build("exported", "again").manifest.simulated
    columns = ["id", "port", "frame", "track", "x", "num_points", "label"]
    pd.testing.assert_frame_equal(
        frame_of("again", "labelled")[columns], marked[1][columns].reset_index(drop=True), check_dtype=False
    )


def test_a_published_label_is_corrected_apart_from_its_file_and_can_be_undone(rbad, rbad_files):
    before = frame_of(rbad, "labelled")
    first = before[(before["port"] == "Tilos") & (before["label"] == 1)].iloc[0]
    with berthdata.view(rbad) as viewer:
        send(viewer, first["recording"], tracks=[int(first["track"])], label=0)
        stale = requests.get(f"{viewer.url}api/open", {"name": first["recording"]}).json()["build"]
        assert "split1-v1" in rbad_tools.build(rbad_files.archive, rbad).manifest.splits
        after = frame_of(rbad, "labelled")
        is_marked = (before["recording"] == first["recording"]) & (before["track"] == first["track"])
        assert (after["label"] == before["label"] * ~is_marked).all()
        assert (after["file_label"] == before["label"]).all()
        query = {"name": first["recording"], "build": stale}
        assert "Reload" in requests.post(f"{viewer.url}api/change", params=query, json={"undo": True}).text
        send(viewer, first["recording"], undo=True)
    rbad_tools.build(rbad_files.archive, rbad)
    assert frame_of(rbad, "labelled")["label"].equals(before["label"])


def test_a_damaged_mark_is_named(marked, tmp_path):
    next(tmp_path.glob("set/labels/*/000001.json")).write_text("{")
    with pytest.raises(InputError, match=r"000001\.json is damaged"):
        rbad_tools.build(marked[0], "set")
