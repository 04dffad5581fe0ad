"""The recommended dock model: two ensembles of trees on a cluster, the others in view and its track's past."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import pyarrow as pa

from berthdata.arrays import Array, as_matrix, as_numpy, compiled, group_codes, ragged_arrays, run_starts
from berthdata.models.base import Training
from berthdata.models.estimators import fit_bagged, fit_histogram_boosted
from berthdata.models.forest import Forest
from berthdata.models.weights import ArrayModel
from rbad_tools.feature_names import OWN
from rbad_tools.models.labels import decision, labels_to_learn, logistic

#: The clusters of a track that each summary covers, the latest included.
_SPANS = (4, 20, 100)
_SETTLED_AGE = 30
_SAME_SPEED_M_S = 0.25


@dataclass(frozen=True)
class TrackTrees(ArrayModel):
    """One second's echoes are noisy, while a track's shape, strength and motion are steady."""

    #: How many earlier clusters of its track, with their sequences, a prediction depends on.
    lookback: ClassVar[int] = max(_SPANS) + _SETTLED_AGE

    boosted: Forest
    bagged: Forest

    @classmethod
    def fit(cls, train: pa.Table, val: pa.Table, training: Training) -> Self:
        from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier

        labels = labels_to_learn(train)
        # Tracks are far fewer than clusters. Few candidates for each split keep the trees from learning them by heart.
        # With a first few labels, the usual leaf would be larger than a class.
        leaf = min(training.settings["min_samples_leaf"], 1 + int(np.bincount(labels).min()) // 8)
        estimator = HistGradientBoostingClassifier(
            **{**training.settings, "min_samples_leaf": leaf},
            l2_regularization=1,
            early_stopping=False,
            random_state=training.seed,
        )
        # These are the steadier with few recordings.
        randomised = ExtraTreesClassifier(
            min_samples_leaf=2, max_features=training.settings["max_features"], random_state=training.seed
        )
        inputs = track_inputs(train)
        return cls(fit_histogram_boosted(estimator, inputs, labels), fit_bagged(randomised, inputs, labels))

    def predict(self, samples: pa.Table) -> dict[str, Array]:
        inputs = track_inputs(samples)
        return decision((logistic(self.boosted.sum(inputs)[:, 0]) + self.bagged.mean(inputs)[:, 1]) / 2)


def track_inputs(samples: pa.Table) -> Array:
    """For each cluster its own values, its standing in its sequence, and their summaries over its track so far."""
    x, y, z = as_matrix(samples, "xyz").T
    own, distance = as_matrix(samples, OWN), np.hypot(y, z).clip(min=0.1)
    recording, track, frame = group_codes(samples["recording"])[1], *(as_numpy(samples[c]) for c in ("track", "frame"))
    order = np.lexsort((x, y, z, frame, track, recording))
    starts, age = run_starts(recording[order], track[order]), np.empty(len(order), np.int64)
    age[order] = np.arange(len(order)) - np.flatnonzero(starts)[starts.cumsum() - 1]
    points, offsets = ragged_arrays(samples["points"])
    extents = _extents(points, offsets)
    # A dock is near, ahead, large and long in view, so for each of these less is more like it.
    merits = [
        distance,
        np.abs(z) / distance,
        -np.log(own[:, 0].clip(min=1) * distance),
        -np.minimum(age, _SETTLED_AGE),
        -extents[:, 2],
    ]
    by_sequence = np.lexsort((frame, recording))
    bounds = np.append(np.flatnonzero(run_starts(recording[by_sequence], frame[by_sequence])), len(order))
    leads = _leads(np.column_stack(merits), own[:, OWN.index("doppler_mean")].copy(), by_sequence, bounds)
    values = np.column_stack([x, distance, np.abs(z), y, x / distance, *merits[1:3], own, extents, leads])[order]
    inputs = np.hstack([values, *(_summaries(values, age[order], span) for span in _SPANS)], dtype=np.float32)
    # What is missing, mostly a lead with no rival, counts as large.
    return np.nan_to_num(inputs[np.argsort(order)], nan=99)


@compiled
def _extents(points: Array, offsets: Array) -> Array:
    """The deviation along each axis, how far the cluster lies across, and the gap between it and the boresight."""
    extents = np.empty((len(offsets) - 1, 6))
    for row in range(len(extents)):
        own = points[offsets[row] : offsets[row + 1]]
        up, along, across = own[:, 0].std() + 1e-3, own[:, 1].std() + 1e-3, own[:, 2].std()
        extents[row] = up, along, across, across / up, across / along, np.float64(np.abs(own[:, 2]).min())
    return extents


@compiled
def _leads(merits: Array, doppler: Array, order: Array, bounds: Array) -> Array:
    """A cluster's lead in each merit over the best other in its sequence, and over the best that closes as fast."""
    leads = np.full((len(merits), 2, merits.shape[1]), np.inf)
    for sequence in range(len(bounds) - 1):
        rows = order[bounds[sequence] : bounds[sequence + 1]]
        for row in rows:
            for other in rows[rows != row]:
                for kind in range(1 + (abs(doppler[other] - doppler[row]) < _SAME_SPEED_M_S)):
                    for merit in range(merits.shape[1]):
                        leads[row, kind, merit] = min(
                            leads[row, kind, merit], merits[other, merit] - merits[row, merit]
                        )
    return np.where(np.isinf(leads), np.nan, leads).reshape(len(merits), -1)


@compiled
def _summaries(values: Array, age: Array, span: int) -> Array:
    """The means; the first three values' deviation, change and mean change; and the number of clusters."""
    width = values.shape[1]
    summaries = np.empty((len(values), width + 10), np.float32)
    for row in range(len(values)):
        past = values[row - min(age[row], span - 1) : row + 1]
        for column in range(width):
            summaries[row, column] = np.nanmean(past[:, column])
        for axis in range(3):
            change = past[-1, axis] - past[0, axis]
            summaries[row, width + axis] = past[:, axis].std()
            summaries[row, width + 3 + axis] = change
            summaries[row, width + 6 + axis] = change / (len(past) - 1)
        summaries[row, -1] = len(past)
    return summaries
