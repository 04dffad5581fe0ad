"""Ensembles of trees as plain arrays: no pickle, fast on a few rows, and readable with no learning library."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from berthdata.arrays import Array, compiled
from berthdata.errors import InputError
from berthdata.models.weights import ArrayModel
from berthdata.parallel import map_jobs

_ROWS_PER_JOB = 4096


class Tree(NamedTuple):
    """A value for each node, parents first. A leaf's children are negative. An input above the threshold goes right."""

    left: Array
    right: Array
    feature: Array
    threshold: Array
    missing_goes_right: Array
    values: Array


@dataclass(frozen=True)
class Forest(ArrayModel):
    """The branching nodes of all trees, end to end. A link of `~i`, which is negative, is leaf `i`."""

    roots: Array
    feature: Array
    threshold: Array
    missing_goes_right: Array
    children: Array
    leaves: Array

    def __post_init__(self) -> None:
        # The compiled walk checks no bounds, so every link must lead forward and stay in the arrays.
        nodes = len(self.feature)
        if not (
            self.feature.shape == self.threshold.shape == self.missing_goes_right.shape == (nodes,)
            and self.children.shape == (nodes, 2)
            and self.missing_goes_right.dtype == bool
            and self.feature.min(initial=0) >= 0
            and np.all((self.children < 0) | (self.children > np.arange(nodes, dtype=np.int32)[:, None]))
            and all(
                -len(self.leaves) <= links.min(initial=-1) and links.max(initial=-1) < nodes
                for links in (self.roots, self.children)
            )
        ):
            raise ValueError("the links do not make trees")
        object.__setattr__(self, "_inputs", self.feature.max(initial=-1) + 1)

    @classmethod
    def of(cls, trees: Iterable[Tree]) -> Self:
        parts: list[tuple[Array, ...]] = []
        branches = leaves = 0
        for tree in trees:
            is_leaf = tree.left < 0
            branch = ~is_leaf
            links = np.where(is_leaf, ~(leaves + is_leaf.cumsum() - 1), branches + branch.cumsum() - 1)
            parts.append((
                links[:1].astype(np.int32),
                tree.feature[branch].astype(np.int32),
                tree.threshold[branch].astype(np.float64),
                tree.missing_goes_right[branch],
                links[np.column_stack([tree.left, tree.right])[branch]].astype(np.int32),
                tree.values[is_leaf].reshape(is_leaf.sum(), -1).astype(np.float64),
            ))  # fmt: skip
            branches, leaves = branches + branch.sum(), leaves + is_leaf.sum()
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def sum(self, inputs: Array) -> Array:
        """Over the trees' leaves, for float32 inputs in which NaN means missing."""
        if vars(self)["_inputs"] > inputs.shape[1]:
            raise InputError("The forest was trained on more inputs than it was given. Train it again.")
        arrays = self.roots, self.feature, self.threshold, self.missing_goes_right, self.children, self.leaves
        blocks = [inputs[start : start + _ROWS_PER_JOB] for start in range(0, max(len(inputs), 1), _ROWS_PER_JOB)]
        return np.concatenate(map_jobs(lambda block: _sum_leaves(block, *arrays), blocks))

    def mean(self, inputs: Array) -> Array:
        return self.sum(inputs) / len(self.roots)


@compiled
def _sum_leaves(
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
    return total
