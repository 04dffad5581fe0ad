"""Dock classifiers."""

from typing import Self

import numpy as np
import pyarrow as pa

from berthdata.arrays import Array, as_matrix, as_numpy
from berthdata.errors import InputError
from berthdata.models.forest import Forest, ForestModel
from rbad_tools.features import FEATURES


class RandomForest(ForestModel):
    """The paper's forest on the engineered features: 200 trees and balanced classes."""

    @classmethod
    def fit(cls, train: pa.Table, val: pa.Table, seed: int) -> Self:
        from sklearn.ensemble import RandomForestClassifier

        labels = as_numpy(train["label"])
        if labels.min() == labels.max():
            raise InputError(
                f"Every training cluster has the label {labels[0]}, so there is nothing to learn. "
                "Train on ports that have both dock and other clusters."
            )
        estimator = RandomForestClassifier(200, class_weight="balanced", random_state=seed)
        return cls(Forest.fit(estimator, as_matrix(train, FEATURES), labels))

    def predict(self, samples: pa.Table) -> dict[str, Array]:
        shares = self.forest.predict(as_matrix(samples, FEATURES))
        return {"label": shares.argmax(axis=1), "score": np.clip(shares[:, 1], 0, 1)}
