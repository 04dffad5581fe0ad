"""The fairway task's test rows in a kit."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa

from ais_fairway.models.library import rows_by_voyage
from berthdata import geo
from berthdata.arrays import as_matrix, as_numpy, with_columns
from berthdata.publishing.hiding import SCORED, Aliases

_MOST_TIMES = 256


def kit_rows(test: pa.Table, read_train: Callable[[Sequence[str]], pa.Table], aliases: Aliases) -> pa.Table:
    """Every voyage is asked at the same times, up to the longest in training, since its own would tell its end.

    The truth lies between the reports on either side. Times after the voyage's end do not count.
    """
    train = read_train(["voyage", "elapsed"])
    known = [as_numpy(train["elapsed"])[rows] for rows in rows_by_voyage(train)]
    horizon, usual = max(own[-1] for own in known), np.median(np.concatenate([np.diff(own) for own in known] + [[1]]))
    times = np.arange(0, horizon + 1, np.ceil(max(usual, horizon / (_MOST_TIMES - 1), 1)))
    test = with_columns(test, {"voyage": aliases(test["voyage"])})
    values, voyages, truths = as_matrix(test, ["elapsed", "lon", "lat", "cog", "sog"], float), rows_by_voyage(test), []
    for rows in voyages:
        elapsed, lon, lat, cog, sog = values[rows].T
        lon, cog = np.unwrap([lon, cog], period=360)
        truths.append([times <= elapsed[-1], *(np.interp(times, elapsed, own) for own in (lon, lat, cog, sog))])
    scored, lon, lat, cog, sog = np.hstack(truths)
    asked = test.take(np.repeat([rows[0] for rows in voyages], len(times)))
    ids = [f"{voyage}-{row % len(times):04d}" for row, voyage in enumerate(asked["voyage"].to_pylist())]
    columns: dict[str, object] = {
        "id": ids,
        "mmsi": np.zeros(len(ids), np.int64),
        "elapsed": np.tile(times, len(voyages)),
    }
    columns |= {"lon": geo.wrapped(lon), "lat": lat, "cog": cog % 360, "sog": sog}
    return with_columns(asked, columns).append_column(SCORED, pa.array(scored > 0))
