"""A plain PyTorch loop on a built R-BAD data set: `python examples/pytorch_loop.py [DIR [EPOCHS]]`."""

import sys

import torch
from torch.utils.data import DataLoader

import berthdata
from rbad_tools import PointNet, RBADClusters

root, epochs = sys.argv[1] if len(sys.argv) > 1 else "rbad", int(sys.argv[2]) if len(sys.argv) > 2 else 5
torch.manual_seed(0)
train, test = RBADClusters(root, "train"), RBADClusters(root, "test")
network, some = PointNet(), train.batch(range(0, len(train), 4))
network.fit_scaler(some["points"][some["mask"]])
optimiser = torch.optim.Adam(network.parameters())

for _ in range(epochs):
    for batch in DataLoader(train, 32, shuffle=True, drop_last=True, collate_fn=train.collate):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(network(batch["points"], batch["mask"]), batch["label"]).backward()
        optimiser.step()

network.eval()
with torch.no_grad():
    logits = [network(batch["points"], batch["mask"]) for batch in DataLoader(test, 64, collate_fn=test.collate)]
print(berthdata.evaluate(root, {"id": test.ids, "label": torch.cat(logits).argmax(dim=1)}))
