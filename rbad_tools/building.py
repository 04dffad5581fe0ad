"""`berthdata build rbad`: labelled CSVs to tables and the default split."""

from collections import Counter
from dataclasses import asdict
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from berthdata.building import Build, build_data_set
from berthdata.errors import InputError
from berthdata.inputs import Inputs, find_files, input_paths
from berthdata.simulation import SIMULATED_LICENCE
from berthdata.store.fingerprints import file_md5
from berthdata.store.folder import Store, StrPath, locate
from berthdata.store.manifest import Step, sum_steps
from berthdata.text import count, some
from rbad_tools import published
from rbad_tools.discovery import RecordingFile, find_recordings, is_labelled, refuse_namesakes
from rbad_tools.labelled import parse_labelled
from rbad_tools.task import TASK

_HOW_TO_GET = "Run `berthdata download rbad` with the same --out, or name the labelled archive or its folder."


def build(inputs: Inputs = None, out: StrPath = "rbad", *, jobs: int | None = None) -> Store:
    """Build a data set from labelled CSVs: R-BAD's archive, its unpacked folder, or files in that format.

    With no inputs it reads `out/raw`, where `download` puts the archive.
    """
    root = locate(out)
    paths = input_paths(inputs, root, _HOW_TO_GET)
    tables = {file: is_labelled(file) for file in find_files(paths, (".csv",))}
    files = [file for file, labelled in tables.items() if labelled]
    skipped = [file.location.name for file, labelled in tables.items() if not labelled]
    if not files:
        raise InputError(
            f"There is no labelled CSV in {some(paths)}: none has the columns Frame_ID, Tracking_ID, Points and "
            f"Dock_Label. {_HOW_TO_GET}"
        )
    entries = find_recordings(files, jobs)
    return build_data_set(
        TASK,
        root,
        partial(_write_tables, entries=entries, skipped=skipped),
        inputs=[file.path for file in files],
        settings={},
        context=[skipped, [[_key(entry), entry.simulated] for entry in entries]],
        jobs=jobs,
    )


def _write_tables(build: Build, entries: list[RecordingFile], skipped: list[str]) -> None:
    pieces = build.pieces(_read_recording, entries, _key, "Reading recordings")
    read = list(zip(entries, pieces, strict=True))
    used = [(entry, piece) for entry, piece in read if piece.rows]
    manifest = build.manifest
    for entry, piece in read:
        manifest.add_problems(entry.file.location.name, piece.report["problems"])
    if not used:
        reasons = manifest.notes[:5] or ["The files have a header and no rows."]
        raise InputError(" ".join(["No labelled cluster could be read.", *reasons]))
    refuse_namesakes([entry for entry, _ in used])

    for _, piece in used:
        build.add_piece("labelled", piece)
    rows = [
        {"recording": entry.recording.name, "port": entry.recording.port, "stage": entry.recording.stage or ""}
        | piece.report["summary"]
        for entry, piece in used
    ]
    build.add_table("recordings", pa.Table.from_pylist(rows))

    unused = {"not a labelled recording": len(skipped), "no readable rows": len(read) - len(used)}
    manifest.steps = [
        Step.counted("find labelled files", len(entries) + len(skipped), len(used), unused),
        *sum_steps(Step(**piece.report["step"]) for _, piece in read),
    ]
    flagged = sum((Counter(piece.report["flagged"]) for _, piece in used), Counter[str]())
    official = _is_official(build, [entry for entry, _ in used])
    manifest.simulated = any(entry.simulated for entry, _ in used)
    manifest.details = {"official": official, **{kind: flagged[kind] for kind in used[0][1].report["flagged"]}}
    manifest.citation = published.CITATION
    if official:
        manifest.licence = published.LICENCE
    elif all(entry.simulated for entry, _ in used):
        manifest.licence = SIMULATED_LICENCE
    else:
        manifest.licence = f"That of the input files. R-BAD's own are under {published.LICENCE}"
    manifest.notes[:0] = _notes(flagged, skipped)


def _notes(flagged: Counter[str], skipped: list[str]) -> list[str]:
    notes = []
    if skipped:
        notes.append(f"Skipped, since they have no header of labelled clusters: {some(skipped)}.")
    if flagged["duplicate_rows"]:
        notes.append(
            f"{count(flagged['duplicate_rows'], 'row')} are clusters that appear more than once in their frame, "
            f"{flagged['duplicate_rows_with_conflicting_labels']:,} of them with conflicting labels. "
            "All are kept, and flagged in the column `duplicate`."
        )
    if wrong := flagged["rows_with_wrong_num_points"]:
        notes.append(f"In {count(wrong, 'row')} Num_Points disagrees with Points; the points were counted.")
    if computed := flagged["rows_with_computed_centroid"]:
        notes.append(f"In {count(computed, 'row')} X, Y or Z is missing; the mean of the points stands in.")
    return notes


def _key(entry: RecordingFile) -> list[Any]:
    return [asdict(entry.recording), entry.content]


def _read_recording(entry: RecordingFile) -> tuple[pa.Table, dict[str, Any]]:
    parsed = parse_labelled(entry.file, entry.recording)
    table = parsed.table
    summary = {
        "clusters": table.num_rows,
        "dock_clusters": pc.sum(table["label"]).as_py(),
        "tracks": pc.count_distinct(table["track"]).as_py(),
        "points": pc.sum(table["num_points"]).as_py(),
    }
    return table, {
        "step": asdict(parsed.step),
        "flagged": parsed.flagged,
        "problems": parsed.problems,
        "summary": summary,
    }


def _is_official(build: Build, entries: list[RecordingFile]) -> bool:
    """Whether the recordings are all from an input with the published checksum."""
    for path in build.inputs:
        if path.suffix.lower() == ".zip" and file_md5(path) == published.CHECKSUMS[published.LABELLED_ARCHIVE]:
            members = find_recordings(find_files([path], (".csv",)), build.jobs)
            return {member.content for member in members} >= {entry.content for entry in entries}
    return False
