"""A berthing's AIS reports in the berth frame."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from berthdata import geo
from berthdata.arrays import Array, as_matrix, as_micros, as_numpy
from berthdata.errors import InputError
from lidar_berth.hulls import Berthing

_FEWEST_REPORTS = 3


def matching_track(
    berthing: Berthing, reports: pa.Table, berth: Sequence[float] | None
) -> tuple[int, Array, Array, Array]:
    """The MMSI whose track is nearest to midships' path, with its seconds, places (x + iy) and speeds in m/s.

    `berth` is the longitude and latitude of the frame's origin and the bearing of its x axis. Without it, each track
    is turned and shifted to fit, so only its shape can be compared.
    """
    if berth is not None and (len(berth) != 3 or not np.isfinite(berth).all() or abs(berth[1]) > 90):
        raise InputError("Give the berth as longitude, latitude and the bearing of its x axis, in degrees.")
    mid = berthing.points[:, 1] @ [1, 1j]
    known, mid = berthing.seconds[np.isfinite(mid)], mid[np.isfinite(mid)]
    seconds = (as_micros(reports["time"]) - as_micros(berthing.states["time"])[0]) / 1e6
    lon, lat, knots = as_matrix(reports, ["lon", "lat", "sog"], float).T
    mmsi, tracks = as_numpy(reports["mmsi"]), []
    during = np.flatnonzero(
        (seconds >= known.min(initial=np.inf)) & (seconds <= known.max(initial=0)) & np.isfinite(lon + lat)
    )
    for vessel in np.unique(mmsi[during]):
        if len(rows := during[mmsi[during] == vessel]) < _FEWEST_REPORTS:
            continue
        rows = rows[np.argsort(seconds[rows])]
        origin, ours = berth or (lon[rows[0]], lat[rows[0]]), np.interp(seconds[rows], known, mid)
        east = geo.wrapped(lon[rows] - origin[0]) * np.cos(np.radians(origin[1]))
        places = (east + 1j * (lat[rows] - origin[1])) * geo.METRES_PER_DEGREE
        if berth:
            places *= np.exp(1j * np.radians(berth[2] - 90))
        else:
            places -= places.mean()
            places = places * np.exp(1j * np.angle(np.vdot(places, ours - ours.mean()))) + ours.mean()
        # Against the path's own extent, or three reports of a moored ship could fit a short stretch of it.
        misfit = np.abs(places - ours).mean() / (np.abs(ours - ours.mean()).mean() + 1)
        tracks.append((misfit, (int(vessel), seconds[rows], places, knots[rows] * geo.KNOT_M_S)))
    if not tracks:
        row = berthing.row
        raise InputError(
            f"No ship has {_FEWEST_REPORTS} AIS reports from {row['start']} to {row['end']}. Check both clocks."
        )
    return min(tracks, key=lambda track: track[0])[1]
