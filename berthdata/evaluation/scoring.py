"""Scoring submissions against one subset of a split."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from berthdata.arrays import Array, as_rows
from berthdata.evaluation.answers import Answers, step_count, subset_with
from berthdata.evaluation.bootstrap import group_sums, percentile_interval, resampled_sums
from berthdata.evaluation.result import Evaluation
from berthdata.evaluation.submission import Submission, submission_table
from berthdata.inputs import InputFile
from berthdata.publishing.hiding import PREFIX
from berthdata.splits.files import read_split, read_subset_parts, subset_name, subset_path
from berthdata.store.folder import Store, StrPath, info
from berthdata.task import Task, task_of

_SPARE_ROWS = 1_000_000


def evaluate(root: StrPath, submission: Any, scheme: str | None = None, split: str = "test") -> Evaluation:
    """Score predictions, joined on `id`: a CSV or Parquet file, a table, a DataFrame or a dict of columns.

    Raises `SubmissionError`, which lists every fault, if they are not one valid row per sample.
    """
    return evaluations([Scorer(info(root), scheme, split).tally(submission)])[0][0]


def check(root: StrPath, submission: Any, scheme: str | None = None, split: str = "test") -> int:
    """Check a submission's form, which needs no answers. Returns its samples' number, or raises as `evaluate`."""
    store = info(root)
    if not store.manifest.kit or subset_name(split) != "test":
        answers, given = Scorer(store, scheme, split).read(submission)[1:]
        answers.predictions(given)
        return len(answers.asked)
    ids = read_split(store.root, "test", scheme, ["id"])["id"]
    steps = _steps(store, scheme)
    _read(submission, store, steps)[1].aligned_to(ids, np.ones((len(ids), steps), bool) if steps else None)
    return len(ids)


@dataclass(frozen=True)
class Tally:
    """All that scores need of a submission: by column, the sums of the terms for each group."""

    entry: str
    answers: Answers
    sums: dict[str, dict[str, Array]]
    extras: dict[str, float]


class Scorer:
    """Reads the answers once, however many submissions there are."""

    def __init__(self, store: Store, scheme: str | None, split: str) -> None:
        self._store, self._task = store, task_of(store.manifest.source)
        self._answers = Answers.of(store, store.find_split(scheme)[0], subset_name(split))
        self._steps = step_count(self._task, self._answers.table)
        self._may_guess, self._kits = scheme is None, dict[str, Answers]()

    def read(self, submission: Any) -> tuple[str, Answers, Submission]:
        entry, given = _read(submission, self._store, self._steps)
        return entry, self.answers_for(given), given

    def answers_for(self, given: Submission) -> Answers:
        """A kit's, if those are its ids."""
        first, answers = given.ids[:1], self._answers
        if answers.subset == "test" and len(first) and first[0].as_py().startswith(PREFIX):
            splits = self._store.manifest.splits
            others = [name for name, own in splits.items() if self._may_guess and own.formats and not own.leak]
            for scheme in (answers.scheme, *others):
                if scheme not in self._kits:
                    self._kits[scheme] = Answers.of(self._store, scheme, "test", is_kit=True)
                if pc.any(pc.is_in(self._kits[scheme].asked, given.ids.combine_chunks())).as_py():
                    return self._kits[scheme]
        return answers

    def tally(self, submission: Any) -> Tally:
        entry, answers, given = self.read(submission)
        predicted, metrics = answers.predictions(given), self._task.metrics
        terms = {"rows": np.ones(len(answers.scored)), **metrics.terms(answers.actual, predicted)}
        sums = {column: group_sums(terms, codes) for column, (_, codes) in answers.groups.items()}
        return Tally(entry, answers, sums, metrics.extras(answers.actual, predicted))


def evaluations(tallies: Sequence[Tally]) -> list[tuple[Evaluation, Array]]:
    """For submissions on the same answers: each one's scores, and its primary metric in each shared resample."""
    task = tallies[0].answers.task
    resampled = resampled_sums([tally.sums[task.unit] for tally in tallies])
    scores = [_scores(task, sums) for sums in resampled]
    return [(_evaluation(tally, own), own[task.metrics.primary]) for tally, own in zip(tallies, scores, strict=True)]


def truth_and_predictions(store: Store, submission: Any, scheme: str | None = None) -> tuple[Answers, dict[str, Array]]:
    """For looking at a submission of any subset. The answers' table has every column."""
    given = _read(submission, store, _steps(store, scheme))[1]
    if found := subset_with(store, given.ids):
        answers = Answers.of(store, *found, whole=True)
    else:
        answers = Scorer(store, scheme, "test").answers_for(given)
    return answers, answers.predictions(given)


def primary_scorer(task: Task, samples: pa.Table) -> Callable[[Mapping[str, Array]], float]:
    """The primary metric of a model's own output for `samples`, in their order and unchecked."""
    actual = {name: as_rows(samples[name]) for name in (*task.answers, *task.scored_with)}

    def score(predicted: Mapping[str, Array]) -> float:
        terms = {"rows": np.ones(samples.num_rows), **task.metrics.terms(actual, predicted)}
        totals = {name: np.sum(values, keepdims=True) for name, values in terms.items()}
        return float(_scores(task, totals)[task.metrics.primary][0])

    return score


def _evaluation(tally: Tally, resampled: Mapping[str, Array]) -> Evaluation:
    answers = tally.answers
    task, record = answers.task, answers.store.manifest.splits[answers.scheme]
    totals = {name: sums.sum(keepdims=True) for name, sums in tally.sums[task.unit].items()}
    metrics = {name: values[0] for name, values in _scores(task, totals).items()}
    units = len(answers.groups[task.unit][0])
    return Evaluation(
        primary=task.metrics.primary,
        metrics={name: _defined(value) for name, value in (metrics | tally.extras).items()},
        intervals={
            name: [_defined(bound) if units > 1 else None for bound in percentile_interval(values)]
            for name, values in resampled.items()
        },
        groups={column: _per_group(task, answers.groups[column][0], tally.sums[column]) for column in task.report_by},
        counts={name: int(totals[name][0]) for name in task.metrics.counts},
        entry=tally.entry,
        source=task.source,
        scheme=answers.scheme,
        split=answers.subset,
        kit=answers.is_kit,
        rows=len(answers.scored),
        unit=task.unit,
        units=units,
        simulated=answers.store.manifest.simulated,
        warning=record.leak and f"the scheme {record.scheme} leaks: {record.leak}.",
        fingerprint=answers.fingerprint,
        metric_version=task.metrics.version,
    )


def _steps(store: Store, scheme: str | None) -> int | None:
    task = task_of(store.manifest.source)
    return step_count(task, next(read_subset_parts(subset_path(store, scheme, "val"), task.answers)))


def _read(submission: Any, store: Store, steps: int | None) -> tuple[str, Submission]:
    task = task_of(store.manifest.source)
    samples = max(sum(own.rows.values()) for own in store.manifest.splits.values())
    most_rows = _SPARE_ROWS + 4 * samples * (steps or 1)
    if isinstance(submission, str | os.PathLike):
        path = Path(submission).expanduser()
        return InputFile(path).location.stem, Submission(path, task, str(path), most_rows)
    # Tables in memory take the same checks as files.
    with TemporaryDirectory() as folder:
        pq.write_table(
            submission_table(submission) if isinstance(submission, Mapping) else pa.table(submission),
            path := Path(folder, "submission.parquet"),
        )
        return "submission", Submission(path, task, "The submission", most_rows)


def _scores(task: Task, sums: Mapping[str, Array]) -> dict[str, Array]:
    with np.errstate(divide="ignore", invalid="ignore"):
        return task.metrics.scores(sums)


def _per_group(task: Task, names: Sequence[str], sums: Mapping[str, Array]) -> dict[str, dict[str, Any]]:
    scores = {metric: values.tolist() for metric, values in _scores(task, sums).items()}
    return {
        name: {"rows": int(sums["rows"][index]), **{k: _defined(v[index]) for k, v in scores.items()}}
        for index, name in enumerate(names)
    }


def _defined(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
