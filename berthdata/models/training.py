"""Training a source's model on a stored split."""

from dataclasses import asdict, replace
from pathlib import Path

from berthdata.arrays import group_codes
from berthdata.errors import InputError
from berthdata.evaluation.scoring import evaluate
from berthdata.models.runs import MODEL_FOLDER, RUN_FILE, RunRecord, TrainedModel, model_class
from berthdata.splits.files import read_subset_file, subset_path
from berthdata.splits.storing import with_split
from berthdata.store.atomic import transaction, write_json
from berthdata.store.folder import StrPath, info, refuse_foreign
from berthdata.store.manifest import read_versioned
from berthdata.task import task_of


def train(
    root: StrPath, model: str | None = None, *, out: StrPath, scheme: str | None = None, seed: int = 42
) -> TrainedModel:
    """Train `model`, by default the source's recommended one, and store it in the folder `out`.

    A scheme of the source's that is not stored yet is written first. An earlier run in `out` is replaced
    once the new one is complete.
    """
    store, folder = info(root), Path(out).expanduser()
    task = task_of(store.manifest.source)
    name = (model or task.recommended_model).lower()
    chosen = model_class(task, name)
    if not 0 <= seed < 2**32:
        raise InputError(f"The seed must be from 0 to {2**32 - 1}, not {seed}.")
    refuse_foreign(folder, RUN_FILE, [MODEL_FOLDER])
    if (folder / RUN_FILE).exists():
        read_versioned(folder / RUN_FILE, lambda content: RunRecord(**content))
    store = with_split(store, scheme)
    scheme, split = store.find_split(scheme)
    training, validation = (read_subset_file(subset_path(store, scheme, subset)) for subset in ("train", "val"))
    grouping = {task.unit} | {other.group for other in task.schemes.values() if not other.leak}
    record = RunRecord(
        source=task.source,
        model=name,
        seed=seed,
        scheme=scheme,
        simulated=store.manifest.simulated,
        leak=split.leak,
        data_fingerprint=store.manifest.fingerprint,
        split_fingerprint=split.fingerprint,
        train_rows=training.num_rows,
        trained_on={column: group_codes(training[column])[0] for column in sorted(grouping)},
    )
    run = TrainedModel(folder, record, chosen.fit(training, validation, seed))
    scores = evaluate(store.root, run.predict(validation), scheme, "val").metrics
    run = replace(run, record=replace(record, validation=scores))
    with transaction(folder) as change:
        weights = change.path(MODEL_FOLDER)
        weights.mkdir()
        run.model.save(weights)
        write_json(change.path(RUN_FILE), asdict(run.record))
        change.commit()
    return run
