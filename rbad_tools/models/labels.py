"""What every dock classifier does with labels and scores."""

import numpy as np
import pyarrow as pa

from berthdata.arrays import Array, as_numpy
from berthdata.errors import InputError


def labels_to_learn(train: pa.Table) -> Array:
    labels = as_numpy(train["label"])
    if labels.min() == labels.max():
        raise InputError(
            f"Every training cluster has the label {labels[0]}, so there is nothing to learn. "
            "Train on ports that have both dock and other clusters."
        )
    return labels


def decision(score: Array) -> dict[str, Array]:
    return {"label": (score > 0.5).astype(np.int64), "score": np.clip(score, 0, 1, dtype=np.float64)}


def logistic(log_odds: Array) -> Array:
    return (1 + np.tanh(log_odds / 2)) / 2
