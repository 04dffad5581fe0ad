"""The recommended berthing network: all steps at once, as offsets from the last state."""

from itertools import pairwise

import numpy as np
import torch
from scipy.interpolate import make_interp_spline
from torch import Tensor, nn
from torch.nn import functional

#: A pose is midships along and across the berth, the heading in radians, half the length, and the clearance.
POSE = ALONG, ACROSS, HEADING, HALF_LENGTH, CLEARANCE = range(5)
#: Whether a training sample was turned end for end, mirrored, and by how much it was stretched. All 0 for a real one.
FLAGS = 3
_KNOTS, _TERMS = 8, 4
_STEPS_OF_MOMENTUM = 12


class ApproachNetwork(nn.Module):
    """Several small networks side by side, on poses in a frame centred where ships end up.

    At a few times ahead, each says how much of the present motion lasts, how much of the way to the berth is made, how
    far the last pose is to be doubted, and what else to add. Untrained, it leaves the ship where it is.
    """

    #: In metres: a typical distance from the berth, move in a step, and half length.
    scales: Tensor
    curves: Tensor

    def __init__(self, history: int, future: int, members: int = 5, width: int = 128, dropout: float = 0.1) -> None:
        super().__init__()
        self.dropout = dropout
        sizes = [len(POSE) * (2 * history) + 1 + FLAGS, width, width, width, min(_KNOTS, future) * _TERMS * len(POSE)]
        self.weights = nn.ParameterList(torch.randn(members, a, b) / a**0.5 for a, b in pairwise(sizes))
        self.biases = nn.ParameterList(torch.zeros(members, 1, size) for size in sizes[1:])
        nn.init.zeros_(self.weights[-1])
        # Knots lie closer together early on, where paths bend most.
        knots, ahead = np.linspace(1, future**0.7, min(_KNOTS, future)), np.arange(1, future + 1)
        blend = make_interp_spline(knots, np.eye(len(knots)), k=min(len(knots) - 1, 3))(ahead**0.7).T
        reach = _STEPS_OF_MOMENTUM * -np.expm1(-ahead / _STEPS_OF_MOMENTUM)
        curves = np.concatenate([blend * factor for factor in (reach, ahead / max(future, 30), 1, reach)])
        self.register_buffer("curves", torch.tensor(curves, dtype=torch.float32))
        self.register_buffer("scales", torch.ones(3))

    def forward(self, poses: Tensor, flags: Tensor) -> Tensor:
        """`(members, batch, 5, history)` and `(members, batch, 3)` to `(members, batch, 5, future)`."""
        distance, move, half_length = self.scales
        units = torch.ones_like(poses[0, 0, :, :1])
        units[HEADING] = half_length
        metres, last = poses * units, poses[..., -1:]
        # A hull lies along the berth either way round.
        rest = torch.zeros_like(last)
        rest[:, :, HEADING] = (last[:, :, HEADING] / torch.pi).round() * torch.pi
        rest[:, :, HALF_LENGTH] = half_length
        away, moves = (last - rest) * units, metres.diff(dim=-1)
        doubt = metres.median(dim=-1, keepdim=True).values - metres[..., -1:]
        parts = [away / distance, 10 * away / distance, moves / move, 4 * moves.diff(dim=-1) / move, doubt / move]
        hidden = torch.cat([torch.cat(parts, dim=-1).asinh().flatten(2), last[:, :, HEADING].cos(), flags], dim=-1)
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            hidden = torch.baddbmm(bias, functional.silu(hidden) if layer else hidden, weight)
            if layer == 1:
                hidden = functional.dropout(hidden, self.dropout, self.training)
        terms = torch.cat([moves[..., -2:].mean(dim=-1, keepdim=True), -away, doubt, move.expand_as(away)], dim=-1)
        amounts = hidden.reshape(*terms.shape, -1) * terms[..., None]
        return last + amounts.flatten(3) @ self.curves / units
