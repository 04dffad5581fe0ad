"""A fourth source, in a package of its own: `pip install examples/sonar`, then `berthdata demo sonar`.

The task is made up: tell the depth from an echo's delay.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from berthdata.building import build_data_set
from berthdata.dataset import SplitDataset
from berthdata.models.base import Recipe
from berthdata.models.weights import ArrayModel
from berthdata.splits.schemes import Shuffled
from berthdata.task import Metrics, Target, Task


@dataclass(frozen=True)
class Line(ArrayModel):
    coefficients: np.ndarray

    @classmethod
    def fit(cls, train, val, training):
        return cls(np.polyfit(train["delay"], train["depth"], 1))

    def predict(self, samples):
        return {"depth": np.polyval(self.coefficients, np.asarray(samples["delay"]))}


class Pings(SplitDataset):
    source = "sonar"
    how_to_get = "Run `berthdata demo sonar`."

    def load(self, table):
        self._arrays = {
            name: np.asarray(table[name], np.float32) for name in ("delay", "depth")[: 1 + self.has_answers]
        }

    def fetch(self, indices):
        return {name: values[indices] for name, values in self._arrays.items()}


def build_demo(raw: Path, out: Path) -> None:
    def write_tables(build):
        random, numbers = np.random.default_rng(0), np.arange(400)
        depth = random.uniform(5, 30, len(numbers))
        delay = (depth + random.normal(0, 0.1, len(numbers))) / 750
        pings = {"id": [f"ping{number}" for number in numbers], "dive": numbers // 20, "delay": delay, "depth": depth}
        build.add_table("pings", pa.table(pings))
        build.manifest.simulated = True

    build_data_set(TASK, out, write_tables, inputs=[], settings={})


TASK = Task(
    source="sonar",
    samples=lambda load_table: load_table("pings"),
    targets=(Target("depth"),),
    unit="dive",
    report_by=("dive",),
    identity=("delay",),
    schemes={"dive": Shuffled("dive")},
    default_schemes=("dive",),
    metrics=Metrics(
        primary="error_m",
        terms=lambda truth, predicted: {"error": np.abs(truth["depth"] - predicted["depth"])},
        scores=lambda sums: {"error_m": sums["error"] / sums["rows"]},
    ),
    models={"line": Recipe("sonar_source:Line")},
    recommended_model="line",
    build_demo=build_demo,
)
