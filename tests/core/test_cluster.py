"""A real Dask scheduler with worker processes, all on loopback."""

import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from distributed import Client

import ais_fairway
import lidar_berth
import rbad_tools
from berthdata.cluster import on_worker
from berthdata.errors import InputError
from tests.support.data import snapshot

DASK = [sys.executable, "-m", "dask"]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The scheduler's address, and a client. The workers run in another folder than the builds."""
    folder = tmp_path_factory.mktemp("cluster")
    shared, quiet = ["--scheduler-file", str(folder / "scheduler.json")], {"cwd": folder, "stderr": subprocess.DEVNULL}
    processes = [subprocess.Popen([*DASK, "scheduler", "--port", "0", *LOOPBACK, *shared], **quiet)]
    processes += [
        subprocess.Popen([*DASK, "worker", "--nthreads", "1", "--no-nanny", *LOOPBACK, *shared], **quiet)
        for _ in range(2)
    ]
    try:
        with Client(scheduler_file=shared[1], timeout=90, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=90)
            yield client.scheduler.address, client
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_all_three_sources_give_the_same_files_even_if_a_worker_is_killed(
    cluster, cli, raw_files, lidar_files, scanned, ais_files
):
    address, client = cluster
    cli(
        "build",
        "ais",
        os.path.relpath(ais_files.positions),
        "--fairway",
        ais_files.fairway,
        "--out",
        "far",
        "--scheduler",
        address,
    )
    ais_fairway.build(ais_files.positions, "near", fairway=ais_files.fairway)
    assert snapshot("far") == snapshot("near")

    inputs = [raw_files.logged, raw_files.archive]
    assert snapshot(rbad_tools.build(inputs, "radar", scheduler=address).root) == snapshot(
        rbad_tools.build(inputs, "here").root
    )

    def kill_a_busy_worker():
        """Once a berthing's folder is in the cache and its receipt is not, its job is running."""
        while not any(path.is_dir() for path in Path("lidar-set/.berthdata/cache").glob("*")):
            time.sleep(0.01)
        busy = next(worker for worker, tasks in client.processing().items() if tasks)
        os.kill(process_ids[busy], signal.SIGKILL)

    process_ids, killer = client.run(os.getpid), threading.Thread(target=kill_a_busy_worker, daemon=True)
    killer.start()
    lidar_berth.build(
        lidar_files.clouds, "lidar-set", site=lidar_files.site, weather=lidar_files.weather, scheduler=address
    )
    assert len(client.nthreads()) == 1
    assert snapshot("lidar-set") == snapshot(scanned)

    with pytest.raises(InputError, match="No voyages"):
        ais_fairway.build(ais_files.positions, "far", fairway=(0, 0, 1, 1), scheduler=address)
    assert snapshot("far") == snapshot("near")


def test_a_missing_scheduler_other_code_and_unshared_storage_are_named(ais_files, monkeypatch):
    monkeypatch.setattr("berthdata.cluster._PATIENCE_S", 1)
    with pytest.raises(InputError, match="no Dask scheduler at"):
        ais_fairway.build(ais_files.positions, "set", fairway=ais_files.fairway, scheduler="tcp://127.0.0.1:9")
    with pytest.raises(InputError, match="storage that all machines share"):
        on_worker(print, {}, Path("set/.berthdata/cache/token"), None)
    with pytest.raises(InputError, match="another version of berthdata"):
        on_worker(print, {"berthdata": "other"}, ais_files.positions, None)
