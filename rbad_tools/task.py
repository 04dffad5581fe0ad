"""The dock task, as the core sees it."""

from collections.abc import Callable, Collection
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from berthdata.splits.schemes import Fixed, LeaveOneOut, Scheme, Shuffled
from berthdata.task import Target, Task
from rbad_tools.metrics import METRICS
from rbad_tools.models.zoo import MODELS, PAPER
from rbad_tools.published import ARRIVALS, HELD_OUT, PORT_ALIASES


def _samples(load_table: Callable[[str], pa.Table]) -> pa.Table:
    from rbad_tools.features import as_samples

    labelled = load_table("labelled")
    # Links come and go with the raw recordings, and must not change a split.
    links = [name for name in ("raw_recording", "time", "video_frame") if name in labelled.column_names]
    return as_samples(labelled.drop_columns(links))


def _questions(load_table: Callable[[str], pa.Table], tables: Collection[str]) -> pa.Table:
    """The labelled clusters, and the computed ones of every recording that has no labels."""
    from rbad_tools.features import with_model_points

    parts = [_samples(load_table)] if "labelled" in tables else []
    if "clusters" in tables:
        recordings, clusters = load_table("recordings"), load_table("clusters")
        labelled = recordings.filter(recordings["labelled_clusters"].is_valid())
        taken = pa.chunked_array([*labelled["recording"].chunks, *labelled["raw_recording"].chunks], pa.string())
        parts.append(with_model_points(clusters.filter(pc.invert(pc.is_in(clusters["recording"], taken)))))
    shared = [name for name in parts[0].column_names if name in parts[-1].column_names]
    return pa.concat_tables([part.select(shared) for part in parts], promote_options="permissive")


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
    questions=_questions,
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
    models=MODELS,
    paper=PAPER,
    recommended_model="track-boosting",
    build_demo=_build_demo,
)
