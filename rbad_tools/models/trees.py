"""The paper's models on engineered features, and the majority class."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from berthdata.arrays import Array, as_matrix, as_numpy
from berthdata.errors import InputError
from berthdata.models.base import Training
from berthdata.models.estimators import fit_bagged, fit_xgboost
from berthdata.models.forest import Forest
from berthdata.models.weights import ArrayModel
from berthdata.parallel import core_count
from rbad_tools.feature_names import FEATURES
from rbad_tools.models.labels import decision, labels_to_learn, logistic


@dataclass(frozen=True)
class Majority(ArrayModel):
    """Gives every cluster the commoner label."""

    dock_share: Array

    @classmethod
    def fit(cls, train: pa.Table, val: pa.Table, training: Training) -> Self:
        return cls(as_numpy(train["label"]).mean(keepdims=True))

    def predict(self, samples: pa.Table) -> dict[str, Array]:
        return decision(np.repeat(self.dock_share, samples.num_rows))


@dataclass(frozen=True)
class RandomForest(ArrayModel):
    forest: Forest

    @classmethod
    def fit(cls, train: pa.Table, val: pa.Table, training: Training) -> Self:
        from sklearn.ensemble import RandomForestClassifier

        estimator = RandomForestClassifier(**training.settings, class_weight="balanced", random_state=training.seed)
        return cls(fit_bagged(estimator, as_matrix(train, FEATURES), labels_to_learn(train)))

    def predict(self, samples: pa.Table) -> dict[str, Array]:
        return decision(self.forest.mean(as_matrix(samples, FEATURES))[:, 1])


@dataclass(frozen=True)
class XGBoost(ArrayModel):
    """Only training needs the library."""

    forest: Forest

    @classmethod
    def fit(cls, train: pa.Table, val: pa.Table, training: Training) -> Self:
        try:
            from xgboost import XGBClassifier
        except ImportError:
            raise InputError("Training this model needs XGBoost. Run `pip install xgboost`.") from None

        labels = labels_to_learn(train)
        ratio = float(np.sum(labels == 0) / labels.sum())
        estimator = XGBClassifier(
            **training.settings, scale_pos_weight=ratio, random_state=training.seed, n_jobs=core_count()
        )
        return cls(fit_xgboost(estimator, as_matrix(train, FEATURES), labels))

    def predict(self, samples: pa.Table) -> dict[str, Array]:
        return decision(logistic(self.forest.sum(as_matrix(samples, FEATURES))[:, 0]))
