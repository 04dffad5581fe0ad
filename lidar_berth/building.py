"""`berthdata build lidar`: point clouds or tables of states to states, images and the default split."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from berthdata.building import Build, build_data_set
from berthdata.errors import InputError
from berthdata.inputs import InputFile, Inputs, input_paths
from berthdata.simulation import SIMULATED_LICENCE, is_simulated
from berthdata.store.folder import Store, StrPath, locate
from berthdata.tabular.columns import check_headers
from berthdata.tabular.times import DateOrder
from berthdata.text import some
from lidar_berth import state_tables
from lidar_berth.assembly import add_tables, from_clouds, from_tables, note_missing_weather
from lidar_berth.clouds.reading import parse_layout
from lidar_berth.discovery import Survey
from lidar_berth.settings import LidarSettings
from lidar_berth.site import Site
from lidar_berth.states import WEATHER
from lidar_berth.task import TASK
from lidar_berth.weather import read_weather

CITATION = (
    "Wang et al. (2025). LiDAR Data-Driven Deep Network for Ship Berthing Behavior Prediction in Smart Port Systems. "
    "Journal of Marine Science and Engineering 13(8), 1396. https://doi.org/10.3390/jmse13081396"
)
_HOW_TO_GET = "Name a folder of frames, a LAS or LAZ file, a folder of such berthings, or a table of states."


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
        berthings = from_clouds(build, recordings, place, settings, described) if place and recordings else []
        berthings += from_tables(manifest, survey.state_tables, headers, date_order, settings)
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
            note_missing_weather(manifest, berthings, [name for name in WEATHER if name in readings[0].readings])
        add_tables(build, berthings, settings)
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
