"""Raw recordings to the tables `frames`, `detections`, `clusters` and `inspection`, and their videos."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from berthdata.archives import list_members
from berthdata.building import Build
from berthdata.errors import InputError
from berthdata.inputs import InputFile
from berthdata.store.cache import Piece
from berthdata.store.manifest import Step, sum_steps
from berthdata.text import count, some
from rbad_tools.assembly import summaries
from rbad_tools.assembly.linking import RawRecording
from rbad_tools.assembly.raw import TABLES, Curation
from rbad_tools.curation.stages import StageTable
from rbad_tools.findings import FINDING_COLUMNS, Finding
from rbad_tools.recordings.sources import Source
from rbad_tools.recordings.videos import MP4, prepare_video


def add_raw(build: Build, root: Path, sources: Sequence[Source], curation: Curation, key: Any) -> list[RawRecording]:
    """`key` is JSON for all that `curation` depends on."""

    def content(file: InputFile) -> list[Any]:
        if file.member:  # so that an archive with one more recording is not read again in full
            entry = list_members(file.path)[file.member]
            return [file.location.name, entry.file_size, entry.CRC]
        return [file.location.name, build.inputs[file.path]]

    def source_key(job: tuple[Source, Piece | None]) -> list[Any]:
        source, video = job
        starts = [source.video_start_ns, *(radar.start_ns for radar in source.radars)]
        names = [[file.location.parent.name, file.location.name] for file in [*source.files, *source.spare_videos]]
        # A visit's name holds its source's stem.
        marked = {name: own for name, own in curation.starts.items() if source.recording.stem in name}
        return [
            key,
            marked,
            asdict(source.recording),
            list(map(content, source.files)),
            starts,
            names,
            video and video.report,
        ]

    fps, manifest = curation.settings.video_fps, build.manifest
    files = [source.video for source in sources if source.video and source.radar_files]
    prepared = build.pieces(partial(prepare_video, fps=fps), files, lambda file: [content(file), fps], "Indexing video")
    videos: dict[InputFile | None, Piece] = dict(zip(files, prepared, strict=True))
    pieces = build.pieces(
        curation.write, [(s, videos.get(s.video)) for s in sources], source_key, "Curating recordings"
    )

    raws, findings = [], {}
    for source, piece in zip(sources, pieces, strict=True):
        rows = piece.report["recordings"]
        name = rows[0]["recording"] if rows else source.recording.name
        findings[name] = [Finding(**finding) for finding in piece.report["findings"]]
        if not rows:
            manifest.excluded[name] = findings[name][0].reason
        video = _place_video(build, root, name, source, videos.get(source.video)) if rows else None
        raws += [RawRecording(row | {"video": video}, piece) for row in rows]
        for table in TABLES:
            build.add_piece(table, piece)
    recordings = [raw.row for raw in raws]
    if repeated := [name for name, n in Counter(row["recording"].casefold() for row in recordings).items() if n > 1]:
        raise InputError(f"Two recordings of one visit would both be named {repeated[0]}. Rename one of their folders.")
    manifest.steps += sum_steps(Step(**step) for piece in pieces for step in piece.report["steps"])
    rows = [{"recording": name, **asdict(finding)} for name, found in findings.items() for finding in found]
    build.add_table("inspection", pa.Table.from_pylist(rows, FINDING_COLUMNS))
    if recordings:
        summaries.add_volume(manifest, recordings)
        summaries.add_radar_shares(manifest, recordings)
        manifest.notes += _unused_stages(curation.stages, recordings) if curation.stages else []
    summaries.add_inspection(manifest, findings)
    return raws


def video_location(file: InputFile, root: Path) -> str:
    """Relative if it lies in the data set's folder, so that the two can move together."""
    path = Path(file.location)
    return path.relative_to(root.absolute()).as_posix() if path.is_relative_to(root.absolute()) else str(path)


def _place_video(build: Build, root: Path, name: str, source: Source, video: Piece | None) -> str | None:
    """An MP4 stays where it is, since R-BAD has 31 GB of them."""
    if source.video is None or video is None or video.report["fault"]:
        return None
    if MP4 not in video.files:
        return video_location(source.video, root)
    build.add_file(relative := f"media/{name}.mp4", video, MP4)
    return relative


def _unused_stages(stages: StageTable, recordings: Sequence[dict[str, Any]]) -> list[str]:
    used = {number for row in recordings for number in row["stage_rows"]}
    unused = [interval for interval in stages.intervals if interval.row not in used]
    names = some(dict.fromkeys(repr(interval.recording) for interval in unused))
    if unused and not used:
        have = some(row["recording"] for row in recordings)
        raise InputError(f"{stages.file} names {names}, but the recordings are {have}. Check its first column.")
    return [f"{count(len(unused), 'row')} of the stages name no recording that is here: {names}."] * bool(unused)
