"""Raw radar to written clusters and features, and the live aid: `python -m benchmarks.rbad_curation`."""

import argparse
import os
import shutil
import statistics
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import berthdata
import rbad_tools
from benchmarks.harness import machine, median_seconds, run_command, use_one_core
from benchmarks.plain_curation import PlainTracker, plain_curation
from rbad_tools.inspection import load_alone, one_source_at
from rbad_tools.onboard.aid import Aid
from rbad_tools.published import ARRIVALS
from rbad_tools.simulator.logger import write_captures
from rbad_tools.simulator.radars import detect
from rbad_tools.simulator.scenes import DOCK, simulate_stage
from rbad_tools.simulator.tables import write_raw

SECONDS, ARRIVAL_COUNT, FULL_FRAMES = 245, 6, 4_723_920


def write_arrivals(folder: Path, seed: int, density: int = 1) -> float:
    """As CSVs and as packets. Returns the detections in an arrival."""
    sizes = []
    for number in range(ARRIVAL_COUNT):
        random = np.random.default_rng([seed, number])
        echoes = simulate_stage("arrival", DOCK, SECONDS, random)
        detections = pd.concat([detect(echoes, SECONDS, random) for _ in range(density)])
        detections = detections.sort_values("frame", kind="stable", ignore_index=True)
        write_raw(made(folder / "csv/Kos", f"{number}.csv"), detections, SECONDS, 1.7e9)
        write_captures(partial(made, folder / f"packets/Kos/{number}"), detections, SECONDS * 20, 17 * 10**17, random)
        sizes.append(len(detections))
    return statistics.mean(sizes)


def made(folder: Path, name: str) -> Path:
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    return folder / name


def compare_builds(folder: Path) -> None:
    paths, out = sorted(folder.glob("csv/Kos/*")), folder / "set"
    ours = berthdata.load_table(rbad_tools.build(paths[0], out).root, "clusters").to_pandas()
    plain = plain_curation(paths[0], folder).rename(columns={"Frame_ID": "frame", "Tracking_ID": "track"})
    columns = ["frame", "track", *rbad_tools.FEATURES]
    np.testing.assert_allclose(ours[columns], plain[columns], rtol=1e-5, atol=1e-5)
    seconds = median_seconds(
        {
            "plain": lambda: [plain_curation(path, folder) for path in paths],
            "csv": lambda: rbad_tools.build(folder / "csv", out, jobs=1),
            "packets": lambda: rbad_tools.build(folder / "packets", out, jobs=1),
        },
        rounds=3,
        tidy=lambda: shutil.rmtree(out, ignore_errors=True),
    )
    plain_ms, csv_ms, packets_ms = (1000 * value / len(paths) for value in seconds.values())
    print(f"An arrival: plain {plain_ms:.0f} ms; berthdata {csv_ms:.0f} ms, {plain_ms / csv_ms:.0f} times as fast")
    print(f"An arrival from TI packets: {packets_ms:.0f} ms")


def compare_live(folder: Path) -> None:
    settings = rbad_tools.RadarSettings()
    frames = load_alone(one_source_at(folder / "packets/Kos/0", "UTC"), settings, None).frames
    aid, plain, times = Aid(settings), PlainTracker(), []
    for bounds in frames.sequence_bounds(settings.mrs_frames):
        sequence, start = frames.between(*bounds), time.perf_counter()
        aid.report(sequence)
        middle = time.perf_counter()
        plain.step(sequence.detections.points)
        times.append([middle - start, time.perf_counter() - middle])
    (ours, theirs), (slow, _) = np.percentile(np.array(times[1:]) * 1000, [50, 99], axis=0)
    print(f"A sequence to its tracks: {ours:.2f} ms (99th percentile {slow:.2f} ms); plain {theirs:.2f} ms")


def build_full_size(folder: Path) -> None:
    """Links to the same few arrivals stand in for all recordings. Each is read and curated on its own."""
    paths, ports = sorted(folder.glob("csv/Kos/*")), list(ARRIVALS)
    for share in (0.1, 1):
        total = round(share * FULL_FRAMES / (SECONDS * 20))
        for number in range(total):
            os.link(
                paths[number % len(paths)],
                made(folder / f"{share}/Arrival/{ports[number % len(ports)]}", f"{number}.csv"),
            )
        seconds, megabytes = run_command("build", "rbad", folder / str(share), "--out", folder / "large")
        print(f"{total} recordings, {total * SECONDS * 20:,} frames: {seconds:.1f} s, {megabytes:.0f} MB. {machine()}")
        shutil.rmtree(folder / "large")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=21)
    parser.add_argument("--density", type=int, default=1, help="times the published number of detections")
    parser.add_argument("--full-size", action="store_true", help="also build 4.7 million frames, in 4 GB of disk")
    options = parser.parse_args()
    with TemporaryDirectory() as name:
        folder = Path(name)
        size = write_arrivals(folder, options.seed, options.density)
        print(f"Simulated arrivals of {SECONDS * 20:,} frames and {size:,.0f} detections.")
        if options.full_size:
            build_full_size(folder)
        use_one_core()
        print(machine())
        compare_builds(folder)
        compare_live(folder)


if __name__ == "__main__":
    main()
