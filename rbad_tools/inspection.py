"""Reading and inspecting raw recordings without building a data set."""

from collections import defaultdict
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa

from berthdata.arrays import time_column
from berthdata.errors import InputError
from berthdata.inputs import InputFile
from berthdata.parallel import map_jobs
from berthdata.store.cache import cached_piece
from berthdata.store.folder import MANIFEST, StrPath, info, locate
from berthdata.store.tables import load_table
from berthdata.tabular.times import zone_named
from berthdata.text import count, some
from rbad_tools.assembly.survey import Survey
from rbad_tools.findings import Finding
from rbad_tools.recordings.loading import load
from rbad_tools.recordings.sources import Loaded, Source
from rbad_tools.recordings.videos import prepare_video
from rbad_tools.settings import RadarSettings


@dataclass(frozen=True)
class Inspection:
    """The findings of each raw recording. Printing it gives the report."""

    recordings: dict[str, list[Finding]]

    def status(self, recording: str) -> str:
        findings = self.recordings[recording]
        if any((finding.part, finding.action) == ("recording", "excluded") for finding in findings):
            return "excluded"
        return "trimmed" if any(finding.action != "noted" for finding in findings) else "whole"

    def to_dict(self) -> dict[str, Any]:
        return {
            name: {"status": self.status(name), "findings": list(map(asdict, findings))}
            for name, findings in self.recordings.items()
        }

    def __str__(self) -> str:
        lines, by_status = [], defaultdict(list)
        for name, findings in self.recordings.items():
            by_status[self.status(name)].append(name)
            lines += [f"{name}: {self.status(name)}", *(f"  {finding}" for finding in findings)]
        totals = ", ".join(f"{len(by_status[status]):,} {status}" for status in ("whole", "trimmed", "excluded"))
        names = f" ({some(by_status['excluded'], shown=20)})" * bool(by_status["excluded"])
        return "\n".join([*lines, f"{count(len(self.recordings), 'raw recording')}: {totals}{names}."])


@dataclass(frozen=True)
class RawFrames:
    """A raw recording on one clock, trimmed to its valid frames and not yet filtered."""

    name: str
    #: `frame, time, video_frame`
    frames: pa.Table
    #: `frame, time, radar, x, y, z, velocity, snr`
    detections: pa.Table
    findings: list[Finding]


def inspect(path: StrPath, *, cfg: StrPath | None = None, timezone: str = "UTC", **thresholds: Any) -> Inspection:
    """What is trimmed or excluded, and why: in a built data set, or in any raw recordings at `path`."""
    if (locate(path) / MANIFEST).is_file():
        return _stored(path)
    settings = RadarSettings(**thresholds)

    def findings(source: Source) -> list[Finding]:
        try:
            return load_alone(source, settings, cfg).findings
        except InputError as error:
            return [Finding("recording", "excluded", str(error))]

    sources = sources_at(path, timezone)
    found = map_jobs(findings, sources, label="Inspecting")
    return Inspection({source.recording.name: own for source, own in zip(sources, found, strict=True)})


def read_recording(path: StrPath, *, cfg: StrPath | None = None, timezone: str = "UTC", **thresholds: Any) -> RawFrames:
    """A raw CSV, a logged recording's folder or a capture, inspected and with its radars and video aligned."""
    source = one_source_at(path, timezone)
    loaded = load_alone(source, RadarSettings(**thresholds), cfg)
    frames, columns = loaded.frames, loaded.frames.detections.columns()
    video_frame = pa.array(loaded.video_frame, mask=loaded.video_frame < 0)
    return RawFrames(
        source.recording.name,
        pa.table({"frame": frames.frame, "time": time_column(frames.time), "video_frame": video_frame}),
        pa.table(columns | {"radar": columns["radar"].cast(pa.string())}),
        loaded.findings,
    )


def sources_at(path: StrPath, timezone: str) -> list[Source]:
    sources = Survey.of([locate(path)], zone_named(timezone)).sources
    if not sources:
        raise InputError(f"There is no raw recording in {path}. Give a raw CSV, a logged folder or a capture.")
    return sources


def one_source_at(path: StrPath, timezone: str) -> Source:
    first, *others = sources_at(path, timezone)
    if others:
        names = some(source.recording.name for source in (first, *others))
        raise InputError(f"{path} holds several recordings: {names}. Give one of them.")
    return first


def load_alone(source: Source, settings: RadarSettings, cfg: StrPath | None, with_video: bool = True) -> Loaded:
    with TemporaryDirectory() as folder:
        video = None
        if source.video and with_video:
            video = cached_piece(Path(folder), "video", partial(prepare_video, source.video, fps=settings.video_fps))
        return load(source, video, settings, InputFile(Path(cfg).expanduser()) if cfg else None)


def _stored(root: StrPath) -> Inspection:
    if "inspection" not in info(root).manifest.tables:
        raise InputError(f"{root} was built from no raw radar recordings. `berthdata info` shows what it dropped.")
    recordings = load_table(root, "recordings", ["recording", "frames"]).drop_null()
    findings: dict[str, list[Finding]] = {name: [] for name in recordings["recording"].to_pylist()}
    for row in load_table(root, "inspection").to_pylist():
        findings.setdefault(row.pop("recording"), []).append(Finding(**row))
    return Inspection(dict(sorted(findings.items())))
