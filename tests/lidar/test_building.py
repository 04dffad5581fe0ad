import tracemalloc
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

import berthdata
import lidar_berth
from berthdata.errors import InputError
from lidar_berth import BerthingImages
from lidar_berth.clouds import las
from lidar_berth.simulation import write_las
from tests.support.data import dropped, snapshot
from tests.support.prisms import SITE_TEXT, START, scan, ship, write_pcd


def cloud(second):
    return scan(ship("wedge", (-40 + 0.5 * second, 110 - 0.2 * second, 0)), np.random.default_rng(second), step=2)


def build(*inputs, out="set", **options):
    Path("site.toml").write_text(SITE_TEXT)
    return lidar_berth.build(inputs, out, site="site.toml", **options)


def table(name, root="set"):
    return berthdata.load_table(root, name).to_pandas()


def write_long(path, seconds, order=slice(None)):
    clouds = [cloud(second) for second in range(seconds)]
    times = np.repeat(START + np.arange(seconds, dtype=float), list(map(len, clouds)))
    write_las(Path(path), np.vstack(clouds)[order], times[order])
    return path


def test_numbered_frames_damage_and_gaps(cli):
    for second in [*range(1, 50), *range(70, 115)]:
        write_pcd(f"in/call/{second}.pcd", cloud(second))
    Path("in/call/20.pcd").write_bytes(Path("in/call/20.pcd").read_bytes()[:900])
    Path("in/site.toml").write_text(SITE_TEXT)
    output = cli("build", "lidar", "in", "--frame-rate", 1, "--out", "set").stdout
    assert "1 damaged frame skipped: 20.pcd (it ends after" in output
    assert dropped("set")["damaged"] == 1
    states = table("states")
    seconds = [time.timestamp() for time in states["time"]]
    assert seconds == [*range(1, 50), *range(70, 115)]
    np.testing.assert_allclose(states["mid_x"], -40 + 0.5 * np.array(seconds), atol=0.6)
    np.testing.assert_allclose(states["mid_approach_speed"], 0.2, atol=0.01)
    assert table("berthings").loc[0, "windows"] == 4 + 3
    with h5py.File("set/tables/images/call.h5") as file:
        assert file["images"].shape == (94, 128, 128)
        assert 19.5 < file["images"][0].max() < 20.1


def test_a_berthing_with_no_ship_is_reported_and_stops_no_other():
    for second in range(4):
        write_pcd(f"in/Aurora/one/{START + second}.pcd", cloud(second))
        write_pcd(f"in/Borea/one/{START + second}.pcd", scan([], np.random.default_rng(0), rain=0.01))
    assert str(build("in")).splitlines()[-1].startswith("Excluded: Borea_one: There is no ship in its 4 frames")
    assert set(map(tuple, table("states")[["berthing", "ship"]].to_numpy())) == {("Aurora_one", "Aurora")}
    with pytest.raises(InputError, match=r"(?s)nothing was written.*no ship"):
        build("in/Borea", out="other")
    with pytest.raises(InputError, match="--site is needed"):
        lidar_berth.build("in", "other")


def test_one_long_file_in_any_order_equals_its_frames(monkeypatch):
    monkeypatch.setattr(las, "_PIECE_POINTS", 5000)
    Path("frames").mkdir()
    for second in range(15):
        write_las(Path(f"frames/{second}.las"), points := cloud(second), np.full(len(points), START + second))
    total = sum(len(cloud(second)) for second in range(15))
    inputs = [
        "frames",
        write_long("long.laz", 15),
        write_long("mixed.las", 15, np.random.default_rng(0).permutation(total)),
    ]
    frames, long, mixed = (
        table("states", build(path, out=f"set{n}").root).iloc[:, 2:] for n, path in enumerate(inputs)
    )
    pd.testing.assert_frame_equal(frames, long)
    pd.testing.assert_frame_equal(frames, mixed, atol=0.01)
    Path("long.las").write_bytes(Path(write_long("long.las", 15)).read_bytes()[:-100_000])
    assert "the rest of the file" in str(build("long.las"))
    assert 11 < len(table("states")) < 15


def test_memory_does_not_grow_with_the_berthing(monkeypatch):
    monkeypatch.setattr(las, "_PIECE_POINTS", 20_000)
    peaks = []
    for seconds in (20, 160, 400):
        path = write_long(f"{seconds}.las", seconds)
        tracemalloc.start()
        build(path, out=f"set{seconds}")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]


def test_any_jobs_give_the_same_files_and_new_windows_read_no_cloud(lidar_files, scanned, monkeypatch):
    options = {"site": lidar_files.site, "weather": lidar_files.weather}
    lidar_berth.build(sorted(lidar_files.clouds.iterdir(), reverse=True), "set", jobs=1, **options)
    assert snapshot("set") == snapshot(scanned)
    monkeypatch.setattr("lidar_berth.from_clouds.load_cloud", None)
    store = lidar_berth.build(lidar_files.clouds, "set", future_steps=3, **options)
    assert (store.manifest.simulated, berthdata.verify("set").ok) == (True, True)


def test_images_show_the_ship_where_its_history_says(scanned, lidar):
    for sample in BerthingImages(scanned, "test"):
        for image, state in zip(sample["images"], sample["history"], strict=True):
            row, column = np.nonzero(image.numpy() > 10)
            centre = (column.mean() + 0.5) * 3.125 - 200, 200 - (row.mean() + 0.5) * 3.125
            assert not len(row) or np.hypot(*np.subtract(centre, state[2:4].tolist())) < 80
    with pytest.raises(FileNotFoundError, match="Use BerthingWindows"):
        BerthingImages(lidar)
