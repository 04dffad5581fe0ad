"""Packed against padded PointNet, trained alike on simulated arrivals: `python -m benchmarks.pointnet_f1 [SEED]...`."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from torch.utils.data import DataLoader

import berthdata
import rbad_tools
from benchmarks.model_speed import PaddedPointNet, epoch

EPOCHS = 8


def main(folder: Path) -> None:
    for seed, name in enumerate(("known", "new"), start=51):
        rbad_tools.build(rbad_tools.simulate(folder / f"raw-{name}", seed, arrivals=1, calls=0).archive, folder / name)
    train, test = (rbad_tools.RBADClusters(folder / name) for name in ("known", "new"))
    whole, ours = train.batch(range(len(train))), rbad_tools.PointNet()
    ours.fit_scaler(whole["points"][whole["mask"]])

    def scaled(samples: list) -> dict:
        batch = train.collate(samples)
        return batch | {"points": (batch["points"] - ours.mean) / ours.deviation * batch["mask"][..., None]}

    for seed in map(int, sys.argv[1:] or "012"):
        for kind in (PaddedPointNet, rbad_tools.PointNet):
            torch.manual_seed(seed)
            network, collate = kind(), scaled if kind is PaddedPointNet else train.collate
            if kind is rbad_tools.PointNet:
                network.fit_scaler(whole["points"][whole["mask"]])
            optimiser = torch.optim.Adam(network.parameters(), weight_decay=1e-4)
            for _ in range(EPOCHS):
                epoch(network, optimiser, DataLoader(train, 32, shuffle=True, drop_last=True, collate_fn=collate))
            with torch.no_grad():
                logits = [network.eval()(b["points"], b["mask"]) for b in DataLoader(test, 32, collate_fn=collate)]
            entry = {"id": test.ids, "label": torch.cat(logits).argmax(dim=1)}
            print(seed, kind.__name__, berthdata.evaluate(folder / "new", entry, split="train").score, flush=True)


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(temporary))
