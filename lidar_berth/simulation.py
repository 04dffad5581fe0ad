"""`berthdata simulate lidar`: berthings as LAZ frames with their truth, or as states alone."""

import shlex
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import laspy
import numpy as np
import pandas as pd

from berthdata.arrays import Array
from berthdata.errors import InputError
from berthdata.parallel import map_jobs
from berthdata.simulation import SIMULATED_MARKER, simulation
from berthdata.store.folder import StrPath, shell_word
from berthdata.text import count
from lidar_berth.simulator.berthings import Berthing, simulate_berthings
from lidar_berth.simulator.sensor import SITE
from lidar_berth.states import WEATHER

_NAMES = ("clouds", "site.toml", "weather.csv", "truth.tsv", "states.csv", SIMULATED_MARKER)
# Adjusted standard GPS time at a POSIX time of 0, with the leap seconds of 2017 and later.
_GPS_OFFSET = -315_964_800 - 10**9 + 18
# What a pose estimator leaves in position (m) and angle (degrees).
_STATE_NOISE = {"mid_x": 0.03, "mid_y": 0.01, "angle": 0.005}


@dataclass(frozen=True)
class Simulated:
    root: Path
    berthings: int
    frames: int

    @property
    def clouds(self) -> Path:
        return self.root / "clouds"

    @property
    def site(self) -> Path:
        return self.root / "site.toml"

    @property
    def weather(self) -> Path:
        return self.root / "weather.csv"

    @property
    def truth(self) -> Path:
        return self.root / "truth.tsv"

    @property
    def states(self) -> Path:
        return self.root / "states.csv"

    def __str__(self) -> str:
        wrote = f"Wrote {count(self.berthings, 'simulated berthing')}"
        if not self.frames:
            return f"{wrote} to {self.states}.\nNext: berthdata build lidar {shell_word(self.states)} --out DIR"
        clouds, site, weather = (shlex.quote(str(path)) for path in (self.clouds, self.site, self.weather))
        return (
            f"{wrote} in {count(self.frames, 'frame')} to {self.clouds}, and their true states to {self.truth.name}.\n"
            f"Next: berthdata build lidar {clouds} --site {site} --weather {weather} --out DIR"
        )


def simulate(
    out: StrPath,
    seed: int = 0,
    *,
    states_only: bool = False,
    berthings: int | None = None,
    seconds: int = 480,
    frame_rate: float = 0.5,
) -> Simulated:
    """Write berthings of three ferries, of about `seconds` each: by default 6 as clouds, or 77 as states only."""
    total = (77 if states_only else 6) if berthings is None else berthings
    if total < 1 or seconds < 120 or not 0.1 <= frame_rate <= 20:
        raise InputError(
            "A simulation needs at least 1 berthing, of at least 120 seconds, at 0.1 to 20 frames a second."
        )
    root, frames = Path(out).expanduser(), []
    with simulation(root, "lidar", seed, _NAMES) as change:
        made = simulate_berthings(seed, total, seconds)
        truth = pd.concat([berthing.truth() for berthing in made], ignore_index=True)
        change.path(SIMULATED_MARKER).write_text(
            f"Simulated by berthdata with seed {seed}. No real ship was measured.\n"
        )
        if states_only:
            states, random = (
                truth[["berthing", "ship", "time", *_STATE_NOISE, "length", "clearance", *WEATHER]],
                np.random.default_rng(seed),
            )
            states = states.assign(
                **{name: states[name] + random.normal(0, noise, len(states)) for name, noise in _STATE_NOISE.items()}
            )
            states.to_csv(change.path("states.csv"), index=False, float_format="%.4f")
        else:
            truth.to_csv(change.path("truth.tsv"), sep="\t", index=False, float_format="%.4f")
            truth[["time", *WEATHER]][::5].to_csv(change.path("weather.csv"), index=False, float_format="%.2f")
            change.path("site.toml").write_text(_site_text(made))
            frames = [
                (n, b, k) for n, b in enumerate(made) for k in range(int(b.scene.approach.seconds * frame_rate) + 1)
            ]

            def write(frame: tuple[int, Berthing, int]) -> None:
                number, berthing, index = frame
                points = berthing.scene.scan(index / frame_rate, np.random.default_rng([seed, 2, number, index]))
                path = change.path(f"clouds/{berthing.ship.name}/{berthing.name}/frame_{index:05d}.laz")
                write_las(path, points, np.full(len(points), berthing.start + index / frame_rate))

            map_jobs(write, frames, label="Simulating")
    return Simulated(root, total, len(frames))


def las_header() -> laspy.LasHeader:
    header = laspy.LasHeader(version="1.2", point_format=1)
    header.scales, header.offsets, header.creation_date = np.full(3, 0.001), np.zeros(3), date(2024, 7, 1)
    header.global_encoding.gps_time_type = laspy.header.GpsTimeType.STANDARD
    return header


def write_las(path: Path, points: Array, posix_seconds: Array) -> None:
    cloud = laspy.LasData(las_header())
    cloud.xyz, cloud.gps_time = points, posix_seconds + _GPS_OFFSET
    with path.open("wb+") as file:
        cloud.write(file, do_compress=path.suffix == ".laz", laz_backend=laspy.LazBackend.Lazrs)


def _site_text(berthings: list[Berthing]) -> str:
    ships = {berthing.ship.name: berthing.ship for berthing in berthings}
    sizes = "".join(
        f"\n[ship.{name}]\nlength = {ship.length}\nbeam = {ship.beam:.2f}\n" for name, ship in ships.items()
    )
    return (
        f"[sensor]\nposition = {list(SITE.position)}\nyaw = {SITE.yaw}\n\n[water]\nlevel = {SITE.water_level}\n{sizes}"
    )
