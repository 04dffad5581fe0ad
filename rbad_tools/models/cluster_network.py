"""The base of networks that classify a cluster from its points."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from rbad_tools.published import POINT_FIELDS


class ClusterNetwork(nn.Module):
    """Padding is dropped before the first layer, so it costs nothing and never enters a batch's statistics."""

    mean: Tensor
    deviation: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(len(POINT_FIELDS)))
        self.register_buffer("deviation", torch.ones(len(POINT_FIELDS)))

    def fit_scaler(self, points: Tensor) -> None:
        """Standardise inputs as these training points, `(n, 5)`, call for."""
        for column, values in enumerate(points.T):
            if len(known := values[values > 0] if column == len(POINT_FIELDS) - 1 else values):
                self.mean[column], self.deviation[column] = known.mean(), known.std(correction=0).clamp(min=1e-2)

    def standardised(self, points: Tensor) -> Tensor:
        """An unknown SNR, which is 0 or NaN, becomes the mean."""
        scaled = (points - self.mean) / self.deviation
        return torch.cat([scaled[:, :-1], torch.where(points[:, -1:] > 0, scaled[:, -1:], 0)], dim=1)

    def forward(self, points: Tensor, mask: Tensor) -> Tensor:
        """Logits of no dock and dock, `(batch, 2)`, for the `points` and `mask` of an `RBADClusters` batch."""
        return self.packed(points[mask], mask.sum(dim=1).tolist())

    def packed(self, points: Tensor, sizes: Sequence[int]) -> Tensor:
        """The same for the clusters' points end to end, `(sum(sizes), 5)`."""
        raise NotImplementedError
