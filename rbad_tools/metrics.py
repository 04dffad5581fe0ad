"""Precision, recall and F1 of dock and no dock, over clusters."""

from collections.abc import Mapping

import numpy as np

from berthdata.arrays import Array
from berthdata.task import Metrics


def _confusion(truth: Mapping[str, Array], predicted: Mapping[str, Array]) -> dict[str, Array]:
    is_dock, called_dock = truth["label"] == 1, predicted["label"] == 1
    return {
        "true_dock": is_dock & called_dock,
        "missed_dock": is_dock & ~called_dock,
        "false_dock": ~is_dock & called_dock,
        "true_no_dock": ~is_dock & ~called_dock,
    }


def _scores(sums: Mapping[str, Array]) -> dict[str, Array]:
    return {
        **_class_scores("dock", sums["true_dock"], sums["false_dock"], sums["missed_dock"]),
        **_class_scores("no_dock", sums["true_no_dock"], sums["missed_dock"], sums["false_dock"]),
        "accuracy": (sums["true_dock"] + sums["true_no_dock"]) / sums["rows"],
    }


def _class_scores(name: str, right: Array, false: Array, missed: Array) -> dict[str, Array]:
    # A class that is neither present nor predicted has no score. Otherwise 0 out of 0 counts as 0.
    undefined = np.where(right + false + missed > 0, 0, np.nan)
    return {
        f"{name}_f1": 2 * right / (2 * right + false + missed),
        f"{name}_precision": right / np.maximum(right + false, 1) + undefined,
        f"{name}_recall": right / np.maximum(right + missed, 1) + undefined,
    }


def _ranking(truth: Mapping[str, Array], predicted: Mapping[str, Array]) -> dict[str, float]:
    if "score" not in predicted or not truth["label"].any():
        return {}
    precision, recall = precision_and_recall(truth["label"], predicted["score"])
    return {"dock_average_precision": float(precision @ np.diff(recall, prepend=0))}


def precision_and_recall(labels: Array, scores: Array) -> tuple[Array, Array]:
    """With each distinct score as the threshold, from the highest down."""
    level = np.unique(-scores, return_inverse=True)[1]
    docks = np.bincount(level, labels).cumsum()
    return docks / np.bincount(level).cumsum(), docks / docks[-1]


METRICS = Metrics(
    primary="dock_f1",
    higher_is_better=True,
    terms=_confusion,
    scores=_scores,
    extras=_ranking,
    counts=("true_dock", "missed_dock", "false_dock", "true_no_dock"),
)
