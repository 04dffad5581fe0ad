"""`berthdata simulate ais`: a made-up harbour's traffic, with the faults of real AIS."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import shapely

from berthdata import geo
from berthdata.arrays import Array
from berthdata.errors import InputError
from berthdata.simulation import simulation
from berthdata.store.atomic import write_json
from berthdata.store.folder import StrPath, shell_word

# The harbour, in metres east and north of a point in the open North Sea.
_ORIGIN = (3.0, 56.0)
_EAST_SHORE = [(2200, -9000), (1500, -2500), (4500, 500), (4500, 4500)]
_FAIRWAY = _EAST_SHORE + [(-east, north) for east, north in reversed(_EAST_SHORE)]
_BERTHS = np.array([(-3800, 1500), (-3200, 3600), (-900, 4000), (1400, 3900), (3500, 3300), (3900, 1200)])
_FIRST_DAY = np.datetime64("2024-05-13T00:00:00")
#: Type code, and typical length in metres and speed in knots.
_KINDS = [(70, 170, 11), (80, 200, 9), (60, 110, 14), (52, 30, 8)]
_POSITIONS, _FAIRWAY_FILE = "positions.csv", "fairway.geojson"

#: A stretch of one ship's reports: by column, an array or one value for all.
_Part: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Simulated:
    positions: Path
    fairway: Path
    #: The true number, which a build should find.
    voyages: int

    def __str__(self) -> str:
        return (
            f"Wrote {self.voyages} simulated voyages, among other traffic, to {self.positions}.\nNext: berthdata "
            f"build ais {shell_word(self.positions)} --fairway {shell_word(self.fairway)} --out DIR"
        )


def simulate(out: StrPath, seed: int = 0, *, vessels: int = 30, days: int = 2) -> Simulated:
    """Write `positions.csv`, in NOAA's columns, and `fairway.geojson`. Each vessel calls once a day."""
    if not (1 <= vessels <= 100_000 and days >= 1):
        raise InputError("A simulation needs 1 to 100,000 vessels and at least 1 day.")
    root = Path(out).expanduser()
    with simulation(root, "ais", seed, [_POSITIONS, _FAIRWAY_FILE]) as change:
        random = np.random.default_rng(seed)
        numbers = 219_000_000 + random.choice(900_000, vessels + 1, replace=False)
        tracks = [call for mmsi in numbers[1:] for call in _calls(int(mmsi), days, random)]
        ferry = _passage(_route(_BERTHS[2], random), 30, 30, random)
        tracks += [ferry | {"MMSI": numbers[0]}, _moored(_BERTHS[0], 7200, random) | {"MMSI": 2190066}]
        _as_reports(_joined(tracks), random).to_csv(change.path(_POSITIONS), index=False)
        outline = shapely.Polygon(np.column_stack(_to_degrees(*np.transpose(_FAIRWAY))).round(6))
        feature = {"type": "Feature", "properties": {"name": "Simulated"}, "geometry": outline.__geo_interface__}
        write_json(change.path(_FAIRWAY_FILE), {"type": "FeatureCollection", "features": [feature]})
    return Simulated(root / _POSITIONS, root / _FAIRWAY_FILE, 2 * vessels * days)


def _calls(mmsi: int, days: int, random: np.random.Generator) -> list[_Part]:
    kind = random.integers(len(_KINDS))
    ship_type, typical_length, typical_speed = _KINDS[kind]
    length = round(typical_length * random.uniform(0.7, 1.3))
    speed, interval = typical_speed * random.uniform(0.85, 1.15), int(random.choice([60, 70, 90]))
    statics = {"MMSI": mmsi, "VesselType": ship_type, "Length": length, "Width": round(length / 6.5)}
    if random.random() < 0.1:
        statics |= {"Length": 0, "Width": 0}
    parts = []
    for day in range(days):
        berth = _BERTHS[(kind + random.integers(3)) % len(_BERTHS)] + random.normal(0, 60, 2)
        clock = day * 86_400 + int(random.integers(14 * 3600))
        for part in (
            _passage(_route(berth, random), speed * random.uniform(0.85, 1.15), interval, random),
            _moored(berth, random.uniform(1, 5) * 3600, random),
            _passage(_route(berth, random)[::-1], speed * random.uniform(0.85, 1.15), interval, random),
        ):
            draught = round(length / 18 * random.uniform(0.7, 1.1), 1)
            parts.append(part | statics | {"second": part["second"] + clock, "Draft": draught})
            clock += int(part["second"][-1]) + interval
    return parts


def _route(berth: Array, random: np.random.Generator) -> Array:
    """A smooth way from the open sea to a berth."""
    marks = [(random.normal(0, 2500), -14_000), (0, -9000), (0, -2500), berth * [0.35, 0.3]]
    way = np.vstack([np.array(marks) + random.normal(0, 220, (4, 2)), berth])
    for _ in range(4):  # cut each corner
        cuts = np.stack([0.75 * way[:-1] + 0.25 * way[1:], 0.25 * way[:-1] + 0.75 * way[1:]], axis=1)
        way = np.vstack([way[:1], cuts.reshape(-1, 2), way[-1:]])
    return way


def _passage(way: Array, speed_kn: float, interval: int, random: np.random.Generator) -> _Part:
    """Reports along a way, slow near its northern end, where the berth is."""
    along = np.concatenate([[0], np.hypot(*np.diff(way, axis=0).T).cumsum()])
    metres = np.linspace(0, along[-1], 400)
    to_berth = metres if way[0, 1] > way[-1, 1] else along[-1] - metres
    surge = 1 + 0.08 * np.sin(metres / random.uniform(800, 2500) + random.uniform(0, 6))
    knots = 1.5 + (speed_kn * surge - 1.5) * np.minimum(to_berth / random.uniform(1200, 3000), 1) ** 0.6
    clock = np.concatenate([[0], (np.diff(metres) / (knots[1:] * geo.KNOT_M_S)).cumsum()])
    second = np.arange(0, clock[-1], interval)
    second = second[random.random(len(second)) > 0.03]  # lost reports
    east, north = (np.interp(np.interp(second, clock, metres), along, axis) for axis in way.T)
    course = np.degrees(np.arctan2(np.gradient(east), np.gradient(north))) + random.normal(0, 1.5, len(east))
    return {"second": second, "east": east, "north": north, "SOG": np.interp(second, clock, knots), "COG": course}


def _moored(berth: Array, seconds: float, random: np.random.Generator) -> _Part:
    second = np.arange(0, seconds, 180)
    drift = {"SOG": random.uniform(0, 0.2, len(second)), "COG": random.uniform(0, 360, len(second))}
    return {"second": second, "east": berth[0], "north": berth[1], **drift}


def _joined(parts: list[_Part]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            name: np.concatenate([np.full(len(part["second"]), part.get(name, np.nan)) for part in parts])
            for name in parts[0]
        }
    )


def _as_reports(rows: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    """Add position noise, spikes, "not available" values and duplicates."""
    size = len(rows)
    error = random.normal(0, 4, (2, size)) + (random.random(size) < 0.003) * random.choice([-4000, 4000], (2, size))
    lon, lat = _to_degrees(rows["east"].to_numpy() + error[0], rows["north"].to_numpy() + error[1])
    no_fix, no_motion = random.random(size) < 0.002, random.random(size) < 0.005
    reports = pd.DataFrame(
        {
            "MMSI": rows["MMSI"],
            "BaseDateTime": np.datetime_as_string(_FIRST_DAY + rows["second"].to_numpy(int)),
            "LAT": np.where(no_fix, 91, lat.round(5)),
            "LON": np.where(no_fix, 181, lon.round(5)),
            "SOG": np.where(no_motion, 102.3, rows["SOG"].round(1)),
            "COG": np.where(no_motion, 360, (rows["COG"] % 360).round(1) % 360),
            **{name: rows[name].astype("Int64") for name in ("VesselType", "Length", "Width")},
            "Draft": rows["Draft"],
            "Simulated": "yes",
        }
    )
    return pd.concat([reports, reports[random.random(size) < 0.01]]).sort_values(["BaseDateTime", "MMSI"])


def _to_degrees(east: Array, north: Array) -> tuple[Array, Array]:
    lon, lat = _ORIGIN
    return lon + east / (geo.METRES_PER_DEGREE * np.cos(np.radians(lat))), lat + north / geo.METRES_PER_DEGREE
