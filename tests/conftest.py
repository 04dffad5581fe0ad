import os
import shutil
import tempfile
from pathlib import Path

import pytest
from click.testing import CliRunner

import ais_fairway
import lidar_berth
import rbad_tools
from berthdata_cli.main import main
from tests.support.server import Server

os.environ |= {"MPLBACKEND": "Agg", "HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1"}
os.environ["HF_HOME"] = tempfile.mkdtemp(prefix="berthdata-tests-")
# Tests run side by side.
os.environ["OMP_NUM_THREADS"] = "1"


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    """No test touches the user's data or any address but loopback."""
    monkeypatch.setenv("BERTHDATA_HOME", str(tmp_path / "home"))
    for host in ("ZENODO", "NOAA", "DMA"):
        monkeypatch.setenv(f"BERTHDATA_{host}_URL", "http://127.0.0.1:9")
    monkeypatch.setenv("BERTHDATA_RETRY_WAIT", "0.001")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli():
    def run(*arguments, code=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return run


@pytest.fixture
def server(monkeypatch):
    with Server() as running:
        for host in ("ZENODO", "NOAA", "DMA"):
            monkeypatch.setenv(f"BERTHDATA_{host}_URL", running.url)
        yield running


@pytest.fixture(scope="module")
def _browser():
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-background-networking"])


@pytest.fixture
def page(_browser):
    """Fails the test if a script fails or the page asks for anything that is not on loopback."""
    faults = []
    with _browser.new_context(viewport={"width": 1400, "height": 800}) as context:
        opened = context.new_page()
        opened.on("pageerror", faults.append)
        opened.on("request", lambda sent: sent.url.startswith(("http://127.0.0.1", "file:")) or faults.append(sent.url))
        yield opened
    assert not faults


@pytest.fixture(scope="session")
def reference_data():
    folder = os.environ.get("BERTHDATA_REFERENCE_DATA")
    if not folder:
        pytest.skip("BERTHDATA_REFERENCE_DATA is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def rbad_files(tmp_path_factory):
    return rbad_tools.simulate(tmp_path_factory.mktemp("rbad-files"), seed=1, arrivals=2, seconds=30, calls=0)


@pytest.fixture(scope="session")
def raw_files(tmp_path_factory):
    """Labelled, raw and logged recordings."""
    return rbad_tools.simulate(tmp_path_factory.mktemp("raw-files"), seed=2, arrivals=1, seconds=30)


@pytest.fixture(scope="session")
def curated(tmp_path_factory, raw_files):
    """A data set of all of `raw_files`, which tests must not change."""
    out = tmp_path_factory.mktemp("curated")
    return rbad_tools.build(raw_files.root, out, stages=raw_files.logged / "stages.csv").root


@pytest.fixture(scope="session")
def ais_files(tmp_path_factory):
    return ais_fairway.simulate(tmp_path_factory.mktemp("ais-files"), seed=1, vessels=10, days=2)


@pytest.fixture(scope="session")
def lidar_files(tmp_path_factory):
    return lidar_berth.simulate(
        tmp_path_factory.mktemp("lidar-files"), seed=1, berthings=3, seconds=200, frame_rate=0.2
    )


@pytest.fixture(scope="session")
def scanned(tmp_path_factory, lidar_files):
    """A data set from point clouds, which tests must not change."""
    out = tmp_path_factory.mktemp("scanned")
    return lidar_berth.build(lidar_files.clouds, out, site=lidar_files.site, weather=lidar_files.weather).root


@pytest.fixture(scope="session")
def _built(tmp_path_factory, rbad_files, ais_files):
    folder = tmp_path_factory.mktemp("built")
    rbad_tools.build(rbad_files.archive, folder / "rbad")
    ais_fairway.build(ais_files.positions, folder / "ais", fairway=ais_files.fairway)
    states = lidar_berth.simulate(folder / "states", seed=1, states_only=True, berthings=12, seconds=300).states
    lidar_berth.build(states, folder / "lidar")
    return folder


@pytest.fixture
def rbad(_built, tmp_path):
    """A simulated R-BAD data set that the test may change."""
    return shutil.copytree(_built / "rbad", tmp_path / "rbad-set")


@pytest.fixture
def ais(_built, tmp_path):
    return shutil.copytree(_built / "ais", tmp_path / "ais-set")


@pytest.fixture
def lidar(_built, tmp_path):
    return shutil.copytree(_built / "lidar", tmp_path / "lidar-set")


@pytest.fixture(params=["rbad", "lidar", "ais"])
def data_set(request):
    return request.getfixturevalue(request.param)
