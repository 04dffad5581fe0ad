"""LAS frames to states and images, against a ball-count radius filter: `python -m benchmarks.lidar_speed`."""

import argparse
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import laspy
import numpy as np
from scipy.spatial import KDTree

import lidar_berth
from benchmarks.harness import machine, median_seconds, run_command, use_one_core
from lidar_berth.simulation import write_las
from lidar_berth.simulator.berthings import simulate_berthings

FRAME_POINTS = 70_000
SITE = "[sensor]\nposition = [-10, -6, 5]\nyaw = 90\n[water]\nlevel = -2\n"


def write_frames(folder: Path, seed: int, rate: float, total: int) -> None:
    """Scans of the same moment are added together until there are 70,000 returns, most of them on the ship."""
    berthing, random = simulate_berthings(seed, 1, 400, ships=1)[0], np.random.default_rng(seed)
    folder.mkdir()
    for number in range(total):
        time, points = 60 + number / rate, np.empty((0, 3))
        while len(points) < FRAME_POINTS:
            points = np.vstack([points, berthing.scene.scan(time, random)])
        points = points[np.sort(random.choice(len(points), FRAME_POINTS, replace=False))]
        write_las(folder / f"{number}.las", points, np.full(FRAME_POINTS, berthing.start + time))


def join(frames: list[Path], target: Path) -> None:
    with laspy.open(target, "w", header=laspy.read(frames[0]).header) as writer:
        for frame in frames:
            writer.write_points(laspy.read(frame).points)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2000)
    options = parser.parse_args()
    use_one_core()
    print(f"Simulated frames of {FRAME_POINTS:,} points. {machine()}")
    with TemporaryDirectory() as name:
        folder = Path(name)
        (site := folder / "site.toml").write_text(SITE)
        for rate, total in ((1, 200), (10, 800)):
            write_frames(frames := folder / f"at{rate}", options.seed, rate, total)
            paths = [frames / f"{number}.las" for number in range(total)]
            sample = [laspy.read(path).xyz for path in paths[total // 10 :: total // 5]]
            seconds = median_seconds(
                {
                    "ball count": lambda sample=sample: [
                        KDTree(p).query_ball_point(p, 1, return_length=True) for p in sample
                    ],
                    "build": lambda frames=frames: lidar_berth.build(frames, folder / "set", site=site, jobs=1),
                },
                rounds=2,
                tidy=lambda: shutil.rmtree(folder / "set", ignore_errors=True),
            )
            theirs, ours = 1000 * seconds["ball count"] / len(sample), 1000 * seconds["build"] / total
            print(
                f"{total} frames at {rate} Hz: build {ours:.1f} ms a frame; "
                f"SciPy's ball count {theirs:.0f} ms, {theirs / ours:.0f} times"
            )
        for total in (200, 800):
            join(paths[:total], long := folder / f"{total}.laz")
            elapsed, megabytes = run_command("build", "lidar", long, "--site", site, "--out", folder / f"set{total}")
            print(f"One LAZ of {total * FRAME_POINTS:,} points: {elapsed:.0f} s, {megabytes:.0f} MB")


if __name__ == "__main__":
    main()
