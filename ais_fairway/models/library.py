"""Training voyages as paths on a flat map, for models that predict from similar ones."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from ais_fairway.columns import ENDS, SHIP
from berthdata import geo
from berthdata.arrays import Array, as_matrix, as_numpy, group_codes
from berthdata.errors import InputError
from berthdata.models.weights import ArrayModel

KNOTS = 64
KM_PER_DEGREE = geo.METRES_PER_DEGREE / 1000


@dataclass(frozen=True)
class Library(ArrayModel):
    """Places are complex numbers: kilometres east, and north times i, of `origin`."""

    origin: Array
    #: East and north, `(voyages, KNOTS, 2)`, at even steps of time.
    knots: Array
    seconds: Array
    ships: Array
    inbound: Array

    @classmethod
    def of(cls, train: pa.Table) -> Self:
        lon, lat, elapsed, sog = as_matrix(train, ["lon", "lat", "elapsed", "sog"], float).T
        origin = np.array([geo.wrapped(np.median(geo.wrapped(lon, lon[0]))), np.median(lat)])
        places, voyages = _flat(origin, lon, lat), rows_by_voyage(train)
        firsts, lasts = (np.array([rows[end] for rows in voyages]) for end in (0, -1))
        seconds = elapsed[lasts].clip(min=1)
        times = seconds[:, None] * np.linspace(0, 1, KNOTS)
        paths = np.array(
            [np.interp(own, elapsed[rows], places[rows]) for own, rows in zip(times, voyages, strict=True)]
        )
        ships = as_matrix(train.take(firsts), SHIP, float)
        return cls(origin, np.stack([paths.real, paths.imag], axis=-1), seconds, ships, sog[firsts] > sog[lasts])

    @property
    def paths(self) -> Array:
        return np.ascontiguousarray(self.knots, float).view(complex)[..., 0]

    def places(self, samples: pa.Table, lon: str = "lon", lat: str = "lat") -> Array:
        return _flat(self.origin, *as_matrix(samples, [lon, lat], float).T)

    def questions(self, samples: pa.Table) -> list[tuple[Array, complex, complex, Array]]:
        """The rows that share their ends and ship, with that start, end and ship."""
        given = as_matrix(samples, [*ENDS, *SHIP], float)
        if not (np.isfinite(given[:, : len(ENDS)]).all() and (as_numpy(samples["elapsed"]) >= 0).all()):
            raise InputError(f"Every row needs {', '.join(ENDS)} and an elapsed of 0 or more. Fill them in.")
        order = np.lexsort(np.nan_to_num(given, nan=-1).T)
        cuts = np.flatnonzero(np.diff(np.nan_to_num(given[order], nan=-1), axis=0).any(axis=1)) + 1
        starts, ends = self.places(samples, *ENDS[:2]), self.places(samples, *ENDS[2:])
        return [(rows, starts[rows[0]], ends[rows[0]], given[rows[0], len(ENDS) :]) for rows in np.split(order, cuts)]

    def submission(self, places: Array, km_per_second: Array) -> dict[str, Array]:
        lon, lat = self.origin
        return {
            "lon": geo.wrapped(lon + places.real / (KM_PER_DEGREE * np.cos(np.radians(lat)))),
            "lat": (lat + places.imag / KM_PER_DEGREE).clip(-90, 90),
            "cog": (90 - np.angle(km_per_second, deg=True)) % 360,
            "sog": (np.abs(km_per_second) * 1000 / geo.KNOT_M_S).clip(max=102.2),
        }


def rows_by_voyage(samples: pa.Table) -> list[Array]:
    """In order of the voyages' names, and each in order of time."""
    codes = group_codes(samples["voyage"])[1]
    return np.split(np.lexsort((as_numpy(samples["elapsed"]), codes)), np.bincount(codes).cumsum()[:-1])


def distances_along(paths: Array) -> Array:
    return np.abs(np.diff(paths, prepend=paths[..., :1])).cumsum(axis=-1)


def _flat(origin: Array, lon: Array, lat: Array) -> Array:
    return (geo.wrapped(lon - origin[0]) * np.cos(np.radians(origin[1])) + 1j * (lat - origin[1])) * KM_PER_DEGREE
