import re
import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import berthdata
import rbad_tools
from berthdata.errors import InputError
from rbad_tools import read_recording
from rbad_tools.point_lists import parse_point_lists
from rbad_tools.simulator.camera import stamped_number
from tests.support.data import dropped, manifest, snapshot
from tests.support.radar import RAW_HEADER, START, raw_rows, write_raw, write_video

NAME = "in/Arrival/Kos/Kos_11_05_06-11_05.csv"


def said(raw):
    return " | ".join(map(str, raw.findings))


def table(name, root="set"):
    return berthdata.load_table(root, name).to_pandas()


def test_every_value_is_kept_and_frames_count_from_zero():
    rows = raw_rows(45)
    rbad_tools.build(write_raw(NAME, rows), "set")
    detections, clusters = table("detections"), table("clusters")
    assert list(detections) == ["recording", "frame", "time", "radar", "x", "y", "z", "velocity", "snr"]
    right = np.array(re.findall(r"[-\d.e]+", " ".join(row[2] + " " + row[4] for row in rows)), float).reshape(-1, 5)
    np.testing.assert_array_equal(detections.iloc[:, 4:], right)
    assert list(detections["radar"][:4]) == ["AWR1443", "AWR1443", "AWR1843", "AWR1843"]
    assert detections["time"][4].timestamp() == START + 0.05
    assert list(clusters["id"]) == [f"Kos_11_05_06-11_05_f{frame}_t1" for frame in (19, 39, 44)]
    assert set(rbad_tools.FEATURES) < set(clusters)
    assert table("recordings").loc[0, ["port", "attempt", "stage", "frames"]].tolist() == ["Kos", 11, "arrival", 45]


def test_other_layouts_give_the_same_frames():
    rows = raw_rows()
    clean = read_recording(write_raw("clean/a.csv", rows))
    for row in rows:
        row[1], row[2] = str(row[1]).replace(".", ","), "[" + re.sub(r"[-\d.e]+", r"np.float64(\g<0>)", row[2]) + "]"
    shuffled = [[row[4], row[1], row[0], row[2]] for row in rows[::-1]]
    other = read_recording(
        write_raw("a.csv", shuffled, ["awr1843", "posix timestamp", "FRAME_NUMBER", "AWR1443"], delimiter=";")
    )
    assert (other.frames, other.detections) == (clean.frames, clean.detections)
    assert "AWR1642 noted: no column" in said(other)


def test_bad_rows_and_cells_are_trimmed_counted_and_shift_nothing():
    rows = raw_rows()
    rows[3][1], rows[5][1], rows[7][1], rows[9][0] = "", START - 99, START + 9999, "x"
    rows[11][2], rows[13][2] = "[1, 2, 3", "[inf, 9, 0, 0, 1], [0, 1, 0, 0, 1], [0, 9, 0, 0, None]"
    rows[30:33] = [rows[29]]
    rows[-1] = rows[-1][:1]
    rbad_tools.build(write_raw(NAME, rows), "set")
    assert dropped("set") == {
        "no time": 1,
        "time runs backward": 2,
        "no frame number": 1,
        "frame number used twice": 1,
        "wrong number of cells": 1,
        "not a list of points": 1,
        "not finite": 1,
        "coupling artefact": 1,
    }
    assert sorted(set(range(60)) - set(table("frames")["frame"])) == [3, 5, 7, 9, 30, 31, 32, 59]
    assert list(table("clusters")["frame"]) == [19, 39, 58]
    report = str(rbad_tools.inspect("set"))
    assert "frames trimmed: time runs backward (2), row 7, 9" in report
    assert report == str(rbad_tools.inspect("in"))


def test_a_leap_in_time_ends_tracks():
    rows = raw_rows()
    for row in rows[40:]:
        row[1] += 3
    rbad_tools.build(write_raw(NAME, rows), "set")
    assert list(table("clusters")["track"]) == [1, 1, 2]


@pytest.mark.parametrize(("video", "words"), [(50, "kept with no video frame (10)"), (70, "no radar frame (10)")])
def test_a_video_of_another_length_removes_no_radar_frame(video, words):
    write_video(write_raw(NAME).with_suffix(".mp4"), video)
    raw = read_recording(NAME)
    assert raw.frames["video_frame"].to_pylist() == [n if n < video else None for n in range(60)]
    assert words in said(raw)
    assert f"60 radar frames against {video} video frames" in said(raw)


def test_a_gap_in_the_video_shifts_nothing():
    import av

    whole = write_video("whole.mp4", 60, g="10")
    with av.open(whole) as source, av.open(write_raw(NAME).with_suffix(".mp4"), "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        for number, packet in enumerate(source.demux()):
            if packet.size and not 20 <= number < 30:
                packet.stream = stream
                target.mux(packet)
    rbad_tools.build("in", "set")
    assert stamped_number(rbad_tools.video_frame("set", "Kos_11_05_06-11_05", 45)) == 45
    assert "video noted: dropped frames (10)" in str(rbad_tools.inspect("set"))


def test_bad_recordings_stop_no_other_and_are_named_last(cli):
    write_raw(NAME).with_suffix(".mp4").write_bytes(b"no video")
    write_raw("in/Departure/Kos/bare.csv", [])
    Path("in/Departure/Kos/noise.csv").write_bytes(np.random.default_rng(0).bytes(5000))
    Path("in/Departure/Kos/empty.dat").touch()
    write_video("in/Departure/Kos/lone.mp4", 5)
    Path("in/Arrival/Kos/log_Kos_1_labeled.csv").write_text("Frame_ID,Points\n1,2\n")
    output = cli("build", "rbad", "in", "--out", "set").stdout
    last = "\n".join(output.splitlines()[-5:])
    assert all(re.search(f"Excluded: \\S*{name}", last) for name in ("bare", "noise", "empty", "lone", "Kos_1_labeled"))
    assert list(table("recordings")["frames"]) == [60]
    assert "video excluded: Kos_11_05_06-11_05.mp4 is not a readable video" in cli("inspect", "set").stdout
    with pytest.raises(InputError, match=r"(?s)No recording could be read.*header and no rows"):
        rbad_tools.build("in/Departure", "other")


def test_signs_of_the_scripts_faults_are_reported_and_nothing_is_altered():
    rows = raw_rows(size=3)
    assert "noted" not in said(read_recording(write_raw("a.csv", rows))).replace("video noted", "")
    rows[10][2] = raw_rows(1, size=4)[0][2]
    for number, row in enumerate(rows):
        row[2] = "" if 10 < number < 18 else row[2]
        row[4], row[5] = (f"[0, 9, 0, {step * (number % 3):.2f}, 10]" for step in (0.11, 0.13))
    raw = read_recording(write_raw("a.csv", rows))
    assert "as if frames were skipped (1), frame 10" in said(raw)
    assert "may be swapped" in said(raw)
    assert raw.detections.to_pandas().query("radar == 'AWR1843'")["velocity"].max() == 0.22


def test_info_gives_table_two_and_each_radars_share(cli):
    write_raw(NAME, raw_rows(1200))
    write_raw("in/Port\u2013Idle/Kos/a.csv", [[*row[:4], "", row[4]] for row in raw_rows(400)], RAW_HEADER)
    rbad_tools.build("in", "set")
    output = cli("info", "set").stdout
    assert re.search(r"arrival +1 +1:00 +1:00 +1,200", output)
    assert re.search(r"total +2 +1:20 +0:40 +1,600", output)
    shares = {radar: figures["points"] for radar, figures in manifest("set")["details"]["radars"].items()}
    assert shares == table("detections")["radar"].value_counts().to_dict() | {"AWR1642": 0}


def test_zip_and_folder_and_any_jobs_give_the_same_tables_and_pictures(raw_files):
    def tables(root):
        return {
            name: content for name, content in snapshot(root).items() if re.search("frames|detections|clusters", name)
        }

    rbad_tools.build(raw_files.raw, "folder", jobs=1)
    rbad_tools.build(raw_files.raw.with_suffix(".zip"), "zip", jobs=2)
    assert tables("folder") == tables("zip")
    shutil.move("zip", "moved")
    assert berthdata.verify("moved").ok
    assert stamped_number(rbad_tools.video_frame("moved", table("recordings", "moved")["recording"][0], 77)) == 77


@pytest.mark.parametrize("seed", range(10))
def test_the_point_parser_survives_any_text(seed):
    random = np.random.default_rng(seed)
    words = ["[", "]", "[[", ",", " ", "(", ")", "np.float64(", "1", "-2.5e3", "nan", "\0", "é", "1e999", "[1,2,3,4,5]"]
    cells = ["".join(random.choice(words, random.integers(12))) for _ in range(2000)]
    cells += [random.bytes(50).decode("latin-1"), "[" * 10**6, "1," * 10**6, "[" + "9" * 10**6 + ",1,1,1,1]"]
    for bare in (False, True):
        points, counts, valid = parse_point_lists(pa.array(cells), bare)
        assert len(points) == counts.sum()
        for cell, size in zip(np.array(cells, object)[valid], counts[valid], strict=True):
            assert cell.count("[") == cell.count("]") in (size, size + 1)
