import gzip
import struct
from pathlib import Path

import laspy
import numpy as np
import pandas as pd
import pytest
from scipy.spatial import KDTree

from berthdata.errors import InputError
from lidar_berth import Site, birds_eye, filter_cloud, read_cloud
from lidar_berth.clouds.cutting import cut_frames
from lidar_berth.clouds.frame_times import frame_times, point_time
from lidar_berth.clouds.records import Cloud
from lidar_berth.simulation import write_las
from tests.support.prisms import SITE_TEXT, site, write_pcd

POINTS = np.array([[4485513.72, -2.5, 3.25], [np.nan, 0, 0], [0, 0, 0], [1, 2, 0]])
VALID = POINTS[[0, 3]]
PCD = "# .PCD v0.7\nFIELDS rgb x y z _\nSIZE 4 8 8 8 1\nTYPE U F F F U\nCOUNT 1 1 1 1 2\n"
PCD += "WIDTH 2\nHEIGHT 2\nPOINTS 4\nDATA {}\n"
PLY = "ply\nformat {} 1.0\nelement camera 1\nproperty float f\nelement vertex 4\n" + "".join(
    f"property double {a}\n" for a in "xyz"
)
PLY += "element face 0\nproperty list uchar int vertex_indices\nend_header\n"


def rows(mark=" ", prefix=""):
    return "".join(prefix + mark.join(map(str, point)) + "\n" for point in POINTS.tolist())


def compressed():
    # LZF: a literal 0 and a back reference for the rgb column, then literal runs.
    plain = POINTS.T.tobytes()
    packed = b"\0\0\xe0\x06\0" + b"".join(b"\x1f" + plain[at : at + 32] for at in range(0, 96, 32))
    return struct.pack("<II", len(packed), 16 + 96) + packed


FILES = {
    "text.pcd": (PCD.format("ascii") + rows(prefix="7  ")).replace("\n", "\r\n").encode(),
    "binary.PCD": PCD.format("binary").encode() + b"".join(bytes(4) + point.tobytes() + bytes(2) for point in POINTS),
    "compressed.pcd": PCD.format("binary_compressed").encode() + compressed(),
    "text.ply": (PLY.format("ascii") + "1.5\n" + rows()).encode(),
    "big.ply": PLY.format("binary_big_endian").encode() + bytes(4) + POINTS.astype(">f8").tobytes(),
    "livox.csv": ("Version,X,Y,Z\n" + rows(",", "5,")).encode(),
    "veloview.csv": ('"Points_m_XYZ:0";"Points_m_XYZ:1";"Points_m_XYZ:2"\n' + rows(";").replace(".", ",")).encode(),
}


def read(path, **options):
    return read_cloud(path, **options).select(list("xyz")).to_pandas().to_numpy()


@pytest.mark.parametrize("name", FILES)
def test_each_format_gives_the_valid_points_to_the_centimetre(name):
    Path(name).write_bytes(FILES[name])
    Path(f"{name}.gz").write_bytes(gzip.compress(FILES[name]))
    np.testing.assert_array_equal(read(name), VALID)
    np.testing.assert_array_equal(read(f"{name}.gz"), VALID)


@pytest.mark.parametrize("suffix", ["las", "laz"])
@pytest.mark.parametrize(("is_dated", "right"), [(True, "2014-05-19 09:43:24"), (False, "1970-01-04")])
def test_las_times_are_gps_time_or_have_no_date(suffix, is_dated, right):
    header = laspy.LasHeader(version="1.4", point_format=6)
    header.scales, header.global_encoding.gps_time_type = np.full(3, 0.01), int(is_dated)
    cloud = laspy.LasData(header)
    cloud.xyz, cloud.gps_time = POINTS[[0, 2, 3]], np.full(3, 84_527_820.0 if is_dated else 259_200.0)
    cloud.write(f"a.{suffix}")
    np.testing.assert_allclose(read(f"a.{suffix}"), VALID, rtol=0, atol=0.001)
    # GPS time counts from 6 January 1980, and was 16 s ahead in 2014.
    assert pd.Timestamp("1980-01-06") + pd.Timedelta(seconds=1_084_527_820 - 16) == pd.Timestamp("2014-05-19 09:43:24")
    assert read_cloud(f"a.{suffix}")["time"][0].as_py() == pd.Timestamp(right).timestamp()


def test_a_bin_needs_its_layout():
    np.array([(1, 2, 3, 9, 1.7e9, 4)] * 4, "f4,f4,f4,f4,f8,u4").tofile("a.bin")
    with pytest.raises(InputError, match="bin_layout"):
        read_cloud("a.bin")
    assert read("a.bin", layout="x:f4, y:f4, z:f4, i:f4, time:f8, ring:u4").tolist() == [[1, 2, 3]] * 4


@pytest.mark.parametrize("seed", range(4))
def test_damaged_files_give_points_or_a_message(seed):
    random = np.random.default_rng(seed)
    for suffix in ("las", "laz"):
        write_las(Path(f"whole.{suffix}"), random.normal(size=(300, 3)), np.full(300, 1.7e9))
    files = FILES | {path.name: path.read_bytes() for path in Path().glob("whole.*")}
    for name, content in files.items():
        if not name.endswith("csv"):
            Path(name).write_bytes(content[: len(content) * 9 // 10 - 20])
            with pytest.raises(InputError, match=name):
                read_cloud(name)
        for _ in range(40):
            garbled = bytearray(content)
            for at in random.integers(len(content), size=random.integers(1, 4)):
                garbled[at] = random.integers(256)
            Path(name).write_bytes(garbled)
            try:
                points = read(name)
            except InputError:
                continue
            assert np.isfinite(points).all()


@pytest.mark.parametrize(
    ("name", "total", "first"),
    [
        ("simple.las", 1065, (637012.24, 849028.31, 431.66)),
        ("simple.laz", 1065, (637012.24, 849028.31, 431.66)),
        ("test1_4.las", 1000, None),
        ("1_4_w_evlr.laz", 1000, None),
        ("ascii.pcd", 213, (0.93773, 0.33763, 0)),
        ("binary.pcd", 213, (0.93773, 0.33763, 0)),
        ("binary_compressed_organized.pcd", 7, None),  # the eighth corner of its cube is the origin
        ("min_cut_segmentation_tutorial.pcd", 9311, (72.25, -18.179, 0.85)),
        ("pad.pcd", 2, (1, 2, 3)),
        ("count0.pcd", 2, (1, 2, 3)),
    ],
)
def test_real_files(reference_data, name, total, first):
    table = read_cloud(reference_data / "lidar/formats" / name)
    assert table.num_rows == total
    if first:
        np.testing.assert_allclose(read(reference_data / "lidar/formats" / name)[0], first, rtol=0, atol=1e-5)
    if "1_4" in name:
        assert f"{pd.Timestamp(table['time'][0].as_py(), unit='s'):%Y-%m}" == "2014-05"


def test_a_real_scanners_ply(reference_data):
    path = reference_data / "lidar/formats/source.ply"
    everything = np.frombuffer(path.read_bytes()[-69_792 * 16 :], "<f4").reshape(-1, 4)[:, :3]
    np.testing.assert_array_equal(read(path), everything[everything.any(axis=1)])


def test_a_frames_time_is_that_of_its_points_that_have_one():
    Path("a.csv").write_text("x,y,z,timestamp\n1,1,1,0\n1,1,2,1719828900500000000\n1,1,3,1719828900500000000\n")
    times = read_cloud("a.csv")["time"].to_numpy()
    assert point_time(Cloud(np.ones((3, 3)), times, 0)) == 1719828900.5


@pytest.mark.parametrize(
    ("stems", "points", "right"),
    [
        (["f1", "f2", "f10"], [np.nan] * 3, [0.1, 0.2, 1.0]),
        (["scan (Frame 7)", "scan (Frame 8)"], [0.05, 0.05], [0.7, 0.8]),
        (["1719828900", "1719828901.5"], [np.nan] * 2, [1719828900, 1719828901.5]),
        (
            ["a_1719828900100", "a_1719828900200000", "1719828900300000000"],
            [5, 6, 7],
            1719828900 + np.arange(1, 4) / 10,
        ),
        (["20240701_101500_100", "2024-07-01T10-15-01"], [np.nan] * 2, [1719828900.1, 1719828901]),
        (["1", "2", "3"], [604799.5, 0.5, 1.5], [604799.5, 604800.5, 604801.5]),
        (["1", "2", "3"], [1.7e9, np.nan, 1.7e9 + 2], [1.7e9, np.nan, 1.7e9 + 2]),
    ],
)
def test_frame_times(stems, points, right):
    times = frame_times(stems, np.array(points, float), np.arange(len(stems)), 10)[0]
    np.testing.assert_allclose(times, right, rtol=0, atol=1e-6)


@pytest.mark.parametrize("within", [0, 0.1])
def test_a_long_file_is_cut_into_whole_frames_whatever_its_pieces(within):
    starts = 1.7e9 + np.arange(30) / 10 + (0 if within else np.random.default_rng(0).normal(0, 0.004, 30))
    times = (starts[:, None] + np.arange(200) / 200 * within).ravel()
    pieces = [Cloud(np.ones((len(part), 3)), part, 0) for part in np.array_split(times, 7)]
    assert [len(frame.points) for frame in cut_frames(pieces, 0.1)] == [200] * 30


@pytest.mark.parametrize("seed", range(4))
def test_the_radius_filter_equals_a_ball_count(seed):
    random = np.random.default_rng(seed)
    points = random.uniform([-200, 1, 0], [200, 300, 3], (400, 3)).repeat(8, axis=0) + random.normal(0, 1.2, (3200, 3))
    points = points[(points[:, 1] > 0) & (points[:, 2] > -1)]
    radii = np.maximum(np.linalg.norm(points, axis=1) / 100, 1)
    right = points[KDTree(points).query_ball_point(points, radii, return_length=True) > 2]
    np.testing.assert_array_equal(filter_cloud(points, Site(position=(0, 0, 0), water_level=-2)), right)


def test_the_berth_frame_and_the_pass_through_filter():
    tilted = Site(position=(1, 2, 3), yaw=90, pitch=90, roll=90, water_level=-50)
    np.testing.assert_allclose(filter_cloud([[10, 20, 30]], tilted, neighbours=0), [[31, 22, -7]], atol=1e-9)
    write_pcd("empty.pcd", [[36.1, 0, 0]])
    Path("site.toml").write_text(
        f"background = 'empty.pcd'\n{SITE_TEXT}[region]\ny = [0, 90]\n[[exclude]]\ny = [19, 21]"
    )
    ahead = [[5, 0, 0], [16, 0, -6.1], [26, 0, 0], [36, 0, 0], [46, 0, 0], [106, 0, 0]]
    np.testing.assert_allclose(filter_cloud(ahead, Site.read("site.toml"), neighbours=0), [[-10, 40, 5]])


def test_the_image_is_centred_on_the_berth_line_and_holds_heights():
    image = birds_eye([[1, 1, 3], [1, 2, 8], [-199, 199, 0], [300, 0, 9]], water_level=-2)
    assert (image.shape, image[63, 64], image[0, 0], np.count_nonzero(image)) == ((128, 128), 10, 2, 2)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (("yaw = 90.0", "jaw = 90"), "unknown key 'jaw'"),
        (("90.0", "90,0"), "line 3.*with a point"),
        (("5.0]", "5,0]"), "position as 3 numbers"),
        (("level = -2.0", ""), r"\[water\] needs level"),
        (("[-10.0", "[-4485513.7"), "origin = "),
        (("-2.0\n", "-2\n[ship]\nlength = 20\nbeam = 25"), "beam must be less"),
    ],
)
def test_a_wrong_site_file_names_the_cause(change, cause):
    Path("site.toml").write_text(SITE_TEXT.replace(*change))
    with pytest.raises(InputError, match=cause):
        Site.read("site.toml")


def test_a_site_file_from_windows():
    text = (
        SITE_TEXT.replace("[sensor]", "[Sensor]").replace("yaw", "Yaw")
        + "[ship]\nbeam = 20\n[ship.'Blue Star']\nlength = 99"
    )
    Path("site.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    parsed = Site.read("site.toml")
    assert (parsed.position, parsed.yaw, parsed.size_of("blue_star").length) == (site().position, 90, 99)
