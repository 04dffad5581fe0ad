import json
import signal
import subprocess
import threading
from pathlib import Path

import numpy as np
import pytest

import berthdata
import rbad_tools
from berthdata.errors import InputError
from rbad_tools.captures.config import RadarConfig
from rbad_tools.features import as_samples
from rbad_tools.onboard.merging import Merger
from tests.support.boards import FakeBoard
from tests.support.data import COMMAND
from tests.support.radar import CFG, stream

COLUMNS = ["frame", "track", "x", "y", "z", "num_points", "distance", "closing_speed"]


def tracks(reports):
    return [{name: (report | track)[name] for name in COLUMNS} for report in reports for track in report["tracks"]]


def built(source):
    return berthdata.load_table(rbad_tools.build(source, "set").root, "clusters")


def radar(board, cfg="a.cfg"):
    if cfg == "a.cfg":
        Path(cfg).write_text(CFG.format(loops=16, ms=50))
    return (*board.ports, str(cfg))


@pytest.mark.parametrize("pattern", ["Logged Recordings/Kos/call*", "Raw*/Arrival/Kos/*.csv"])
def test_a_replay_gives_the_batch_result_and_the_models_answers(raw_files, curated, cli, pattern):
    source, run = next(raw_files.root.glob(pattern)), berthdata.train(curated, out="run")
    reports = list(map(json.loads, cli("live", source, "--run", "run").stdout.splitlines()))
    clusters = built(source)
    assert tracks(reports) == clusters.select(COLUMNS).to_pylist()
    assert [report["frame"] for report in reports[:-1]] == list(range(19, reports[-1]["frame"], 20))
    answers = run.predict(as_samples(clusters.select(["id", "recording", *COLUMNS[:6], "points"])))
    assert [track["score"] for report in reports for track in report["tracks"]] == answers["score"].to_pylist()
    docks = [report["dock"] for report in reports if report["dock"]]
    assert docks
    assert all(dock["dock"] for dock in docks)


def test_four_radars_on_serial_ports_give_the_batch_result_of_their_recording(raw_files):
    captures = sorted(next(raw_files.logged.glob("Kos/call*")).glob("*/*.bin"), reverse=True)
    boards = [FakeBoard(path.read_bytes(), seed) for seed, path in enumerate(captures)]
    radars = [radar(board, path.with_suffix(".cfg")) for board, path in zip(boards, captures, strict=True)]
    threading.Thread(target=lambda: [board.sent.wait(90) and board.unplug() for board in boards], daemon=True).start()
    said = []
    reports = list(rbad_tools.live(radars=radars, record="Kos/rec", announce=said.append, seconds=90))
    assert boards[0].commands[:5] == captures[0].with_suffix(".cfg").read_text().splitlines()[1:]
    assert [path.read_bytes() for path in sorted(Path("Kos/rec").glob("*/*.bin"))] == [p.read_bytes() for p in captures]
    assert len(reports) > 60
    assert tracks(reports) == built("Kos/rec").select(COLUMNS).to_pylist()
    assert reports == list(rbad_tools.live("Kos/rec"))
    assert "(IWR6843)" in said[-4]


def test_lines_come_at_once_and_ctrl_c_stops_the_radar_and_prints_the_last_sequence():
    board = FakeBoard(b"".join(stream(range(50))))
    with subprocess.Popen([*COMMAND, "live", "--radar", *radar(board)], stdout=subprocess.PIPE, text=True) as process:
        early = [json.loads(process.stdout.readline())["frame"] for _ in range(2)]
        board.sent.wait(30)
        process.send_signal(signal.SIGINT)
        rest = [json.loads(line)["frame"] for line in process.stdout]
    assert (early, rest, process.returncode) == ([19, 39], [49], 0)
    assert board.commands[-1] == "sensorStop"


def test_a_silent_radar_holds_the_others_back_for_a_second_only():
    merger = Merger([RadarConfig()] * 2, rbad_tools.RadarSettings(), print)
    merger.feed(1, b"".join(stream(range(5))), 0)
    done = []
    for number, packet in enumerate(stream(range(60))):
        merger.feed(0, packet, now := number * 50_000_000)
        done += [(number, len(frames.detections.frame)) for frames, _ in merger.sequences(now)]
    assert done == [(21, 75), (39, 60), (59, 60)]
    merger.feed(1, b"".join(stream(range(5, 62))), now)
    assert "55 dropped: packet that came after" in list(merger.account())[1]


def test_faults_of_boards_and_arguments_name_the_cause():
    Path("taken").mkdir()
    Path("taken/file").touch()
    for options, cause in [
        ({"radars": [radar(FakeBoard(b"", answer="Error -1"))]}, "answered 'sensorStop' with 'Error -1"),
        ({"radars": [radar(FakeBoard(np.random.default_rng(0).bytes(999)))], "seconds": 0.5}, "--data-baud"),
        ({"radars": [("no-such-port", "other", "a.cfg")]}, "no-such-port cannot be opened"),
        ({"radars": [radar(FakeBoard(b""))], "record": "taken"}, "not an empty folder"),
        ({}, "either a recording"),
    ]:
        with pytest.raises(InputError, match=cause):
            list(rbad_tools.live(**options))
