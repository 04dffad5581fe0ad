"""Fitting scikit-learn's and XGBoost's estimators, and keeping their trees as a `Forest`.

A boosted model's start is one more tree, of one leaf, so that its raw score is the forest's sum.
"""

import json
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from berthdata.arrays import Array
from berthdata.errors import InputError
from berthdata.models.forest import Forest, Tree
from berthdata.parallel import core_count


def fit_bagged(estimator: Any, inputs: Array, targets: Array) -> Forest:
    """A random forest or one decision tree. Leaves hold class shares, or a value per target."""
    if "n_jobs" in estimator.get_params():
        estimator.set_params(n_jobs=core_count())
    members = getattr(_fitted(estimator, inputs, targets), "estimators_", [estimator])
    # Popping frees each tree as it is copied.
    return Forest.of(_sklearn_tree(members.pop(0).tree_) for _ in range(len(members)))


def fit_boosted(estimator: Any, inputs: Array, target: Array) -> Forest:
    """A `GradientBoostingRegressor`."""
    members = _fitted(estimator, inputs, target).estimators_.ravel()
    trees = [_sklearn_tree(member.tree_, estimator.learning_rate) for member in members]
    return Forest.of([_leaf(estimator.init_.constant_.item()), *trees])


def fit_histogram_boosted(estimator: Any, inputs: Array, target: Array) -> Forest:
    """A `HistGradientBoostingRegressor`, or such a classifier of two classes."""
    # It cannot bin a column with no value at all.
    inputs = np.where(np.isnan(inputs).all(axis=0), 0, inputs)
    # Its threads spin while they wait, which on a busy machine makes it 50 times slower.
    with threadpool_limits(1, "openmp"):
        _fitted(estimator, inputs, target)

    def trees() -> Iterator[Tree]:
        yield _leaf(estimator._baseline_prediction.item())
        for (predictor,) in estimator._predictors:
            nodes = predictor.nodes
            left = np.where(nodes["is_leaf"], -1, nodes["left"].astype(np.int64))
            split = nodes["feature_idx"], nodes["num_threshold"], nodes["missing_go_to_left"] == 0
            yield Tree(left, nodes["right"].astype(np.int64), *split, nodes["value"])

    return Forest.of(trees())


def fit_xgboost(estimator: Any, inputs: Array, labels: Array) -> Forest:
    """An `XGBClassifier` of two classes. The sum is the log of the odds."""
    learner = json.loads(_fitted(estimator, inputs, labels).get_booster().save_raw("json"))["learner"]
    share = float(learner["learner_model_param"]["base_score"].strip("[]"))

    def trees() -> Iterator[Tree]:
        yield _leaf(math.log(share / (1 - share)))
        for tree in learner["gradient_booster"]["model"]["trees"]:
            links = (np.array(tree[name]) for name in ("left_children", "right_children", "split_indices"))
            values = np.array(tree["split_conditions"], np.float32)
            # XGBoost sends an input that equals the threshold to the right.
            yield Tree(*links, np.nextafter(values, -np.inf), np.array(tree["default_left"]) == 0, values)  # type: ignore[call-arg]

    return Forest.of(trees())


def _fitted(estimator: Any, inputs: Array, targets: Array) -> Any:
    try:
        return estimator.fit(inputs, targets)
    except ValueError as error:
        raise InputError(f"The model cannot be fitted with these settings: {str(error).splitlines()[0]}") from error


def _sklearn_tree(tree: Any, scale: float = 1.0) -> Tree:
    split = tree.feature, tree.threshold, tree.missing_go_to_left == 0
    return Tree(tree.children_left, tree.children_right, *split, tree.value * scale)


def _leaf(value: float) -> Tree:
    nowhere = np.array([-1])
    return Tree(nowhere, nowhere, nowhere, nowhere, nowhere > 0, np.array([value]))
