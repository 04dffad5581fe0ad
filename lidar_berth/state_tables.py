"""States that were extracted elsewhere, as a table, to a series at one second."""

import unicodedata
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from berthdata.arrays import Array, as_matrix, as_micros, as_numpy, group_codes, run_starts
from berthdata.errors import InputError
from berthdata.geo import wrapped
from berthdata.inputs import InputFile
from berthdata.store.manifest import Step
from berthdata.tabular import Column, TableReader
from berthdata.tabular.times import DateOrder
from berthdata.text import count, some
from lidar_berth import weather
from lidar_berth.settings import LidarSettings
from lidar_berth.states import SPEEDS, UNKNOWN_SHIP, states_table, whole_seconds

_ENDS = ("bow_x", "bow_y", "stern_x", "stern_y")
_OPTIONAL = (*_ENDS, "length", "clearance", *SPEEDS)
COLUMNS = (
    Column("berthing", "text", ("berthing", "berthing_id", "track"), required=False),
    Column("ship", "text", ("ship", "ship_name", "vessel"), required=False),
    weather.TIME_COLUMN,
    *(Column(f"mid_{axis}", "number", (f"mid_{axis}", axis), required=False) for axis in "xy"),
    Column("angle", "number", ("angle", "angle_deg"), required=False),
    Column("angle_rad", "number", ("angle_rad", "heading_rad"), required=False),
    *(Column(name, "number", required=False) for name in _OPTIONAL),
    *(Column(name, "integer", required=False) for name in ("bow_seen", "stern_seen")),
    *weather.COLUMNS,
)
# A berthing of more than a week, in rows of a second, comes from times in the wrong unit.
_MOST_STATES = 604_800
_SPEED_WINDOW_S = 6


@dataclass(frozen=True)
class StateFile:
    #: Each berthing's rows as read.
    rows: pa.Table
    step: Step
    problems: list[str]


def read_states(file: InputFile, headers: Mapping[str, str], date_order: DateOrder | None) -> StateFile:
    reader = TableReader(file, [column.headed(headers) for column in COLUMNS], date_order)
    found = reader.found.keys()
    if not (found >= set(_ENDS) or (found >= {"mid_x", "mid_y", "length"} and found & {"angle", "angle_rad"})):
        raise InputError(
            f"{file} needs the columns mid_x, mid_y, angle and length, or else {', '.join(_ENDS)}. Its header reads "
            f"{', '.join(reader.header)[:300]!r}. Rename them, or use --column NAME=HEADER."
        )
    table = reader.read()
    names = table["berthing"] if "berthing" in found else pa.repeat(file.location.stem, table.num_rows)
    ends = _ends(table)
    dropped, keep = Counter(reader.skipped_rows()), np.ones(table.num_rows, bool)
    for reason, passes in [
        ("no berthing", as_numpy(names.is_valid())),
        ("no time", as_numpy(table["time"].is_valid())),
        ("no position, angle or length", (np.abs(ends) < 1e9).all(axis=1) & (ends[:, :2] != ends[:, 2:]).any(axis=1)),
    ]:
        dropped[reason] = int((keep & ~passes).sum())
        keep &= passes
    columns = dict(zip(table.column_names, table.columns, strict=True)) | {"berthing": names}
    rows = pa.table(columns | dict(zip(_ENDS, np.ascontiguousarray(ends.T), strict=True))).filter(keep)
    return StateFile(
        rows, Step.counted("read states", rows.num_rows + dropped.total(), rows.num_rows, dropped), reader.problems()
    )


def resample(rows: pa.Table, settings: LidarSettings) -> tuple[list[pa.Table], Step, list[str]]:
    """A table of states for each berthing, the account of the rows, and notes."""
    for name in ("berthing", "ship"):
        rows = rows.set_column(rows.column_names.index(name), name, _one_spelling(rows[name]))
    rows = rows.sort_by([(name, "ascending") for name in ("berthing", "time", *_ENDS)])
    names, codes = group_codes(rows["berthing"])
    is_first = run_starts(codes, as_micros(rows["time"]))
    step = Step.counted("order states", len(codes), is_first.sum(), {"same time as another": (~is_first).sum()})
    if (~is_first).sum() > len(codes) / 2:
        raise InputError(
            f"{(~is_first).sum():,} of {count(len(codes), 'state')} share their time with another of their berthing. "
            "Check that the times have their seconds, which a spreadsheet may cut, and that each berthing has a name."
        )
    rows, sizes = rows.filter(is_first), np.bincount(codes[is_first])
    tables, turned = [], 0
    for name, end, size in zip(names, sizes.cumsum(), sizes, strict=True):
        states, flips = _series(name, rows.slice(end - size, size), settings)
        tables.append(states)
        turned += flips
    note = f"In {count(turned, 'row')} the ship had turned about in an instant, so bow and stern were swapped back."
    return tables, step, [note] * bool(turned)


def _one_spelling(names: pa.ChunkedArray) -> pa.Array:
    """AURORA and Aurora are one, or they could land in two subsets. The commonest spelling stays."""
    counts = sorted(pc.value_counts(names.drop_null()).to_pylist(), key=lambda c: (c["counts"], c["values"]))
    typed = [entry["values"] for entry in counts]
    keys = [" ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".") for name in typed]
    commonest = dict(zip(keys, typed, strict=True))
    spellings = pa.array([unicodedata.normalize("NFC", commonest[key]) for key in keys], pa.string())
    return spellings.take(pc.index_in(names, pa.array(typed, pa.string())))


def _ends(table: pa.Table) -> Array:
    """Bow and stern as given, or else from midships."""
    degrees = as_numpy(table["angle"])
    angle = np.where(np.isnan(degrees), as_numpy(table["angle_rad"]), np.radians(degrees))
    length = as_numpy(table["length"])
    arm = np.where(length > 0, length / 2, np.nan)[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    middle, given = as_matrix(table, ["mid_x", "mid_y"], np.float64), as_matrix(table, _ENDS, np.float64)
    return np.where(np.isnan(given).any(axis=1, keepdims=True), np.hstack([middle + arm, middle - arm]), given)


def _series(name: str, rows: pa.Table, settings: LidarSettings) -> tuple[pa.Table, int]:
    ships = pc.unique(rows["ship"]).drop_null().to_pylist() or [UNKNOWN_SHIP]
    if len(ships) > 1:
        raise InputError(
            f"The berthing {name} has several ships ({some(ships)}). Give each berthing a name of its own."
        )
    micros, ends = as_micros(rows["time"]), as_matrix(rows, _ENDS, np.float64).reshape(-1, 2, 2)
    usual_step = float(np.median(np.diff(micros))) if len(micros) > 1 else 0
    if len(micros) * usual_step / 1e6 > _MOST_STATES:
        raise InputError(f"The berthing {name} lasts over a week. Check that its times are dates, or seconds.")
    grid = whole_seconds(micros, micros[0], settings.gap_seconds, usual_step)
    times, elapsed = (micros - micros[0]) / 1e6, (grid - micros[0]) / 1e6

    def at_grid(values: Array) -> Array:
        columns = [np.interp(elapsed, times, column) for column in values.reshape(len(times), -1).T]
        return np.column_stack(columns).reshape(len(grid), *values.shape[1:])

    # Boxes have no front, so their direction jumps by half a turn. No ship turns that fast.
    axis = ends[:, 0] - ends[:, 1]
    angle = np.degrees(np.arctan2(axis[:, 1], axis[:, 0]))
    is_turned = np.append(0, np.cumsum((np.abs(wrapped(np.diff(angle))) > 135) & (np.diff(times) < 30))) % 2 == 1
    is_turned ^= is_turned.mean() > 0.5
    ends[is_turned] = ends[is_turned, ::-1]

    starts = np.append(0, np.flatnonzero(np.diff(micros) > max(settings.gap_seconds * 1e6, 2.5 * usual_step)) + 1)
    pairs = zip(np.split(times, starts[1:]), np.split(ends.reshape(-1, 4), starts[1:]), strict=True)
    velocities = np.vstack([_rates(*pair) for pair in pairs]).reshape(-1, 2, 2)
    given = {
        c: as_numpy(rows[c])
        for c in ("clearance", *SPEEDS, "bow_seen", "stern_seen")
        if not rows[c].null_count or c == "clearance"
    }
    others = {c: at_grid(values) >= 0.5 if c.endswith("seen") else at_grid(values) for c, values in given.items()}
    ends = at_grid(ends)
    axis = ends[:, 0] - ends[:, 1]
    states = states_table(
        name, ships[0], grid, ends, at_grid(velocities), np.degrees(np.arctan2(axis[:, 1], axis[:, 0])), others
    )
    return weather.Weather.of(rows).joined(states, settings.weather_gap_minutes), int(is_turned.sum())


def _rates(times: Array, values: Array) -> Array:
    """The slope of a parabola through the last six seconds. Later rows would leak the future into a history."""
    if len(times) < 3:
        return np.broadcast_to((values[-1] - values[0]) / max(times[-1] - times[0], 1e-9), values.shape)
    size = int(np.clip(round(_SPEED_WINDOW_S / np.median(np.diff(times))) + 1, 3, len(times)))
    back = np.unique(np.linspace(0, size - 1, 13).round().astype(int))
    windows = np.maximum(np.arange(len(times)) - size + 1, 0)[:, None] + back
    terms = (times[windows] - times[:, None])[..., None] ** np.arange(3)
    moved = values[windows] - values[:, None]
    return np.asarray(np.linalg.solve(terms.mT @ terms + 1e-12 * np.eye(3), terms.mT @ moved)[:, 1])
