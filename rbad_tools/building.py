"""`berthdata build rbad`: raw recordings and labelled CSVs to tables and the default split."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pyarrow as pa

from berthdata.arrays import TIME
from berthdata.building import Build, build_data_set
from berthdata.errors import InputError
from berthdata.inputs import InputFile, Inputs, find_files, input_paths
from berthdata.simulation import SIMULATED_LICENCE, is_simulated
from berthdata.store.fingerprints import digest, file_md5
from berthdata.store.folder import Store, StrPath, locate
from berthdata.store.manifest import Step
from berthdata.tabular.times import DateOrder, zone_named
from berthdata.text import some
from rbad_tools import published
from rbad_tools.assembly.curated import add_raw, video_location
from rbad_tools.assembly.labels import add_labelled
from rbad_tools.assembly.linking import RawRecording
from rbad_tools.assembly.marked import add_marked
from rbad_tools.assembly.origins import RecordingFile, find_recordings
from rbad_tools.assembly.raw import Curation
from rbad_tools.assembly.survey import Survey
from rbad_tools.captures.config import RadarConfig
from rbad_tools.curation.stages import StageTable
from rbad_tools.curation.visits import read_visits
from rbad_tools.marks.journal import all_marks
from rbad_tools.settings import RadarSettings
from rbad_tools.task import TASK

_HOW_TO_GET = "Run `berthdata download rbad` with the same --out, or name the recordings or their folder."
_RECORDINGS = pa.schema(
    [
        *((name, pa.string()) for name in ("recording", "port")),
        ("attempt", pa.int64()),
        ("stage", pa.string()),
        ("start", TIME),
        ("period_ms", pa.float64()),
        *((name, pa.int64()) for name in ("frames", "detections", "clusters", "tracks")),
        ("video", pa.string()),
        *((name, pa.int64()) for name in ("video_frames", "video_height", "video_width")),
        *((name, pa.int64()) for name in ("labelled_clusters", "dock_clusters", "labelled_points")),
        ("raw_recording", pa.string()),
        ("labels_are_marks", pa.bool_()),
    ]
)


def build(
    inputs: Inputs = None,
    out: StrPath = "rbad",
    *,
    stages: StrPath | None = None,
    gps: StrPath | None = None,
    geofences: StrPath | None = None,
    cfg: StrPath | None = None,
    timezone: str = "UTC",
    date_order: DateOrder | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    **thresholds: Any,
) -> Store:
    """Build a data set from labelled CSVs, raw CSVs with their videos, logged recordings and TI captures.

    What was marked in `berthdata view`, under `out/labels`, is applied.

    Args:
        inputs: Files, folders and zips; by default `out/raw`, where `download` puts them.
        stages: A table of `recording, stage, start, end`.
        gps: A table of `time, lat, lon`, which with `geofences` names each recording's port and attempt.
        geofences: A table of `port, lat, lon, radius` in metres.
        cfg: The `.cfg` of every capture; by default each takes the one beside it.
        timezone: That of the start times in folder names.
        date_order: For dates such as 01/06/2024 in `stages` or `gps`, where the file does not settle it.
        scheduler: The address of a Dask scheduler, whose workers then read the recordings.
        thresholds: Any field of `RadarSettings`.
    """
    root, settings = locate(out), RadarSettings(**thresholds)
    if (gps is None) != (geofences is None):
        raise InputError("A GPS log and geofences work only together. Give both --gps and --geofences.")
    named = {"stages": stages, "gps": gps, "geofences": geofences, "cfg": cfg}
    aids = {name: Path(path).expanduser() for name, path in named.items() if path is not None}
    visits, gps_step = read_visits(gps, geofences, date_order) if gps and geofences else (None, None)
    config = InputFile(aids["cfg"]) if cfg else None
    if config:
        RadarConfig.read(config)
    marks = all_marks(root)
    starts = {own.raw_recording: own.stages for own in marks.values() if own.stages}
    curation = Curation(settings, config, StageTable.read(stages, date_order) if stages else None, visits, starts)
    paths = input_paths(inputs, root, _HOW_TO_GET)
    survey = Survey.of(paths, zone_named(timezone), jobs, leaving=aids.values())
    if not survey.labelled and not survey.sources:
        raise InputError(
            f"There is no recording in {some(paths)}: no labelled CSV (Frame_ID, Tracking_ID, Points, Dock_Label), "
            f"raw CSV (Frame Number, POSIX Timestamp and a column per radar) or .bin or .dat capture. {_HOW_TO_GET}"
        )
    files = [*(entry.file for entry in survey.labelled), *(file for source in survey.sources for file in source.files)]
    simulated = [is_simulated(file) for file in files]
    recorded = asdict(settings) | {"timezone": timezone, "date_order": date_order}

    def write_tables(build: Build) -> None:
        manifest = build.manifest
        manifest.steps = [gps_step] if gps_step else []
        key = [recorded, {name: build.inputs[path] for name, path in aids.items()}]
        raws = add_raw(build, root, survey.sources, curation, key) if survey.sources else []
        labelled = add_labelled(build, survey.labelled, raws, marks, settings)
        from_files = [entry.recording.name for entry in labelled]
        marked = add_marked(build, raws, marks, from_files, settings.mrs_frames)
        if not raws and not labelled:
            reasons = [f"{name}: {why}" for name, why in manifest.excluded.items()]
            raise InputError("\n  ".join(["No recording could be read, so nothing was written.", *reasons[:20]]))
        build.add_table("recordings", _recordings(raws, labelled, marked))
        found = len(survey.labelled) + len(survey.sources)
        used = len(labelled) + len({id(raw.piece) for raw in raws})
        unused = {"not a recording": len(survey.skipped), "excluded": found - used}
        manifest.steps.insert(0, Step.counted("find recordings", found + len(survey.skipped), used, unused))
        if survey.skipped:
            manifest.notes.insert(0, f"Skipped, since they are no recordings: {some(survey.skipped)}.")
        manifest.details["official"] = official = bool(labelled) and _is_official(build, list(labelled))
        if marked or manifest.details.get("relabelled_rows"):
            manifest.details["official"] = False
        manifest.simulated, manifest.citation = any(simulated), published.CITATION
        own = f"That of the input files. R-BAD's own are under {published.LICENCE}"
        manifest.licence = published.LICENCE if official and not raws else SIMULATED_LICENCE if all(simulated) else own

    return build_data_set(
        TASK,
        root,
        write_tables,
        inputs=[*(file.path for file in files), *survey.labelled_paths, *aids.values()],
        settings=recorded
        | {name: path.name for name, path in aids.items()}
        | ({"marks": digest([[name, own.digest] for name, own in marks.items()])} if marks else {}),
        context=[survey.skipped, simulated, _layout(survey, root)],
        jobs=jobs,
        scheduler=scheduler,
    )


def _layout(survey: Survey, root: Path) -> list[Any]:
    """What the inputs' names and places say."""
    return [
        *([asdict(entry.recording), entry.content] for entry in survey.labelled),
        *(
            [asdict(source.recording), source.video and video_location(source.video, root), source.video_start_ns]
            + [[file.location.parts[-2:], file.size] for file in [*source.files, *source.spare_videos]]
            for source in survey.sources
        ),
    ]


def _recordings(
    raws: Sequence[RawRecording], labelled: dict[RecordingFile, dict[str, Any]], marked: dict[str, dict[str, Any]]
) -> pa.Table:
    rows = {raw.row["recording"]: raw.row | marked.get(raw.row["recording"], {}) for raw in raws}
    # With no GPS log and no number in its name, a recording's attempt is its place in time.
    attempts: Counter[tuple[str, str]] = Counter()
    for row in sorted(rows.values(), key=lambda row: (row["start"], row["recording"])):
        if row["attempt"] is None:
            attempts[row["port"], row["stage"]] += 1
            row["attempt"] = attempts[row["port"], row["stage"]]
    for entry, summary in labelled.items():
        name, port, stage = entry.recording.name, entry.recording.port, entry.recording.stage
        own = {"recording": name, "port": port, "stage": stage, "attempt": entry.recording.attempt}
        rows[name] = own | rows.get(name, {}) | summary
    return pa.Table.from_pylist([rows[name] for name in sorted(rows)], _RECORDINGS)


def _is_official(build: Build, entries: list[RecordingFile]) -> bool:
    """Whether the labelled recordings are all from an input with the published checksum."""
    for path, record in build.inputs.items():
        is_small_zip = path.suffix.lower() == ".zip" and record["size"] < 10**8
        if is_small_zip and file_md5(path) == published.CHECKSUMS[published.LABELLED_ARCHIVE]:
            members = find_recordings(find_files([path], (".csv",)), build.jobs)
            return {member.content for member in members} >= {entry.content for entry in entries}
    return False
