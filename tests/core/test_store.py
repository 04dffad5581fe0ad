import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import berthdata
import rbad_tools
from berthdata.errors import BerthdataError
from tests.support.data import COMMAND, manifest, snapshot, subset, write_ports

PORTS = ["Aa", "Bb", "Cc", "Dd"]

# Dies without clean-up, as under `kill -9`, just before the n-th rename.
KILLED_BUILD = """
import os, sys
from rbad_tools import build
left = int(sys.argv[1])
def dying(rename):
    def wrapper(*arguments):
        global left
        left -= 1
        return rename(*arguments) if left else os._exit(9)
    return wrapper
os.rename, os.replace = dying(os.rename), dying(os.replace)
build("more", sys.argv[2], jobs=1)
"""


@pytest.mark.parametrize("renames", [1, 2, 3, 4, 5, 9, 13])
def test_a_killed_build_leaves_the_old_or_the_new_data_set_and_a_rerun_finishes(renames):
    rbad_tools.build(write_ports("few", PORTS[:3]), "set")
    old = snapshot("set")
    shutil.copytree("set", "uninterrupted")
    rbad_tools.build(write_ports("more", PORTS), "uninterrupted")
    new = snapshot("uninterrupted")

    assert subprocess.run([sys.executable, "-c", KILLED_BUILD, str(renames), "set"]).returncode == 9
    assert berthdata.verify("set").ok
    assert snapshot("set") == (old if renames <= 4 else new)
    rbad_tools.build("more", "set")
    assert snapshot("set") == new


def test_a_rerun_reads_only_new_recordings(monkeypatch):
    from rbad_tools.assembly import labels

    rbad_tools.build(write_ports("in", PORTS[:3]), "set")
    read, parse = [], labels.parse_labelled
    monkeypatch.setattr(labels, "parse_labelled", lambda file, name: read.append(name.port) or parse(file, name))
    assert "up to date" in str(rbad_tools.build("in", "set"))
    rbad_tools.build(write_ports("in", PORTS), "set")
    assert read == ["Dd"]


def test_a_failed_build_changes_nothing(rbad):
    before = snapshot(rbad)
    Path("log_x_labeled.csv").write_text("Frame_ID,Tracking_ID,X,Y,Z\n")
    with pytest.raises(BerthdataError, match="no column Points, Dock_Label"):
        rbad_tools.build("log_x_labeled.csv", rbad)
    assert snapshot(rbad) == before


def test_two_builds_at_once_give_one_whole_data_set(rbad_files, rbad):
    command = [*COMMAND, "build", "rbad", str(rbad_files.archive), "--out", "set"]
    builds = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [build.wait() for build in builds] == [0, 0]
    assert snapshot("set") == snapshot(rbad)


@pytest.mark.parametrize("name", ["manifest.json", "tables/mine.txt", "splits/mine.txt"])
def test_a_foreign_folder_is_never_overwritten(name, cli):
    path = Path("theirs", name)
    path.parent.mkdir(parents=True)
    path.write_text('{"mine": 1}')
    assert "berthdata" in cli("build", "rbad", write_ports("in", PORTS), "--out", "theirs", code=1).stderr
    assert path.read_text() == '{"mine": 1}'


def test_another_source_is_not_overwritten(ais, cli):
    assert "source ais" in cli("build", "rbad", write_ports("in", PORTS), "--out", ais, code=1).stderr


def test_a_newer_format_is_refused(ais, cli):
    (ais / "manifest.json").write_text(json.dumps(manifest(ais) | {"format_version": 99}))
    assert "Upgrade berthdata" in cli("info", ais, code=1).stderr


def test_a_bare_source_name_is_under_the_home_folder(cli, tmp_path):
    cli("build", "rbad", write_ports("in", PORTS))
    assert json.loads(cli("info", "rbad", "--json").stdout)["root"] == str(tmp_path / "home" / "rbad")


def test_verify_finds_changed_missing_and_stray_files_and_build_restores_them(rbad, rbad_files, cli):
    before = snapshot(rbad)
    cli("verify", rbad)
    (rbad / "splits/split1/val.parquet").unlink()
    (rbad / "tables/labelled/part-00000.parquet").write_bytes(b"junk")
    (rbad / "tables/labelled/extra.parquet").touch()
    output = cli("verify", rbad, code=1).stdout
    for fault in ["val.parquet is missing", "part-00000.parquet has changed", "extra.parquet is not in"]:
        assert fault in output
    (rbad / "tables/labelled/extra.parquet").unlink()
    rbad_tools.build(rbad_files.archive, rbad)
    assert snapshot(rbad) == before


@pytest.mark.parametrize(
    ("disguise", "fault"),
    [
        ({"id": "new"}, "port Lavrio is in both train and test"),
        ({"id": "new", "port": "Symi", "recording": "new"}, "duplicates of a sample in another subset: new"),
    ],
)
def test_verify_audits_what_the_split_files_hold(rbad, disguise, fault):
    leaked = subset(rbad, "test").query("port == 'Lavrio'").head(1).assign(**disguise)
    pd.concat([subset(rbad, "train"), leaked]).to_parquet(rbad / "splits/split1/train.parquet")
    assert fault in str(berthdata.verify(rbad))


def test_steps_account_for_every_row_and_nothing_is_a_pickle(data_set):
    steps = manifest(data_set)["steps"]
    assert all(step["rows_in"] == step["kept"] + sum(step["dropped"].values()) for step in steps)
    samples = sum(len(subset(data_set, name)) for name in ("train", "val", "test"))
    assert steps[-1]["kept"] == manifest(data_set)["tables"].get("states", samples)
    berthdata.train(data_set, out=data_set / "run")
    suffixes = {path.suffix for path in data_set.rglob("*.*") if path.is_file()}
    assert suffixes <= {".md", ".json", ".parquet", ".arrow", ".safetensors", ".npy", ".bin"}
