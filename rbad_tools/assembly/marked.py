"""The user's marks on raw recordings to the table `labelled`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from berthdata.building import Build
from berthdata.store.manifest import Step
from berthdata.store.tables import write_parquet
from berthdata.text import count, some
from rbad_tools.assembly.labels import label_summary
from rbad_tools.assembly.linking import RawRecording
from rbad_tools.marks.journal import FOLDER, UNMARKED, Marks
from rbad_tools.marks.matching import MarkedPoints

_COLUMNS = ["id", "port", "frame", "track", "x", "y", "z", "num_points", "points", "time", "video_frame"]


def add_marked(
    build: Build,
    raws: Sequence[RawRecording],
    marks: Mapping[str, Marks],
    from_files: Sequence[str],
    sequence_frames: int,
) -> dict[str, dict[str, Any]]:
    """Returns, for each recording that gets labels, its columns of the table `recordings`.

    Marks on the recordings `from_files` were laid over those files' labels already.
    """
    waiting = {name: own for name, own in marks.items() if own.tracks and name not in from_files}
    jobs = [(raw, waiting.pop(name)) for raw in raws if (name := raw.row["recording"]) in waiting]
    write = partial(_write, sequence_frames=sequence_frames)
    pieces = build.pieces(
        write, jobs, lambda job: [job[0].row["recording"], job[0].piece.key, job[1].digest], "Applying marks"
    )
    summaries, totals, unused = {}, Counter[str](), list(waiting)
    for (raw, _), piece in zip(jobs, pieces, strict=True):
        build.add_piece("labelled", piece)
        totals.update(piece.report["counts"])
        if piece.files:
            summaries[raw.row["recording"]] = piece.report["summary"]
        elif piece.report["has_labels"]:
            unused.append(raw.row["recording"])
    if jobs:
        unlabelled = {
            "not marked": totals["all"] - totals["kept"] - totals["unclear"],
            "only partly marked": totals["unclear"],
        }
        build.manifest.steps.append(
            Step.counted("label marked recordings' clusters", totals["all"], totals["kept"], unlabelled)
        )
    if unused:
        build.manifest.notes.append(
            f"The marks on {count(len(unused), 'recording')} label no cluster of this build: {some(unused)}. "
            f"They stay in {FOLDER}."
        )
    return summaries


def _write(job: tuple[RawRecording, Marks], folder: Path, sequence_frames: int) -> dict[str, Any]:
    raw, marks = job
    clusters = raw.read("clusters", _COLUMNS)
    labels, unclear = MarkedPoints(clusters, sequence_frames).labels(marks.tracks)
    kept = clusters.filter(labels != UNMARKED)
    columns = {name: kept[name] for name in ("id", "recording", *_COLUMNS[1:-2])}
    columns |= {"label": labels[labels != UNMARKED].astype(np.int64), "duplicate": np.zeros(len(kept), bool)}
    columns |= {"raw_recording": kept["recording"], "time": kept["time"], "video_frame": kept["video_frame"]}
    table = pa.table(columns | {"file_label": pa.nulls(len(kept), pa.int64())})
    if table.num_rows:
        write_parquet(table, folder / "labelled.parquet")
    return {
        "counts": {"all": clusters.num_rows, "kept": table.num_rows, "unclear": unclear},
        "summary": label_summary(table, raw.row["recording"]) | {"labels_are_marks": True},
        "has_labels": marks.tracks[-1].label != UNMARKED,
    }
