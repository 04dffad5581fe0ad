"""scikit-learn's forests as plain arrays: no pickle, and readable whichever release is installed later."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from berthdata.arrays import Array, compiled
from berthdata.errors import InputError
from berthdata.parallel import core_count, map_jobs

_FILE = "forest.safetensors"
_ROWS_PER_JOB = 4096


@dataclass(frozen=True)
class Forest:
    """The branching nodes of all trees, end to end. A link of `~i`, which is negative, is leaf `i`."""

    roots: Array
    feature: Array
    threshold: Array
    missing_goes_right: Array
    children: Array
    leaves: Array

    @classmethod
    def fit(cls, estimator: Any, inputs: Array, targets: Array) -> Self:
        """Fit a forest classifier or regressor. Leaves hold class shares, or a value per target."""
        estimator.set_params(n_jobs=core_count()).fit(inputs, targets)
        parts: list[tuple[Array, ...]] = []
        branches = leaves = 0
        while estimator.estimators_:
            tree = estimator.estimators_.pop(0).tree_  # frees each tree as it is copied
            is_leaf = tree.children_left < 0
            branch = ~is_leaf
            links = np.where(is_leaf, ~(leaves + is_leaf.cumsum() - 1), branches + branch.cumsum() - 1)
            children = np.column_stack([tree.children_left, tree.children_right])[branch]
            parts.append((
                links[:1].astype(np.int32),
                tree.feature[branch].astype(np.int32),
                tree.threshold[branch],
                tree.missing_go_to_left[branch] == 0,
                links[children].astype(np.int32),
                tree.value[is_leaf].reshape(is_leaf.sum(), -1),
            ))  # fmt: skip
            branches, leaves = branches + branch.sum(), leaves + is_leaf.sum()
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def predict(self, inputs: Array) -> Array:
        """The mean of the trees' leaves, for float32 inputs in which NaN means missing."""
        if self.feature.max(initial=-1) >= inputs.shape[1]:
            raise InputError("The forest was trained on more inputs than it was given. Train it again.")
        blocks = np.array_split(inputs, len(inputs) // _ROWS_PER_JOB + 1)
        return np.concatenate(map_jobs(lambda block: _mean_leaves(block, *vars(self).values()), blocks))

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_bytes(save(vars(self)))

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            forest = cls(**load_file(folder / _FILE))
            if forest._is_sound():
                return forest
        except (OSError, TypeError, ValueError, SafetensorError):
            pass
        raise InputError(f"{folder / _FILE} is missing or damaged. Train the model again.")

    def _is_sound(self) -> bool:
        """The compiled walk checks no bounds, so every link must lead forward and stay in the arrays."""
        nodes = len(self.feature)
        return bool(
            self.feature.shape == self.threshold.shape == self.missing_goes_right.shape == (nodes,)
            and self.children.shape == (nodes, 2)
            and self.missing_goes_right.dtype == bool
            and self.feature.min(initial=0) >= 0
            and np.all((self.children < 0) | (self.children > np.arange(nodes, dtype=np.int32)[:, None]))
            and all(
                -len(self.leaves) <= links.min(initial=-1) and links.max(initial=-1) < nodes
                for links in (self.roots, self.children)
            )
        )


@compiled
def _mean_leaves(
    inputs: Array,
    roots: Array,
    feature: Array,
    threshold: Array,
    missing_goes_right: Array,
    children: Array,
    leaves: Array,
) -> Array:
    total = np.zeros((len(inputs), leaves.shape[1]))
    for root in roots:
        for row in range(len(inputs)):
            node = root
            while node >= 0:
                value = inputs[row, feature[node]]
                right = missing_goes_right[node] if np.isnan(value) else value > threshold[node]
                node = children[node, 1 if right else 0]
            for output in range(leaves.shape[1]):
                total[row, output] += leaves[~node, output]
    return total / len(roots)


@dataclass(frozen=True)
class ForestModel:
    """Base of a model whose whole state is one forest."""

    forest: Forest

    def save(self, folder: Path) -> None:
        self.forest.save(folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(Forest.load(folder))
