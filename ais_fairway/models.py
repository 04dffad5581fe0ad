"""Models of where a ship is, a given time into its voyage."""

from typing import Self

import pyarrow as pa

from ais_fairway.task import INPUTS, TARGETS
from berthdata import geo
from berthdata.arrays import Array, as_matrix
from berthdata.models.forest import Forest, ForestModel


class RandomForest(ForestModel):
    """The paper's forest: 300 trees of depth 35, one forest for the four raw targets."""

    @classmethod
    def fit(cls, train: pa.Table, val: pa.Table, seed: int) -> Self:
        from sklearn.ensemble import RandomForestRegressor

        targets = as_matrix(train, TARGETS, float)
        # Across the antimeridian, the mean of 179 and -179 must not be 0.
        targets[:, 0] = geo.wrapped(targets[:, 0], targets[0, 0])
        estimator = RandomForestRegressor(300, max_depth=35, random_state=seed)
        return cls(Forest.fit(estimator, as_matrix(train, INPUTS), targets))

    def predict(self, samples: pa.Table) -> dict[str, Array]:
        predicted = dict(zip(TARGETS, self.forest.predict(as_matrix(samples, INPUTS)).T, strict=True))
        return predicted | {"lon": geo.wrapped(predicted["lon"])}
