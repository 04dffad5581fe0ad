"""Two processes with DistributedDataParallel: `python examples/distributed_loop.py [DIR [EPOCHS]]`."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from torch import distributed, nn
from torch.utils.data import DataLoader, DistributedSampler

import berthdata
from rbad_tools import FEATURES, RBADClusters

PROCESSES = 2


def run(rank: int, meeting_place: str, root: str, epochs: int) -> None:
    distributed.init_process_group("gloo", meeting_place, rank=rank, world_size=PROCESSES)
    torch.manual_seed(0)
    train = RBADClusters(root, "train")
    network = nn.Sequential(nn.BatchNorm1d(len(FEATURES)), nn.Linear(len(FEATURES), 64), nn.ReLU(), nn.Linear(64, 2))
    shared, sampler = nn.parallel.DistributedDataParallel(network), DistributedSampler(train)
    optimiser = torch.optim.Adam(network.parameters(), 0.01)
    for epoch in range(epochs):
        sampler.set_epoch(epoch)
        for batch in DataLoader(train, 32, sampler=sampler, drop_last=True, collate_fn=train.collate):
            optimiser.zero_grad()
            nn.functional.cross_entropy(shared(batch["features"].asinh()), batch["label"]).backward()
            optimiser.step()
    # One process predicts, since a DistributedSampler repeats samples to even out the shares.
    if rank == 0:
        test = RBADClusters(root, "test")
        logits = network.eval()(test.batch(range(len(test)))["features"].asinh())
        print(berthdata.evaluate(root, {"id": test.ids, "label": logits.argmax(dim=1)}))
    distributed.destroy_process_group()


if __name__ == "__main__":
    root, epochs = sys.argv[1] if len(sys.argv) > 1 else "rbad", int(sys.argv[2]) if len(sys.argv) > 2 else 5
    with TemporaryDirectory() as folder:
        torch.multiprocessing.spawn(run, (Path(folder, "meeting").as_uri(), root, epochs), PROCESSES)
