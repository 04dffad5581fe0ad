"""The dock task, as the core sees it."""

from collections.abc import Callable
from pathlib import Path

import pyarrow as pa

from berthdata.splits.schemes import Fixed, LeaveOneOut, Scheme, Shuffled
from berthdata.task import Target, Task
from rbad_tools.metrics import METRICS
from rbad_tools.published import ARRIVALS, HELD_OUT, PORT_ALIASES


def _samples(load_table: Callable[[str], pa.Table]) -> pa.Table:
    from rbad_tools.features import as_samples

    labelled = load_table("labelled")
    # Links come and go with the raw recordings, and must not change a split.
    links = [name for name in ("raw_recording", "time", "video_frame") if name in labelled.column_names]
    return as_samples(labelled.drop_columns(links))


def _build_demo(raw: Path, out: Path) -> None:
    from rbad_tools import build, simulate

    build(simulate(raw, arrivals=2, calls=0).archive, out)


_PUBLISHED: dict[str, Scheme] = {
    name: Fixed("port", tuple(port for port in ARRIVALS if port not in val + test), val, test)
    for name, (val, test) in HELD_OUT.items()
}

TASK = Task(
    source="rbad",
    samples=_samples,
    labelled_table="labelled",
    recordings_table="recordings",
    targets=(Target("label", 0, 1, whole=True), Target("score", 0, 1, required=False)),
    unit="recording",
    report_by=("port", "recording"),
    # All are functions of the points alone, so a cluster copied under another name still matches.
    identity=("num_points", "eigen_1", "compactness", "doppler_mean", "norm_snr_mean"),
    schemes={**_PUBLISHED, "ports": Shuffled("port", by_size=True), "loso": LeaveOneOut("port")},
    default_schemes=("split1", "ports"),
    group_aliases=PORT_ALIASES,
    metrics=METRICS,
    models={"random-forest": "rbad_tools.models:RandomForest"},
    recommended_model="random-forest",
    build_demo=_build_demo,
)
