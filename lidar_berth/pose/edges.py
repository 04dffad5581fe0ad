"""Placing the ship by where its walls end, when no surface in view faces along an axis."""

from dataclasses import dataclass

import numpy as np

from berthdata.arrays import Array, compiled

_LAYERS = 64


@dataclass(frozen=True)
class Edges:
    """For each axis (u, w), end (low, high) and metre of height: the outermost point's place; NaN if cut off."""

    place: Array
    #: The distance between rays there.
    spacing: Array
    #: Along u, as `place`, but also where rays are too far apart to place the ship by it.
    free_ends: Array


class EdgeMemory:
    def __init__(self, hull_layers: int) -> None:
        self._hull_layers = hull_layers
        self._place, self._weight = np.full((2, 2, _LAYERS), np.nan), np.zeros((2, 2, _LAYERS))
        self._furthest = np.full((2, _LAYERS), np.nan)

    def knows(self, end: int, reach: float) -> bool:
        """Whether the hull was seen to end near `reach` along u. A raked end falls short of that near the water."""
        furthest, layers = self._furthest[end, : self._hull_layers], np.isfinite(self._furthest).any(axis=0).sum()
        return bool(((furthest - reach) * (2 * end - 1) > -10).sum() >= np.clip(layers, 1, 2))

    def learn(self, edges: Edges, axis: int, is_firm: bool) -> None:
        """Without `is_firm`, only edges that are new."""
        place, weight, seen = self._place[axis], self._weight[axis], edges.place[axis]
        if axis == 0:
            self._furthest = np.fmax(self._furthest * [[-1], [1]], edges.free_ends * [[-1], [1]]) * [[-1], [1]]
        own = 1 / (0.1 + edges.spacing[axis]) ** 2
        outward = (seen - place) * [[-1], [1]]
        is_new = ~np.isnan(seen) & (np.isnan(place) | (is_firm & (outward > 0.5 + edges.spacing[axis])))
        agrees = is_firm & (np.abs(outward) <= 0.5 + edges.spacing[axis])
        weight[agrees] = np.minimum(weight[agrees], 20 * own[agrees]) + own[agrees]
        place[agrees] += ((seen - place) * own)[agrees] / weight[agrees]
        place[is_new], weight[is_new] = seen[is_new], own[is_new]

    def shift(self, edges: Edges, axis: int, gate: float) -> tuple[float, float] | None:
        """The move along an axis on which most edges agree, and its standard error."""
        moves, spacing = (self._place[axis] - edges.place[axis]).ravel(), edges.spacing[axis].ravel()
        usable = np.abs(moves) < gate + spacing
        if not usable.any():
            return None
        moves, spacing = moves[usable], spacing[usable]
        agree = np.abs(moves - moves[:, None]) < 0.3 + spacing
        chosen = agree[np.argmax(agree.sum(axis=1) - 0.01 * np.abs(moves))]
        if chosen.sum() < min(3, np.isfinite(self._place[axis]).sum(axis=1).max()):
            return None
        return float(np.average(moves[chosen], weights=(0.1 + spacing[chosen]) ** -2)), 0.08 + 0.4 * float(
            np.median(spacing[chosen])
        )


def spacing_at(local: Array, eye: Array, axis: int, ray_step: float) -> Array:
    """Of the rays on a wall that runs along an axis."""
    offsets = local[..., :2] - eye[..., :2]
    return np.minimum((offsets**2).sum(axis=-1) * ray_step / np.maximum(np.abs(offsets[..., 1 - axis]), 1e-3), 30)


@compiled
def outermost(local: Array, lowest: float) -> Array:
    """The row of the outermost point for each axis, end and layer; -1 in a layer with too few points."""
    rows, counts = np.full((2, 2, _LAYERS), -1), np.zeros(_LAYERS, np.int64)
    for row in range(len(local)):
        layer = int(local[row, 2] - lowest)
        if 0 <= layer < _LAYERS:
            counts[layer] += 1
            for axis in range(2):
                if counts[layer] == 1 or local[row, axis] < local[rows[axis, 0, layer], axis]:
                    rows[axis, 0, layer] = row
                if counts[layer] == 1 or local[row, axis] > local[rows[axis, 1, layer], axis]:
                    rows[axis, 1, layer] = row
    for layer in range(_LAYERS):
        if counts[layer] < 8:
            rows[:, :, layer] = -1
    return rows
