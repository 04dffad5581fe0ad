"""`berthdata build lidar`: point clouds or tables of states to states, images and the default split."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from berthdata.arrays import TIME
from berthdata.building import Build, build_data_set
from berthdata.errors import InputError
from berthdata.inputs import InputFile, Inputs, input_paths
from berthdata.simulation import SIMULATED_LICENCE, is_simulated
from berthdata.store.folder import Store, StrPath, locate
from berthdata.store.manifest import Manifest, Step, sum_steps
from berthdata.store.tables import read_parquet
from berthdata.tabular.columns import check_headers
from berthdata.tabular.times import DateOrder
from berthdata.text import count, id_prefix, some
from lidar_berth import state_tables
from lidar_berth.clouds.reading import parse_layout
from lidar_berth.discovery import Recording, Survey
from lidar_berth.from_clouds import IMAGES, CloudJob
from lidar_berth.settings import LidarSettings
from lidar_berth.site import Site
from lidar_berth.states import WEATHER
from lidar_berth.task import TASK
from lidar_berth.weather import read_weather
from lidar_berth.windows import window_rows

CITATION = (
    "Wang et al. (2025). LiDAR Data-Driven Deep Network for Ship Berthing Behavior Prediction in Smart Port Systems. "
    "Journal of Marine Science and Engineering 13(8), 1396. https://doi.org/10.3390/jmse13081396"
)
_HOW_TO_GET = "Name a folder of frames, a LAS or LAZ file, a folder of such berthings, or a table of states."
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


def build(
    inputs: Inputs = None,
    out: StrPath = "lidar",
    *,
    site: StrPath | None = None,
    weather: StrPath | None = None,
    columns: Mapping[str, str] | None = None,
    date_order: DateOrder | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    **thresholds: Any,
) -> Store:
    """Build a data set from berthings (folders of frames, or long LAS or LAZ files) and from tables of states.

    Args:
        inputs: Berthings, folders of them, or tables; by default `out/raw`.
        site: The TOML file with the sensor's place and the water level; by default `site.toml` in an input folder.
        weather: A table of `time` with any of `wind_speed, wind_dir, wave_height`.
        columns: The header of any column of states or weather with an unusual one, as in `{"berthing": "run"}`.
        date_order: For dates such as 01/06/2024, where the file does not settle it.
        scheduler: The address of a Dask scheduler, whose workers then read the recordings.
        thresholds: Any field of `LidarSettings`.
    """
    root, settings = locate(out), LidarSettings(**thresholds)
    paths, headers = input_paths(inputs, root, _HOW_TO_GET), check_headers(columns, state_tables.COLUMNS)
    beside = [path / "site.toml" for path in paths if (path / "site.toml").is_file()]
    site_file = Path(site).expanduser() if site else beside[0] if len(beside) == len(paths) == 1 else None
    place = Site.read(site_file) if site_file else None
    weather_file = InputFile(Path(weather).expanduser()) if weather else None
    readings = read_weather(weather_file, headers, date_order) if weather_file else None
    named = site_file, place.background if place else None, weather_file.path if weather_file else None
    aids = [path for path in named if path]
    survey = Survey.of(paths, headers, aids)
    recordings = survey.recordings(paths, place.ships if place else ())
    frames = [file for recording in recordings for file in recording.files]
    if not recordings and not survey.state_tables:
        raise InputError(f"There is no point cloud and no table of states in {some(paths)}. {_HOW_TO_GET}")
    if recordings and place is None:
        raise InputError(
            f"{frames[0]} is a point cloud, so --site is needed: a TOML file with position = [x, y, z] and yaw under "
            "[sensor], and level under [water]."
        )
    for file in [file for file in frames if file.suffix == ".bin"][:1]:
        parse_layout(place.bin_layout if place else None, file)
    described = place and json.loads(
        json.dumps(asdict(place), default=lambda path: path.name), parse_constant=lambda _: None
    )
    simulated = [is_simulated(file) for file in [*(r.files[0] for r in recordings), *survey.state_tables]]

    def write_tables(build: Build) -> None:
        manifest = build.manifest
        berthings = _from_clouds(build, recordings, place, settings, described) if place and recordings else []
        berthings += _from_tables(manifest, survey.state_tables, headers, date_order, settings)
        if not berthings:
            reasons = [f"{name}: {why}" for name, why in manifest.excluded.items()]
            reasons += [
                f"{rows:,} rows: {why}"
                for step in manifest.steps[-1:] * (not reasons)
                for why, rows in step.dropped.items()
            ]
            raise InputError(
                "\n  ".join(["No berthing has any state, so nothing was written.", *reasons[:20], *manifest.notes[:5]])
            )
        if readings and weather_file:
            berthings = [(readings[0].joined(states, settings.weather_gap_minutes), row) for states, row in berthings]
            manifest.steps.append(readings[1])
            manifest.add_problems(weather_file.location.name, readings[2])
            _note_missing_weather(manifest, berthings, [name for name in WEATHER if name in readings[0].readings])
        _add_tables(build, berthings, settings)
        manifest.notes += [f"Skipped, since they are no clouds or states: {some(survey.skipped)}."] * bool(
            survey.skipped
        )
        manifest.simulated, manifest.citation = any(simulated), CITATION
        manifest.licence = SIMULATED_LICENCE if all(simulated) else "That of the input files."

    return build_data_set(
        TASK,
        root,
        write_tables,
        inputs=[*(file.path for file in [*frames, *survey.state_tables]), *aids],
        settings=asdict(settings) | {"site": described, "columns": headers, "date_order": date_order},
        context=[
            survey.skipped,
            simulated,
            bool(weather),
            [[r.name, r.ship, [f.location.name for f in r.files]] for r in recordings],
        ],
        jobs=jobs,
        scheduler=scheduler,
    )


def _from_clouds(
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


def _from_tables(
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


def _add_tables(build: Build, berthings: list[_Berthing], settings: LidarSettings) -> None:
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


def _note_missing_weather(manifest: Manifest, berthings: list[_Berthing], names: list[str]) -> None:
    if without := [
        states["berthing"][0].as_py() for states, _ in berthings if any(states[n].null_count for n in names)
    ]:
        manifest.notes.append(
            f"The weather has no reading near some or all states of {some(without)}. Times with no zone are UTC."
        )
