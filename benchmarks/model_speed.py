"""Training and classifying, on simulated data of the papers' sizes: `python -m benchmarks.model_speed`."""

import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import torch
from torch import nn

import ais_fairway
import berthdata
import lidar_berth
import rbad_tools
from benchmarks.harness import machine, median_seconds, run_command
from rbad_tools.features import as_samples

PAPER_MS = {"random-forest": 2.61, "xgboost": 2.68, "pointnet": 4, "gnn": 14, "track-trees": None}


class PaddedPointNet(nn.Module):
    """The same layers, as they are usually written."""

    def __init__(self) -> None:
        super().__init__()
        sizes = [(5, 64), (64, 128), (128, 1024)]
        self.shared = nn.Sequential(*(m for a, b in sizes for m in (nn.Conv1d(a, b, 1), nn.BatchNorm1d(b), nn.ReLU())))
        self.head = rbad_tools.PointNet().head

    def forward(self, points: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        return self.head(self.shared(points.mT).max(dim=2).values)


def epoch(network: nn.Module, optimiser: torch.optim.Optimizer, batches: list) -> None:
    for batch in batches:
        optimiser.zero_grad()
        nn.functional.cross_entropy(network(batch["points"], batch["mask"]), batch["label"]).backward()
        optimiser.step()


def pointnet_epoch(root: Path) -> None:
    train = rbad_tools.RBADClusters(root)
    batches = [train.batch(rows) for rows in np.random.default_rng(0).permutation(len(train))[:960].reshape(-1, 32)]
    networks = {"padded": PaddedPointNet(), "ours": rbad_tools.PointNet()}
    seconds = median_seconds(
        {
            name: partial(epoch, net, torch.optim.Adam(net.parameters(), fused=True), batches)
            for name, net in networks.items()
        },
        3,
    )
    print(f"PointNet, {len(batches)} batches: {seconds}, ratio {seconds['padded'] / seconds['ours']:.1f}")


def latencies(root: Path, small: Path, folder: Path) -> None:
    """From one sequence's clusters to their labels. The models on features compute those too."""
    table = berthdata.load_table(root, "labelled")
    first = table.slice(0, table["recording"].to_pylist().count(table["recording"][0].as_py()))
    frames = first["frame"].to_numpy()
    sequences = [first.filter(frames == frame).combine_chunks() for frame in np.unique(frames)]
    for model, published in PAPER_MS.items():
        is_network = model in ("pointnet", "gnn")
        run = berthdata.train(small if is_network else root, model, out=folder / model, epochs=1)
        times = []
        for sequence in sequences * 2:
            start = time.perf_counter()
            run.predict(sequence if is_network else as_samples(sequence))
            times.append(time.perf_counter() - start)
        print(f"{model}: {1000 * np.mean(times[len(sequences) :]):.2f} ms a sequence; the paper's {published}")


def dense_voyages(folder: Path) -> Path:
    """360 voyages with reports filled in to every 5 s, for the paper's 191,000 points."""
    files = ais_fairway.simulate(folder / "ais", 5, vessels=60, days=3)
    sparse = ais_fairway.build(files.positions, folder / "sparse", fairway=files.fairway).root
    voyages = []
    for _, own in berthdata.load_table(sparse, "positions").to_pandas().groupby("voyage"):
        seconds = np.arange(0, own["elapsed"].max() + 5, 5)
        filled = {name: np.interp(seconds, own["elapsed"], own[name]) for name in ("lon", "lat", "sog")}
        filled["sog"][0 if own["sog"].iloc[0] < own["sog"].iloc[-1] else -1] = 0
        times = own["time"].iloc[0] + pd.to_timedelta(seconds, "s")
        voyages.append(pd.DataFrame({"mmsi": own["mmsi"].iloc[0], "time": times, **filled}))
    pd.concat(voyages).to_parquet(folder / "dense.parquet")
    return ais_fairway.build(folder / "dense.parquet", folder / "dense", fairway=files.fairway).root


def main(folder: Path) -> None:
    print(machine())
    rbad = rbad_tools.build(
        rbad_tools.simulate(folder / "r", 5, arrivals=None, seconds=250, calls=0).archive, folder / "rbad"
    ).root
    small = rbad_tools.build(rbad_tools.simulate(folder / "s", 5, arrivals=1, calls=0).archive, folder / "small").root
    lidar = lidar_berth.build(lidar_berth.simulate(folder / "l", 5, states_only=True).states, folder / "lidar").root
    pointnet_epoch(rbad)
    latencies(rbad, small, folder)
    for root in (rbad, lidar, dense_voyages(folder)):
        seconds, megabytes = run_command("train", root, "--out", folder / "run")
        print(f"train on {berthdata.info(root).manifest.tables}: {seconds:.0f} s, {megabytes:.0f} MB")


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(temporary))
