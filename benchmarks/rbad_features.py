"""Labelled CSV to features on one core, against the plain recipe: `python -m benchmarks.rbad_features`."""

import argparse
import json
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import rbad_tools
from benchmarks.harness import machine, median_seconds, use_one_core
from benchmarks.plain_features import plain_features


def ours(path: Path):
    return rbad_tools.cluster_features(rbad_tools.read_labelled(path))


def with_two_decimals(path: Path, folder: Path) -> Path:
    rows = pd.read_csv(path)
    rows["Points"] = [str(np.round(json.loads(cell), 2).tolist()) for cell in rows["Points"]]
    rows.to_csv(folder / path.name, index=False)
    return folder / path.name


def compare(title: str, paths: list[Path]) -> None:
    np.testing.assert_allclose(ours(paths[0]).to_pandas(), plain_features(paths[0]), rtol=1e-6, atol=1e-6)
    points = sum(rbad_tools.read_labelled(path)["num_points"].to_numpy().sum() for path in paths)
    seconds = median_seconds(
        {"plain": lambda: list(map(plain_features, paths)), "ours": lambda: list(map(ours, paths))}, rounds=3
    )
    plain_ms, our_ms = (1000 * seconds[name] / len(paths) for name in ("plain", "ours"))
    print(
        f"{title}, {points // len(paths):,} points an arrival: plain {plain_ms:.0f} ms, "
        f"berthdata {our_ms:.1f} ms, {plain_ms / our_ms:.0f} times as fast"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=11)
    parser.add_argument("--seconds", type=int, default=250, help="length of an arrival")
    options = parser.parse_args()
    use_one_core()
    print(f"Simulated arrivals. {machine()}")
    with TemporaryDirectory() as folder:
        simulated = rbad_tools.simulate(folder, options.seed, arrivals=1, seconds=options.seconds, calls=0)
        paths = sorted(simulated.folder.rglob("*.csv"))
        compare("Full-length floats", paths)
        compare("Two decimals", [with_two_decimals(path, Path(folder)) for path in paths])


if __name__ == "__main__":
    main()
