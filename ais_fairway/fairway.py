"""The fairway: an area in longitude and latitude, from GeoJSON or a box."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import shapely
from shapely.affinity import scale, translate

from berthdata.arrays import Array
from berthdata.errors import InputError, NotFoundError
from berthdata.geo import METRES_PER_DEGREE
from berthdata.store.folder import StrPath

_WORLD = shapely.box(-180, -90, 180, 90)
_MOST_BOXES, _CELLS, _MIXED = 4, 64, 2


@dataclass(frozen=True)
class Fairway:
    shape: shapely.Geometry

    @classmethod
    def read(cls, source: StrPath | Sequence[float]) -> Self:
        """From a GeoJSON file of polygons, or a box as `west,south,east,north`."""
        if not isinstance(source, str | os.PathLike):
            polygons = [_box(source)]
        elif re.fullmatch(r"\s*(-?\d+(\.\d*)?([\s,;]+|$)){2,}", str(source)):
            polygons = [_box([float(number) for number in re.findall(r"-?[\d.]+", str(source))])]
        else:
            polygons = _read_polygons(Path(source).expanduser())
        west, south, east, north = shapely.total_bounds(polygons)
        if not (-360 <= west <= east <= 360 and -90 <= south <= north <= 90):
            raise InputError(
                f"The fairway {source} spans {west:g} to {east:g} and {south:g} to {north:g}, which are not "
                "longitudes and latitudes. Give degrees (EPSG:4326), longitude first."
            )
        repaired = shapely.make_valid(polygons, method="structure", keep_collapsed=False)
        shape = _on_the_globe(shapely.union_all(repaired))
        if not shape.area:
            raise InputError(f"The fairway {source} has no area. Give a polygon or a box.")
        return cls(shape)

    def widened(self, metres: float) -> Self:
        """With a margin of at least `metres` all round."""
        _, south, _, north = self.shape.bounds
        squeeze = np.cos(np.radians(min(max(abs(south), abs(north)), 85)))
        grown = scale(self.shape, squeeze, origin=(0, 0)).buffer(metres / METRES_PER_DEGREE)
        return type(self)(shapely.union(self.shape, _on_the_globe(scale(grown, 1 / squeeze, origin=(0, 0)))))

    def covers(self, other: Self, tolerance_m: float = 0.01) -> bool:
        return bool(self.widened(tolerance_m).shape.covers(other.shape))

    def boxes(self) -> Array:
        """A few rows of west, south, east, north that cover it."""
        parts = shapely.get_parts(self.shape)
        return np.array(shapely.bounds(parts if len(parts) <= _MOST_BOXES else [self.shape]))

    def contains(self, lon: Array, lat: Array) -> Array:
        """A point exactly on the edge is outside."""
        west, south, east, north = self.shape.bounds
        inside: Array = (west <= lon) & (lon <= east) & (south <= lat) & (lat <= north)
        lon, lat = lon[inside], lat[inside]
        columns, rows = (
            ((lon - west) * (_CELLS / (east - west))).astype(int),
            ((lat - south) * (_CELLS / (north - south))).astype(int),
        )
        kinds = (
            self._cells[columns, rows]
            if len(lon) > 10 * _CELLS**2 or "_cells" in vars(self)
            else np.full(len(lon), _MIXED)
        )
        mixed = np.flatnonzero(kinds == _MIXED)
        kinds[mixed] = shapely.contains_xy(self._prepared(), lon[mixed], lat[mixed])
        inside[inside] = kinds
        return inside

    @cached_property
    def _cells(self) -> Array:
        """A grid over its bounds, so that only points in a cell on its edge need the exact test."""
        west, south, east, north = self.shape.bounds
        x, y = np.meshgrid(np.linspace(west, east, _CELLS + 1), np.linspace(south, north, _CELLS + 1), indexing="ij")
        cells = shapely.box(x - 1e-9, y - 1e-9, x + (east - west) / _CELLS + 1e-9, y + (north - south) / _CELLS + 1e-9)
        prepared = self._prepared()
        return np.where(
            shapely.contains_properly(prepared, cells), 1, _MIXED * shapely.intersects(prepared, cells)
        ).astype(np.int8)

    def _prepared(self) -> shapely.Geometry:
        """A copy, since GEOS's prepared geometries are not safe to share between threads."""
        prepared = shapely.from_wkb(self.shape.wkb)
        shapely.prepare(prepared)
        return prepared


def _box(bounds: Sequence[float]) -> shapely.Polygon:
    if len(bounds) != 4 or not bounds[1] < bounds[3] or (bounds[2] <= bounds[0] and not bounds[2] < 0 < bounds[0]):
        raise InputError(f"The fairway {list(bounds)} is not a box. Give west,south,east,north in degrees.")
    west, south, east, north = bounds
    return shapely.box(west, south, east + 360 * (east < west), north)


def read_geojson(path: Path) -> shapely.Geometry:
    if not path.is_file():
        raise NotFoundError(f"{path} does not exist. Give a GeoJSON file or, for a fairway, west,south,east,north.")
    try:
        return shapely.from_geojson(path.read_text(encoding="utf-8-sig", errors="replace"))
    except (shapely.errors.ShapelyError, ValueError) as error:
        raise InputError(f"{path} is not valid GeoJSON ({str(error).strip()}). Export it again.") from error


def _read_polygons(path: Path) -> list[shapely.Polygon]:
    parts = [read_geojson(path)]
    while any(shapely.get_type_id(parts) > shapely.GeometryType.POLYGON):
        parts = list(shapely.get_parts(parts))
    polygons = [_unwrapped(part) for part in parts if isinstance(part, shapely.Polygon) and not part.is_empty]
    if not polygons:
        raise InputError(f"{path} holds no polygon. Draw the fairway as an area, not as lines or points.")
    return polygons


def _unwrapped(polygon: shapely.Polygon) -> shapely.Polygon:
    """A polygon drawn from 179 to -179 crosses the antimeridian; it does not circle the Earth."""
    lon = shapely.get_coordinates(polygon)[:, 0]
    if lon.min() < 0 < lon.max() and np.abs(lon).min() > 150 and np.ptp(lon % 360) > 0:
        return shapely.transform(polygon, lambda points: points + (points[:, :1] < 0) * [360, 0])
    return polygon


def _on_the_globe(shape: shapely.Geometry) -> shapely.Geometry:
    if _WORLD.covers(shape):
        return shape
    return shapely.union_all([translate(shape, turn).intersection(_WORLD) for turn in (-360, 0, 360)])
