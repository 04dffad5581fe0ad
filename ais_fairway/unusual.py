"""How unusual observed voyages are, by a trained run's idea of the usual."""

from typing import Any

import numpy as np
import pyarrow as pa

from ais_fairway.models.library import rows_by_voyage
from berthdata.errors import InputError
from berthdata.models.prediction import samples_for
from berthdata.models.runs import load_model
from berthdata.store.folder import StrPath, info
from berthdata.store.outputs import table_target, write_table
from berthdata.task import task_of


def unusual_voyages(
    run: StrPath, root: StrPath, *, scheme: str | None = None, split: str | None = None, out: StrPath | None = None
) -> pa.Table:
    """`score_tracks` for a subset, as `predict` chooses it. `out` is a .csv or .parquet file to write the table to."""
    store = info(root)
    target = table_target(out, store)
    return write_table(score_tracks(run, samples_for(load_model(run), store, scheme, split)), target)


def score_tracks(run: StrPath, tracks: Any) -> pa.Table:
    """A row for each voyage of a table or DataFrame with a split's columns, the most unusual first.

    `unusualness` is the share of the run's own voyages that were less unusual, from 0 to 1. It follows the worse of
    `off_route_m`, the track's furthest from the likely routes, and `off_schedule`, its error in 90% ranges.
    """
    trained, table, needed = load_model(run), pa.table(tracks), task_of("ais").recommended_model
    if trained.record.model != needed:
        raise InputError(f"{run} is a {trained.record.model}. Scoring tracks needs a run of {needed}.")
    model: Any = trained.model
    try:
        voyages = rows_by_voyage(table)
        off_route, off_schedule, unusualness = np.transpose([model.oddness(table.take(rows)) for rows in voyages])
    except KeyError as error:
        raise InputError(f"The tracks lack a column of the splits: {error}.") from error
    names = table["voyage"].take([rows[0] for rows in voyages])
    scores = {
        "voyage": names,
        "unusualness": unusualness,
        "off_route_m": 1000 * off_route,
        "off_schedule": off_schedule,
    }
    return pa.table(scores).sort_by([("unusualness", "descending"), ("off_schedule", "descending")])
