"""Training and running the paper's networks: learn one step, then roll forward."""

from typing import Self

import numpy as np
import pyarrow as pa
import torch
from torch.nn import functional

from berthdata.arrays import Array
from berthdata.models.base import Training
from berthdata.models.loop import one_thread, train_network
from berthdata.models.networks import NetworkModel
from lidar_berth.models.family import BerthingNetwork
from lidar_berth.models.timing import futures, histories, require_timing, timing_of
from lidar_berth.states import TARGETS

_WINDOWS_AT_ONCE = 1024


class RollOut(NetworkModel[BerthingNetwork]):
    """The epoch that is kept is the one whose whole roll-out is best on validation."""

    network_class = BerthingNetwork

    @classmethod
    @one_thread()
    def fit(cls, train: pa.Table, val: pa.Table, training: Training) -> Self:
        model = cls.untrained(training, layers=training.settings["layers"], width=training.settings["width"])
        network, history = model.network, histories(train)
        model.notes["timing"] = {name: size for name, size in timing_of(train).items() if name != "future_steps"}
        # Positions on a map's grid would lose their centimetres in float32.
        model.notes["origin"] = [*np.tile(history[:, -1, 2:4].mean(axis=0).round(-4), 3).tolist(), *[0.0] * 9]
        following = history[:, -1:].copy()
        following[..., : len(TARGETS)] = futures(train)[:, :1]
        states = model.tensor(np.concatenate([history, following], axis=1) - model.notes["origin"])
        network.fit_scaler(states.flatten(end_dim=1))
        scaled = network.scaled(states)

        def loss_of(rows: Array) -> torch.Tensor:
            predicted = network.step(scaled[rows, :-1])
            return functional.mse_loss(predicted, scaled[rows, -1, : predicted.shape[1]])

        def validate() -> float:
            return training.score(model.predict(val))

        train_network(network, len(scaled), loss_of, validate, training, optimiser=torch.optim.AdamW, decays=True)
        return model

    @one_thread()
    def predict(self, samples: pa.Table) -> dict[str, Array]:
        require_timing(samples, self.notes["timing"])
        origin, steps = np.array(self.notes["origin"]), timing_of(samples)["future_steps"]
        with torch.inference_mode():
            batches = self.tensor(histories(samples) - origin).split(_WINDOWS_AT_ONCE)  # type: ignore[no-untyped-call]
            future = torch.cat([self.network(batch, steps) for batch in batches]).cpu().numpy()
        return dict(zip(TARGETS, np.moveaxis(future + origin[: len(TARGETS)], -1, 0), strict=True))
