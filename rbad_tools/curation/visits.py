"""Ports and docking attempts from a GPS log and geofences."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from berthdata.arrays import Array, as_micros, as_numpy
from berthdata.errors import InputError
from berthdata.geo import distance_m
from berthdata.inputs import InputFile
from berthdata.store.folder import StrPath
from berthdata.store.manifest import Step
from berthdata.tabular import ROW, Column, TableReader
from berthdata.tabular.times import DateOrder
from rbad_tools.naming import port_named

_POSITION = (Column("lat", "number", ("lat", "latitude")), Column("lon", "number", ("lon", "longitude", "long", "lng")))
_GPS = (Column("time", "time", ("time", "timestamp", "POSIX Timestamp", "datetime", "utc")), *_POSITION)
_FENCES = (
    Column("port", "text", ("port", "name")),
    *_POSITION,
    Column("radius_m", "number", ("radius_m", "radius"), required=False),
    Column("radius_km", "number", required=False),
)
# A ship has left once it is this many radii from the centre, so that drifting along the fence is one visit.
_LEAVING_RADII = 1.2
# Shorter absences are bad fixes. Across a longer silence of the log, nothing says that the ship stayed.
_SHORTEST_ABSENCE_US, _LONGEST_SILENCE_US = 30e6, 6 * 3600e6
# How far a visit reaches past its first and last fix, at most.
_REACH_US = 600e6


@dataclass(frozen=True)
class Visit:
    """Times are microseconds since 1970."""

    port: str
    attempt: int
    start: int
    end: int


def read_visits(gps: StrPath, geofences: StrPath, date_order: DateOrder | None = None) -> tuple[list[Visit], Step]:
    """The visits in order of time, and the account of the log's rows."""
    time, lon, lat, step = _read_fixes(InputFile(Path(gps).expanduser()), date_order)
    fences = _read_fences(InputFile(Path(geofences).expanduser()))
    ports = sorted({port for port, *_ in fences})
    # Where fences overlap, the nearest centre wins. A port may have several fences.
    port_of, nearest = np.full(len(time), -1), np.full(len(time), np.inf)
    is_near = {port: np.zeros(len(time), bool) for port in ports}
    for port, centre_lon, centre_lat, radius in fences:
        distance = distance_m(lon, lat, centre_lon, centre_lat)
        wins = (distance <= radius) & (distance < nearest)
        port_of[wins], nearest[wins] = ports.index(port), distance[wins]
        is_near[port] |= distance <= _LEAVING_RADII * radius
    inside = np.flatnonzero(port_of >= 0)
    if not len(inside):
        raise InputError(
            f"No fix of {gps} lies in a geofence of {geofences}. Check that radii are in metres, and that latitude "
            "and longitude are decimal degrees and not swapped."
        )
    away = np.array([np.cumsum(~is_near[port]) for port in ports])
    here, before, after = port_of[inside[1:]], inside[:-1], inside[1:]
    pause = time[after] - time[before]
    has_left = (away[here, after] > away[here, before]) & (pause >= _SHORTEST_ABSENCE_US)
    breaks = np.flatnonzero((here != port_of[before]) | has_left | (pause > _LONGEST_SILENCE_US))
    reach = np.minimum(np.diff(time, prepend=time[0] - 120e6, append=time[-1] + 120e6) / 2, _REACH_US)
    visits, attempts = [], Counter[str]()
    for first, last in zip(inside[np.append(0, breaks + 1)], inside[np.append(breaks, -1)], strict=True):
        attempts[port := ports[port_of[first]]] += 1
        visits.append(Visit(port, attempts[port], int(time[first] - reach[first]), int(time[last] + reach[last + 1])))
    return visits, step


def _read_fixes(file: InputFile, date_order: DateOrder | None) -> tuple[Array, Array, Array, Step]:
    reader = TableReader(file, _GPS, date_order)
    table = reader.read()
    time, lon, lat = as_micros(table["time"]), as_numpy(table["lon"]), as_numpy(table["lat"])
    # Receivers report 0, 0 until they have a fix.
    valid = np.flatnonzero(~np.isnan(time) & (np.abs(lon) <= 180) & (np.abs(lat) <= 90) & ((lon != 0) | (lat != 0)))
    if not len(valid):
        raise InputError(" ".join([f"{file} has no row with a time and a position in degrees.", *reader.problems()]))
    dropped = reader.skipped_rows() | {"no time or position": table.num_rows - len(valid)}
    order = valid[np.lexsort((lon[valid], lat[valid], time[valid]))]
    step = Step.counted("read GPS fixes", len(valid) + sum(dropped.values()), len(valid), dropped)
    return time[order], lon[order], lat[order], step


def _read_fences(file: InputFile) -> list[tuple[str, float, float, float]]:
    reader = TableReader(file, _FENCES)
    table: pa.Table = reader.read()
    if problems := reader.problems() or ([] if table.num_rows else ["there are no rows"]):
        raise InputError(f"{file}: {'; '.join(problems)}. Give each port a name, lat, lon and radius in metres.")
    fences, spellings = [], dict[str, str]()
    for row in table.to_pylist():
        radius = row["radius_m"] or 1000 * (row["radius_km"] or 0)
        has_centre = None not in (row["lat"], row["lon"]) and abs(row["lat"]) <= 90 and abs(row["lon"]) <= 180
        if not row["port"] or not has_centre or radius < 20:
            raise InputError(
                f"{file}, row {row[ROW]}: a geofence needs a port, a lat and lon in degrees, and a radius of at least "
                "20 m, in a column radius (metres) or radius_km."
            )
        port = port_named(row["port"])
        fences.append((spellings.setdefault(port.casefold(), port), row["lon"], row["lat"], radius))
    return fences
