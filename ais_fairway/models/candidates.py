"""Ways in which a voyage might go, borrowed from training voyages, with signs of how well each fits."""

from typing import NamedTuple

import numpy as np

from ais_fairway.models.library import KNOTS, Library, distances_along
from ais_fairway.models.waterways import Waterways
from berthdata.arrays import Array

_BENT, _ROUTED = 32, 24
_USUAL_KM_PER_SECOND = 0.004
#: The signs, and how much each counts before any training: towards a candidate's weight, and towards the pace.
SIGNS = {
    "log of the stops' distance, close up": (-0.1, -0.1),
    "log of the stops' distance": (-1.0, -1.2),
    "log of the edge crossings' distance": (0.0, 0.0),
    "the edge crossings' distance": (-0.25, 0.0),
    "reversed": (0.0, 0.0),
    "detour": (0.0, 0.0),
    "a short cut over unsailed water, or bent from another port": (-2.0, 0.0),
    "pace": (0.0, 0.0),
    "pace squared": (0.0, 0.0),
    "log ratio of lengths": (-0.5, -1.0),
    "log ratio of draughts": (0.0, 0.0),
    "same type": (0.3, 1.0),
    "same length and width": (0.3, 1.0),
    "routed": (1.0, 0.0),
    "routed, by the stops' distance": (0.0, 0.0),
    "routed, by the edge crossings' distance": (0.0, 0.0),
    "routed, by likeness of ship": (0.0, 0.0),
}


class Candidates(NamedTuple):
    #: East and north, `(candidates, 2, KNOTS)`, at even steps of time.
    knots: Array
    #: The logarithms of each one's seconds at a usual speed, and of its own speed over that.
    log_seconds: Array
    pace: Array
    signs: Array


class Proposer:
    """Takes each voyage as it was and in reverse."""

    def __init__(self, library: Library) -> None:
        self._waterways = Waterways(library.paths)
        self._paths = np.vstack([library.paths, library.paths[:, ::-1]])
        self._inbound = np.append(library.inbound, ~library.inbound)
        self._ships = np.vstack([library.ships] * 2)
        along = distances_along(self._paths)
        self._progress = along / along[:, -1:].clip(min=1e-9)
        self._pace = np.log((along[:, -1] / np.tile(library.seconds, 2) / _USUAL_KM_PER_SECOND).clip(0.1, 5))

    def __call__(self, start: complex, end: complex, ship: Array, without: Array) -> Candidates:
        """Voyages with near ends are bent to these ends. Those of like ships lend their timing to the usual way."""
        total = len(self._paths) // 2
        shifts = start - self._paths[:, 0], end - self._paths[:, -1]
        at_stop, at_edge = np.where(self._inbound, np.abs(shifts)[::-1], np.abs(shifts))
        is_reversed = np.arange(2 * total) >= total
        with np.errstate(divide="ignore", invalid="ignore"):
            ratios = np.nan_to_num(np.abs(np.log(self._ships[:, :3] / ship[:3])), nan=0.3, posinf=0.3)
        ratios *= np.isfinite(ship[:3])
        same_type, same_size = self._ships[:, 3] == ship[3], (self._ships[:, :2] == ship[:2]).all(axis=1)
        apart, unlike = at_stop + at_edge + 0.3 * is_reversed, 2 * ratios[:, 0] - same_type - same_size
        if len(without) < total:
            apart[np.append(without, without + total)] = np.inf
        ranks = [np.argsort(cost, kind="stable") for cost in (apart, np.log(apart + 1) + unlike)]
        usable = np.isfinite(apart).sum()
        bent, routed = (np.resize(own[:usable], size) for own, size in zip(ranks, (_BENT, _ROUTED), strict=True))

        way = self._waterways.route(start, end, without)
        along, progress = distances_along(way), self._progress[bent]
        even = np.linspace(0, 1, KNOTS)
        paths = np.vstack([
            self._paths[bent] + shifts[0][bent, None] * (1 - progress) ** 3 + shifts[1][bent, None] * progress**3,
            np.interp((0.7 * self._progress[routed] + 0.3 * even) * along[-1], along, way),
        ])  # fmt: skip
        lengths = distances_along(paths)[:, -1] + 1e-3
        lender, is_routed = np.append(bent, routed), np.arange(_BENT + _ROUTED) >= _BENT
        stops, edges, pace = at_stop[lender].clip(max=50), at_edge[lender].clip(max=50), self._pace[lender]
        longer = np.log(lengths / lengths[is_routed].max())
        signs = [
            *(np.log(stops + 0.03), np.log(stops + 0.3), np.log(edges + 0.1), edges, is_reversed[lender]),
            *(longer.clip(0, 2), 5 * (-longer).clip(0, 2) + 20 * (longer > 3.5), pace, pace**2),
            *(2 * ratios[lender, 0], 2 * ratios[lender, 2], same_type[lender], same_size[lender]),
            *(is_routed * sign for sign in (1, np.log(stops + 0.3), edges, unlike[lender])),
        ]
        parts = np.stack([paths.real, paths.imag], axis=1), np.log(lengths / _USUAL_KM_PER_SECOND), pace
        return Candidates(*(part.astype(np.float32) for part in (*parts, np.column_stack(signs))))
