"""The speed and angle at which a ship is forecast to reach the berth, against the terminal's own limits."""

import math
from typing import Any

import numpy as np
import pyarrow as pa

from berthdata.arrays import as_column
from berthdata.errors import InputError
from berthdata.models.prediction import samples_for
from berthdata.models.runs import load_model
from berthdata.store.folder import StrPath, info
from berthdata.store.outputs import table_target, write_table
from berthdata.task import task_of
from berthdata.text import aligned, count

_WARNINGS = np.array(["", "possibly over", "over"])


def forecast_contact(
    run: StrPath,
    root: StrPath,
    *,
    max_speed: float | None = None,
    max_angle: float | None = None,
    contact_m: float = 2.0,
    scheme: str | None = None,
    split: str | None = None,
    out: StrPath | None = None,
) -> pa.Table:
    """A row for each window: when the ship will make contact, how fast and at what angle. Null if it is not foreseen.

    Args:
        max_speed: The terminal's limit towards the berth, in m/s. There is no default, and no warning without one.
        max_angle: Its limit between the hull and the berth line, in degrees. Likewise.
        contact_m: The clearance at which the hull counts as at the fenders.
        split: As in `berthdata.predict`.
        out: A .csv or .parquet file to write the table to.
    """
    for name, value in {"max_speed": max_speed, "max_angle": max_angle, "contact_m": contact_m}.items():
        if value is not None and not 0 <= value < math.inf:
            raise InputError(f"{name} must be a finite number, 0 or more, not {value}.")
    store, trained, task = info(root), load_model(run), task_of("lidar")
    target = table_target(out, store)
    if trained.record.model != task.recommended_model:
        raise InputError(f"{run} is a {trained.record.model}. Contact needs a run of {task.recommended_model}.")
    samples = samples_for(trained, store, scheme, split)
    if not samples.num_rows:
        raise InputError(f"{store.root} has no window to forecast from. `berthdata info` says why.")
    model: Any = trained.model
    columns, table = (
        model.contact(task.blind(samples), contact_m),
        samples.select(["id", "berthing", "time", "elapsed"]),
    )
    for name, values in columns.items():
        table = table.append_column(name, as_column(values))
    for name, unit, limit in (("speed", "m_s", max_speed), ("angle", "deg", max_angle)):
        if limit is not None:
            value, reach = columns[f"{name}_{unit}"], columns[f"{name}_range_{unit}"]
            level = (value > limit).astype(int) + (value + reach > limit)
            table = table.append_column(f"{name}_warning", pa.array(_WARNINGS[level]))
    return write_table(table, target)


def contact_summary(table: pa.Table) -> str:
    """Each berthing's last forecast of contact, and when a limit was first forecast to be passed."""
    warnings = [name for name in table.column_names if name.endswith("_warning")]
    lines = [["berthing", "last forecast at", "contact in", "speed (m/s)", "angle (°)", "warning"]]
    for name, own in table.to_pandas().groupby("berthing", sort=True):
        if (foreseen := own.dropna(subset="seconds_to_contact")).empty:
            lines.append([name, "", "alongside" if own["alongside"].iloc[-1] else "not foreseen", "", "", ""])
            continue
        last, said = foreseen.iloc[-1], []
        for column in warnings:
            for level in _WARNINGS[:0:-1]:
                if len(times := own["elapsed"][own[column] == level]):
                    said.append(f"{column.partition('_')[0]} {level} the limit, first at {times.iloc[0]} s")
                    break
        speed = f"{last.speed_m_s:.3f} ± {last.speed_range_m_s:.3f}"
        angle = f"{last.angle_deg:.1f} ± {last.angle_range_deg:.1f}"
        lines.append([name, f"{last.elapsed} s", f"{last.seconds_to_contact:.0f} s", speed, angle, "; ".join(said)])
    advice = "" if warnings else " For warnings, give the terminal's limits as --max-speed and --max-angle."
    return f"{aligned(lines)}\n{count(table.num_rows, 'forecast')}, with 90% ranges.{advice}"
