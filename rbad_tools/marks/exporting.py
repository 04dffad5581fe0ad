"""`berthdata export labels`: labels as they stand now, in R-BAD's own CSV format."""

from pathlib import Path

import numpy as np

from berthdata.arrays import as_matrix, as_numpy, ragged_arrays
from berthdata.errors import InputError
from berthdata.simulation import SIMULATED_MARKER
from berthdata.store.folder import StrPath, info, own_files
from berthdata.text import slug
from rbad_tools.labelled import write_labelled
from rbad_tools.marks.journal import UNMARKED, all_marks
from rbad_tools.published import LABELLED_FOLDER
from rbad_tools.review.scene import Scene, scene_rows

_RECEIPT = "exported-labels.json"


def export_labels(root: StrPath, out: StrPath) -> list[Path]:
    """Write a CSV for each recording with labels: the published ones, with your marks over them. No build is needed."""
    store, folder = info(root), Path(out).expanduser()
    if store.manifest.source != "rbad" or store.manifest.kit:
        raise InputError(f"{store.root} has no radar recordings. Give a built rbad data set.")
    marked, files = all_marks(store.root), []
    with own_files(folder, _RECEIPT, [LABELLED_FOLDER]) as change:
        for name, row in scene_rows(store).items():
            if not row["has_labels"] and name not in marked:
                continue
            scene = Scene.of(store, row, with_detections=False)
            if not len(rows := np.flatnonzero((labels := scene.labels()) != UNMARKED)):
                continue
            stage, clusters = row["stage"] or "arrival", scene.clusters.take(rows)
            stem = name if stage == "arrival" else name.removesuffix(f"_{slug(stage)}")
            files.append(f"{LABELLED_FOLDER}/{stage.title()}/{row['port']}/log_{stem}_labeled.csv")
            points, offsets = ragged_arrays(clusters["points"])
            columns = as_numpy(clusters["frame"]), as_numpy(clusters["track"]), as_matrix(clusters, "xyz", float)
            own = zip(*columns, np.split(points, offsets[1:-1]), labels[rows], strict=True)
            write_labelled(change.path(files[-1]), own, 1000 / scene.period_ms)
        if not files:
            raise InputError(f"{store.root} has no labels. Mark tracks with `berthdata view`.")
        if store.manifest.simulated:
            change.path(f"{LABELLED_FOLDER}/{SIMULATED_MARKER}").write_text("These clusters are simulated.\n")
    return [folder / file for file in files]
