"""Scoring a submission against one subset of a split."""

import math
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from berthdata.arrays import Array, as_rows, group_codes
from berthdata.errors import InputError, SubmissionError
from berthdata.evaluation.bootstrap import group_sums, percentile_interval, resampled_sums
from berthdata.evaluation.result import Evaluation
from berthdata.evaluation.submission import Submission, submission_table
from berthdata.inputs import InputFile
from berthdata.splits.files import read_subset_file, subset_name, subset_path
from berthdata.splits.planning import content_digest
from berthdata.store.folder import Store, StrPath, info
from berthdata.store.manifest import SUBSETS
from berthdata.task import Task, task_of


def evaluate(root: StrPath, submission: Any, scheme: str | None = None, split: str = "test") -> Evaluation:
    """Score predictions, joined on `id`: a CSV or Parquet file, a table, a DataFrame or a dict of columns.

    Raises `SubmissionError`, which lists every fault, if they are not one valid row per sample.
    """
    store = info(root)
    task = task_of(store.manifest.source)
    scheme, record = store.find_split(scheme)
    subset = subset_name(split)
    path = subset_path(store, scheme, subset)
    truth = read_subset_file(
        path, list(dict.fromkeys(["id", *task.answers, *task.scored_with, task.unit, *task.report_by]))
    )
    if content_digest(truth.select(["id", *task.answers])) != record.fingerprints[subset]:
        raise InputError(f"{path} has changed since it was written. Run `berthdata build` again to restore it.")

    actual = {name: as_rows(truth[name]) for name in (*task.answers, *task.scored_with)}
    entry, given = _read(submission, task)
    try:
        predicted = given.aligned_to(truth["id"], actual[task.step_mask] if task.step_mask else None)
    except SubmissionError as error:
        raise SubmissionError(
            error.name, error.faults + _other_subset(store, given.ids.unique(), scheme, subset)
        ) from None

    terms = {"rows": np.ones(truth.num_rows), **task.metrics.terms(actual, predicted)}
    units, unit_codes = group_codes(truth[task.unit])
    per_unit = group_sums(terms, unit_codes)
    totals = {name: sums.sum(keepdims=True) for name, sums in per_unit.items()}
    metrics = {name: values[0] for name, values in _scores(task, totals).items()}
    return Evaluation(
        primary=task.metrics.primary,
        metrics={k: _defined(v) for k, v in (metrics | task.metrics.extras(actual, predicted)).items()},
        intervals={
            name: [_defined(bound) if len(units) > 1 else None for bound in percentile_interval(values)]
            for name, values in _scores(task, resampled_sums(per_unit)).items()
        },
        groups={column: _per_group(task, terms, truth[column]) for column in task.report_by},
        counts={name: int(totals[name][0]) for name in task.metrics.counts},
        entry=entry,
        source=task.source,
        scheme=scheme,
        split=subset,
        rows=truth.num_rows,
        unit=task.unit,
        units=len(units),
        simulated=store.manifest.simulated,
        warning=record.leak and f"the scheme {record.scheme} leaks: {record.leak}.",
        fingerprint=record.fingerprint,
        metric_version=task.metrics.version,
    )


def primary_scorer(task: Task, samples: pa.Table) -> Callable[[Mapping[str, Array]], float]:
    """The primary metric of a model's own output for `samples`, in their order and unchecked."""
    actual = {name: as_rows(samples[name]) for name in (*task.answers, *task.scored_with)}

    def score(predicted: Mapping[str, Array]) -> float:
        terms = {"rows": np.ones(samples.num_rows), **task.metrics.terms(actual, predicted)}
        totals = {name: np.sum(values, keepdims=True) for name, values in terms.items()}
        return float(_scores(task, totals)[task.metrics.primary][0])

    return score


def _read(submission: Any, task: Task) -> tuple[str, Submission]:
    if isinstance(submission, str | os.PathLike):
        path = Path(submission).expanduser()
        return InputFile(path).location.stem, Submission(path, task, str(path))
    # Tables in memory take the same checks as files.
    with TemporaryDirectory() as folder:
        pq.write_table(
            submission_table(submission) if isinstance(submission, Mapping) else pa.table(submission),
            path := Path(folder, "submission.parquet"),
        )
        return "submission", Submission(path, task, "The submission")


def _other_subset(store: Store, ids: pa.Array, scheme: str, subset: str) -> list[str]:
    """Advice, if the ids are exactly those of another stored subset."""
    for name, record in store.manifest.splits.items():
        for other in SUBSETS:
            if record.rows[other] == len(ids) and (name, other) != (scheme, subset):
                expected = read_subset_file(subset_path(store, name, other), ["id"])["id"]
                if pc.all(pc.is_in(expected, ids)).as_py():
                    return [f"its ids are those of another subset: give --scheme {name} --split {other}"]
    return []


def _scores(task: Task, sums: Mapping[str, Array]) -> dict[str, Array]:
    with np.errstate(divide="ignore", invalid="ignore"):
        return task.metrics.scores(sums)


def _per_group(task: Task, terms: Mapping[str, Array], column: pa.ChunkedArray) -> dict[str, dict[str, Any]]:
    names, codes = group_codes(column)
    sums = group_sums(terms, codes)
    scores = _scores(task, sums)
    return {
        name: {"rows": int(sums["rows"][index]), **{k: _defined(v[index]) for k, v in scores.items()}}
        for index, name in enumerate(names)
    }


def _defined(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
