"""Opening and iterating `RBADClusters` at R-BAD's size: `python -m benchmarks.rbad_dataset`."""

import argparse
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from torch.utils.data import DataLoader, Dataset

import berthdata
import rbad_tools
from benchmarks.harness import machine, median_seconds
from rbad_tools import RBADClusters

FIRST_OPEN = """
import sys, time
from rbad_tools import RBADClusters
start = time.perf_counter()
RBADClusters(sys.argv[1], scheme=sys.argv[2])[0]
print(time.perf_counter() - start)
"""


class PreloadedList(Dataset):
    """The usual way: every sample padded beforehand, and kept in a list."""

    def __init__(self, samples):
        self.samples = samples

    def __len__(self):
        return len(self.samples)

    def __getitem__(self, index):
        return self.samples[index]


def epoch(dataset, **options):
    return lambda: sum(1 for _ in DataLoader(dataset, batch_size=32, shuffle=True, **options))


def time_opening(root: Path, scheme: str) -> float:
    """In new processes, up to the first sample; imports are not counted."""
    command = [sys.executable, "-c", FIRST_OPEN, str(root), scheme]
    return statistics.median(float(subprocess.check_output(command)) for _ in range(5))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=11)
    options = parser.parse_args()
    print(f"Simulated clusters. {machine()}")
    with TemporaryDirectory() as folder:
        root = Path(folder, "data")
        archive = rbad_tools.simulate(folder, options.seed, arrivals=None, seconds=262, calls=0).archive
        start = time.perf_counter()
        rbad_tools.build(archive, root)
        print(f"Build from the zip: {time.perf_counter() - start:.1f} s")
        # Nearly all ports train, so that one Dataset has R-BAD's whole size.
        for format in ("parquet", "hdf5"):
            berthdata.split(root, "ports", val=["Lavrio"], test=["Leros"], name=format, format=format)
        sizes = berthdata.read_split(root, "train", "parquet", ["num_points"])["num_points"].to_numpy()
        print(f"{len(sizes):,} clusters, {sizes.sum():,} points")
        for format in ("parquet", "hdf5"):
            print(f"Open {format}: {time_opening(root, format):.3f} s")

        dataset = RBADClusters(root, scheme="parquet")
        samples = [{k: v if k == "id" else np.array(v.numpy()) for k, v in sample.items()} for sample in dataset]
        baselines = {
            "list of padded arrays, same fields": PreloadedList(samples),
            "list of padded arrays, points and label": PreloadedList([(s["points"], int(s["label"])) for s in samples]),
        }
        for workers in (0, 2):
            seconds = median_seconds(
                {
                    "berthdata with collate": epoch(dataset, collate_fn=dataset.collate, num_workers=workers),
                    "berthdata, plain DataLoader": epoch(dataset, num_workers=workers),
                    **{name: epoch(baseline, num_workers=workers) for name, baseline in baselines.items()},
                }
            )
            print(f"One shuffled epoch in batches of 32, {workers} workers:")
            for name, taken in seconds.items():
                print(f"  {name}: {taken:.3f} s, {taken / seconds['berthdata with collate']:.1f} times as long")


if __name__ == "__main__":
    main()
