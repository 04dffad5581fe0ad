"""The paper's graph network."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from rbad_tools.models.cluster_network import ClusterNetwork
from rbad_tools.published import POINT_FIELDS


class GraphNetwork(ClusterNetwork):
    """Two graph convolutions over each point's nearest neighbours in the five standardised values, and a mean pool.

    Every point of a cluster hears as many others, so the convolution's symmetric normalisation is a plain mean.
    """

    def __init__(self, neighbours: int = 20, width: int = 64, dropout: float = 0.2) -> None:
        super().__init__()
        self.neighbours = neighbours
        self.first, self.second = nn.Linear(len(POINT_FIELDS), width), nn.Linear(width, width)
        self.dropout, self.head = nn.Dropout(dropout), nn.Linear(width, 2)

    def graphs(self, points: Tensor, sizes: Sequence[int]) -> list[Tensor]:
        """For each cluster, a row for each point: its own place in the cluster, and its neighbours'."""
        return [
            torch.cdist(own, own).topk(min(self.neighbours + 1, len(own)), largest=False, sorted=False).indices.int()
            for own in self.standardised(points).split(list(sizes))  # type: ignore[no-untyped-call]
        ]

    def packed(self, points: Tensor, sizes: Sequence[int], graphs: Sequence[Tensor] | None = None) -> Tensor:
        """`graphs` spares the search for neighbours, if they are known."""
        counts = torch.tensor(sizes, device=points.device)
        firsts = counts.cumsum(0) - counts
        own_graphs = zip(graphs or self.graphs(points, sizes), firsts.tolist(), strict=True)
        edges = torch.cat([graph.flatten() + first for graph, first in own_graphs]).long()
        heard = counts.clamp(max=self.neighbours + 1).repeat_interleave(counts)
        starts = heard.cumsum(0) - heard
        hidden = self.first(functional.embedding_bag(edges, self.standardised(points), starts)).relu()
        hidden = self.second(functional.embedding_bag(edges, self.dropout(hidden), starts)).relu()
        cluster = torch.arange(len(sizes), device=points.device).repeat_interleave(counts)
        return self.head(hidden.new_zeros(len(sizes), hidden.shape[1]).index_add(0, cluster, hidden) / counts[:, None])
