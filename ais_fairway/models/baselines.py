"""The simple baselines that the paper lacks."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from ais_fairway.columns import ENDS
from ais_fairway.models.library import KNOTS, Library
from berthdata.arrays import Array, as_numpy
from berthdata.models.base import Training
from berthdata.models.weights import ArrayModel


@dataclass(frozen=True)
class NearestVoyage(ArrayModel):
    """Replays, as it was, the training voyage whose start and end are nearest."""

    library: Library

    @classmethod
    def fit(cls, train: pa.Table, val: pa.Table, training: Training) -> Self:
        return cls(Library.of(train))

    def predict(self, samples: pa.Table) -> dict[str, Array]:
        paths, elapsed = self.library.paths, as_numpy(samples["elapsed"])
        places, motions = np.empty((2, len(elapsed)), complex)
        for rows, start, end, _ in self.library.questions(samples):
            nearest = np.argmin(np.abs(paths[:, 0] - start) + np.abs(paths[:, -1] - end))
            times = np.linspace(0, self.library.seconds[nearest], KNOTS)
            places[rows] = np.interp(elapsed[rows], times, paths[nearest])
            motions[rows] = np.interp(elapsed[rows], times, np.gradient(paths[nearest], times))
        return self.library.submission(places, motions)


class StraightLine(NearestVoyage):
    """From start to end, at the median speed that training voyages made good."""

    def predict(self, samples: pa.Table) -> dict[str, Array]:
        library = self.library
        speed = np.median(np.abs(library.paths[:, -1] - library.paths[:, 0]) / library.seconds)
        start, end = library.places(samples, *ENDS[:2]), library.places(samples, *ENDS[2:])
        direction = np.exp(1j * np.angle(end - start))
        made_good = np.minimum(speed * as_numpy(samples["elapsed"]), np.abs(end - start))
        return library.submission(start + direction * made_good, direction * speed)
