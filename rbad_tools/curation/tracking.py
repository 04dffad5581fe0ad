"""Constant-velocity Kalman tracks of cluster centroids."""

from dataclasses import dataclass

import numpy as np

from berthdata.arrays import Array, compiled
from rbad_tools.settings import RadarSettings

# A track's row. The axes are independent and alike, so one 2 by 2 covariance serves all three.
_NUMBER, _SEQUENCE, _STRETCH, _POSITION, _VELOCITY, _PP, _PV, _VV, _WIDTH = 0, 1, 2, 3, 6, 9, 10, 11, 12


@dataclass(frozen=True)
class Tracked:
    """For each cluster. `distance` is its centroid's; `closing_speed` is the filter's, and NaN at first sight."""

    track: Array
    distance: Array
    closing_speed: Array


class Tracker:
    """Gives the same tracks whether it is fed a whole recording or one sequence at a time."""

    def __init__(self, settings: RadarSettings, step_seconds: float) -> None:
        self._tracks = np.empty((0, _WIDTH))
        self._started = 0
        self._noise = (settings.initial_variance, settings.process_variance, settings.measurement_variance)
        self._rules = (step_seconds, settings.gate_m, settings.max_missed)

    def advance(self, sequences: Array, stretches: Array, centroids: Array) -> Tracked:
        """Clusters in order of their sequence. No track passes from one stretch between gaps to the next."""
        self._tracks, self._started, track, distance, closing = _advance(
            self._tracks, self._started, sequences, stretches, centroids, self._noise, *self._rules
        )
        return Tracked(track, distance, closing)


@compiled
def _advance(
    tracks: Array,
    started: int,
    sequences: Array,
    stretches: Array,
    centroids: Array,
    noise: tuple[float, float, float],
    step: float,
    gate: float,
    max_missed: int,
) -> tuple[Array, int, Array, Array, Array]:
    total = len(sequences)
    numbers, distance, closing = np.empty(total, np.int64), np.empty(total), np.full(total, np.nan)
    first = 0
    while first < total:
        end, sequence = first + 1, sequences[first]
        while end < total and sequences[end] == sequence:
            end += 1
        tracks = tracks[(sequence - tracks[:, _SEQUENCE] <= max_missed + 1) & (tracks[:, _STRETCH] == stretches[first])]
        predicted, gaps = tracks.copy(), np.zeros((end - first, len(tracks)))
        for index, track in enumerate(predicted):
            for _ in range(sequence - int(track[_SEQUENCE])):
                _predict(track, step, noise[1])
            for row in range(first, end):
                for axis in range(3):
                    gaps[row - first, index] += (centroids[row, axis] - track[_POSITION + axis]) ** 2
        matches = assign(np.sqrt(gaps), gate)
        born = np.zeros(((matches < 0).sum(), _WIDTH))
        births = 0
        for row in range(first, end):
            centroid, match = centroids[row], matches[row - first]
            distance[row] = np.sqrt((centroid**2).sum())
            if match < 0:
                track, started, births = born[births], started + 1, births + 1
                track[_NUMBER], track[_STRETCH], track[_PP], track[_VV] = started, stretches[row], noise[0], noise[0]
                for axis in range(3):
                    track[_POSITION + axis] = centroid[axis]
            else:
                track = tracks[match]
                _correct(predicted[match], centroid, noise[2], track)
                closing[row] = -(track[_VELOCITY : _VELOCITY + 3] * centroid).sum() / max(distance[row], 1e-9)
            track[_SEQUENCE], numbers[row] = sequence, track[_NUMBER]
        tracks, first = np.concatenate((tracks, born)), end
    return tracks, started, numbers, distance, closing


@compiled
def _predict(track: Array, step: float, process_variance: float) -> None:
    for axis in range(3):
        track[_POSITION + axis] += step * track[_VELOCITY + axis]
    track[_PP] += step * (2 * track[_PV] + step * track[_VV]) + process_variance
    track[_PV] += step * track[_VV]
    track[_VV] += process_variance


@compiled
def _correct(prior: Array, centroid: Array, measurement_variance: float, track: Array) -> None:
    position_gain = prior[_PP] / (prior[_PP] + measurement_variance)
    velocity_gain = prior[_PV] / (prior[_PP] + measurement_variance)
    for axis in range(3):
        surprise = centroid[axis] - prior[_POSITION + axis]
        track[_POSITION + axis] = prior[_POSITION + axis] + position_gain * surprise
        track[_VELOCITY + axis] = prior[_VELOCITY + axis] + velocity_gain * surprise
    track[_PP], track[_PV] = prior[_PP] * (1 - position_gain), prior[_PV] * (1 - position_gain)
    track[_VV] = prior[_VV] - velocity_gain * prior[_PV]


@compiled
def assign(distances: Array, gate: float) -> Array:
    """Each row's column, or -1: as many pairs within the gate as possible, and of those the shortest in sum.

    The Hungarian method. SciPy's cannot be called from a compiled loop, and a Python loop would take longer
    than reading the recording.
    """
    rows, columns = distances.shape
    width = max(rows, columns)
    unmatched = (gate + 1) * (rows + 1)
    owner, row_price, price = np.full(width + 1, -1), np.zeros(rows), np.zeros(width + 1)
    for new_row in range(rows):
        slack, came_from = np.full(width + 1, np.inf), np.full(width + 1, width)
        visited = np.zeros(width + 1, np.bool_)
        column, owner[width] = width, new_row
        while owner[column] >= 0:
            visited[column], row, least, nearest = True, owner[column], np.inf, 0
            for other in range(width):
                if not visited[other]:
                    cost = distances[row, other] if other < columns and distances[row, other] <= gate else unmatched
                    if cost - row_price[row] - price[other] < slack[other]:
                        slack[other], came_from[other] = cost - row_price[row] - price[other], column
                    if slack[other] < least or (slack[other] == least and owner[other] < 0 <= owner[nearest]):
                        least, nearest = slack[other], other
            for other in range(width + 1):
                if visited[other]:
                    row_price[owner[other]] += least
                    price[other] -= least
                else:
                    slack[other] -= least
            column = nearest
        while column != width:
            owner[column], column = owner[came_from[column]], came_from[column]
    matches = np.full(rows, -1)
    for column in range(columns):
        if owner[column] >= 0 and distances[owner[column], column] <= gate:
            matches[owner[column]] = column
    return matches
