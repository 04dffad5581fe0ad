"""A source in someone else's package gets the whole flow."""

import os
import subprocess
from pathlib import Path

from tests.support.data import COMMAND

SOURCE = """
import numpy as np, pyarrow as pa
from berthdata.building import build_data_set
from berthdata.models.base import Recipe
from berthdata.splits.schemes import Shuffled
from berthdata.task import Metrics, Target, Task

class Mean:
    def __init__(self, depth): self.depth = depth
    @classmethod
    def fit(cls, train, val, training): return cls(float(np.mean(train["depth"])))
    def predict(self, samples): return {"depth": np.full(len(samples), self.depth)}
    def save(self, folder): (folder / "mean").write_text(repr(self.depth))
    @classmethod
    def load(cls, folder): return cls(float((folder / "mean").read_text()))

def build_demo(raw, out):
    pings = pa.table({"id": [f"p{n}" for n in range(20)], "dive": np.arange(20) // 2, "depth": [1.0, 4.0] * 10})
    build_data_set(TASK, out, lambda build: build.add_table("pings", pings), inputs=[], settings={})

TASK = Task(
    source="sonar", samples=lambda load: load("pings"), targets=(Target("depth"),), unit="dive", report_by=("dive",),
    identity=("id",), schemes={"dive": Shuffled("dive")}, default_schemes=("dive",),
    metrics=Metrics(
        primary="error_m",
        terms=lambda truth, guess: {"error": abs(truth["depth"] - guess["depth"])},
        scores=lambda sums: {"error_m": sums["error"] / sums["rows"]},
    ),
    models={"mean": Recipe("sonar:Mean")}, recommended_model="mean", build_demo=build_demo,
)
"""


def test_a_source_from_an_entry_point():
    Path("sonar.py").write_text(SOURCE)
    Path("sonar-1.dist-info").mkdir()
    Path("sonar-1.dist-info/METADATA").write_text("Name: sonar\nVersion: 1\n")
    Path("sonar-1.dist-info/entry_points.txt").write_text("[berthdata.sources]\nsonar = sonar:TASK\n")

    def run(*arguments):
        return subprocess.check_output([*COMMAND, *arguments], env=os.environ | {"PYTHONPATH": "."}, text=True)

    assert run("demo", "sonar", "--out", "demo").split()[-2:] == ["error_m", "1.500"]
    assert run("verify", "demo/sonar/data").startswith("OK")
