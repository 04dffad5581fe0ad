"""One sequence to one report of tracks, distances and closing speeds."""

import math
from collections import deque
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from berthdata.arrays import as_numpy
from rbad_tools.curation.frames import Detections, Frames, RadarPart
from rbad_tools.curation.sequences import Pipeline, Result
from rbad_tools.features import as_samples
from rbad_tools.settings import RadarSettings

if TYPE_CHECKING:
    from berthdata.models.runs import TrainedModel

_EPOCH = datetime.fromtimestamp(0, UTC)


class Aid:
    def __init__(self, settings: RadarSettings, model: "TrainedModel | None" = None) -> None:
        self._settings, self._model = settings, model
        self._pipeline: Pipeline | None = None
        # Features look back to a track's previous cluster.
        self._recent: deque[pa.Table] = deque(maxlen=settings.max_missed + 2)
        self._samples: list[pa.Table] = []

    def warm_up(self) -> None:
        """Load the compiled loops and the model now, and not while the first frames wait."""
        size = min(self._settings.min_points, 1000)
        zero, point = np.zeros(1, np.int64), [0, (self._settings.min_range_m + self._settings.max_range_m) / 2, 0, 0, 1]
        part = RadarPart("", zero, zero, zero + size, np.tile(point, (size, 1)))
        Aid(self._settings, self._model).report(Frames(zero, zero, Detections.merged([part]), 10**7))

    def report(self, frames: Frames, is_last: bool = False) -> dict[str, Any]:
        """`frames` are one MRS, later than the one before."""
        self._pipeline = self._pipeline or Pipeline(self._settings, frames.period_ns)
        result = self._pipeline.advance(frames, is_last)
        tracked, clusters, length = result.tracked, result.clusters, self._settings.mrs_frames
        columns = tracked.track, clusters.centroids, np.diff(clusters.offsets), tracked.distance, tracked.closing_speed
        tracks = [
            {
                "track": track,
                **{"x": x, "y": y, "z": z},
                "num_points": size,
                "distance": distance,
                "closing_speed": None if math.isnan(closing) else closing,
            }
            for track, (x, y, z), size, distance, closing in zip(*(column.tolist() for column in columns), strict=True)
        ]
        last = int(frames.frame[-1])
        report: dict[str, Any] = {
            "frame": last if is_last else (last // length + 1) * length - 1,
            "time": (_EPOCH + timedelta(microseconds=int(frames.time[-1]))).isoformat(timespec="milliseconds"),
            "detections": len(result.detections.frame),
            "tracks": tracks,
        }
        if self._model:
            for track, row in zip(tracks, self._classify(self._model, result, frames) if tracks else [], strict=True):
                track |= {"dock": bool(row["label"]), "score": row.get("score")}
            # The nearest is the one that the ship would touch first.
            report["dock"] = min((t for t in tracks if t["dock"]), key=lambda t: t["distance"], default=None)
        return report

    def _classify(self, model: "TrainedModel", result: Result, frames: Frames) -> list[dict[str, Any]]:
        self._recent.append(latest := result.table("live", "live"))
        history = pa.concat_tables(self._recent).combine_chunks()
        history = history.filter(pc.is_in(history["track"], latest["track"]))
        fresh = as_samples(history, 1e9 / frames.period_ns).slice(history.num_rows - latest.num_rows)
        if lookback := getattr(model.model, "lookback", 0):
            reach = lookback * (self._settings.max_missed + 1) * self._settings.mrs_frames
            fresh = pa.concat_tables([*self._samples, fresh]).combine_chunks()
            self._samples = [fresh.slice(np.searchsorted(as_numpy(fresh["frame"]), frames.frame[0] - reach))]
        rows: list[dict[str, Any]] = model.predict(fresh).slice(fresh.num_rows - latest.num_rows).to_pylist()
        return rows
