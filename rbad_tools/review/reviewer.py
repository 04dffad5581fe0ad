"""Radar recordings for `berthdata view`."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from berthdata.arrays import Array, as_matrix, as_numpy, ragged_arrays, run_starts
from berthdata.errors import InputError
from berthdata.inputs import InputFile
from berthdata.review.base import Reviewer, rounded
from berthdata.store.folder import Store
from berthdata.store.tables import index_groups, load_table
from berthdata.tabular import Column, TableReader
from berthdata.text import clock_text, count
from rbad_tools.marks.journal import UNMARKED, add_change, undo_change
from rbad_tools.published import STAGES
from rbad_tools.review.scene import Scene, scene_rows


class RadarReviewer(Reviewer):
    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._rows = scene_rows(store)
        self._scene = lru_cache(2)(lambda name: Scene.of(store, self._rows[name]))
        self._predicted: pa.Table | None = None
        for table in {"labelled", "clusters", "frames", "detections"} & set(store.manifest.tables):
            index_groups(store, table, "recording")

    def groups(self) -> dict[str, str]:
        def note(row: dict[str, Any]) -> str:
            length = row["frames"] and clock_text(row["frames"] * row["period_ms"] / 1000)
            parts = row["stage"], length, row["video"] and "video", row["labelled_clusters"] and "labelled"
            return ", ".join(filter(None, parts))

        return {name: note(row) for name, row in self._rows.items()}

    def open(self, name: str) -> dict[str, Any]:
        scene = self._scene(name)
        centroids, stages = as_matrix(scene.clusters, "xyz", float), []
        if scene.frames:
            codes = as_numpy(pc.index_in(scene.frames["stage"], pa.array(STAGES)).fill_null(-1))
            stages = [
                [int(scene.frame[row]), scene.frames["stage"][row].as_py()] for row in np.flatnonzero(run_starts(codes))
            ]
        seen = centroids if len(centroids) else np.array([[0, 30, 0]])
        return {
            "first": scene.first,
            "last": scene.last,
            "lastFrame": scene.last_frame,
            "frames": scene.sequence_frames,
            "seconds": scene.sequence_frames * scene.period_ms / 1000,
            "radars": scene.radars,
            "hasImages": bool(scene.row["video"]),
            "bounds": rounded([np.minimum(seen.min(axis=0), 0) - 6, np.maximum(seen.max(axis=0), 0) + 6]),
            "sequence": scene.sequence.tolist(),
            "track": scene.clusters["track"].to_pylist(),
            "centroids": rounded(centroids),
            "published": scene.published.tolist(),
            "predicted": self._predictions(scene.clusters["id"]).tolist(),
            "stageNames": STAGES if scene.frames else [],
            "stages": stages,
            **self._marks(scene),
        }

    def step(self, name: str, index: int) -> dict[str, Any]:
        scene = self._scene(name)
        (points, radars), rows = scene.points(index), scene.rows_of(index)
        members, offsets = ragged_arrays(scene.clusters["points"][rows])
        boxes = [[own[:, :3].min(axis=0), own[:, :3].max(axis=0)] for own in np.split(members, offsets[1:])[:-1]]
        return {
            "points": rounded(points[:, :3]),
            "radars": radars.tolist(),
            "firstRow": rows.start,
            "boxes": rounded(boxes),
        }

    def image(self, name: str, index: int) -> Array | None:
        return self._scene(name).image(index)

    def change(self, name: str, change: dict[str, Any]) -> dict[str, Any]:
        scene, root = self._scene(name), self.store.root
        if change.get("undo"):
            undo_change(root, name)
        elif "tracks" in change:
            chosen = np.isin(as_numpy(scene.clusters["track"]), [int(track) for track in change["tracks"]])
            if not chosen.any() or change["label"] not in (UNMARKED, 0, 1):
                raise InputError(f"{name} has no such track, or there is no such label.")
            add_change(root, name, scene.marked_points.mark(chosen, int(change["label"])).to_dict())
        else:
            if (
                not scene.frames
                or change["stage"] not in (*STAGES, None)
                or not 0 <= change["frame"] <= scene.last_frame
            ):
                raise InputError(f"{name} has no such raw frame, or there is no such stage.")
            # Stages belong to the raw frames.
            add_change(
                root,
                name,
                {"raw_recording": scene.row["raw_recording"], "frame": int(change["frame"]), "stage": change["stage"]},
            )
        return self._marks(scene)

    def load_submission(self, path: Path) -> list[dict[str, Any]]:
        """Any of the data set's clusters may be in it. A track's wrong sequences in a row are one mistake."""
        reader = TableReader(InputFile(path), [Column("id", "text"), Column("label", "integer")])
        given, tables = reader.read(), self.store.manifest.tables
        if problems := reader.problems() or ["a label is not 0 or 1"] * (
            not set(given["label"].unique().to_pylist()) <= {0, 1}
        ):
            raise InputError(f"{path.name}: {'; '.join(problems)}.")
        known = [
            load_table(self.store.root, table, ["id"])["id"] for table in ("labelled", "clusters") if table in tables
        ]
        if not any(pc.any(pc.is_in(ids, given["id"].combine_chunks())).as_py() for ids in known):
            raise InputError(f"{path.name} has none of this data set's ids. Give a submission that was made for it.")
        self._predicted = given
        if "labelled" not in tables:
            return []
        truth = load_table(self.store.root, "labelled", ["id", "recording", "track", "frame", "label"])
        wrong = truth.filter(self._predictions(truth["id"]) == 1 - as_numpy(truth["label"]))
        mistakes: list[dict[str, Any]] = []
        for row in wrong.sort_by([(name, "ascending") for name in ("recording", "track", "frame")]).to_pylist():
            index, key = (
                row["frame"] // Scene.frames_of(self.store, self._rows[row["recording"]]),
                (row["recording"], row["track"]),
            )
            if not mistakes or (mistakes[-1]["name"], mistakes[-1]["track"]) != key or index > mistakes[-1]["last"] + 1:
                mistakes.append({"name": key[0], "track": key[1], "index": index})
            kind = "missed dock" if row["label"] else "false dock"
            mistakes[-1] |= {"last": index, "note": f"{kind}, {count(index - mistakes[-1]['index'] + 1, 'sequence')}"}
        return sorted(mistakes, key=lambda mistake: (mistake["name"], mistake["index"]))

    def _predictions(self, ids: pa.ChunkedArray) -> Array:
        if self._predicted is None:
            return np.full(len(ids), UNMARKED)
        places = pc.index_in(ids, self._predicted["id"].combine_chunks())
        return as_numpy(self._predicted["label"].take(places).fill_null(UNMARKED))

    def _marks(self, scene: Scene) -> dict[str, Any]:
        marks = scene.marks()
        return {"marked": scene.marked(marks).tolist(), "starts": marks.stages, "changes": marks.changes}
