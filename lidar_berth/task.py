"""The forecasting task, as the core sees it."""

from pathlib import Path

from berthdata.splits.schemes import RandomRows, Shuffled
from berthdata.task import Target, Task
from lidar_berth.metrics import METRICS
from lidar_berth.states import TARGETS
from lidar_berth.windows import cut_windows


def _build_demo(raw: Path, out: Path) -> None:
    from lidar_berth import build, simulate

    simulated = simulate(raw, berthings=5, seconds=300, frame_rate=0.25)
    build(simulated.clouds, out, site=simulated.site, weather=simulated.weather)


TASK = Task(
    source="lidar",
    samples=cut_windows,
    targets=tuple(Target(name, -1e10, 1e10) for name in TARGETS),
    step_mask="mask",
    scored_with=("is_first",),
    unit="berthing",
    report_by=("berthing", "ship"),
    # A berthing that is given twice, under two names, has one path.
    identity=("path_digest", "elapsed"),
    schemes={"berthing": Shuffled("berthing"), "ship": Shuffled("ship", by_size=True), "paper": RandomRows()},
    default_schemes=("berthing",),
    metrics=METRICS,
    models={
        "constant-velocity": "lidar_berth.baselines:ConstantVelocity",
        "standing-still": "lidar_berth.baselines:StandingStill",
    },
    recommended_model="constant-velocity",
    build_demo=_build_demo,
)
