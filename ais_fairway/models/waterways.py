"""The way between two places that keeps to where ships have sailed."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from ais_fairway.models.library import distances_along
from berthdata.arrays import Array

_CELLS = 100
_MOVES = [(1, 0), (0, 1), (1, 1), (1, -1), (2, 1), (2, -1), (1, 2), (1, -2)]
#: What a cell that no ship has crossed costs more than the busiest.
_UNSAILED_COST = 8


class Waterways:
    """A grid over the voyages' paths. No chart is at hand, so traffic stands for water."""

    def __init__(self, paths: Array) -> None:
        self._corner = complex(paths.real.min(), paths.imag.min())
        self._cell = max(np.ptp(paths.real), np.ptp(paths.imag), 1) / (_CELLS - 1)
        self._crossed = []
        for path, along in zip(paths, distances_along(paths), strict=True):
            dense = np.interp(np.arange(0, along[-1] + self._cell, self._cell / 2), along, path)
            self._crossed.append(np.unique(self._cells(dense)))
        self._traffic = np.bincount(np.concatenate(self._crossed), minlength=_CELLS**2)
        east, north = np.divmod(cells := np.arange(_CELLS**2), _CELLS)
        moves = np.vstack([_MOVES, np.negative(_MOVES)])
        to_east, to_north = east[:, None] + moves[:, 0], north[:, None] + moves[:, 1]
        source, move = np.nonzero((np.minimum(to_east, to_north) >= 0) & (np.maximum(to_east, to_north) < _CELLS))
        self._links = cells[source], (to_east * _CELLS + to_north)[source, move]
        self._lengths = np.hypot(*moves.T)[move]
        self._firsts = np.searchsorted(source, np.arange(_CELLS**2 + 1)).astype(np.int32)
        self._whole = self._graph(self._traffic)

    def route(self, start: complex, end: complex, without: Array) -> Array:
        """Places along the way, as if the voyages `without` had never been made."""
        graph = self._whole
        if len(without):
            left_out = np.concatenate([self._crossed[voyage] for voyage in without])
            graph = self._graph(self._traffic - np.bincount(left_out, minlength=_CELLS**2))
        first, last = self._cells(np.array([start, end]))
        towards, cells = dijkstra(graph, indices=last, return_predecessors=True)[1], [first]
        while cells[-1] != last:
            cells.append(towards[cells[-1]])
        east, north = np.divmod(cells, _CELLS)
        way = np.array([start, *(self._corner + self._cell * (east + 1j * north))[1:-1], end])
        # Far off the grid, as in another port, its cells would only lead astray.
        is_off = np.abs(self._corner + self._cell * (east + 1j * north)[[0, -1]] - way[[0, -1]]) > _CELLS * self._cell
        return way[[0, -1]] if is_off.any() else way

    def _cells(self, places: Array) -> Array:
        on_grid = (places - self._corner) / self._cell
        east, north = (np.rint(axis).clip(0, _CELLS - 1).astype(int) for axis in (on_grid.real, on_grid.imag))
        return east * _CELLS + north

    def _graph(self, traffic: Array) -> csr_array:
        cost = 1 + _UNSAILED_COST * (traffic == 0) + 1 / np.sqrt(traffic + 1)
        source, target = self._links
        return csr_array((self._lengths * (cost[source] + cost[target]), target.astype(np.int32), self._firsts))
