"""The papers' analyses of a model. None of them looks at the test subset."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from berthdata.arrays import as_rows, group_codes, rows_column, with_columns
from berthdata.evaluation.scoring import primary_scorer
from berthdata.models.base import Model
from berthdata.models.training import fit
from berthdata.task import Task

_FOLDS, _SHUFFLES = 3, 3
SHARES = (0.1, 0.25, 0.5, 0.75, 1.0)


@dataclass(frozen=True)
class Study:
    """One model on one split. Each method gives one figure, so that a long analysis can be taken up again."""

    task: Task
    model: str
    settings: Mapping[str, Any]
    train: pa.Table
    val: pa.Table
    #: The column whose values stay together.
    group: str
    seed: int
    device: str

    def trials(self, most: int) -> list[dict[str, Any]]:
        """The model's own settings, then others from its grid at random."""
        grid = self.task.models[self.model].search
        others = [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
        own = {name: self.settings[name] for name in grid}
        order = np.random.default_rng(self.seed).permutation(len(others))
        return [own, *(others[index] for index in order if others[index] != own)][:most]

    def cross_validated(self, changes: Mapping[str, Any]) -> float:
        """Over folds of the training groups. The validation subset only stops a network early."""
        rank, scores = self._ranks(), []
        if rank.max() == 0:
            return self._score(self._fit(self.train, self.val, changes), self.val)
        for fold in range(folds := min(_FOLDS, rank.max() + 1)):
            fitted = self._fit(self.train.filter(rank % folds != fold), self.val, changes)
            scores.append(self._score(fitted, self.train.filter(rank % folds == fold)))
        return float(np.nanmean(scores))

    def with_share(self, share: float) -> dict[str, float]:
        """A point of the learning curve."""
        rank = self._ranks()
        part = self.train.filter(rank < (groups := max(round(share * (rank.max() + 1)), 1)))
        fitted = self._fit(part, self.val)
        return {"groups": int(groups), "train": self._score(fitted, part), "val": self._score(fitted, self.val)}

    def without(self, columns: Sequence[str]) -> float:
        """The validation score of the model when it learns with these columns all 0."""
        train, val = (with_columns(table, _zeros(table, columns)) for table in (self.train, self.val))
        return self._score(self._fit(train, val), val)

    def _ranks(self) -> Any:
        codes = group_codes(self.train[self.group])[1]
        return np.random.default_rng(self.seed).permutation(codes.max() + 1)[codes]

    def _fit(self, train: pa.Table, val: pa.Table, changes: Mapping[str, Any] | None = None) -> Model:
        settings = self.task.models[self.model].settings_with({**self.settings, **(changes or {})}, self.model)
        return fit(self.task, self.model, train, val, settings, self.seed, self.device)[0]

    def _score(self, fitted: Model, samples: pa.Table) -> float:
        return primary_scorer(self.task, samples)(fitted.predict(self.task.blind(samples)))


def importances(task: Task, model: str, fitted: Model, val: pa.Table, seed: int = 0) -> dict[str, float]:
    """How much worse the primary metric gets when an input is shuffled among the samples; the greatest first."""
    score, blind, random = primary_scorer(task, val), task.blind(val), np.random.default_rng(seed)
    whole, sign, losses = score(fitted.predict(blind)), -1 if task.metrics.higher_is_better else 1, {}
    for name in task.models[model].inputs:
        shuffled = (with_columns(blind, {name: val[name].take(random.permutation(len(val)))}) for _ in range(_SHUFFLES))
        losses[name] = sign * (float(np.mean([score(fitted.predict(table)) for table in shuffled])) - whole)
    return dict(sorted(losses.items(), key=lambda entry: -entry[1]))


def _zeros(table: pa.Table, columns: Sequence[str]) -> dict[str, Any]:
    blanks = {name: np.zeros(as_rows(table[name]).shape) for name in columns}
    return {name: rows_column(blank) if blank.ndim > 1 else pa.array(blank) for name, blank in blanks.items()}
