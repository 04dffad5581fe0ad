"""The fairway task, as the core sees it."""

from collections.abc import Callable
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from ais_fairway.columns import INPUTS, RANGES, TARGETS
from ais_fairway.kit import kit_rows
from ais_fairway.metrics import METRICS
from ais_fairway.models.zoo import MODELS, PAPER
from berthdata.splits.schemes import Chronological, RandomRows, Shuffled
from berthdata.task import Target, Task


def _samples(load_table: Callable[[str], pa.Table]) -> pa.Table:
    positions, voyages = load_table("positions"), load_table("voyages")
    voyage_of_point = pc.index_in(positions["voyage"], voyages["voyage"])
    return pa.table(
        {
            name: positions[name] if name in positions.column_names else voyages[name].take(voyage_of_point)
            for name in ("id", "voyage", "mmsi", *INPUTS, *TARGETS, "start")
        }
    )


def _build_demo(raw: Path, out: Path) -> None:
    from ais_fairway import build, simulate

    simulated = simulate(raw)
    build(simulated.positions, out, fairway=simulated.fairway)


TASK = Task(
    source="ais",
    description="Voyages between a fairway's edge and a stop, cut from AIS reports. Given a voyage's ends, the ship "
    "and the seconds since its start, predict its longitude, latitude, course (degrees) and speed (knots).",
    samples=_samples,
    by_parts=True,
    private=("start",),
    targets=(
        *(Target("lon", -180, 180), Target("lat", -90, 90), Target("cog", 0, 360), Target("sog", 0, 102.2)),
        *(Target(name, 0, 1e10, required=False) for name in RANGES),
    ),
    unit="voyage",
    report_by=("voyage", "mmsi"),
    identity=("voyage", "elapsed"),
    schemes={
        "voyage": Shuffled("voyage"),
        "vessel": Shuffled("mmsi", by_size=True),
        "time": Chronological("voyage", start="start"),
        "paper": RandomRows(),
    },
    default_schemes=("voyage",),
    metrics=METRICS,
    models=MODELS,
    paper=PAPER,
    kit_rows=kit_rows,
    kit_note="Every test voyage is asked at the same times. Predict them all; those after its end do not count.",
    plots="ais_fairway.plots:PLOTS",
    reviewer="ais_fairway.review:VoyageReviewer",
    recommended_model="similar-voyages",
    build_demo=_build_demo,
)
