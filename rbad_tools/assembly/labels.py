"""Labelled files to the table `labelled`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from berthdata.archives import DamagedArchiveError
from berthdata.arrays import as_numpy, with_columns
from berthdata.building import Build
from berthdata.errors import InputError
from berthdata.store.manifest import Step, sum_steps
from berthdata.store.tables import write_parquet
from berthdata.text import count, some
from rbad_tools.assembly.linking import RawRecording, candidates_for, link
from rbad_tools.assembly.origins import RecordingFile, refuse_namesakes
from rbad_tools.assembly.summaries import add_tracking_quality
from rbad_tools.labelled import parse_labelled
from rbad_tools.marks.journal import UNMARKED, Marks
from rbad_tools.marks.matching import MarkedPoints
from rbad_tools.published import FRAMES_PER_SECOND
from rbad_tools.settings import RadarSettings

_Job = tuple[RecordingFile, Marks, list[RawRecording], bool]


def add_labelled(
    build: Build,
    entries: Sequence[RecordingFile],
    raws: Sequence[RawRecording],
    marks: Mapping[str, Marks],
    settings: RadarSettings,
) -> dict[RecordingFile, dict[str, Any]]:
    """Returns, for each file that could be used, its columns of the table `recordings`."""
    jobs: list[_Job] = [
        (entry, marks.get(entry.recording.name, Marks()), *candidates_for(entry.recording, raws)) for entry in entries
    ]
    pieces = build.pieces(partial(_write, settings=settings), jobs, partial(_key, settings=settings), "Reading labels")
    manifest, used = build.manifest, {}
    for entry, piece in zip(entries, pieces, strict=True):
        if piece.files:
            manifest.add_problems(entry.file.location.name, piece.report["problems"])
            used[entry] = piece
        else:
            manifest.excluded[entry.file.location.name] = "; ".join(piece.report["problems"]).rstrip(".") + "."
    refuse_namesakes(list(used))
    for piece in used.values():
        build.add_piece("labelled", piece)
    manifest.steps += sum_steps(Step(**piece.report["step"]) for piece in pieces if "step" in piece.report)
    if used:
        reports = {entry: piece.report for entry, piece in used.items()}
        flagged: Counter[str] = Counter()
        for report in reports.values():
            flagged.update(report["flagged"])
        manifest.details |= flagged
        manifest.notes[:0] = [*_flag_notes(flagged), *(_link_notes(reports) if raws else [])]
        add_tracking_quality(manifest, [(entry.recording.port, report) for entry, report in reports.items()])
    return {entry: piece.report["summary"] for entry, piece in used.items()}


def _key(job: _Job, settings: RadarSettings) -> list[Any]:
    entry, marks, candidates, by_name = job
    raws = [[raw.row["recording"], raw.piece.files, asdict(settings)] for raw in candidates]
    return [asdict(entry.recording), entry.content, marks.digest, raws, by_name]


def _write(job: _Job, folder: Path, settings: RadarSettings) -> dict[str, Any]:
    entry, marks, candidates, by_name = job
    try:
        parsed = parse_labelled(entry.file, entry.recording)
    except DamagedArchiveError:
        raise  # a download to repeat, and no reason to score on fewer recordings
    except InputError as error:
        return {"problems": [str(error).replace(str(entry.file), "It")]}
    report = {"step": asdict(parsed.step), "flagged": parsed.flagged, "problems": parsed.problems}
    if not parsed.table.num_rows:
        return report | {"problems": parsed.problems or ["It has a header and no rows"]}
    labels = in_file = as_numpy(parsed.table["label"])
    if marks.tracks:
        marked = MarkedPoints(parsed.table, FRAMES_PER_SECOND).labels(marks.tracks)[0]
        labels = np.where(marked == UNMARKED, in_file, marked)
        parsed.flagged["relabelled_rows"] = int((labels != in_file).sum())
    table, links = link(with_columns(parsed.table, {"label": labels}), candidates, by_name, settings)
    write_parquet(table.append_column("file_label", pa.array(in_file)), folder / "labelled.parquet")
    return report | links | {"summary": label_summary(table, links["raw_recording"])}


def label_summary(table: pa.Table, raw_recording: str | None) -> dict[str, Any]:
    """One recording's columns of the table `recordings`."""
    return {
        "labelled_clusters": table.num_rows,
        "dock_clusters": pc.sum(table["label"]).as_py(),
        "labelled_points": pc.sum(table["num_points"]).as_py(),
        "raw_recording": raw_recording,
    }


def _flag_notes(flagged: Counter[str]) -> list[str]:
    notes = []
    if flagged["duplicate_rows"]:
        notes.append(
            f"{count(flagged['duplicate_rows'], 'row')} are clusters that appear more than once in their frame, "
            f"{flagged['duplicate_rows_with_conflicting_labels']:,} of them with conflicting labels. "
            "All are kept, and flagged in the column `duplicate`."
        )
    if changed := flagged["relabelled_rows"]:
        notes.append(f"Your marks change the label of {count(changed, 'cluster')}; `file_label` has the files' own.")
    if wrong := flagged["rows_with_wrong_num_points"]:
        notes.append(f"In {count(wrong, 'row')} Num_Points disagrees with Points; the points were counted.")
    if computed := flagged["rows_with_computed_centroid"]:
        notes.append(f"In {count(computed, 'row')} X, Y or Z is missing; the mean of the points stands in.")
    return notes


def _link_notes(reports: dict[RecordingFile, dict[str, Any]]) -> list[str]:
    linked = {entry.recording.name: report for entry, report in reports.items() if report["raw_recording"]}
    clusters = sum(report["linked"] for report in linked.values())
    notes = [
        f"{len(linked):,} of {count(len(reports), 'labelled recording')} have their raw recording here, "
        f"and {count(clusters, 'cluster')} are linked to its frames."
    ]
    if doubtful := [name for name, report in linked.items() if not report["points_found"]]:
        notes.append(f"Linked by name alone, since the labelled points are not in the raw frames: {some(doubtful)}.")
    return notes
