"""Berthings, from clouds or from tables of states, to the tables `berthings` and `states`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from berthdata.arrays import TIME
from berthdata.building import Build
from berthdata.errors import InputError
from berthdata.inputs import InputFile
from berthdata.store.manifest import Manifest, Step, sum_steps
from berthdata.store.tables import read_parquet
from berthdata.tabular.times import DateOrder
from berthdata.text import count, id_prefix, some
from lidar_berth import state_tables
from lidar_berth.discovery import Recording
from lidar_berth.from_clouds import IMAGES, CloudJob
from lidar_berth.settings import LidarSettings
from lidar_berth.site import Site
from lidar_berth.windows import window_rows

_WINDOW_SETTINGS = ("step_seconds", "history_steps", "future_steps")
_BERTHINGS = pa.schema(
    [
        *((name, pa.string()) for name in ("berthing", "ship")),
        *((name, TIME) for name in ("start", "end")),
        *((name, pa.int64()) for name in ("states", "windows", "frames")),
        *((name, pa.float64()) for name in ("length", "beam", "length_error")),
        *((name, pa.string()) for name in ("times_from", "images")),
        *((name, pa.int64()) for name in _WINDOW_SETTINGS),
    ]
)
#: A berthing's states, and what else is known of it.
_Berthing = tuple[pa.Table, dict[str, Any]]


def from_clouds(
    build: Build, recordings: Sequence[Recording], site: Site, settings: LidarSettings, described: Any
) -> list[_Berthing]:
    extraction = {
        name: value
        for name, value in asdict(settings).items()
        if name not in (*_WINDOW_SETTINGS, "weather_gap_minutes")
    }
    shared = [extraction, described | {"ships": None}, site.background and build.inputs[site.background]]

    def key(recording: Recording) -> list[Any]:
        files = [[file.location.name, build.inputs[file.path]] for file in recording.files]
        return [shared, recording.name, recording.ship, asdict(site.size_of(recording.ship)), files]

    pieces = build.pieces(
        CloudJob(site, settings, build.threads_for_each(len(recordings))), recordings, key, "Finding ships"
    )
    manifest, berthings = build.manifest, []
    manifest.steps += sum_steps(Step(**step) for piece in pieces for step in piece.report["steps"])
    for recording, piece in zip(recordings, pieces, strict=True):
        manifest.add_problems(recording.name, piece.report["problems"])
        if "excluded" in piece.report:
            manifest.excluded[recording.name] = piece.report["excluded"]
        else:
            build.add_file(images := f"tables/images/{recording.name}.h5", piece, IMAGES)
            berthings.append((read_parquet(piece.table("states")), piece.report["row"] | {"images": images}))
    origins = Counter(row["times_from"] for _, row in berthings)
    manifest.notes += [
        f"In {count(total, 'berthing')} the times come from the frames' {origin}, and count from 1970-01-01."
        for origin, total in origins.items()
        if origin not in ("points", "names")
    ]
    return berthings


def from_tables(
    manifest: Manifest,
    files: Sequence[InputFile],
    headers: Mapping[str, str],
    date_order: DateOrder | None,
    settings: LidarSettings,
) -> list[_Berthing]:
    read = [state_tables.read_states(file, headers, date_order) for file in files]
    manifest.steps += sum_steps(entry.step for entry in read)
    for file, entry in zip(files, read, strict=True):
        manifest.add_problems(file.location.name, entry.problems)
    if not sum(entry.rows.num_rows for entry in read):
        return []
    tables, step, notes = state_tables.resample(pa.concat_tables([entry.rows for entry in read]), settings)
    manifest.steps.append(step)
    manifest.notes += notes
    lengths = [
        pc.approximate_median(
            pc.sqrt(pc.add(*(pc.power(pc.subtract(t[f"bow_{a}"], t[f"stern_{a}"]), 2) for a in "xy")))
        )
        for t in tables
    ]
    return [
        (table, {"length": length.as_py(), "times_from": "table"})
        for table, length in zip(tables, lengths, strict=True)
    ]


def add_tables(build: Build, berthings: list[_Berthing], settings: LidarSettings) -> None:
    berthings.sort(key=lambda berthing: berthing[0]["berthing"][0].as_py())
    rows = [
        {
            **states.select(["berthing", "ship"]).slice(0, 1).to_pylist()[0],
            "start": states["time"][0].as_py(),
            "end": states["time"][-1].as_py(),
            "states": states.num_rows,
            "windows": len(window_rows(states, settings.step_seconds, settings.history_steps)[0]),
            **{name: getattr(settings, name) for name in _WINDOW_SETTINGS},
            **known,
        }
        for states, known in berthings
    ]
    if twice := [name for name, total in Counter(id_prefix(row["berthing"]) for row in rows).items() if total > 1]:
        raise InputError(f"Two berthings are named {twice[0]}: clouds and a table of states, perhaps. Give only one.")
    if (cells := sum(row["windows"] for row in rows) * (settings.history_steps + settings.future_steps)) > 5e7:
        raise InputError(f"The windows would hold {cells:,} steps, over the limit of 50 million. Raise --step-seconds.")
    build.add_table("berthings", pa.Table.from_pylist(rows, _BERTHINGS))
    build.add_table("states", pa.concat_tables([states for states, _ in berthings]).combine_chunks())
    if short := [row["berthing"] for row in rows if not row["windows"]]:
        seconds = settings.step_seconds * settings.history_steps
        build.manifest.notes.append(f"No window, for want of {seconds} s of key points without a gap: {some(short)}.")


def note_missing_weather(manifest: Manifest, berthings: list[_Berthing], names: list[str]) -> None:
    if without := [
        states["berthing"][0].as_py() for states, _ in berthings if any(states[n].null_count for n in names)
    ]:
        manifest.notes.append(
            f"The weather has no reading near some or all states of {some(without)}. Times with no zone are UTC."
        )
