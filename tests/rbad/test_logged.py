import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import berthdata
import rbad_tools
from berthdata.errors import InputError
from rbad_tools import align, read_recording
from rbad_tools.simulator.camera import stamped_number
from tests.support.data import dropped
from tests.support.radar import START, stream, write_radar, write_raw, write_video

CAMERA = "camera_20240701_101500_0.h264"


def table(name, root="set"):
    return berthdata.load_table(root, name).to_pandas()


def counters_by_frame(raw, radar):
    rows = raw.detections.to_pandas().query("radar == @radar").drop_duplicates("frame")
    return dict(zip(rows["frame"], (rows["z"] * 4).astype(int), strict=True))


def test_the_nearest_frame_is_taken_and_each_is_used_once():
    assert align([1.0], [0.96, 1.01]).tolist() == [1]
    assert align([1.0, 1.03, 1.2, 5], [1.02, 1.25]).tolist() == [-1, 0, 1, -1]
    assert align(pd.to_datetime([90, 0], unit="ms"), pd.to_datetime([130, 10], unit="ms", utc=True)).tolist() == [0, 1]
    assert align([1.0], []).tolist() == [-1]


def test_the_simulators_truth_comes_back(raw_files, curated):
    for folder in raw_files.logged.glob("*/call*"):
        name = f"{folder.parent.name}_{folder.name}"
        truth = pd.read_parquet(folder / "truth.parquet")
        assert truth["lost"].any()
        truth = truth[~truth["lost"] & (np.linalg.norm(truth[list("xyz")], axis=1) >= 3)]
        built = table("detections", curated).query("recording == @name")
        assert built[["frame", "radar", *"xyz"]].values.tolist() == truth[["frame", "radar", *"xyz"]].values.tolist()
        np.testing.assert_allclose(built[["velocity", "snr"]], truth[["velocity", "snr"]], rtol=1e-3, atol=1e-6)
        frames = table("frames", curated).query("recording == @name").set_index("frame").loc[truth["frame"]]
        assert list(frames["stage"]) == list(truth["stage"])
        np.testing.assert_array_equal(frames["video_frame"], truth["video_frame"].astype(float))
        assert set(truth["stage"]) == set(rbad_tools.STAGES)
        assert stamped_number(rbad_tools.video_frame(curated, name, 99)) == frames["video_frame"].loc[99:].iloc[0]


def test_offsets_losses_and_early_stops_shift_and_remove_nothing():
    write_radar("rec", stream([n for n in range(60) if n != 7], chip=6843), 110, "a")
    write_radar("rec", stream(range(40, 60), chip=1443, sdk=2), 230, "b")
    write_radar("rec", [b"junk"], 150, "c")
    write_video(f"rec/{CAMERA}", 30)
    raw = read_recording("rec")
    assert counters_by_frame(raw, "IWR6843") == {n: n for n in range(60) if n != 7}
    assert counters_by_frame(raw, "AWR1443") == {n + 3: n + 40 for n in range(20)}
    assert raw.frames["video_frame"].to_pylist() == [*range(2, 30), *[None] * 32]
    assert raw.detections["time"][0].as_py().timestamp() == pytest.approx(START + 0.11, abs=1e-6)
    said = " | ".join(map(str, raw.findings))
    assert all(words in said for words in ("AWR1443 noted: stops early", "data.bin excluded", "video frame 0 to 1"))
    athens = read_recording("rec", timezone="Europe/Athens").frames["time"][0].as_py().timestamp()
    assert athens == pytest.approx(START + 0.1 - 3 * 3600, abs=1e-6)


@pytest.mark.parametrize("periods", [(50, 100), (33.333, 50), (200, 250)])
def test_radars_of_other_rates_lose_no_frame(periods):
    for number, period in enumerate(periods):
        write_radar("rec", stream(range(50)), 120 * number, cfg_ms=period)
    detections = read_recording("rec").detections.to_pandas()
    assert detections.groupby("radar")["frame"].nunique().to_dict() == {"AWR1843": 50, "AWR1843_2": 50}


def test_a_restarted_radar_is_kept_alone_and_trimmed_among_others():
    write_radar("rec", stream([*range(50, 80), *range(1, 21)]), label="a")
    assert len(read_recording("rec").frames) == 50
    write_radar("rec", stream(range(90), chip=6843), label="b")
    rbad_tools.build("rec", "set")
    assert dropped("set") == {"packet after the counter restarted, whose time is unknown": 20}


def test_a_single_capture_and_a_zipped_recording_build():
    Path("bench.dat").write_bytes(b"".join(stream(range(700, 745))))
    store = rbad_tools.build("bench.dat", "set")
    assert list(table("clusters")["frame"]) == [19, 39]
    assert "no .cfg" in str(store)
    write_radar("in/Naxos/rec", stream(range(40)), cfg_ms=100)
    write_video(f"in/Naxos/rec/{CAMERA}", 80)
    rbad_tools.build(shutil.make_archive("packed", "zip", "in"), "set")
    assert table("recordings").loc[0, ["recording", "period_ms", "video_frames"]].tolist() == ["Naxos_rec", 100, 40]
    assert stamped_number(rbad_tools.video_frame("set", "Naxos_rec", 11)) == 22


def test_sessions_in_one_folder_are_recordings_of_their_own():
    for offset in (0, 3_600_000):
        for label in "ab":
            write_radar("Naxos/day", stream(range(20)), offset, label)
    rbad_tools.build("Naxos", "set")
    assert table("recordings")[["recording", "attempt"]].values.tolist() == [
        ["Naxos_day", 1],
        ["Naxos_day_20240701_111500", 2],
    ]


def write_gps(*legs):
    """Each leg is its first second, its last, and a latitude."""
    rows = [(START + second, lat, 25.0) for first, last, lat in legs for second in range(first, last, 5)]
    pd.DataFrame(rows, columns=["Timestamp", "Latitude", "Longitude"]).to_csv("gps.csv", index=False)
    Path("ports.csv").write_text("port;lat;lon;radius (m)\nkalymnos;37,0;25;1000\nNaxos;37,1;25;1000\n")
    return {"gps": "gps.csv", "geofences": "ports.csv"}


def test_geofences_name_ports_and_attempts():
    # The second leg drifts just over the fence, and one fix is wild: neither is a new attempt.
    first = [(0, 100, 37), (100, 200, 37.0095), (200, 300, 37), (300, 305, 12), (305, 400, 37)]
    logs = write_gps(*first, (400, 900, 37.05), (900, 1000, 37.001), (1000, 1100, 37.05), (1100, 1200, 37.1))
    visits = rbad_tools.find_visits(*logs.values()).to_pandas()
    assert visits[["port", "attempt"]].values.tolist() == [["Kalimnos", 1], ["Kalimnos", 2], ["Naxos", 1]]
    for name, second, frames in [("a", 50, 40), ("long", 990, 2400), ("sea", 600, 40)]:
        write_radar(f"logs/{name}", stream(range(frames)), second * 1000)
    rbad_tools.build("logs", "set", **logs)
    rows = table("recordings").set_index("recording")
    assert rows["port"].to_dict() == {
        "Kalimnos_1_a": "Kalimnos",
        "Kalimnos_2_long": "Kalimnos",
        "Naxos_1_long": "Naxos",
        "logs_sea": "logs",
    }
    assert rows["frames"].sum() == 2480
    assert "in no geofence" in str(rbad_tools.inspect("set"))


@pytest.mark.parametrize(
    "rows",
    [
        "recording,stage,start,end\nrec,arrival,0,1\nrec,port idle,1.5,99",
        "recording,stage,start,end\nrec,arrival,45474.427083,45474.427095\nrec,port idle,1.5,45474.5",
        "Stages\n\nRecording;Stage;Start;End\nNAXOS_REC;Arrival;0:00;00:01\n\nrec.csv;Port\u2013Idle;0:01,5;0:01:39",
        "recording,stage,start,end\nrec,arrival,2024-07-01 10:15:00,2024-07-01T13:15:01+03:00\n"
        "rec,port_idle,1719828901.5,1719828999",
    ],
)
def test_stages_come_from_a_table_however_it_is_typed(rows):
    Path("stages.csv").write_text(rows, encoding="utf-8-sig")
    rbad_tools.build(write_raw("Naxos/rec.csv"), "set", stages="stages.csv")
    right = ["arrival"] * 20 + [""] * 10 + ["port idle"] * 30
    frames = table("frames")
    assert list(frames["stage"].fillna("")) == right
    assert list(table("clusters")["stage"]) == ["arrival", "port idle", "port idle"]
    alone = rbad_tools.assign_stages(frames.assign(recording="rec"), "stages.csv")
    assert alone["stage"].to_pylist()[20:] == [stage or None for stage in right[20:]]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("rec,docking,0,1", "row 2: there is no stage 'docking'"),
        ("rec,arrival,0,soon", "'soon' is no time"),
        ("rec,arrival,2,1", "does not end after it starts"),
        ("rec,arrival,0,2\nrec,departure,1,3", "rows 2 and 3 overlap"),
        ("rec,arrival,00:00:00,05:06:00", "a spreadsheet took for hours"),
        ("wreck,arrival,0,1", "the recordings are Naxos_rec"),
    ],
)
def test_a_wrong_table_of_stages_names_the_cause(rows, cause):
    Path("stages.csv").write_text(f"recording,stage,start,end\n{rows}")
    with pytest.raises(InputError, match=cause):
        rbad_tools.build(write_raw("Naxos/rec.csv"), "set", stages="stages.csv")
