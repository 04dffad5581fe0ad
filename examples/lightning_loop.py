"""A berthing forecaster: `python examples/lightning_loop.py [DIR [EPOCHS]]`. Install Lightning first."""

import sys

import lightning
import torch
from torch import nn
from torch.utils.data import DataLoader

import berthdata
from lidar_berth import TARGETS, BerthingWindows


class Forecaster(lightning.LightningModule):
    """Each step's change from the last state is a multiple of the last step's change."""

    def __init__(self, steps: int) -> None:
        super().__init__()
        self.multiples = nn.Parameter(torch.zeros(steps, len(TARGETS)))

    def forward(self, batch: dict) -> torch.Tensor:
        before, last = batch["history"][:, -2:, None, : len(TARGETS)].unbind(dim=1)
        return last + self.multiples * (last - before)

    def training_step(self, batch: dict) -> torch.Tensor:
        return (self(batch) - batch["future"])[batch["mask"]].abs().mean()

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), 0.3)


root, epochs = sys.argv[1] if len(sys.argv) > 1 else "lidar", int(sys.argv[2]) if len(sys.argv) > 2 else 5
lightning.seed_everything(0)
train, test = BerthingWindows(root, "train"), BerthingWindows(root, "test")
model = Forecaster(len(train[0]["future"]))
trainer = lightning.Trainer(max_epochs=epochs, devices=1, logger=False, enable_checkpointing=False)
trainer.fit(model, DataLoader(train, 32, shuffle=True, collate_fn=train.collate))
future = torch.cat(trainer.predict(model, DataLoader(test, 256, collate_fn=test.collate)))
print(berthdata.evaluate(root, {"id": test.ids, **dict(zip(TARGETS, future.unbind(dim=2), strict=True))}))
