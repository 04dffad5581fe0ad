"""Voyages for `berthdata view`."""

from typing import Any

import numpy as np

from ais_fairway.models.library import rows_by_voyage
from ais_fairway.plots import outlines
from berthdata import geo
from berthdata.arrays import Array, as_matrix, as_numpy
from berthdata.review.base import Reviewer, rounded
from berthdata.store.folder import Store
from berthdata.store.tables import load_table, read_group, read_parquet, table_paths
from berthdata.text import clock_text

_VOYAGES_SHOWN, _POINTS_SHOWN = 400, 60


class VoyageReviewer(Reviewer):
    """Places go to the page as kilometres east and north of the first voyage's start."""

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._rows = {row["voyage"]: row for row in load_table(store.root, "voyages").to_pylist()}
        first = next(iter(self._rows.values()))
        self._origin = first["lon_start"], first["lat_start"]

    def groups(self) -> dict[str, str]:
        return {
            name: f"{row['direction']}, {clock_text((row['end'] - row['start']).total_seconds())}"
            for name, row in self._rows.items()
        }

    def overview(self) -> dict[str, Any]:
        traffic: dict[str, Any] = {}
        for path in table_paths(self.store, "positions"):
            if len(traffic) < _VOYAGES_SHOWN:
                positions = read_parquet(path, ["voyage", "elapsed", "lon", "lat"])
                places = as_matrix(positions, ["lon", "lat"], float)
                for rows in (voyages := rows_by_voyage(positions))[:: 1 + len(voyages) // _VOYAGES_SHOWN]:
                    traffic[positions["voyage"][rows[0]].as_py()] = self._flat(
                        places[rows[:: 1 + len(rows) // _POINTS_SHOWN]]
                    )
        return {"fairway": [self._flat(ring) for ring in outlines(self.store)], "traffic": list(traffic.items())}

    def open(self, name: str) -> dict[str, Any]:
        positions, row = read_group(self.store, "positions", "voyage", name), self._rows[name]
        elapsed, predicted = as_numpy(positions["elapsed"]), np.full((positions.num_rows, 2), np.nan)
        if self.scored and len(rows := self.predicted_rows(name)):
            answers, given = self.scored
            places = np.searchsorted(elapsed, as_numpy(answers.table["elapsed"])[rows]).clip(max=len(elapsed) - 1)
            predicted[places] = np.column_stack([given["lon"][rows], given["lat"][rows]])
        names = {"lon": "Longitude (°)", "lat": "Latitude (°)", "sog": "Speed (kn)", "cog": "Course (°)"}
        ship = {"vessel": "Vessel", "ship_type": "Type", "length": "Length (m)", "draught": "Draught (m)"}
        return {
            # It plays a report each fifth of a second.
            **{"first": 0, "last": positions.num_rows - 1, "seconds": 0.2, "times": rounded(elapsed)},
            "path": self._flat(as_matrix(positions, ["lon", "lat"], float)),
            "predicted": self._flat(predicted),
            "readings": {
                title: rounded(as_numpy(positions[c]), 4 if c in ("lon", "lat") else 1) for c, title in names.items()
            },
            "ship": {title: row[column] for column, title in ship.items()},
        }

    def _flat(self, places: Array) -> Any:
        east = geo.wrapped(places[:, 0] - self._origin[0]) * np.cos(np.radians(self._origin[1]))
        return rounded(np.column_stack([east, places[:, 1] - self._origin[1]]) * geo.METRES_PER_DEGREE / 1000, 3)
