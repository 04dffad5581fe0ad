"""The dock task, as the core sees it."""

from collections.abc import Callable, Collection
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from berthdata.arrays import as_numpy
from berthdata.splits.schemes import Fixed, LeaveOneOut, Scheme, Shuffled
from berthdata.task import Target, Task
from rbad_tools.metrics import METRICS
from rbad_tools.models.zoo import MODELS, PAPER
from rbad_tools.published import ARRIVALS, FRAMES_PER_SECOND, HELD_OUT, PORT_ALIASES


def _samples(load_table: Callable[[str], pa.Table]) -> pa.Table:
    from rbad_tools.features import as_samples

    labelled = load_table("labelled")
    # Links come and go with the raw recordings, and must not change a split.
    links = [name for name in ("raw_recording", "time", "video_frame", "file_label") if name in labelled.column_names]
    recordings, rate = load_table("recordings"), np.full(labelled.num_rows, float(FRAMES_PER_SECOND))
    if "labels_are_marks" in recordings.column_names:  # such a recording may have a frame rate of its own
        marked = recordings.filter(recordings["labels_are_marks"])
        period = marked["period_ms"].take(pc.index_in(labelled["recording"], marked["recording"].combine_chunks()))
        rate = 1000 / as_numpy(period.fill_null(1000 / FRAMES_PER_SECOND))
    return as_samples(labelled.drop_columns(links), rate)


def _questions(load_table: Callable[[str], pa.Table], tables: Collection[str]) -> pa.Table:
    """The labelled files' clusters, and the computed ones of every other recording."""
    from rbad_tools.features import with_model_points

    parts = [_samples(load_table)] if "labelled" in tables else []
    if "clusters" in tables:
        recordings, clusters = load_table("recordings"), load_table("clusters")
        labelled = recordings.filter(recordings["labelled_clusters"].is_valid())
        if "labels_are_marks" in labelled.column_names:
            labelled = labelled.filter(labelled["labels_are_marks"].is_null())
        taken = pa.chunked_array([*labelled["recording"].chunks, *labelled["raw_recording"].chunks], pa.string())
        parts = [part.filter(pc.is_in(part["recording"], labelled["recording"].combine_chunks())) for part in parts]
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
    description="Clusters of one second of a ship's mmWave radar detections, each point as x (up), y (along the "
    "boresight) and z (across) in metres, Doppler (m/s) and SNR (dB). Predict which clusters are the dock.",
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
    kit_note="A prediction may use earlier frames of its recording, but no later ones.",
    plots="rbad_tools.plots:PLOTS",
    reviewer="rbad_tools.review.reviewer:RadarReviewer",
    recommended_model="track-trees",
    build_demo=_build_demo,
)
