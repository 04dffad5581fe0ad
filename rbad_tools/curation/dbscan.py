"""DBSCAN with scikit-learn's labels, in memory linear in the points.

Points go into cubes so small that all in one cube are neighbours. Dense cubes then need no distances at all, and
two cubes are joined by the first close pair that is found.
"""

import numpy as np
import numpy.typing as npt

from berthdata.arrays import Array, compiled
from berthdata.errors import InputError
from rbad_tools.settings import RadarSettings

NOISE = -1
_BITS = 21
# Just under 1 / sqrt(3), so that a cube's diagonal stays within the radius after rounding.
_SIDE = 0.577


def dbscan(
    points: npt.ArrayLike, eps: float = RadarSettings.eps_m, min_points: int = RadarSettings.min_points
) -> Array:
    """The cluster of each row of x, y, z, numbered from 0; -1 for noise."""
    xyz = np.array(points, np.float64)
    if xyz.size and (xyz.ndim != 2 or xyz.shape[1] != 3):
        raise InputError(f"The points must have the shape (n, 3), not {xyz.shape}.")
    settings = RadarSettings(eps_m=eps, min_points=min_points)
    return label_sequences(xyz.reshape(-1, 3), np.array([0, len(xyz)]), settings)


def label_sequences(points: Array, offsets: Array, settings: RadarSettings) -> Array:
    """Cluster each `points[offsets[i]:offsets[i + 1]]` apart. Numbers run on from one to the next."""
    reach = settings.eps_m * _SIDE * (2 ** (_BITS - 1) - 4)
    if len(points) and not np.abs(points[:, :3]).max() < reach:
        raise InputError(f"To be clustered, coordinates must be finite and within {reach:.3g} m. Filter them first.")
    return _label_sequences(points, offsets, settings.eps_m, settings.min_points)


@compiled
def _label_sequences(points: Array, offsets: Array, eps: float, min_points: int) -> Array:
    labels, clusters = np.full(len(points), NOISE), 0
    for index in range(len(offsets) - 1):
        first, end = offsets[index], offsets[index + 1]
        if end - first >= min_points:
            clusters = _label(points[first:end], eps, min_points, labels[first:end], clusters)
    return labels


@compiled
def _label(points: Array, eps: float, min_points: int, labels: Array, clusters: int) -> int:
    keys = np.zeros(len(points), np.int64)
    for row in range(len(points)):
        for axis in range(3):
            keys[row] = (keys[row] << _BITS) + int(np.floor(points[row, axis] / (eps * _SIDE))) + (1 << (_BITS - 1))
    order = np.argsort(keys)
    xyz, cube_of, starts = (
        np.empty((len(points), 3)),
        np.empty(len(points), np.int64),
        np.empty(len(points) + 1, np.int64),
    )
    cubes = 0
    for at, row in enumerate(order):
        if at == 0 or keys[row] != keys[order[at - 1]]:
            starts[cubes], cubes = at, cubes + 1
        cube_of[at] = cubes - 1
        for axis in range(3):
            xyz[at, axis] = points[row, axis]
    starts[cubes] = len(points)
    rows = _nearby_rows(keys[order[starts[:cubes]]])
    is_core = _find_cores(xyz, starts, rows, eps * eps, min_points)
    parents = _join_cubes(xyz, starts, rows, is_core, eps * eps)

    # As in scikit-learn, clusters are numbered by their first core point, and a border point joins the first.
    numbers, place = np.full(cubes, NOISE), np.empty_like(order)
    place[order] = np.arange(len(order))
    for row, at in enumerate(place):
        if is_core[at]:
            root = _root(parents, cube_of[at])
            if numbers[root] == NOISE:
                numbers[root], clusters = clusters, clusters + 1
            labels[row] = numbers[cube_of[at]] = numbers[root]
    for at, row in enumerate(order):
        if not is_core[at]:
            for near in range(25):
                for cube in range(rows[cube_of[at], near, 0], rows[cube_of[at], near, 1]):
                    is_earlier = numbers[cube] != NOISE and (labels[row] == NOISE or numbers[cube] < labels[row])
                    if is_earlier and _reaches_core(xyz, at, starts[cube], starts[cube + 1], is_core, eps * eps):
                        labels[row] = numbers[cube]
    return clusters


@compiled
def _nearby_rows(keys: Array) -> Array:
    """For each cube, the 25 runs of cubes along z that lie within two steps of it."""
    rows = np.empty((len(keys), 25, 2), np.int32)
    for near in range(25):
        shift = ((near // 5 - 2) << (2 * _BITS)) + ((near % 5 - 2) << _BITS)
        first = end = 0
        for cube, key in enumerate(keys):
            while first < len(keys) and keys[first] < key + shift - 2:
                first += 1
            end = max(end, first)
            while end < len(keys) and keys[end] <= key + shift + 2:
                end += 1
            rows[cube, near, 0], rows[cube, near, 1] = first, end
    return rows


@compiled
def _find_cores(xyz: Array, starts: Array, rows: Array, limit: float, min_points: int) -> Array:
    is_core = np.zeros(len(xyz), np.bool_)
    for cube in range(len(rows)):
        if starts[cube + 1] - starts[cube] >= min_points:
            is_core[starts[cube] : starts[cube + 1]] = True
            continue
        candidates = 0
        for near in range(25):
            candidates += starts[rows[cube, near, 1]] - starts[rows[cube, near, 0]]
        for at in range(starts[cube], starts[cube + 1] if candidates >= min_points else 0):
            found = 0
            for turn in range(25):
                near = (turn + 12) % 25  # its own row first
                for other in range(starts[rows[cube, near, 0]], starts[rows[cube, near, 1]]):
                    found += _squared_distance(xyz, at, other) <= limit
                if found >= min_points:
                    is_core[at] = True
                    break
    return is_core


@compiled
def _join_cubes(xyz: Array, starts: Array, rows: Array, is_core: Array, limit: float) -> Array:
    cubes = len(rows)
    parents, low, high = np.arange(cubes), np.full((cubes, 3), np.inf), np.full((cubes, 3), -np.inf)
    for cube in range(cubes):
        for at in range(starts[cube], starts[cube + 1]):
            for axis in range(3 if is_core[at] else 0):
                low[cube, axis], high[cube, axis] = (
                    min(low[cube, axis], xyz[at, axis]),
                    max(high[cube, axis], xyz[at, axis]),
                )
    for cube in range(cubes):
        for near in range(12, 25 if low[cube, 0] < np.inf else 0):
            for other in range(max(rows[cube, near, 0], cube + 1), rows[cube, near, 1]):
                if low[other, 0] == np.inf or _root(parents, cube) == _root(parents, other):
                    continue
                for at in range(starts[cube], starts[cube + 1]):
                    to_box = 0.0
                    for axis in range(3):
                        to_box += max(low[other, axis] - xyz[at, axis], xyz[at, axis] - high[other, axis], 0.0) ** 2
                    is_candidate = is_core[at] and to_box <= limit
                    if is_candidate and _reaches_core(xyz, at, starts[other], starts[other + 1], is_core, limit):
                        parents[_root(parents, other)] = _root(parents, cube)
                        break
    return parents


@compiled
def _reaches_core(xyz: Array, at: int, first: int, end: int, is_core: Array, limit: float) -> bool:
    for other in range(first, end):  # noqa: SIM110
        if is_core[other] and _squared_distance(xyz, at, other) <= limit:
            return True
    return False


@compiled
def _squared_distance(xyz: Array, first: int, second: int) -> float:
    x, y, z = xyz[first, 0] - xyz[second, 0], xyz[first, 1] - xyz[second, 1], xyz[first, 2] - xyz[second, 2]
    return float(x * x + y * y + z * z)


@compiled
def _root(parents: Array, cube: int) -> int:
    while parents[cube] != cube:
        parents[cube] = parents[parents[cube]]
        cube = parents[cube]
    return cube
