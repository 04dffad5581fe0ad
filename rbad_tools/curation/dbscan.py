"""DBSCAN with scikit-learn's labels, in memory linear in the points.

Points go into cubes so small that all in one cube are neighbours. Dense cubes then need no distances at all, and
two cubes are joined by the first close pair that is found.
"""

import numpy as np
import numpy.typing as npt

from berthdata.arrays import Array, compiled, inlined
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
    keys = _cube_keys(points, eps * _SIDE)
    order = np.argsort(keys)
    xyz, starts, cube_keys = np.empty((len(points), 3)), np.empty(len(points) + 1, np.int64), np.empty_like(keys)
    cubes = 0
    for at, row in enumerate(order):
        if at == 0 or keys[row] != cube_keys[cubes - 1]:
            starts[cubes], cube_keys[cubes], cubes = at, keys[row], cubes + 1
        for axis in range(3):
            xyz[at, axis] = points[row, axis]
    starts[cubes] = len(points)
    bounds, nearby = _nearby_cubes(cube_keys[:cubes])
    is_core = _find_cores(xyz, starts, bounds, nearby, eps * eps, min_points)
    roots = _join_cubes(xyz, starts, bounds, nearby, is_core, eps * eps)

    # As in scikit-learn, clusters are numbered by their first core point, and a border point joins the first.
    root_at_row, numbers = np.full(len(points), NOISE), np.full(cubes, NOISE)
    for cube in range(cubes):
        for at in range(starts[cube], starts[cube + 1]):
            root_at_row[order[at]] = roots[cube] if is_core[at] else NOISE
    for row, root in enumerate(root_at_row):
        if root != NOISE:
            if numbers[root] == NOISE:
                numbers[root], clusters = clusters, clusters + 1
            labels[row] = numbers[root]
    for cube in range(cubes):
        for at in range(starts[cube], starts[cube + 1]):
            for near in range(bounds[cube], 0 if is_core[at] else bounds[cube + 1]):
                other, label = nearby[near], labels[order[at]]
                is_earlier = roots[other] != NOISE and (label == NOISE or numbers[roots[other]] < label)
                if is_earlier and _reaches_core(xyz, at, starts[other], starts[other + 1], is_core, eps * eps):
                    labels[order[at]] = numbers[roots[other]]
    return clusters


@compiled
def _cube_keys(points: Array, side: float) -> Array:
    """A cube's three steps from the origin in one number. The axis with the least spread comes last."""
    last, least = 0, np.inf
    for axis in range(3):
        low, high = np.inf, -np.inf
        for row in range(len(points)):
            low, high = min(low, points[row, axis]), max(high, points[row, axis])
        if high - low < least:
            last, least = axis, high - low
    keys = np.zeros(len(points), np.int64)
    for turn in range(1, 4):
        for row in range(len(points)):
            keys[row] = (keys[row] << _BITS) + int(np.floor(points[row, (last + turn) % 3] / side)) + (1 << (_BITS - 1))
    return keys


@compiled
def _nearby_cubes(keys: Array) -> tuple[Array, Array]:
    """Those within two steps of cube i, itself first, are `nearby[bounds[i]:bounds[i + 1]]`."""
    bounds, nearby = np.zeros(len(keys) + 1, np.int64), np.empty(125 * len(keys) + 1, np.int32)
    firsts, total, last_axis = np.zeros(5, np.int64), 0, (1 << _BITS) - 1
    for cube, key in enumerate(keys):
        nearby[total], total = cube, total + 1
        for slab in range(5):
            low = (key & ~last_axis) + ((slab - 2) << (2 * _BITS)) - (2 << _BITS)
            other = firsts[slab]
            while other < len(keys) and keys[other] < low:
                other += 1
            firsts[slab] = other
            while other < len(keys) and keys[other] < low + (5 << _BITS):
                nearby[total] = other
                total += (abs((keys[other] & last_axis) - (key & last_axis)) <= 2) & (other != cube)
                other += 1
        bounds[cube + 1] = total
    return bounds, nearby


@compiled
def _find_cores(xyz: Array, starts: Array, bounds: Array, nearby: Array, limit: float, min_points: int) -> Array:
    is_core = np.zeros(len(xyz), np.bool_)
    for cube in range(len(bounds) - 1):
        candidates, own = 0, starts[cube + 1] - starts[cube]
        for near in range(bounds[cube], bounds[cube + 1]):
            candidates += starts[nearby[near] + 1] - starts[nearby[near]]
        for at in range(starts[cube], starts[cube + 1] if candidates >= min_points else 0):
            found, near = own, bounds[cube] + 1
            while found < min_points and near < bounds[cube + 1]:
                for other in range(starts[nearby[near]], starts[nearby[near] + 1]):
                    found += _squared_distance(xyz, at, other) <= limit
                near += 1
            is_core[at] = found >= min_points
    return is_core


@compiled
def _join_cubes(xyz: Array, starts: Array, bounds: Array, nearby: Array, is_core: Array, limit: float) -> Array:
    """For each cube with core points, one cube that stands for its whole cluster."""
    cubes = len(bounds) - 1
    parents, low, high = np.full(cubes, NOISE), np.full((cubes, 3), np.inf), np.full((cubes, 3), -np.inf)
    for cube in range(cubes):
        for at in range(starts[cube], starts[cube + 1]):
            for axis in range(3 if is_core[at] else 0):
                low[cube, axis] = min(low[cube, axis], xyz[at, axis])
                high[cube, axis] = max(high[cube, axis], xyz[at, axis])
                parents[cube] = cube
    for cube in range(cubes):
        for near in range(bounds[cube], bounds[cube + 1] if parents[cube] != NOISE else 0):
            other = nearby[near]
            if other <= cube or parents[other] == NOISE or _root(parents, cube) == _root(parents, other):
                continue
            for at in range(starts[cube], starts[cube + 1]):
                to_box = 0.0
                for axis in range(3):
                    to_box += max(low[other, axis] - xyz[at, axis], xyz[at, axis] - high[other, axis], 0.0) ** 2
                is_candidate = is_core[at] and to_box <= limit
                if is_candidate and _reaches_core(xyz, at, starts[other], starts[other + 1], is_core, limit):
                    parents[_root(parents, other)] = _root(parents, cube)
                    break
    for cube in range(cubes):
        if parents[cube] != NOISE:
            parents[cube] = _root(parents, cube)
    return parents


@inlined
def _reaches_core(xyz: Array, at: int, first: int, end: int, is_core: Array, limit: float) -> bool:
    for other in range(first, end):  # noqa: SIM110
        if is_core[other] and _squared_distance(xyz, at, other) <= limit:
            return True
    return False


@inlined
def _squared_distance(xyz: Array, first: int, second: int) -> float:
    x, y, z = xyz[first, 0] - xyz[second, 0], xyz[first, 1] - xyz[second, 1], xyz[first, 2] - xyz[second, 2]
    return float(x * x + y * y + z * z)


@inlined
def _root(parents: Array, cube: int) -> int:
    while parents[cube] != cube:
        parents[cube] = parents[parents[cube]]
        cube = parents[cube]
    return cube
