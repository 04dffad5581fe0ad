"""The site file: where the sensor stands, what to ignore, and the ships' sizes."""

import math
import tomllib
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from berthdata.arrays import Array
from berthdata.errors import InputError, NotFoundError
from berthdata.store.folder import StrPath
from berthdata.text import match_key
from lidar_berth.clouds.reading import parse_layout

#: No sensor sees further, in metres.
REACH_M = 2000.0
#: Low and high of x, y and z in the berth frame.
Box = tuple[tuple[float, float], tuple[float, float], tuple[float, float]]


@dataclass(frozen=True)
class ShipSize:
    length: float | None = None
    beam: float | None = None


@dataclass(frozen=True, kw_only=True)
class Site:
    """A point p of a file lies at `rotation @ p + position` in the berth frame. Angles are in degrees."""

    position: tuple[float, ...]
    water_level: float
    yaw: float = 0
    pitch: float = 0
    roll: float = 0
    #: The sensor's own place in its files' coordinates.
    origin: tuple[float, ...] = (0, 0, 0)
    fov: float | None = None
    bin_layout: str | None = None
    region: Box = ((-REACH_M, REACH_M), (0, REACH_M), (-math.inf, math.inf))
    exclude: tuple[Box, ...] = ()
    background: Path | None = None
    ship: ShipSize = ShipSize()
    ships: dict[str, ShipSize] = field(default_factory=dict)

    @property
    def rotation(self) -> Array:
        from scipy.spatial.transform import Rotation

        return np.array(Rotation.from_euler("ZYX", [self.yaw, self.pitch, self.roll], degrees=True).as_matrix())

    @property
    def viewpoint(self) -> Array:
        """The sensor in the berth frame."""
        return np.array(self.rotation @ self.origin + self.position)

    def size_of(self, ship: str) -> ShipSize:
        own = self.ships.get(match_key(ship), ShipSize())
        return ShipSize(own.length, own.beam) if own.length else ShipSize(self.ship.length, own.beam or self.ship.beam)

    @classmethod
    def read(cls, path: StrPath) -> Self:
        file = Path(path).expanduser()
        if not file.is_file():
            raise NotFoundError(f"{file} is not a file. Give the site's TOML file.")
        try:
            content = tomllib.loads(file.read_text(encoding="utf-8-sig", errors="replace"))
        except tomllib.TOMLDecodeError as error:
            raise InputError(
                f"{file} is not UTF-8 TOML ({error}). Write decimals with a point, and text in 'quotes'."
            ) from error
        top = _Section(file, "", content, ["sensor", "water", "ship", "ships", "region", "exclude", "background"])
        sensor = top.section("sensor", ["position", "yaw", "pitch", "roll", "origin", "fov", "bin_layout"])
        sized = {name: size for key in ("ship", "ships") for name, size in top.tables_in(key).items()}
        layout, background, boxes = sensor.text("bin_layout"), top.text("background"), top.values.get("exclude", [])
        if layout:
            parse_layout(layout, file)
        site = cls(
            position=sensor.numbers("position", 3),
            water_level=top.section("water", ["level"]).numbers("level")[0],
            yaw=sensor.numbers("yaw")[0],
            pitch=sensor.numbers("pitch", default=[0])[0],
            roll=sensor.numbers("roll", default=[0])[0],
            origin=sensor.numbers("origin", 3, [0, 0, 0]),
            fov=sensor.size("fov", 360),
            bin_layout=layout,
            region=top.section("region", "xyz").box(cls.region),
            exclude=tuple(
                _Section(file, "exclude", box, "xyz", True).box(((-math.inf, math.inf),) * 3)
                for box in (boxes if isinstance(boxes, list) else [boxes])
            ),
            background=file.absolute().parent / background if background else None,
            ship=top.section("ship", ["length", "beam", *top.tables_in("ship")]).ship(),
            ships={
                match_key(n): _Section(file, f"ship.{n}", size, ["length", "beam"]).ship() for n, size in sized.items()
            },
        )
        if np.abs(site.viewpoint).max() > REACH_M:
            raise InputError(
                f"{file} puts the sensor over {REACH_M:,.0f} m from the berth. If the clouds are in map coordinates, "
                "give the sensor's own place in them as origin = [x, y, z] under [sensor]."
            )
        return site


class _Section:
    """A TOML table. An unknown key is refused, since a misspelt one would change the result in silence."""

    def __init__(self, file: Path, name: str, values: Any, keys: Collection[str], needs_keys: bool = False) -> None:
        self._file, self._place = file, f"{file}, [{name}]" if name else str(file)
        if not isinstance(values, dict) or (needs_keys and not values):
            raise InputError(f"{self._place} must be a section with some of {', '.join(keys)}.")
        self.values = {key.lower(): value for key, value in values.items()}
        if unknown := [key for key in self.values if key not in map(str.lower, keys)]:
            raise InputError(f"{self._place} has an unknown key {unknown[0]!r}. It takes {', '.join(keys)}.")

    def section(self, name: str, keys: Collection[str]) -> "_Section":
        return _Section(self._file, name, self.values.get(name, {}), keys)

    def tables_in(self, name: str) -> dict[str, Any]:
        inner = self.values.get(name, {})
        if not isinstance(inner, dict):
            raise InputError(f"{self._place}: write each ship as a section, as in [ship.Aurora].")
        return {key: value for key, value in inner.items() if isinstance(value, dict) or name == "ships"}

    def text(self, key: str) -> str | None:
        if not isinstance(value := self.values.get(key), str | None):
            raise InputError(f"{self._place}: {key} must be text in quotes.")
        return value

    def numbers(self, key: str, size: int = 1, default: Any = None) -> tuple[float, ...]:
        if key not in self.values and default is not None:
            return tuple(default)
        value: Any = self.values.get(key)
        numbers = value if isinstance(value, list) else [value]
        if len(numbers) != size or not all(type(n) in (int, float) and math.isfinite(n) for n in numbers):
            what = "a number" if size == 1 else f"{size} numbers in [brackets]"
            raise InputError(f"{self._place} needs {key} as {what}{'' if value is None else f', not {value!r}'}.")
        return tuple(map(float, numbers))

    def size(self, key: str, most: float) -> float | None:
        if key in self.values and not 0 < self.numbers(key)[0] <= most:
            raise InputError(f"{self._place}: {key} must be above 0 and at most {most:g}.")
        return self.numbers(key)[0] if key in self.values else None

    def ship(self) -> ShipSize:
        size = ShipSize(self.size("length", 460), self.size("beam", 70))
        if size.length and size.beam and size.beam >= size.length:
            raise InputError(f"{self._place}: the beam must be less than the length. Both are in metres.")
        return size

    def box(self, default: Box) -> Box:
        x, y, z = ((min(pair), max(pair)) for pair in map(self.numbers, "xyz", (2, 2, 2), default))
        return x, y, z
