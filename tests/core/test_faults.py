"""Every command that writes, stopped at each of its renames as by `kill -9`, and at each file as by a full disk."""

import multiprocessing
import os
import resource
import shutil
from itertools import count
from pathlib import Path

import pytest

import ais_fairway
import berthdata
import lidar_berth
from berthdata.errors import BerthdataError
from berthdata.review.session import Session
from rbad_tools.marks.journal import all_marks

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
KILLED, FAILED = 9, 1


def in_a_child(action, renames=0, file_size=resource.RLIM_INFINITY):
    def run():
        left = count(renames - 1, -1)
        for name in ("rename", "replace"):
            real = getattr(os, name)
            setattr(os, name, lambda *paths, real=real: real(*paths) if next(left) else os._exit(KILLED))
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_size, resource.RLIM_INFINITY))
        try:
            action()
        except (OSError, BerthdataError):
            os._exit(FAILED)
        except BaseException:  # users would see a traceback
            os._exit(2)

    (child := multiprocessing.get_context("fork").Process(target=run)).start()
    child.join(60)
    child.kill()
    return child.exitcode


def visible_files():
    """As the next command finds them."""
    berthdata.info("work/set")
    if Path("work/run").exists():
        berthdata.load_model("work/run")
    paths = (path for path in Path("work").rglob("*") if path.is_file() and "/." not in path.as_posix())
    return {path: path.read_bytes() for path in paths}


def mark():
    session, name = (
        Session(store := berthdata.info("work/set")),
        berthdata.read_split("work/set")["recording"][0].as_py(),
    )
    if not all_marks(store.root):
        session.answer(
            "POST", "change", {"name": name, "build": store.manifest.build_key}, b'{"tracks": [1], "label": 1}'
        )


@pytest.mark.parametrize(
    ("source", "job"),
    [("ais", "build"), ("lidar", "build"), ("ais", "split"), ("lidar", "hdf5"), ("ais", "train"), ("rbad", "mark")],
)
def test_a_fault_leaves_the_old_state_or_the_new_and_a_rerun_finishes(source, job, request, ais_files):
    shutil.copytree(request.getfixturevalue(source), "start/set")
    if job == "train":
        berthdata.train("start/set", "straight-line", out="start/run")
    action = {
        ("ais", "build"): lambda: ais_fairway.build(
            ais_files.positions, "work/set", fairway=ais_files.fairway, min_points=30
        ),
        ("lidar", "build"): lambda: lidar_berth.build(
            request.getfixturevalue("_built") / "states/states.csv", "work/set", future_steps=9
        ),
        ("ais", "split"): lambda: berthdata.split("work/set", "voyage", seed=1, overwrite=True),
        ("lidar", "hdf5"): lambda: berthdata.split("work/set", "ship", format="hdf5"),
        ("ais", "train"): lambda: berthdata.train("work/set", "decision-tree", out="work/run"),
        ("rbad", "mark"): mark,
    }[source, job]

    def afresh():
        shutil.rmtree("work", ignore_errors=True)
        shutil.copytree("start", "work")

    afresh()
    old = visible_files()
    action()
    new, failures = visible_files(), set()
    assert old != new
    faults = [{"renames": number} for number in (1, 2, 3, 4, 6, 9)] + [
        {"file_size": 10**power} for power in (2, 3, 4, 5)
    ]
    for fault in faults:
        afresh()
        failures.add(in_a_child(action, **fault))
        assert visible_files() in (old, new), fault
        action()
        assert visible_files() == new, fault
    assert failures - {0} == {KILLED, FAILED}
