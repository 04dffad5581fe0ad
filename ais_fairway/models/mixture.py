"""The recommended fairway network: it weighs candidate voyages, and takes the median of where they would be."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ais_fairway.models.candidates import SIGNS

_PACES = 5
_MEDIAN_ROUNDS, _MEDIAN_SOFTNESS_KM = 5, 0.15
# How sharply a candidate drops out once it would have arrived.
_ARRIVAL_SHARPNESS = 20


class Outcomes(NamedTuple):
    """Each is `(voyages, outcomes, times)`."""

    weights: Tensor
    east: Tensor
    north: Tensor
    #: In kilometres a second, as complex numbers.
    motion: Tensor
    seconds_left: Tensor

    def median(self) -> tuple[Tensor, Tensor]:
        """East and north, `(voyages, 1, times)`: the place with the least expected error, by Weiszfeld's method."""
        pull = self.weights
        for _ in range(_MEDIAN_ROUNDS + 1):
            pull = pull / pull.sum(dim=1, keepdim=True)
            east, north = ((pull * axis).sum(dim=1, keepdim=True) for axis in (self.east, self.north))
            squares = (self.east - east).square() + (self.north - north).square() + _MEDIAN_SOFTNESS_KM**2
            pull = self.weights * squares.rsqrt()
        return east, north


class VoyageMixture(nn.Module):
    """Route and pace are apart: each candidate is tried at several paces around one that like voyages suggest.

    It has about a hundred weights, which start from a sound guess, since a few hundred voyages can teach no more.
    """

    guess: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("guess", functional.pad(torch.tensor(list(SIGNS.values())), (0, 3)))
        self.change = nn.Parameter(torch.zeros(len(SIGNS), 5))
        self.offset = nn.Parameter(torch.zeros(5))

    def forward(self, knots: Tensor, log_seconds: Tensor, pace: Tensor, signs: Tensor, elapsed: Tensor) -> Outcomes:
        """For a batch of `Candidates`, and times since the start, `(voyages, times)`."""
        weight, say, faster, conformity, doubt = (signs @ (self.guess + self.change) + self.offset).unbind(dim=-1)
        expected = (say.softmax(dim=1) * pace).sum(dim=1, keepdim=True)
        pace = pace + (conformity / 2 - 0.5).sigmoid() * (expected - pace) + faster / 20
        deviates = torch.linspace(-1.6, 1.6, _PACES, device=pace.device)
        spread = (doubt / 3 - 1.6).clamp(max=0).exp()
        seconds = ((log_seconds - pace)[..., None] + deviates * spread[..., None]).clamp(0, 14).exp()[..., None]
        done = elapsed[:, None, None] / seconds
        # That the question is asked shows that the ship has not arrived.
        under_way = functional.logsigmoid(-_ARRIVAL_SHARPNESS * (done + 1e-6).log())
        weights = (weight[..., None, None] - deviates[:, None] ** 2 / 2 + under_way).flatten(1, 2).softmax(dim=1)
        steps = knots.shape[-1] - 1
        place = done.clamp(max=1) * steps
        before = place.detach().long().clamp(max=steps - 1)
        starts, moves = (
            [axis.gather(2, before.flatten(2)).view_as(place) for axis in values.unbind(dim=2)]
            for values in (knots, knots.diff())
        )
        east, north = (
            (start + move * (place - before)).flatten(1, 2) for start, move in zip(starts, moves, strict=True)
        )
        motion = torch.complex(*moves) * (steps / seconds.detach())
        return Outcomes(weights, east, north, motion.flatten(1, 2), (seconds - elapsed[:, None, None]).flatten(1, 2))
