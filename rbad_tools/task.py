"""The dock task, as the core sees it."""

from collections.abc import Callable
from pathlib import Path

import pyarrow as pa

from berthdata.splits.schemes import Fixed, LeaveOneOut, Scheme, Shuffled
from berthdata.task import Target, Task
from rbad_tools.metrics import METRICS
from rbad_tools.published import ARRIVALS, HELD_OUT, POINT_FIELDS, PORT_ALIASES


def _samples(load_table: Callable[[str], pa.Table]) -> pa.Table:
    from rbad_tools.features import cluster_features

    labelled = load_table("labelled")
    features = cluster_features(labelled).drop_columns("num_points")
    columns = dict(zip(labelled.column_names + features.column_names, labelled.columns + features.columns, strict=True))
    # Models compute in float32, and it halves what a Dataset has to load.
    columns["points"] = labelled["points"].cast(pa.list_(pa.list_(pa.float32(), len(POINT_FIELDS))))
    return pa.table(columns)


def _build_demo(raw: Path, out: Path) -> None:
    from rbad_tools import build, simulate

    build(simulate(raw, arrivals=2).archive, out)


_PUBLISHED: dict[str, Scheme] = {
    name: Fixed("port", tuple(port for port in ARRIVALS if port not in val + test), val, test)
    for name, (val, test) in HELD_OUT.items()
}

TASK = Task(
    source="rbad",
    samples=_samples,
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
