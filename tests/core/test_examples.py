import os
import re
import runpy
import subprocess
import sys
import tomllib
from pathlib import Path

import pandas as pd
import pytest
import requests

import berthdata
from rbad_tools import published
from tests.support.data import COMMAND
from tests.support.server import md5

EXAMPLES = Path(__file__).parents[2] / "examples"


def primary(output):
    return float(re.search(r"\(primary\) +([\d.,]+)", output)[1].replace(",", ""))


@pytest.fixture
def example(monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
        return capsys.readouterr().out

    return run


def test_rbad_from_download_to_leaderboard(example, server, rbad_files, monkeypatch):
    server.publish(published.RECORD, {published.LABELLED_ARCHIVE: (content := rbad_files.archive.read_bytes())})
    monkeypatch.setitem(published.CHECKSUMS, published.LABELLED_ARCHIVE, md5(content))
    assert re.search(r"3 +majority", example("rbad_leaderboard"))
    assert "track-trees" in Path("rbad-example/leaderboard.html").read_text()


def test_own_recordings_to_labels_to_a_model(example, raw_files, monkeypatch, capsys):
    def mark_the_furthest_moving_track_as_the_dock(prompt):
        api = capsys.readouterr().out.split()[1] + "api"
        for name, _ in requests.get(f"{api}/index").json()["groups"]:
            opened = requests.get(f"{api}/open", {"name": name}).json()
            along = pd.Series([centroid[1] for centroid in opened["centroids"]]).groupby(opened["track"])
            for label, tracks in enumerate([opened["track"], [int((along.max() - along.min()).idxmax())]]):
                query = {"name": name, "build": opened["build"]}
                requests.post(f"{api}/change", params=query, json={"tracks": tracks, "label": label}).raise_for_status()

    monkeypatch.setattr("builtins.input", mark_the_furthest_moving_track_as_the_dock)
    assert "dock_f1 (primary)" in example("own_radar", raw_files.logged)
    # One short recording teaches little about other ports, but the model must have learned its marks.
    learned = berthdata.predict("radar-example/run", "radar-example/data", split="train")
    assert berthdata.evaluate("radar-example/data", learned, split="train").score > 0.9


def test_clouds_to_a_forecast(example, lidar_files):
    assert primary(example("lidar_forecast", lidar_files.clouds, lidar_files.site)) < 40
    assert Path("lidar-example/forecast.png").exists()


def test_ais_to_a_forecast(example):
    assert primary(example("ais_forecast")) < 1000


def test_a_plain_loop(example, rbad):
    assert primary(example("pytorch_loop", rbad, 3)) > 0.5


def test_two_processes(rbad):
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    command = [sys.executable, EXAMPLES / "distributed_loop.py", rbad]
    assert primary(subprocess.check_output(command, env=environment, text=True)) > 0.5


@pytest.mark.filterwarnings("ignore")
def test_lightning(example, lidar):
    standing = berthdata.predict(berthdata.train(lidar, "standing-still", out="run").folder, lidar)
    assert primary(example("lightning_loop", lidar)) < 0.5 * berthdata.evaluate(lidar, standing).score


def test_a_source_from_another_package():
    points = tomllib.loads((EXAMPLES / "sonar/pyproject.toml").read_text())["project"]["entry-points"]
    Path("sonar-1.dist-info").mkdir()
    Path("sonar-1.dist-info/METADATA").write_text("Name: sonar\nVersion: 1\n")
    Path("sonar-1.dist-info/entry_points.txt").write_text(
        f"[berthdata.sources]\nsonar = {points['berthdata.sources']['sonar']}\n"
    )

    def run(*command):
        paths = os.pathsep.join([".", str(EXAMPLES / "sonar")])
        return subprocess.check_output(command, env=os.environ | {"PYTHONPATH": paths}, text=True)

    assert 0.05 < float(run(*COMMAND, "demo", "sonar", "--out", "demo").split("error_m")[1].split()[0]) < 0.11
    run(*COMMAND, "export", "kit", "demo/sonar/data", "--out", "kit")
    assert "(kit)" in run(*COMMAND, "leaderboard", "demo/sonar/data", "kit/sample_submission.csv")
    assert run(sys.executable, "-c", "from sonar_source import Pings; print(*Pings('kit', 'test')[0])") == "id delay\n"
