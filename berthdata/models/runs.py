"""A run's folder: a trained model and the record of how it was made."""

from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import pyarrow as pa

from berthdata import __version__
from berthdata.errors import InputError, NotFoundError
from berthdata.evaluation.submission import submission_table
from berthdata.store.atomic import recover
from berthdata.store.folder import StrPath
from berthdata.store.manifest import FORMAT_VERSION, read_versioned
from berthdata.task import Model, Task, task_of
from berthdata.text import count, some

RUN_FILE = "run.json"
MODEL_FOLDER = "model"


@dataclass(frozen=True, kw_only=True)
class RunRecord:
    format_version: int = FORMAT_VERSION
    berthdata_version: str = __version__
    source: str
    model: str
    seed: int
    scheme: str
    simulated: bool
    leak: str | None
    data_fingerprint: str
    split_fingerprint: str
    train_rows: int
    #: Scores on the validation subset.
    validation: dict[str, float | None] = field(default_factory=dict)
    #: The values of each grouping column in the training subset.
    trained_on: dict[str, list[str]]


@dataclass(frozen=True)
class TrainedModel:
    folder: Path
    record: RunRecord = field(repr=False)
    model: Model = field(repr=False)

    def predict(self, samples: Any) -> pa.Table:
        """A submission for a table or DataFrame with a split's columns. The model never sees the answers."""
        table = pa.table(samples)
        answers = task_of(self.record.source).answers
        table = table.select([name for name in table.column_names if name not in answers])
        try:
            return submission_table({"id": table["id"], **self.model.predict(table)})
        except KeyError as error:
            raise InputError(f"The samples lack a column of {self.record.source}'s splits: {error}.") from error

    def __str__(self) -> str:
        from berthdata.evaluation.result import figure

        record = self.record
        primary = task_of(record.source).metrics.primary
        lines = [
            f"{self.folder}: {record.model}, trained on {count(record.train_rows, 'sample')} of "
            f"{'simulated ' * record.simulated}{record.source} data ({record.scheme})",
            f"Validation {primary}: {figure(record.validation[primary])}",
            f"Warning: {record.scheme} leaks: {record.leak}." if record.leak else "",
        ]
        return "\n".join(filter(None, lines))


def model_class(task: Task, name: str) -> type[Model]:
    if name not in task.models:
        raise InputError(f"{task.source} has no model {name!r}. Choose from {some(task.models, shown=30)}.")
    chosen: type[Model] = resolve_name(task.models[name])
    return chosen


def load_model(run: StrPath) -> TrainedModel:
    """The model that `train` stored in the folder `run`."""
    folder = Path(run).expanduser()
    recover(folder)
    if not (folder / RUN_FILE).is_file():
        raise NotFoundError(f"There is no run in {folder}: it has no {RUN_FILE}. Give `berthdata train`'s --out.")
    record = read_versioned(folder / RUN_FILE, lambda content: RunRecord(**content))
    return TrainedModel(folder, record, model_class(task_of(record.source), record.model).load(folder / MODEL_FOLDER))
