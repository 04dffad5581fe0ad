"""The paper's engineered features (section 6.1). Every one is finite; `docs/rbad.md` defines them."""

import numpy as np
import pyarrow as pa

from berthdata.arrays import Array, as_matrix, as_numpy, compiled, group_codes, ragged_arrays, run_starts
from berthdata.parallel import map_jobs
from rbad_tools.feature_names import FEATURES, SNR, STATISTICS
from rbad_tools.published import FRAMES_PER_SECOND, POINT_FIELDS

_FIELDS = [pa.field(name, pa.float64()) for name in FEATURES]
_BINS = 10
# Floors for divisors: a variance of (1 mm)², a volume of (1 cm)³, a range of 1 mm.
_LEAST_VARIANCE, _LEAST_VOLUME, _LEAST_RANGE = 1e-6, 1e-6, 1e-3


def with_features(clusters: pa.Table, frames_per_second: float | Array = FRAMES_PER_SECOND) -> pa.Table:
    # The clusters already have the first, `num_points`.
    features = _feature_columns(clusters, frames_per_second)[1:]
    return pa.Table.from_arrays(clusters.columns + features, schema=pa.schema([*clusters.schema, *_FIELDS[1:]]))


def as_samples(clusters: pa.Table, frames_per_second: float | Array = FRAMES_PER_SECOND) -> pa.Table:
    """Clusters as models take them."""
    return with_model_points(with_features(clusters, frames_per_second))


def with_model_points(clusters: pa.Table) -> pa.Table:
    """In float32, which halves what a Dataset loads."""
    points = clusters["points"].cast(pa.list_(pa.list_(pa.float32(), len(POINT_FIELDS))))
    return clusters.set_column(clusters.schema.get_field_index("points"), "points", points)


def cluster_features(clusters: pa.Table, frames_per_second: float | Array = FRAMES_PER_SECOND) -> pa.Table:
    """`FEATURES` for rows with `recording, frame, track, x, y, z, points`, in the same order."""
    return pa.Table.from_arrays(_feature_columns(clusters, frames_per_second), schema=pa.schema(_FIELDS))


def _feature_columns(clusters: pa.Table, frames_per_second: float | Array) -> list[pa.Array]:
    pieces = clusters["points"].chunks or [clusters["points"]]
    own = np.concatenate(map_jobs(_own_features, pieces))
    frames = as_numpy(clusters["frame"])
    previous = _previous_rows(group_codes(clusters["recording"])[1], as_numpy(clusters["track"]), frames)
    # A track's first cluster is its own predecessor, and a missing SNR is NaN: both give no change.
    change = own - own[previous]
    centroids = as_matrix(clusters, ["x", "y", "z"], np.float64)
    shift = centroids - centroids[previous]
    displacement = np.linalg.norm(shift, axis=1)
    speed = displacement * frames_per_second / np.maximum(frames - frames[previous], 1)
    direction = np.degrees(np.arctan2(shift[:, 2], shift[:, 1]))
    columns = np.vstack([own.T, change.T, shift.T, displacement, speed, direction])
    # Slices of one array, since making sixty would take longer than a live sequence's features do.
    values = pa.array(np.where(np.isnan(columns), 0, columns).ravel())
    return [values.slice(number * len(frames), len(frames)) for number in range(len(FEATURES))]


def _previous_rows(recordings: Array, tracks: Array, frames: Array) -> Array:
    """For each row, the row of its track in the latest earlier frame; itself if there is none."""
    order = np.lexsort((frames, tracks, recordings))
    position = np.arange(len(order))
    track_starts = run_starts(recordings[order], tracks[order])
    frame_start = np.maximum.accumulate(np.where(track_starts | run_starts(frames[order]), position, 0))
    previous = np.empty_like(order)
    previous[order] = order[np.where(track_starts[frame_start], position, frame_start - 1)]
    return previous


def _own_features(column: pa.Array) -> Array:
    points, offsets = ragged_arrays(column)
    points = points.astype(np.float64, copy=False)
    # Echoes weaken with range, so the paper adds the loss back.
    levelled_snr = points[:, 4] + 20 * np.log10(np.maximum(np.abs(points[:, 1]), _LEAST_RANGE))
    signal, covariance, compactness, volume = _scan_clusters(points, levelled_snr, offsets)
    third, second, first = np.maximum(np.linalg.eigvalsh(covariance), 0).T
    scale = np.maximum(first, _LEAST_VARIANCE)
    counts = np.diff(offsets)
    linearity = (first - second) / scale
    shape = [first, second, third, linearity, (second - third) / scale, third / scale, linearity]
    ratios = [first / np.maximum(second, _LEAST_VARIANCE), second / np.maximum(third, _LEAST_VARIANCE)]
    size = [compactness, volume, counts / np.maximum(volume, _LEAST_VOLUME)]
    return np.column_stack([counts, signal, *shape, *ratios, *size])


@compiled
def _scan_clusters(points: Array, levelled_snr: Array, offsets: Array) -> tuple[Array, Array, Array, Array]:
    total = len(offsets) - 1
    signal = np.empty((total, len(STATISTICS) + len(SNR)))
    covariance, compactness, volume = np.zeros((total, 3, 3)), np.zeros(total), np.ones(total)
    centre, histogram = np.empty(3), np.empty(_BINS)
    for row in range(total):
        cluster = points[offsets[row] : offsets[row + 1]]
        for column in range(2):
            values = cluster[:, 3 + column]
            mean, deviation, low, high = _moments(values)
            entropy = _entropy(values, low, high, histogram)
            for index, value in enumerate((mean, deviation, high, high - low, entropy)):
                signal[row, len(STATISTICS) * column + index] = value
        signal[row, -3], signal[row, -2] = _moments(levelled_snr[offsets[row] : offsets[row + 1]])[:2]
        signal[row, -1] = _correlation(cluster[:, 3], cluster[:, 4])
        for axis in range(3):
            centre[axis], _, low, high = _moments(cluster[:, axis])
            volume[row] *= high - low
        for point in cluster:
            offset = (point[0] - centre[0], point[1] - centre[1], point[2] - centre[2])
            compactness[row] += np.sqrt(offset[0] ** 2 + offset[1] ** 2 + offset[2] ** 2)
            for axis in range(3):
                for other in range(axis + 1):  # eigvalsh reads the lower triangle
                    covariance[row, axis, other] += offset[axis] * offset[other]
        compactness[row] /= len(cluster)
        covariance[row] /= max(len(cluster) - 1, 1)
    return signal, covariance, compactness, volume


@compiled
def _moments(values: Array) -> tuple[float, float, float, float]:
    """Mean, standard deviation, least and greatest of the values that are not NaN."""
    number, total, squares, low, high = 0, 0.0, 0.0, np.inf, -np.inf
    for value in values:
        if not np.isnan(value):
            number, total, low, high = number + 1, total + value, min(low, value), max(high, value)
    if number == 0:
        return np.nan, np.nan, np.nan, np.nan
    mean = low if low == high else total / number
    for value in values:
        if not np.isnan(value):
            squares += (value - mean) ** 2
    return mean, np.sqrt(squares / number), low, high


@compiled
def _entropy(values: Array, low: float, high: float, histogram: Array) -> float:
    if not low < high:
        return high - low  # 0, or NaN with no values
    histogram[:] = 0
    width = (high - low) / _BINS
    for value in values:
        if not np.isnan(value):
            # Radar values are quantised and often fall on an edge; settle those as numpy.histogram does.
            index = min(int((value - low) / (high - low) * _BINS), _BINS - 1)
            if index > 0 and value < index * width + low:
                index -= 1
            elif index < _BINS - 1 and value >= (index + 1) * width + low:
                index += 1
            histogram[index] += 1
    number, entropy = histogram.sum(), 0.0
    for members in histogram:
        if members:
            entropy -= members / number * np.log(members / number)
    return entropy


@compiled
def _correlation(doppler: Array, snr: Array) -> float:
    """Pearson's, over points with an SNR; 0 if either value is constant."""
    number, origin = 0, (0.0, 0.0)
    sum_a = sum_b = sum_aa = sum_bb = sum_ab = 0.0
    for index in range(len(snr)):
        if not np.isnan(snr[index]):
            if number == 0:
                origin = (doppler[index], snr[index])  # makes a constant's variance exactly 0
            a, b = doppler[index] - origin[0], snr[index] - origin[1]
            number, sum_a, sum_b = number + 1, sum_a + a, sum_b + b
            sum_aa, sum_bb, sum_ab = sum_aa + a * a, sum_bb + b * b, sum_ab + a * b
    if number == 0:
        return np.nan
    spread = (number * sum_aa - sum_a**2) * (number * sum_bb - sum_b**2)
    return float((number * sum_ab - sum_a * sum_b) / np.sqrt(spread)) if spread > 0 else 0.0
