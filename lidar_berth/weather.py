"""Wind and waves, joined to states by time."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from berthdata.arrays import Array, as_column, as_micros, as_numpy
from berthdata.errors import InputError
from berthdata.inputs import InputFile
from berthdata.store.manifest import Step
from berthdata.tabular import Column, TableReader
from berthdata.tabular.times import DateOrder
from lidar_berth.states import WEATHER

TIME_COLUMN = Column("time", "clock", ("time", "timestamp", "datetime", "t", "seconds", "time (s)"))
COLUMNS = (
    Column("wind_speed", "number", ("wind_speed", "wind_speed (m/s)"), required=False),
    Column("wind_dir", "number", ("wind_dir", "wind_direction"), required=False),
    Column("wave_height", "number", required=False),
)
# Loggers mark a missing reading with 999 or -1.
_HIGHEST = {"wind_speed": 90, "wind_dir": 360, "wave_height": 30}


@dataclass(frozen=True)
class Weather:
    #: For each column that has readings, their rising times in microseconds and their values.
    readings: Mapping[str, tuple[Array, Array]]

    @classmethod
    def of(cls, table: pa.Table) -> Self:
        times, readings = as_micros(table["time"]), {}
        for name in WEATHER:
            values = as_numpy(table[name])
            lowest = -180 if name == "wind_dir" else 0
            rows = np.flatnonzero(~np.isnan(times) & (lowest <= values) & (values <= _HIGHEST[name]))
            rows = rows[np.lexsort((values[rows], times[rows]))]
            if len(rows):
                readings[name] = (
                    times[rows],
                    np.unwrap(values[rows], period=360) if name == "wind_dir" else values[rows],
                )
        return cls(readings)

    def joined(self, states: pa.Table, gap_minutes: float) -> pa.Table:
        """Between two readings, a straight line; the wind's direction goes the short way round.

        Across a longer silence the nearer reading holds for `gap_minutes`. Weather that the states have already stays.
        """
        times, gap = as_micros(states["time"]), gap_minutes * 60e6
        for name, (known, values) in self.readings.items():
            after = np.minimum(np.searchsorted(known, times), len(known) - 1)
            before = np.where(known[after] <= times, after, np.maximum(after - 1, 0))
            nearest = np.where(np.abs(times - known[before]) <= np.abs(known[after] - times), before, after)
            joined = np.where(known[after] - known[before] <= 2 * gap, np.interp(times, known, values), values[nearest])
            joined[np.abs(known[nearest] - times) > gap] = np.nan
            own = as_numpy(states[name])
            column = np.where(np.isnan(own), np.round(joined, 9) % 360 if name == "wind_dir" else joined, own)
            states = states.set_column(states.column_names.index(name), name, as_column(column))
        return states


def read_weather(
    file: InputFile, headers: Mapping[str, str], date_order: DateOrder | None
) -> tuple[Weather, Step, list[str]]:
    """With the account of its rows, and what could not be read."""
    reader = TableReader(file, [column.headed(headers) for column in (TIME_COLUMN, *COLUMNS)], date_order)
    table = reader.read()
    weather, problems = Weather.of(table), reader.problems()
    unknown = [header for place, header in enumerate(reader.header) if place not in reader.found.values()]
    if doubtful := [header for header in unknown if "wind" in header.lower() or "wave" in header.lower()]:
        problems.append(
            f"the columns {', '.join(map(repr, doubtful))} are not used; --column wind_speed=HEADER names one"
        )
    if not weather.readings:
        cause = "; ".join(problems) or f"its header reads {', '.join(reader.header)[:200]!r}"
        raise InputError(f"{file} has no reading of {', '.join(WEATHER)} with a time: {cause}. Check --weather.")
    for name in WEATHER:
        timed = table.filter(table["time"].is_valid())[name]
        if impossible := len(timed) - timed.null_count - len(weather.readings.get(name, ((),))[0]):
            problems.append(f"{impossible:,} impossible values of {name} are taken as missing")
    untimed = table["time"].null_count
    dropped = reader.skipped_rows() | {"no time": untimed}
    return (
        weather,
        Step.counted(
            "read weather", table.num_rows - untimed + sum(dropped.values()), table.num_rows - untimed, dropped
        ),
        problems,
    )
