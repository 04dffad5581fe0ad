"""Data sets that have raw recordings, labels, or both."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import berthdata
import rbad_tools
from berthdata.errors import NotFoundError, SplitError
from rbad_tools import RBADFrames
from rbad_tools.simulator.camera import stamped_number
from tests.support.data import SUBSETS, cluster_row, manifest, placement, write_labelled, write_ports
from tests.support.radar import raw_rows, write_raw

PORTS = ["Naxos", "Paros", "Milos", "Ios", "Kea"]


def write_raws(ports):
    for port in ports:
        write_raw(f"raw/Arrival/{port}/{port}_1_00_00-00_04.csv")


def frame_ports(scheme=None):
    return {name.partition("_")[0]: part for part in SUBSETS for name in RBADFrames("set", part, scheme).ids}


@pytest.mark.parametrize("rename", [False, True])
def test_labelled_clusters_link_to_their_frames_by_name_or_by_their_points(raw_files, rename):
    shutil.copytree(raw_files.raw / "Arrival/Kos", "in/Arrival/Kos")
    write_raw("in/Arrival/Kos/another.csv", raw_rows(600))
    for file in Path("in/Arrival/Kos").glob("Kos*") if rename else ():
        file.rename(file.with_stem("take7"))
    rbad_tools.build(["in", raw_files.folder], "set")
    labelled = berthdata.load_table("set", "labelled").to_pandas()
    kos = labelled.query("port == 'Kos'")
    assert set(kos["raw_recording"]) == ({"Kos_take7"} if rename else set(kos["recording"]))
    assert list(kos["video_frame"]) == list(kos["frame"])
    assert labelled.query("port != 'Kos'")["raw_recording"].isna().all()
    last = kos.iloc[-1]
    assert stamped_number(rbad_tools.video_frame("set", last["recording"], last["frame"])) == last["frame"]


def test_the_papers_clustering_and_tracking_figures():
    rows = raw_rows(200)
    for row in rows[80:120]:
        row[2] = row[4] = ""
    write_raw("in/Arrival/Kos/a.csv", rows)
    clusters = [
        cluster_row(20 * n + 19, 1 + (n > 2) + (n > 7), [[0, 19.5 - n, 0, 0, 9]], 1) for n in range(10) if n != 1
    ]
    write_labelled("in/Arrival/Kos/a_labeled.csv", clusters)
    figures = rbad_tools.build("in", "set").manifest.details["tracking"]
    assert figures["labelled"]["Kos"] == {"sequences": 10, "dock_clustering": 0.9, "tracking_stability": 0.8}
    assert figures["computed"]["Kos"] == {"sequences": 10, "dock_clustering": 0.7, "tracking_stability": 0.9}


def test_unlabelled_recordings_split_by_port_and_keep_their_places(cli):
    write_raws(PORTS[:3])
    assert "no samples to score" in str(rbad_tools.build("raw", "set"))
    before = frame_ports()
    assert sorted(before.values()) == sorted(SUBSETS)
    assert "has no labels" in cli("train", "set", "--out", "run", code=1).output
    cli("split", "set", "--scheme", "ports", "--test", "naxos", "--name", "mine")
    with pytest.raises(SplitError):
        berthdata.split("set", "ports", test="Paros", name="mine")
    write_raws(PORTS)
    rbad_tools.build(["raw", write_ports("labels", PORTS[:4])], "set")
    after = frame_ports()
    assert after.items() > before.items()
    assert placement("set", "ports", "port").items() < after.items()
    assert frame_ports("mine")["Naxos"] == "test"
    assert berthdata.verify("set").ok


def test_raw_recordings_change_no_split_of_the_labels(rbad_files, rbad):
    before = manifest(rbad)["splits"]["split1"]["fingerprints"]
    write_raws(["Kos", "Naxos"])
    store = rbad_tools.build([rbad_files.archive, "raw"], rbad)
    assert (store.manifest.default_split, store.manifest.splits["split1"].fingerprints) == ("split1", before)
    assert "no place for the unlabelled port Naxos" in str(store)
    with pytest.warns(UserWarning, match="no place for the port Naxos"):
        assert len(RBADFrames(rbad, "val")) == 60


def test_too_few_ports_still_give_all_frames():
    write_raws(["Kos"])
    rbad_tools.build("raw", "set")
    with pytest.raises(NotFoundError, match="split='all'"):
        RBADFrames("set")
    assert len(RBADFrames("set", "all")) == len(pd.read_parquet("set/tables/frames")) == 60


def test_a_rebuild_curates_only_what_is_new(monkeypatch):
    from rbad_tools.assembly import raw

    write_raws(PORTS[:2])
    rbad_tools.build("raw", "set")
    write_raws(PORTS[2:3])
    read, load = [], raw.load
    monkeypatch.setattr(raw, "load", lambda source, *rest: read.append(source.recording.port) or load(source, *rest))
    rbad_tools.build("raw", "set")
    assert read == ["Milos"]
