"""A run's folder: a trained model and the record of how it was made."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa

from berthdata import __version__
from berthdata.errors import InputError, NotFoundError
from berthdata.evaluation.result import figure
from berthdata.evaluation.submission import submission_table
from berthdata.models.base import Model
from berthdata.store.atomic import inside, recover
from berthdata.store.fingerprints import FileRecord, file_fault
from berthdata.store.folder import StrPath
from berthdata.store.manifest import FORMAT_VERSION, read_versioned
from berthdata.task import task_of
from berthdata.text import count

RUN_FILE = "run.json"
HISTORY_FILE = "history.json"
MODEL_FOLDER = "model"


@dataclass(frozen=True, kw_only=True)
class RunRecord:
    format_version: int = FORMAT_VERSION
    berthdata_version: str = __version__
    source: str
    model: str
    seed: int
    settings: dict[str, Any] = field(default_factory=dict)
    scheme: str
    simulated: bool
    leak: str | None
    data_fingerprint: str
    split_fingerprint: str
    train_rows: int
    #: Scores on the validation subset.
    validation: dict[str, float | None] = field(default_factory=dict)
    #: The values of each grouping column in the training subset, and in the validation subset.
    trained_on: dict[str, list[str]]
    validated_on: dict[str, list[str]] = field(default_factory=dict)
    files: dict[str, FileRecord] = field(default_factory=dict)


@dataclass(frozen=True)
class TrainedModel:
    folder: Path
    record: RunRecord = field(repr=False)
    #: A neural model has its `nn.Module` as `model.network`.
    model: Model = field(repr=False)

    @property
    def history(self) -> list[dict[str, float | None]]:
        """The loss and the validation score of each epoch. Empty for a model that has no epochs."""
        return json.loads((self.folder / HISTORY_FILE).read_bytes())

    def predict(self, samples: Any) -> pa.Table:
        """A submission for a table or DataFrame with a split's columns. The model never sees the answers."""
        table = samples if isinstance(samples, pa.Table) else pa.table(samples)
        if not table.num_rows:
            raise InputError("There are no samples to predict.")
        try:
            return submission_table({"id": table["id"], **self.model.predict(task_of(self.record.source).blind(table))})
        except KeyError as error:
            raise InputError(f"The samples lack a column of {self.record.source}'s splits: {error}.") from error

    def __str__(self) -> str:
        record = self.record
        primary = task_of(record.source).metrics.primary
        epochs = f", in {count(len(history), 'epoch')}" if (history := self.history) else ""
        lines = [
            f"{self.folder}: {record.model}, trained on {count(record.train_rows, 'sample')} of "
            f"{'simulated ' * record.simulated}{record.source} data ({record.scheme}){epochs}",
            f"Validation {primary}: {figure(record.validation[primary])}",
            f"Warning: {record.scheme} leaks: {record.leak}." if record.leak else "",
        ]
        return "\n".join(filter(None, lines))


def read_run(folder: Path) -> RunRecord:
    recover(folder)
    if not (folder / RUN_FILE).is_file():
        raise NotFoundError(f"There is no run in {folder}: it has no {RUN_FILE}. Give `berthdata train`'s --out.")
    return read_versioned(folder / RUN_FILE, lambda content: RunRecord(**content))


def load_model(run: StrPath) -> TrainedModel:
    """The model that `train` stored in the folder `run`."""
    folder = Path(run).expanduser()
    record = read_run(folder)
    for name, expected in record.files.items():
        if fault := file_fault(path := inside(folder, name, RUN_FILE), expected):
            raise InputError(f"{path} {fault}, so the run is damaged. Train the model again.")
    task = task_of(record.source)
    return TrainedModel(
        folder, record, task.models[task.model_name(record.model)].model_class.load(folder / MODEL_FOLDER)
    )
