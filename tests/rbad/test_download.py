import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import rbad_tools
from berthdata.errors import BerthdataError, DownloadError
from rbad_tools import RBADClusters, published
from tests.support.data import manifest
from tests.support.server import interrupt_when_stalled, md5
from tests.support.zips import zipped

NAME = "Labelled Buffers Data.zip"
ARCHIVE = Path("set/raw", NAME)


@pytest.fixture
def content(server, rbad_files, monkeypatch):
    """Simulated files, served and pinned as if they were R-BAD's."""
    data = rbad_files.archive.read_bytes()
    server.publish(published.RECORD, {NAME: data})
    monkeypatch.setitem(published.CHECKSUMS, NAME, md5(data))
    return data


def test_from_download_to_score(content, cli):
    assert "Next: berthdata build rbad --out rbad" in cli("download", "rbad").stdout
    cli("build", "rbad")
    cli("train", "rbad", "--out", "run")
    cli("predict", "run", "rbad", "--out", "entry.csv")
    result = json.loads(cli("evaluate", "rbad", "entry.csv", "--json").stdout)
    low, high = result["intervals"]["dock_f1"]
    assert max(0.5, low) <= result["metrics"]["dock_f1"] <= high
    assert manifest("home/rbad")["details"]["official"]
    assert manifest("home/rbad")["tables"]["recordings"] == 26


def test_the_dataset_downloads_builds_and_splits_once(content, server):
    assert (
        len(RBADClusters("set", "test", "split2", download=True)) == manifest("set")["splits"]["split2"]["rows"]["test"]
    )
    server.requests.clear()
    RBADClusters("set", download=True)
    assert not rbad_tools.download("set").transferred
    assert not server.requests


def test_two_ranks_download_and_build_at_once(content, server):
    code = f"import rbad_tools; print(len(rbad_tools.RBADClusters('set', download=True, record={published.RECORD})))"
    ranks = [subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) for _ in range(2)]
    assert [int(rank.communicate()[0]) for rank in ranks] == [len(RBADClusters("set"))] * 2
    assert server.bytes_sent == len(content)


def test_an_archive_fetched_by_hand_needs_no_network(rbad_files):
    ARCHIVE.parent.mkdir(parents=True)
    ARCHIVE.write_bytes(rbad_files.archive.read_bytes())
    assert len(RBADClusters("set", download=True))
    assert not manifest("set")["details"]["official"]


def test_the_checksum_is_pinned_unless_a_record_is_named(server, rbad_files):
    for record in (published.RECORD, 78):
        server.publish(record, {NAME: rbad_files.archive.read_bytes()})
    with pytest.raises(DownloadError, match="894a55b05552c57b85e60535fe433e85"):
        rbad_tools.download("set")
    server.redirects["/api/records/77"] = "/api/records/78"  # a concept id
    assert len(rbad_tools.download("set", record=77).files) == 27


@pytest.mark.parametrize(
    "faults",
    [
        [504, 429, 503, 500],
        [404],
        [("drop", 1000)] * 10,
        [("stall", 5000)],
        [("drop", 1000), "ignore-range", "ignore-range"],
        [("drop", 1000), *["ignore-range"] * 20],
    ],
    ids=str,
)
def test_passing_faults_end_in_the_right_bytes(content, server, faults, monkeypatch):
    monkeypatch.setenv("BERTHDATA_TIMEOUT", "0.5")
    server.faults += faults
    server.record_faults.append(504)
    rbad_tools.download("set")
    assert ARCHIVE.read_bytes() == content


def test_a_dropped_transfer_resumes(content, server):
    server.faults.append(("drop", 123_456))
    rbad_tools.download("set")
    assert [request.headers.get("Range") for request in server.content_requests] == [
        None,
        f"bytes=123456-{len(content) - 1}",
    ]


@pytest.mark.parametrize(
    ("faults", "message"),
    [
        ([403] * 2, "403.*browser"),
        ([410] * 2, "410.*record is not here"),
        ([504] * 9, "504.*resumes"),
        (["corrupt"], "md5"),
    ],
)
def test_lasting_faults_name_the_cause_and_leave_no_bad_file(content, server, cli, faults, message):
    server.faults += faults
    with pytest.raises(DownloadError, match=message):
        rbad_tools.download("set")
    assert not ARCHIVE.exists()
    server.faults.clear()
    cli("download", "rbad", "--out", "set")
    assert ARCHIVE.read_bytes() == content


def test_retry_after_is_obeyed_on_429(content, server):
    server.retry_after = "1"
    server.faults.append(429)
    rbad_tools.download("set")
    refused, retried = server.content_requests
    assert retried.time - refused.time >= 1


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_download_resumes(content, server, stop):
    server.faults.append(("stall", 200_000))
    interrupt_when_stalled(server, ["rbad", "--out", "set", "--record", published.RECORD], 200_000, stop)
    rbad_tools.download("set")
    assert server.content_requests[-1].headers["Range"].startswith("bytes=200000-")
    assert ARCHIVE.read_bytes() == content


def test_another_file_under_the_archives_name_is_set_aside(content):
    ARCHIVE.parent.mkdir(parents=True)
    ARCHIVE.write_bytes(b"the user's own")
    rbad_tools.download("set")
    assert Path("set/raw/.replaced-1", NAME).read_bytes() == b"the user's own"


@pytest.mark.parametrize("member", ["../../escaped.csv", "/escaped.csv", "a\\..\\..\\..\\escaped.csv"])
def test_a_member_never_lands_outside_the_folder(server, member, tmp_path):
    server.publish(5, {NAME: zipped({member: b"x"})})
    with pytest.raises(BerthdataError, match="outside"):
        rbad_tools.download("set", record=5)
    assert not list(tmp_path.rglob("*escaped.csv"))


def test_no_server(cli):
    assert "cannot be reached" in cli("download", "rbad", code=1).stderr


def test_a_real_zenodo_answer_is_understood(server, reference_data):
    server.records["/api/records/8173303"] = json.loads((reference_data / "zenodo/record.json").read_text())
    with pytest.raises(DownloadError, match="it has 20230711-CERN-NASA"):
        rbad_tools.download("set", record="10.5281/zenodo.8173303")


def test_a_kept_part_that_was_damaged_on_disk_is_fetched_again(content, server):
    server.faults += [("drop", 5000), *[504] * 6]
    with pytest.raises(DownloadError):
        rbad_tools.download("set")
    next(Path("set/raw/.berthdata").glob("*.part.zip")).write_bytes(bytes(5000))
    rbad_tools.download("set")
    assert ARCHIVE.read_bytes() == content


def test_a_damaged_archive_or_member_is_restored(content):
    member = rbad_tools.download("set").files[0].path
    right = member.read_bytes()
    member.write_bytes(right[::-1])
    assert "moved to" in str(rbad_tools.download("set"))
    assert member.read_bytes() == right
    ARCHIVE.write_bytes(content[::-1])
    rbad_tools.download("set")
    assert (ARCHIVE.read_bytes(), member.read_bytes()) == (content, right)


def test_labelled_ports_can_be_chosen_and_stay_simulated(content, server):
    rbad_tools.download("set", ports=["kos", "Symi", "Tilos"])
    assert server.bytes_sent < len(content) / 3
    assert rbad_tools.build(out="set").manifest.tables["recordings"] == 6
    assert manifest("set")["simulated"]
