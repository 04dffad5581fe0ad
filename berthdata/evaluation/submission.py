"""Reading a submission and finding all of its faults at once."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from berthdata.arrays import Array, as_numpy
from berthdata.errors import SubmissionError
from berthdata.inputs import InputFile, find_files
from berthdata.tabular import ROW, Column, MissingColumnsError, TableReader
from berthdata.task import Target, Task
from berthdata.text import count, some

_ROW_BYTES = 300


def submission_table(columns: Mapping[str, Any]) -> pa.Table:
    """Columns as a submission. Forecasts, with a row of steps for each id, get a row for each step."""
    try:
        # Tensors may be on a GPU, or have gradients.
        columns = {name: own.numpy(force=True) if hasattr(own, "detach") else own for name, own in columns.items()}
        arrays = {name: values if name == "id" else np.asarray(values) for name, values in columns.items()}
        shapes = {values.shape for name, values in arrays.items() if name != "id"}
        if "id" not in arrays or len(shapes) != 1 or len(shape := shapes.pop()) != 2:
            return pa.table(dict(columns))
        ids = pa.chunked_array([arrays["id"]]) if not isinstance(arrays["id"], pa.ChunkedArray) else arrays["id"]
        samples, steps = np.indices(shape).reshape(2, -1)
        if len(ids) != shape[0]:
            raise ValueError(f"{len(ids):,} ids for {shape[0]:,} rows")
        return pa.table(
            {"id": ids.take(samples), "step": steps + 1} | {n: v.ravel() for n, v in arrays.items() if n != "id"}
        )
    except (ValueError, TypeError) as error:
        raise SubmissionError("The submission", [f"its columns do not make a table ({error})"]) from error


class Submission:
    """A file of predictions for a task."""

    def __init__(self, path: Path, task: Task, name: str, most_rows: int) -> None:
        self.name = name
        self._targets = task.targets
        keys = [Column("id", "text"), *([Column("step", "integer")] if task.step_mask else [])]
        columns = keys + [
            Column(target.name, "integer" if target.whole else "number", required=False) for target in task.targets
        ]
        files = find_files([path], (".csv", ".parquet")) if path.is_file() else [InputFile(path)]
        if len(files) != 1:
            raise SubmissionError(name, [f"it holds {count(len(files), 'table')}; give one CSV or Parquet file"])
        try:
            self._reader = TableReader(files[0], columns)
        except MissingColumnsError as error:
            wanted = [*(key.name for key in keys), *(target.name for target in task.targets if target.required)]
            absent = [f"missing column {column}" for column in wanted if column not in error.found]
            raise SubmissionError(name, [*absent, str(error)]) from error
        parts, rows, size = [self._reader.schema.empty_table()], 0, 0
        for part in self._reader.chunks():
            parts.append(part)
            if (rows := rows + part.num_rows) > most_rows or (size := size + part.nbytes) > _ROW_BYTES * most_rows:
                raise SubmissionError(name, [f"it is far larger than the data set: the limit is {most_rows:,} rows"])
        self._table = pa.concat_tables(parts)
        self.ids = self._table["id"].drop_null()

    def aligned_to(self, ids: pa.ChunkedArray, steps: Array | None = None) -> dict[str, Array]:
        """The predictions in the order of `ids`, or an error that lists every fault.

        For forecasts, `steps` says which steps of each sample are real. Rows for the others may be left out or empty.
        """
        given = [target for target in self._targets if self._is_given(target)]
        faults = [
            f"missing column {target.name}; the header has {some(self._reader.header, shown=12)}"
            for target in self._targets
            if target.required and target not in given
        ]
        faults += [*self._id_faults(ids, may_repeat=steps is not None), *self._reader.problems()]
        if steps is None:
            rows = as_numpy(pc.index_in(ids, self._table["id"]).fill_null(0))
        else:
            rows = self._rows_of_steps(ids, steps, faults)
        for target in given:
            faults += self._value_faults(target)
        if faults:
            raise SubmissionError(self.name, faults)
        return {target.name: as_numpy(self._table[target.name])[rows] for target in given}

    def _rows_of_steps(self, ids: pa.ChunkedArray, is_real: Array, faults: list[str]) -> Array:
        """Keep only the rows of real steps, and return the row of each."""
        horizon = is_real.shape[1]
        sample = as_numpy(pc.index_in(self._table["id"], ids.combine_chunks()).fill_null(-1))
        step = as_numpy(self._table["step"].fill_null(0))
        if (is_off := (step < 1) | (step > horizon)).any():
            faults.append(f"step is not from 1 to {horizon} in {self._places(is_off, step)}")
        is_known = (sample >= 0) & ~is_off
        cell = np.where(is_known, sample.astype(np.int64) * horizon + step - 1, 0)
        times_given = np.bincount(cell[is_known], minlength=is_real.size).reshape(is_real.shape)
        is_missing = is_real & (times_given == 0) & (np.bincount(sample[sample >= 0], minlength=len(ids)) > 0)[:, None]
        for kind, found, advice in [
            ("missing", is_missing, "predict every step"),
            ("repeated", times_given > 1, "give each once"),
        ]:
            if total := int(found.sum()):
                examples = (f"{ids[int(row)].as_py()!r} step {column + 1}" for row, column in np.argwhere(found)[:5])
                faults.append(f"{count(total, f'{kind} step')} ({advice}): {some(examples, total)}")
        is_scored = is_known & is_real.ravel()[cell]
        self._table, rows = self._table.filter(is_scored), np.zeros(is_real.size, np.int64)
        rows[cell[is_scored]] = np.arange(self._table.num_rows)
        return rows.reshape(is_real.shape)

    def _is_given(self, target: Target) -> bool:
        if target.name not in self._reader.found:
            return False
        is_blank = self._table[target.name].null_count == self._table.num_rows
        return target.required or not is_blank

    def _id_faults(self, ids: pa.ChunkedArray, may_repeat: bool) -> Iterator[str]:
        occurrences = pc.value_counts(self.ids)
        distinct = occurrences.field("values")
        for kind, found, advice in [
            ("missing", ids.filter(pc.invert(pc.is_in(ids, distinct))), "predict every sample"),
            ("unknown", distinct.filter(pc.invert(pc.is_in(distinct, ids))), "not in this subset"),
            ("repeated", distinct.filter(pc.greater(occurrences.field("counts"), 1)), "give each once"),
        ]:
            if len(found) and not (kind == "repeated" and may_repeat):
                examples = (repr(value[:80]) for value in found[:5].to_pylist())
                yield f"{count(len(found), f'{kind} id')} ({advice}): {some(examples, len(found))}"
        if len(nameless := self._table.filter(self._table["id"].is_null())):
            yield f"{count(len(nameless), 'row')} with no id: row {some(nameless[ROW][:5].to_pylist(), len(nameless))}"

    def _value_faults(self, target: Target) -> Iterator[str]:
        values = as_numpy(self._table[target.name])
        absent = np.isnan(values)
        unreadable = self._reader.unreadable.get(target.name)
        if absent.sum() > (unreadable.total if unreadable else 0):
            yield f"{target.name} is NaN, empty or no number in {self._places(absent)}"
        if (outside := (values < target.low) | (values > target.high)).any():
            limits = f"{target.low:g} to {target.high:g}"
            yield f"{target.name} is out of range ({limits}) in {self._places(outside, values)}"

    def _places(self, mask: Array, values: Array | None = None) -> str:
        first = np.flatnonzero(mask)[:5]
        rows = self._table.take(first).select([ROW, "id"]).to_pylist()
        examples = (
            f"row {row[ROW]} ({str(row['id'])[:80]!r}{'' if values is None else f': {values[index]:g}'})"
            for index, row in zip(first, rows, strict=True)
        )
        return f"{count(mask.sum(), 'row')}: {some(examples, mask.sum())}"
