"""Training and running the networks that take a cluster's points."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa
import torch
from torch.nn import functional

from berthdata.arrays import Array, ragged_arrays
from berthdata.errors import InputError
from berthdata.models.base import Training
from berthdata.models.loop import train_network
from berthdata.models.networks import NetworkModel
from rbad_tools.models.cluster_network import ClusterNetwork
from rbad_tools.models.gnn import GraphNetwork
from rbad_tools.models.labels import decision, labels_to_learn
from rbad_tools.models.pointnet import PointNet

_CLUSTERS_AT_ONCE = 64


class _ClusterModel(NetworkModel[ClusterNetwork]):
    #: The settings that shape the network.
    shape: ClassVar[tuple[str, ...]]
    #: A larger cluster is thinned evenly, as in `RBADClusters`.
    max_points: ClassVar[int]

    @classmethod
    def fit(cls, train: pa.Table, val: pa.Table, training: Training) -> Self:
        labels = labels_to_learn(train)
        model = cls.untrained(training, **{name: training.settings[name] for name in cls.shape})
        clusters = model._clusters(train, fits_scaler=True)
        held_out = model._clusters(val)
        targets, weights = model.tensor(labels, torch.int64), model.tensor(len(labels) / 2 / np.bincount(labels))
        train_network(
            model.network,
            len(labels),
            lambda rows: functional.cross_entropy(clusters.logits(rows), targets[rows], weights),
            lambda: training.score(held_out.decisions()),
            training,
        )
        return model

    def predict(self, samples: pa.Table) -> dict[str, Array]:
        with torch.inference_mode():
            return self._clusters(samples).decisions()

    def _clusters(self, samples: pa.Table, fits_scaler: bool = False) -> "_Clusters":
        points, offsets = ragged_arrays(samples["points"])
        counts = np.diff(offsets)
        if counts.min() < 1 or points.shape[1:] != (5,):
            raise InputError("Each cluster needs at least one point, as x, y, z, velocity and SNR.")
        sizes = np.minimum(counts, self.max_points)
        if (sizes < counts).any():
            cluster = np.repeat(np.arange(len(sizes)), sizes)
            place = np.arange(len(cluster)) - (sizes.cumsum() - sizes)[cluster]
            points = points[offsets[cluster] + place * counts[cluster] // sizes[cluster]]
        packed = self.tensor(points)
        if fits_scaler:
            self.network.fit_scaler(packed)
        graphs = self.network.graphs(packed, sizes.tolist()) if isinstance(self.network, GraphNetwork) else None
        return _Clusters(self.network, packed.split(sizes.tolist()), graphs)  # type: ignore[no-untyped-call]


@dataclass(frozen=True)
class _Clusters:
    network: Any
    points: tuple[torch.Tensor, ...]
    graphs: list[torch.Tensor] | None

    def logits(self, rows: Array) -> torch.Tensor:
        points = [self.points[row] for row in rows]
        known = {"graphs": [self.graphs[row] for row in rows]} if self.graphs else {}
        return self.network.packed(torch.cat(points), list(map(len, points)), **known)

    def decisions(self) -> dict[str, Array]:
        batches = np.split(np.arange(len(self.points)), range(_CLUSTERS_AT_ONCE, len(self.points), _CLUSTERS_AT_ONCE))
        return decision(torch.cat(list(map(self.logits, batches))).softmax(dim=1)[:, 1].cpu().numpy())


class PointNetModel(_ClusterModel):
    network_class = PointNet
    shape = ("dropout",)
    max_points = 256


class GraphModel(_ClusterModel):
    network_class = GraphNetwork
    shape = ("neighbours", "width", "dropout")
    # The paper sets no limit. The search for neighbours grows with the square of the size.
    max_points = 2048
