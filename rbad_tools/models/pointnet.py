"""The paper's PointNet, on packed points."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from rbad_tools.models.cluster_network import ClusterNetwork
from rbad_tools.published import POINT_FIELDS


class PointNet(ClusterNetwork):
    """Shared layers of 64, 128 and 1,024, a max pool, then 512, 256 and 2, with batch norm and dropout."""

    def __init__(self, dropout: float = 0.3) -> None:
        super().__init__()
        self.shared = nn.Sequential(*_layer(len(POINT_FIELDS), 64), *_layer(64, 128))
        self.pool = PooledLayer(128, 1024)
        self.head = nn.Sequential(
            *_layer(1024, 512), nn.Dropout(dropout), *_layer(512, 256), nn.Dropout(dropout), nn.Linear(256, 2)
        )

    def packed(self, points: Tensor, sizes: Sequence[int]) -> Tensor:
        return self.head(self.pool(self.shared(self.standardised(points)), sizes))


class PooledLayer(nn.Module):
    """Linear, batch norm, ReLU and each cluster's maximum, without ever holding all points' outputs.

    Batch norm and ReLU keep the order of a channel's values, or reverse it, so the pool can come first. The batch's
    statistics follow from the mean and covariance of the narrow inputs. Values and gradients are the plain layers'.
    """

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.linear, self.norm, _ = _layer(inputs, outputs)

    def forward(self, points: Tensor, sizes: Sequence[int]) -> Tensor:
        weight: Any = self.linear.weight
        norm: Any = self.norm
        mean, variance = norm.running_mean, norm.running_var
        if self.training:
            centred = points - (centre := points.mean(dim=0))
            mean = weight @ centre
            variance = (weight @ (centred.T @ centred / len(points)) * weight).sum(dim=1).clamp(min=0)
            norm.running_mean.lerp_(mean.detach(), norm.momentum)
            norm.running_var.lerp_(variance.detach() * len(points) / max(len(points) - 1, 1), norm.momentum)
        scale = norm.weight * (variance + norm.eps).rsqrt()
        highest = _Highest.apply(points, weight * scale[:, None], sizes)  # type: ignore[no-untyped-call]
        return functional.relu(highest - mean * scale + norm.bias)


class _Highest(torch.autograd.Function):
    """Each cluster's maximum of `points @ weight.T`. Only the winning points have gradients."""

    @staticmethod
    def forward(context: Any, points: Tensor, weight: Tensor, sizes: Sequence[int]) -> Tensor:
        values, rows, first = [], [], 0
        for cluster in points.split(list(sizes)):  # type: ignore[no-untyped-call]
            # As an image with its channels last, for which torch's pool is vectorised.
            image = functional.linear(cluster, weight)[None, None].permute(0, 3, 1, 2)
            highest, where = functional.max_pool2d(image, (1, len(cluster)), return_indices=True)
            values.append(highest.flatten())
            rows.append(where.flatten() + first)
            first += len(cluster)
        context.save_for_backward(points, weight, torch.stack(rows))
        return torch.stack(values)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None]:
        (points, weight, rows), gradient = context.saved_tensors, gradients[0]
        by_weight = functional.embedding_bag(rows.T, points, mode="sum", per_sample_weights=gradient.T)
        order, wins = rows.flatten().argsort(stable=True), rows.flatten().bincount(minlength=len(points))
        by_points = functional.embedding_bag(
            order % len(weight), weight, wins.cumsum(0) - wins, mode="sum", per_sample_weights=gradient.flatten()[order]
        )
        return by_points, by_weight, None


def _layer(inputs: int, outputs: int) -> list[nn.Module]:
    """Batch norm would cancel a bias."""
    return [nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs), nn.ReLU(inplace=True)]
