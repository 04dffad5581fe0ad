"""The paper's three models, on the nine raw inputs and the four raw targets."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa

from ais_fairway.columns import INPUTS, TARGETS
from berthdata import geo
from berthdata.arrays import Array, as_matrix
from berthdata.models.base import Training
from berthdata.models.estimators import fit_bagged, fit_boosted
from berthdata.models.forest import Forest
from berthdata.models.weights import ArrayModel
from berthdata.parallel import map_jobs


@dataclass(frozen=True)
class RandomForest(ArrayModel):
    """One forest for the four targets."""

    forest: Forest

    @staticmethod
    def estimator() -> Any:
        from sklearn.ensemble import RandomForestRegressor

        return RandomForestRegressor

    @classmethod
    def fit(cls, train: pa.Table, val: pa.Table, training: Training) -> Self:
        estimator = cls.estimator()(**training.settings, random_state=training.seed)
        return cls(fit_bagged(estimator, as_matrix(train, INPUTS), _targets(train)))

    def predict(self, samples: pa.Table) -> dict[str, Array]:
        return _in_range(*self.forest.mean(as_matrix(samples, INPUTS)).T)


class DecisionTree(RandomForest):
    @staticmethod
    def estimator() -> Any:
        from sklearn.tree import DecisionTreeRegressor

        return DecisionTreeRegressor


@dataclass(frozen=True)
class GradientBoosting(ArrayModel):
    """One booster for each target."""

    lon: Forest
    lat: Forest
    cog: Forest
    sog: Forest

    @classmethod
    def fit(cls, train: pa.Table, val: pa.Table, training: Training) -> Self:
        from sklearn.ensemble import GradientBoostingRegressor

        inputs = _filled(train)

        def boosted(target: Array) -> Forest:
            estimator = GradientBoostingRegressor(**training.settings, random_state=training.seed)
            return fit_boosted(estimator, inputs, target)

        return cls(*map_jobs(boosted, list(_targets(train).T), label="Training"))

    def predict(self, samples: pa.Table) -> dict[str, Array]:
        inputs = _filled(samples)
        return _in_range(*(forest.sum(inputs)[:, 0] for forest in (self.lon, self.lat, self.cog, self.sog)))


def _targets(train: pa.Table) -> Array:
    targets = as_matrix(train, TARGETS, float)
    # Across the antimeridian, the mean of 179 and -179 must not be 0.
    targets[:, 0] = geo.wrapped(targets[:, 0], targets[0, 0])
    return targets


def _filled(samples: pa.Table) -> Array:
    """This estimator takes no missing values. No dimension or type is negative, so one split tells them apart."""
    return np.nan_to_num(as_matrix(samples, INPUTS), nan=-1)


def _in_range(lon: Array, lat: Array, cog: Array, sog: Array) -> dict[str, Array]:
    """Boosting can overshoot what it has seen."""
    return {"lon": geo.wrapped(lon), "lat": lat.clip(-90, 90), "cog": cog.clip(0, 360), "sog": sog.clip(0, 102.2)}
