import io
import os
import resource
import shutil
import signal
import struct
import subprocess
import termios
import zipfile
from pathlib import Path

import numpy as np
import pytest

import rbad_tools
from berthdata.errors import BerthdataError, DownloadError
from berthdata.transfer import folder
from rbad_tools import published
from tests.support.data import COMMAND, write_ports
from tests.support.server import interrupt_when_stalled, md5
from tests.support.zips import STYLES, zipped

NAME, TOP = "Raw Aggregated Frames Data.zip", "Raw Aggregated Frames Data"
RAW = Path("set/raw")
IDLE = "Port\N{EN DASH}Idle"
RADAR = ["rbad", "--out", "set", "--part", "radar", "--record", published.RECORD]


def raw_files():
    random = np.random.default_rng(0)
    files = {}
    for stage in ("Arrival", IDLE):
        for port in ("Kos", "Kalimnos"):
            rows = (f'{row},{1719828900 + row / 20},"{random.normal(size=5).tolist()}"' for row in range(400))
            files[f"{TOP}/{stage}/{port}/a.csv"] = "\n".join(["Frame Number,POSIX Timestamp,AWR1443", *rows]).encode()
            files[f"{TOP}/{stage}/{port}/a.mp4"] = random.bytes(100_000)
    return files


FILES = raw_files()
CSVS = {name: data for name, data in FILES.items() if name.endswith(".csv")}


@pytest.fixture
def serve(server, monkeypatch):
    def publish(archive):
        server.publish(published.RECORD, {NAME: archive})
        monkeypatch.setitem(published.CHECKSUMS, NAME, md5(archive))
        return archive

    publish(zipped(FILES))
    return publish


def on_disk():
    return {path.relative_to(RAW).as_posix(): path.read_bytes() for path in (RAW / TOP).rglob("*") if path.is_file()}


def download(parts="radar", **options):
    return rbad_tools.download("set", parts=parts, **options)


@pytest.mark.parametrize("style", STYLES)
def test_radar_comes_without_the_video(serve, server, style):
    archive = serve(zipped(FILES | {f"__MACOSX/{TOP}/._a.csv": b"junk", f"{TOP}/Arrival/": b""}, style))
    download()
    assert on_disk() == CSVS
    with zipfile.ZipFile(io.BytesIO(archive)) as index:
        needed = sum(index.getinfo(name).compress_size for name in CSVS) + len(archive) - index.start_dir
    # An archive's comment can be found only by searching its last 64 kB.
    assert server.bytes_sent <= 1.05 * needed + 65_536 * (style == "commented")
    assert len(server.content_requests) <= len(CSVS) + 2
    assert "CC BY 4.0" in (RAW / "LICENSE.md").read_text()
    assert "electronics14204065" in (RAW / "CITATION.md").read_text()


def test_ports_and_stages_select_in_any_spelling(serve, cli):
    output = cli("download", "rbad", "--out", "set", "--part", "video", "--port", "kalymnos", "--stage", "port_idle")
    assert list(on_disk()) == [f"{TOP}/{IDLE}/Kalimnos/a.mp4"]
    assert output.stdout.startswith("Downloading 100.1 kB for 1 file")
    assert output.stderr == ""


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ports": ["Kos", "Oslo"]}, "no port 'Oslo'. It has Kalimnos, Kos"),
        ({"stages": ["mooring"]}, "Choose from arrival"),
        ({"stages": ["departure"]}, "on offer are: arrival, port idle"),
        ({"parts": ["sonar"]}, "Choose from labelled"),
    ],
)
def test_a_selection_of_nothing_is_an_error(serve, options, message):
    with pytest.raises(BerthdataError, match=message):
        download(**options)
    assert not on_disk()


def test_a_dry_run_lists_files_and_writes_nothing(serve, server, cli):
    output = cli("download", *RADAR, "--part", "video", "--port", "Kos", "--dry-run").stdout
    assert f"{TOP}/Arrival/Kos/a.mp4" in output
    assert "100.0 kB" in output
    assert "4 files" in output
    assert server.bytes_sent < 2000
    assert not Path("set").exists()


def test_a_second_run_transfers_nothing_and_hashes_nothing(serve, server, monkeypatch):
    download(whole_archive=True)
    rbad_tools.download("other", parts=["video"])
    server.requests.clear()
    monkeypatch.setattr(folder, "_CHECKSUMS", {})
    assert download().transferred == rbad_tools.download("other", parts=["video"]).transferred == 0
    assert not server.content_requests


@pytest.mark.parametrize(
    "faults",
    [[504, 429], [403], [("drop", 3000)] * 8, [("stall", 3000)], ["ignore-range"] * 3],
    ids=str,
)
@pytest.mark.parametrize("after", [0, 2], ids=["in the index", "in a member"])
def test_passing_faults_end_in_the_right_bytes(serve, server, faults, after, monkeypatch):
    monkeypatch.setenv("BERTHDATA_TIMEOUT", "0.5")
    server.faults += [None] * after + faults
    download()
    assert on_disk() == CSVS


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_member_resumes(serve, server, stop):
    server.faults += [None, None, None, ("stall", 7000)]
    interrupt_when_stalled(server, RADAR, 7000, stop)
    assert len(on_disk()) == 1
    download()
    assert on_disk() == CSVS
    starts = [int(request.headers["Range"][6:].partition("-")[0]) for request in server.content_requests]
    assert (len(starts), starts[4]) == (7, starts[3] + 7000)


def test_two_processes_fetch_each_member_once(serve, server):
    processes = [subprocess.Popen([*COMMAND, "download", *RADAR], stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]
    assert on_disk() == CSVS
    assert len(server.content_requests) == len(CSVS) + 2


def test_requests_are_paced_by_the_servers_limit(serve, server):
    server.rate_limit = 3
    download()
    assert (on_disk(), server.refused) == (CSVS, 0)


def test_a_server_that_never_honours_range_needs_an_explicit_choice(serve, server, cli):
    server.faults += ["ignore-range"] * 50
    message = cli("download", *RADAR, code=1).stderr
    assert "Range" in message
    assert "--whole-archive" in message
    assert {request.path.endswith("/content") for request in server.content_requests} == {True, False}
    assert not (RAW / NAME).exists()
    cli("download", *RADAR, "--whole-archive")
    assert on_disk() == CSVS


@pytest.mark.parametrize("style", ["deflate", "deflate64"])
def test_an_archive_fetched_by_hand_serves_the_same_selections(style):
    RAW.mkdir(parents=True)
    (RAW / NAME).write_bytes(zipped(FILES, style))
    download(stages=["arrival"])
    assert on_disk() == {name: data for name, data in CSVS.items() if "Arrival" in name}


@pytest.mark.parametrize("dash", ["\N{EN DASH}".encode(), "\N{EN DASH}".encode("cp1252")])
def test_garbled_names_are_mended(serve, dash):
    stand_in = "#" * len(dash)
    serve(zipped({f"{TOP}/Port{stand_in}Idle/Kos/a.csv": b"1"}).replace(f"t{stand_in}I".encode(), b"t" + dash + b"I"))
    download(stages=["Port-Idle"])
    assert on_disk() == {f"{TOP}/{IDLE}/Kos/a.csv": b"1"}


@pytest.mark.parametrize("style", ["stored", "deflate", "deflate64"])
def test_a_damaged_member_never_gets_its_name(serve, style):
    archive = bytearray(zipped(FILES, style))
    archive[500] ^= 0xFF
    serve(bytes(archive))
    with pytest.raises(DownloadError, match=r"Arrival/Kos/a\.csv.*damaged"):
        download()
    assert not on_disk()


def test_a_member_damaged_on_the_way_is_fetched_again(serve, server):
    serve(zipped(FILES, "stored"))
    server.faults += [None, None, ("drop", 500), *[504] * 6]
    with pytest.raises(DownloadError, match="504"):
        download()
    next(path for path in RAW.rglob("*.part") if path.stat().st_size == 500).write_bytes(bytes(500))
    download()
    assert on_disk() == CSVS


@pytest.mark.parametrize("style", ["deflate", "deflate64"])
def test_a_member_never_grows_past_its_declared_size(serve, style):
    archive = bytearray(zipped({f"{TOP}/Arrival/Kos/a.csv": bytes(20_000_000)}, style))
    struct.pack_into("<I", archive, archive.rindex(b"PK\1\2") + 24, 1000)
    serve(bytes(archive))
    assert "damaged" in run_with_largest_file(100_000).stderr


def test_a_member_that_points_outside_is_refused_before_any_transfer(serve, tmp_path):
    serve(zipped(FILES | {f"{TOP}/../../../escaped.csv": b"x"}))
    with pytest.raises(BerthdataError, match=r"escaped\.csv.*outside"):
        download()
    assert not list(tmp_path.rglob("*.csv"))


def test_free_space_is_checked_before_a_transfer(serve, server):
    server.records[f"/api/records/{published.RECORD}"]["files"][0]["size"] = 2 * shutil.disk_usage(".").total
    with pytest.raises(DownloadError, match=r"needs .* of disk space"):
        download(whole_archive=True)
    assert not server.content_requests


def run_with_largest_file(size):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    return subprocess.run([*COMMAND, "download", *RADAR], preexec_fn=limit, capture_output=True, text=True)


@pytest.mark.parametrize("room", [5000, 30_000], ids=["while fetching", "while unpacking"])
def test_a_disk_that_fills_up_gives_a_message_and_a_rerun_finishes(serve, room):
    result = run_with_largest_file(room)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "disk" in result.stderr
    assert not on_disk()
    download()
    assert on_disk() == CSVS


def test_a_dataset_of_frames_downloads_what_it_is_asked_for(serve):
    assert len(rbad_tools.RBADFrames("set", "all", download=True, ports="Kos", stages="arrival")) == 400
    assert list(on_disk()) == [f"{TOP}/Arrival/Kos/a.csv"]
    assert len(rbad_tools.RBADSequences("set", "all", download=True, ports="Kalymnos")) == 40
    rbad_tools.build(write_ports("mine", ["Aa"]), "own")
    with pytest.raises(BerthdataError, match="built from other files"):
        rbad_tools.RBADFrames("own", "all", download=True)


def test_progress_shows_on_a_terminal(serve, server, monkeypatch):
    monkeypatch.setenv("BERTHDATA_TIMEOUT", "0.5")
    server.faults += [None, None, ("stall", 3000)]  # a bar appears only once a job has lasted a while
    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    subprocess.run([*COMMAND, "download", *RADAR], stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    os.close(terminal)
    assert b"%|" in os.read(screen, 10_000)
    os.close(screen)
