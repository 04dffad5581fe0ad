"""The forecasting task, as the core sees it."""

from pathlib import Path

from berthdata.splits.schemes import RandomRows, Shuffled
from berthdata.task import Target, Task
from lidar_berth.kit import kit_images, kit_rows
from lidar_berth.metrics import METRICS
from lidar_berth.models.zoo import MODELS, PAPER
from lidar_berth.states import RANGES, TARGETS
from lidar_berth.windows import cut_windows


def _build_demo(raw: Path, out: Path) -> None:
    from lidar_berth import build, simulate

    simulated = simulate(raw, berthings=5, seconds=300, frame_rate=0.25)
    build(simulated.clouds, out, site=simulated.site, weather=simulated.weather)


TASK = Task(
    source="lidar",
    description="Ships' approaches to a berth, as bow, midships and stern in metres: x along the quay, y towards the "
    "water. From a few steps of history, predict these, the angle (degrees) and their speeds (m/s) at each later step.",
    samples=cut_windows,
    questions=lambda load_table, _: cut_windows(load_table, least_future=0),
    targets=(
        *(Target(name, -1e10, 1e10) for name in TARGETS),
        *(Target(name, 0, 1e10, required=False) for name in RANGES),
    ),
    step_mask="mask",
    scored_with=("is_first",),
    unit="berthing",
    report_by=("berthing", "ship"),
    # A berthing that is given twice, under two names, has one path.
    identity=("path_digest", "elapsed"),
    schemes={"berthing": Shuffled("berthing"), "ship": Shuffled("ship", by_size=True), "paper": RandomRows()},
    default_schemes=("berthing",),
    metrics=METRICS,
    models=MODELS,
    paper=PAPER,
    kit_rows=kit_rows,
    kit_files=kit_images,
    kit_note="Each test berthing has one window. Predict every step; those after its end do not count.",
    plots="lidar_berth.plots:PLOTS",
    reviewer="lidar_berth.review:BerthingReviewer",
    recommended_model="approach-ensemble",
    build_demo=_build_demo,
)
