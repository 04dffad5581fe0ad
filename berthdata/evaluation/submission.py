"""Reading a submission and finding all of its faults at once."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from berthdata.arrays import Array, as_numpy
from berthdata.errors import SubmissionError
from berthdata.inputs import InputFile, find_files
from berthdata.tabular import ROW, Column, MissingColumnsError, TableReader
from berthdata.task import Target, Task
from berthdata.text import count, some


class Submission:
    """A file of predictions for a task."""

    def __init__(self, path: Path, task: Task, name: str) -> None:
        self.name = name
        self._targets = task.targets
        columns = [Column("id", "text")] + [
            Column(target.name, "integer" if target.whole else "number", required=False) for target in task.targets
        ]
        files = find_files([path], (".csv", ".parquet")) if path.is_file() else [InputFile(path)]
        if len(files) != 1:
            raise SubmissionError(name, [f"it holds {count(len(files), 'table')}; give one CSV or Parquet file"])
        try:
            self._reader = TableReader(files[0], columns)
        except MissingColumnsError as error:
            absent = [f"missing column {column}" for column in ["id", *task.answers] if column not in error.found]
            raise SubmissionError(name, [*absent, str(error)]) from error
        self._table = self._reader.read()
        self.ids = self._table["id"].drop_null()

    def aligned_to(self, ids: pa.ChunkedArray) -> dict[str, Array]:
        """The predictions in the order of `ids`, or an error that lists every fault."""
        given = [target for target in self._targets if self._is_given(target)]
        faults = [
            f"missing column {target.name}; the header has {some(self._reader.header, shown=12)}"
            for target in self._targets
            if target.required and target not in given
        ]
        faults += [*self._id_faults(ids), *self._reader.problems()]
        for target in given:
            faults += self._value_faults(target)
        if faults:
            raise SubmissionError(self.name, faults)
        ordered = self._table.take(pc.index_in(ids, self._table["id"]))
        return {target.name: as_numpy(ordered[target.name]) for target in given}

    def _is_given(self, target: Target) -> bool:
        if target.name not in self._reader.found:
            return False
        is_blank = self._table[target.name].null_count == self._table.num_rows
        return target.required or not is_blank

    def _id_faults(self, ids: pa.ChunkedArray) -> Iterator[str]:
        occurrences = pc.value_counts(self.ids)
        distinct = occurrences.field("values")
        for kind, found, advice in [
            ("missing", ids.filter(pc.invert(pc.is_in(ids, distinct))), "predict every sample"),
            ("unknown", distinct.filter(pc.invert(pc.is_in(distinct, ids))), "not in this subset"),
            ("repeated", distinct.filter(pc.greater(occurrences.field("counts"), 1)), "give each once"),
        ]:
            if len(found):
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
