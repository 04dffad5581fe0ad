"""Whether a voyage's stop is a berth or an anchorage."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import shapely

from ais_fairway.fairway import Fairway, read_geojson
from berthdata.arrays import Array
from berthdata.errors import InputError


@dataclass(frozen=True)
class Layer:
    """Named places, each with a margin."""

    places: tuple[tuple[str | None, Fairway, shapely.Geometry], ...]

    @classmethod
    def read(cls, path: Path, margin_m: float) -> Self:
        """From GeoJSON points, lines or polygons. A feature's `name` names it."""
        whole = read_geojson(path)
        content = json.loads(path.read_text(encoding="utf-8-sig", errors="replace"))
        features: list[dict[str, Any]] = content.get("features", [content])
        shapes = shapely.get_parts(whole) if "features" in content else [whole]
        if whole.is_empty or np.any(np.abs(whole.bounds) > [180, 90, 180, 90]):
            raise InputError(f"{path} holds no place in degrees. Give points, lines or polygons in EPSG:4326.")
        places = []
        for feature, shape in zip(features, shapely.make_valid(shapes), strict=True):
            name = {key.lower(): value for key, value in (feature.get("properties") or {}).items()}.get("name")
            if not shape.is_empty:
                places.append((None if name is None else str(name), Fairway(shape).widened(max(margin_m, 0.01)), shape))
        return cls(tuple(places))

    def nearest(self, lon: Array, lat: Array) -> tuple[Array, Array]:
        """Each stop's distance in degrees to its place, infinite if it has none, and that place's name."""
        distances, names = np.full(len(lon), np.inf), np.full(len(lon), None)
        for name, area, shape in self.places:
            rows = np.flatnonzero(area.contains(lon, lat))
            apart = shapely.distance(shapely.points(lon[rows], lat[rows]), shape)
            rows, apart = rows[apart < distances[rows]], apart[apart < distances[rows]]
            distances[rows], names[rows] = apart, name
        return distances, names


def classify_stops(lon: Array, lat: Array, berths: Layer | None, anchorages: Layer | None) -> tuple[Array, Array]:
    """Each stop's kind and name. With one layer, a stop outside it is of the other kind; with none, unknown."""
    nowhere = np.full(len(lon), np.inf), np.full(len(lon), None)
    (to_berth, berth), (to_anchorage, anchorage) = (
        layer.nearest(lon, lat) if layer else nowhere for layer in (berths, anchorages)
    )
    elsewhere = "other" if berths and anchorages else "anchorage" if berths else "berth" if anchorages else None
    kinds = np.full(len(lon), elsewhere, object)
    is_berth = np.isfinite(to_berth) & (to_berth <= to_anchorage)
    kinds[np.isfinite(to_anchorage)], kinds[is_berth] = "anchorage", "berth"
    return kinds, np.where(is_berth, berth, anchorage)
