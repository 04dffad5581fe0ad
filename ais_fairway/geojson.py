"""Voyages as GeoJSON, for QGIS and the like."""

import json
from typing import Any

import numpy as np

from berthdata.arrays import Array, as_matrix, as_numpy
from berthdata.errors import InputError
from berthdata.inputs import InputFile
from berthdata.store.atomic import atomic_file
from berthdata.store.folder import StrPath, info
from berthdata.store.outputs import file_target
from berthdata.store.tables import read_parquet, table_paths


def export_geojson(root: StrPath, out: StrPath) -> int:
    """Write a line for each voyage, with its row of `voyages` as properties. Returns how many there are."""
    store = info(root)
    if store.manifest.source != "ais":
        raise InputError(
            f"{store.root} holds {store.manifest.source} data, which has no voyages. Give an ais data set."
        )
    target = file_target(out, [".geojson"], store)
    head = '{"type": "FeatureCollection", "generator": "berthdata"'
    if target.exists() and next(InputFile(target).blocks(len(head)), head.encode()) != head.encode():
        raise InputError(f"{target} exists, and berthdata did not write it. Give another --out.")
    total = 0
    with atomic_file(target) as temporary, temporary.open("w", encoding="utf-8") as file:
        file.write(f'{head}, "licence": {json.dumps(store.manifest.licence)}, "features": [')
        for voyages_path, positions_path in zip(
            table_paths(store, "voyages"), table_paths(store, "positions"), strict=True
        ):
            voyages = read_parquet(voyages_path)
            points = as_matrix(read_parquet(positions_path, ["lon", "lat"]), ["lon", "lat"], np.float64)
            for row, line in zip(
                voyages.to_pylist(), np.split(points, as_numpy(voyages["points"]).cumsum()), strict=False
            ):
                properties = (
                    row
                    | {name: row[name].isoformat() for name in ("start", "end")}
                    | {"simulated": store.manifest.simulated}
                )
                feature = {
                    "type": "Feature",
                    "id": row["voyage"],
                    "properties": properties,
                    "geometry": _geometry(line),
                }
                file.write(f"{',' * bool(total)}\n{json.dumps(feature, allow_nan=False)}")
                total += 1
        file.write("\n]}\n")
    return total


def _geometry(points: Array) -> dict[str, Any]:
    """Cut at the antimeridian, as RFC 7946 asks, or a map would draw the line right round the world."""
    points = points if len(points) > 1 else points.repeat(2, axis=0)
    crossings = np.flatnonzero(np.abs(np.diff(points[:, 0])) > 180)
    lines = [part.tolist() for part in np.split(points, crossings + 1)]
    for number, ((lon, lat), (next_lon, next_lat)) in enumerate(
        zip(points[crossings], points[crossings + 1], strict=True)
    ):
        edge = 180.0 * np.sign(lon)
        at_edge = lat + (next_lat - lat) * (edge - lon) / (next_lon + 2 * edge - lon or 1)
        lines[number].append([edge, at_edge])
        lines[number + 1].insert(0, [-edge, at_edge])
    return (
        {"type": "MultiLineString", "coordinates": lines}
        if len(crossings)
        else {"type": "LineString", "coordinates": lines[0]}
    )
