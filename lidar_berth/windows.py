"""States to the forecasting task's samples: sliding windows that never span a gap."""

import hashlib
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from berthdata.arrays import Array, as_matrix, as_micros, as_numpy, group_codes, rows_column, run_starts
from berthdata.text import id_prefix
from lidar_berth.states import TARGETS

#: What a window's history holds for each step. Its columns are these names after `history_`.
INPUTS = (*TARGETS, "clearance", "wind_speed", "wind_sin", "wind_cos", "wave_height")


def window_rows(states: pa.Table, step: int, history: int, least_future: int = 1) -> tuple[Array, Array]:
    """The row of each window's last shown state, and how many steps follow it. States are by berthing and time."""
    is_known = np.isfinite(as_matrix(states, TARGETS).sum(axis=1))
    seconds = as_micros(states["time"]) // 10**6
    starts = run_starts(group_codes(states["berthing"])[1], seconds - np.arange(len(seconds)), is_known)
    run, firsts = starts.cumsum() - 1, np.flatnonzero(starts)
    place = np.arange(len(run)) - firsts[run]
    steps_left = (np.diff(firsts, append=len(run))[run] - 1 - place) // step
    rows = np.flatnonzero(
        is_known & (place % step == 0) & (place >= step * (history - 1)) & (steps_left >= least_future)
    )
    return rows, steps_left[rows]


def cut_windows(load_table: Callable[[str], pa.Table], least_future: int = 1) -> pa.Table:
    states, berthings = load_table("states"), load_table("berthings")
    step, history, horizon = (berthings[name][0].as_py() for name in ("step_seconds", "history_steps", "future_steps"))
    rows, steps_left = window_rows(states, step, history, least_future)
    mask = np.arange(horizon) < steps_left[:, None]
    past = rows[:, None] + step * np.arange(1 - history, 1)
    future = np.where(mask, rows[:, None] + step * np.arange(1, horizon + 1), 0)
    values = {name: as_numpy(states[name]) for name in (*INPUTS, "wind_dir") if name in states.column_names}
    values |= {"wind_sin": np.sin(np.radians(values["wind_dir"])), "wind_cos": np.cos(np.radians(values["wind_dir"]))}

    names, codes = group_codes(states["berthing"])
    firsts = np.flatnonzero(run_starts(codes))
    first_of = dict(zip(codes[firsts].tolist(), firsts.tolist(), strict=True))
    micros = as_micros(states["time"])
    elapsed = (micros[rows] - micros[np.array([first_of[code] for code in range(len(names))])[codes[rows]]]) // 10**6
    paths = np.split(np.column_stack([values["mid_x"], values["mid_y"]]), firsts[1:])
    digests = {
        code: hashlib.blake2b(path.tobytes(), digest_size=8).hexdigest()
        for code, path in zip(first_of, paths, strict=True)
    }
    shown = states.take(rows)
    return pa.table(
        {
            "id": pa.array(
                [f"{id_prefix(names[code])}_s{second}" for code, second in zip(codes[rows], elapsed, strict=True)],
                pa.string(),
            ),
            **{name: shown[name] for name in ("berthing", "ship", "time")},
            "elapsed": elapsed,
            "is_first": run_starts(codes[rows]),
            "path_digest": pa.array([digests[code] for code in codes[rows]], pa.string()),
            "step_seconds": np.full(len(rows), step),
            "future_steps": np.full(len(rows), horizon),
            **{f"history_{name}": rows_column(values[name][past]) for name in INPUTS},
            **{name: rows_column(np.where(mask, values[name][future], np.nan)) for name in TARGETS},
            "mask": rows_column(mask),
        }
    )
