"""One raw recording to its parts of the tables `frames`, `detections` and `clusters`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from berthdata.arrays import Array, text_column, time_column
from berthdata.errors import InputError
from berthdata.inputs import InputFile
from berthdata.store.cache import Piece
from berthdata.store.manifest import Step
from berthdata.store.tables import write_parquet
from berthdata.text import slug
from rbad_tools.curation.frames import Frames
from rbad_tools.curation.sequences import Pipeline
from rbad_tools.curation.stages import NO_STAGE, StageTable
from rbad_tools.curation.visits import Visit
from rbad_tools.features import with_features
from rbad_tools.findings import Finding
from rbad_tools.naming import Recording
from rbad_tools.published import STAGES
from rbad_tools.recordings.loading import load
from rbad_tools.recordings.sources import Source
from rbad_tools.recordings.videos import stored_index
from rbad_tools.settings import RadarSettings
from rbad_tools.video.containers import VideoIndex

TABLES = ("frames", "detections", "clusters")


@dataclass(frozen=True)
class Curation:
    """Everything but the recording that the result depends on."""

    settings: RadarSettings
    cfg: InputFile | None = None
    stages: StageTable | None = None
    visits: list[Visit] | None = None
    #: By recording, the frames at which the user marked the start of a stage.
    starts: Mapping[str, Sequence[tuple[int, str]]] = field(default_factory=dict)

    def write(self, job: tuple[Source, Piece | None], folder: Path) -> dict[str, Any]:
        tables, report = self.curate(*job)
        for name, table in tables.items():
            write_parquet(table, folder / f"{name}.parquet")
        return report

    def curate(self, source: Source, video: Piece | None) -> tuple[dict[str, pa.Table], dict[str, Any]]:
        """A recording that cannot be used gives no tables, and a report that says why."""
        try:
            loaded = load(source, video, self.settings, self.cfg)
        except (InputError, PermissionError) as error:
            reason = str(error)
            for file in source.radar_files:  # the report must not depend on where the inputs lie
                reason = reason.replace(str(file), file.location.name)
            return {}, {"recordings": [], "steps": [], "findings": [asdict(Finding("recording", "excluded", reason))]}
        whole, findings, steps = loaded.frames, loaded.findings, loaded.steps
        index = stored_index(video.folder) if video else None
        size = sum(file.size for file in [*source.radar_files, *filter(None, [source.video])])
        tables, rows = [], []
        for recording, attempt, frames in self._by_visit(source.recording, whole, findings):
            intervals = self.stages.of([recording.name, recording.stem, source.recording.name]) if self.stages else []
            stage = np.full(len(frames.frame), STAGES.index(recording.stage) if recording.stage else NO_STAGE)
            if self.stages and intervals:
                stage = self.stages.codes(intervals, frames.time, whole.time[0], whole.time[-1])
            for frame, name in self.starts.get(recording.name, ()):
                stage[frames.frame >= frame] = STAGES.index(name)
            if intervals and (outside := int((stage == NO_STAGE).sum())):
                findings.append(Finding("frames", "noted", "kept with no stage", outside))
            video_frame = loaded.video_frame[np.searchsorted(whole.frame, frames.frame)]
            parts, row, step = self._tables(recording, frames, stage, video_frame, index)
            row |= {"attempt": attempt, "bytes": size * len(frames.frame) // len(whole.frame)}
            rows.append(row | {"stage_rows": [interval.row for interval in intervals]})
            tables.append(parts)
            steps.append(step)
        report = {"recordings": rows, "steps": list(map(asdict, steps)), "findings": list(map(asdict, findings))}
        return {name: pa.concat_tables([parts[name] for parts in tables]) for name in TABLES}, report

    def _by_visit(
        self, recording: Recording, frames: Frames, findings: list[Finding]
    ) -> Iterator[tuple[Recording, int | None, Frames]]:
        """A recording that spans several visits is cut between them, or its ports would leak into each other."""
        visits = [
            visit for visit in self.visits or [] if visit.start <= frames.time[-1] and frames.time[0] <= visit.end
        ]
        if not visits:
            if self.visits is not None:
                reason = "the GPS log puts it in no geofence, so its folder names the port; check --timezone"
                findings.append(Finding("recording", "noted", reason))
            yield recording, recording.attempt, frames
            return
        rows = np.searchsorted(frames.time, [(before.end + after.start) // 2 for before, after in pairwise(visits)])
        cuts = (
            frames.frame[np.minimum(rows, len(frames.frame) - 1)] // self.settings.mrs_frames * self.settings.mrs_frames
        )
        for visit, (first, end) in zip(visits, pairwise([0, *cuts, frames.frame[-1] + 1]), strict=True):
            part = frames.between(first, end) if len(visits) > 1 else frames
            if len(visits) == 1 and recording.attempt and recording.port == visit.port:
                yield recording, recording.attempt, part
            elif len(part.frame):
                stem = f"{slug(visit.port)}_{visit.attempt}_{recording.stem}"
                yield (
                    replace(Recording.named(stem, visit.port, recording.stage), stem=recording.stem),
                    visit.attempt,
                    part,
                )

    def _tables(
        self, recording: Recording, frames: Frames, stage: Array, video_frame: Array, video: VideoIndex | None
    ) -> tuple[dict[str, pa.Table], dict[str, Any], Step]:
        result = Pipeline(self.settings, frames.period_ns).advance(frames)
        detections, no_video = result.detections, video_frame < 0

        def name_column(rows: int) -> pa.Array:
            return text_column(np.zeros(rows, np.int32), [recording.name])

        frame_table = pa.table(
            {
                "recording": name_column(len(frames.frame)),
                "frame": frames.frame,
                "time": time_column(frames.time),
                "stage": text_column(stage, STAGES),
                "num_points": np.diff(np.searchsorted(detections.frame, frames.frame, side="right"), prepend=0),
                "video_frame": pa.array(video_frame, mask=no_video),
                "video_pts": pa.array(video.pts[video_frame] if video else video_frame, mask=no_video),
            }
        )
        clusters = result.table(recording.name, recording.port)
        for name in ("time", "stage", "video_frame"):
            column = frame_table[name].take(result.last_row)
            clusters = clusters.append_column(name, column.cast(pa.string()) if name == "stage" else column)
        tables = {
            "frames": frame_table,
            "detections": pa.table({"recording": name_column(len(detections.frame)), **detections.columns()}),
            "clusters": with_features(clusters, 1e9 / frames.period_ns),
        }
        stages = dict(
            zip([*STAGES, ""], np.bincount(stage % (len(STAGES) + 1), minlength=len(STAGES) + 1).tolist(), strict=True)
        )
        stages = {name: total for name, total in stages.items() if total}
        per_radar = np.bincount(detections.radar, minlength=len(detections.radars)).tolist()
        row = {
            "recording": recording.name,
            "port": recording.port,
            "stage": next(iter(stages)) or None if len(stages) == 1 else None,
            "start": int(frames.time[0]),
            "frames": len(frames.frame),
            "period_ms": frames.period_ns / 1e6,
            "detections": len(detections.frame),
            "clusters": clusters.num_rows,
            "tracks": int(result.tracked.track.max(initial=0)),
            "video_frames": int((~no_video).sum()),
            "video_height": video.height if video else None,
            "video_width": video.width if video else None,
            "stem": recording.stem,
            "frames_by_stage": stages,
            "points_by_radar": dict(zip(detections.radars, per_radar, strict=True)),
        }
        step = Step.counted("filter detections", len(frames.detections.frame), len(detections.frame), result.dropped)
        return tables, row, step
