"""Training a source's model on a stored split."""

import shutil
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from berthdata.arrays import group_codes
from berthdata.errors import InputError
from berthdata.evaluation.scoring import evaluate, primary_scorer
from berthdata.models.base import Model, Training
from berthdata.models.runs import HISTORY_FILE, MODEL_FOLDER, RUN_FILE, RunRecord, TrainedModel, read_run
from berthdata.splits.files import read_subset_file, subset_path
from berthdata.splits.storing import with_split
from berthdata.store.atomic import WORK, transaction, write_json
from berthdata.store.fingerprints import digest, file_record
from berthdata.store.folder import StrPath, info, refuse_foreign
from berthdata.task import Task, task_of


def train(
    root: StrPath,
    model: str | None = None,
    *,
    out: StrPath,
    scheme: str | None = None,
    seed: int = 42,
    settings: Mapping[str, Any] | None = None,
    epochs: int | None = None,
    device: str = "cpu",
    resume: bool = True,
) -> TrainedModel:
    """Train `model`, by default the source's recommended one, and store it in the folder `out`.

    A scheme of the source's that is not stored yet is written first. An earlier run in `out` is replaced
    once the new one is complete.

    Args:
        settings: Changes to the model's own, such as `{"learning_rate": 0.01}`.
        epochs: The most epochs, for a network. Other models ignore it.
        device: Where a network trains, such as `cuda`.
        resume: Go on from where an interrupted run in `out` stopped, if it had the same data, settings and seed.
    """
    store, folder = info(root), Path(out).expanduser()
    task = task_of(store.manifest.source)
    name = task.model_name(model)
    chosen = settings_of(task, name, settings, epochs)
    check_run_options(seed, device)
    refuse_foreign(folder, RUN_FILE, [MODEL_FOLDER, HISTORY_FILE])
    if (folder / RUN_FILE).exists():
        read_run(folder)
    store = with_split(store, scheme)
    scheme, split = store.find_split(scheme)
    samples, validation = (read_subset_file(subset_path(store, scheme, subset)) for subset in ("train", "val"))
    grouping = sorted({task.unit} | {other.group for other in task.schemes.values() if not other.leak})
    record = RunRecord(
        source=task.source,
        model=name,
        seed=seed,
        settings=chosen,
        scheme=scheme,
        simulated=store.manifest.simulated,
        leak=split.leak,
        data_fingerprint=store.manifest.fingerprint,
        split_fingerprint=split.fingerprint,
        train_rows=samples.num_rows,
        trained_on={column: group_codes(samples[column])[0] for column in grouping},
        validated_on={column: group_codes(validation[column])[0] for column in grouping},
    )
    # The lock is held throughout, so that two trainings never share a checkpoint.
    with transaction(folder) as change:
        checkpoint = folder / WORK / "checkpoints" / f"{digest(asdict(record))}.safetensors"
        if not resume:
            checkpoint.unlink(missing_ok=True)
        fitted, history = fit(task, name, samples, validation, chosen, seed, device, checkpoint)
        run = TrainedModel(folder, record, fitted)
        scores = evaluate(store.root, run.predict(validation), scheme, "val").metrics
        weights = change.path(MODEL_FOLDER)
        weights.mkdir()
        fitted.save(weights)
        files = {file: file_record(change.staging / file) for file in change.staged()}
        run = replace(run, record=replace(record, validation=scores, files=files))
        write_json(change.path(HISTORY_FILE), history)
        write_json(change.path(RUN_FILE), asdict(run.record))
        earlier = read_run(folder).files if (folder / RUN_FILE).exists() else {}
        change.commit(remove=set(earlier) - set(files))
        shutil.rmtree(checkpoint.parent, ignore_errors=True)
    return run


def check_run_options(seed: int, device: str) -> None:
    if not 0 <= seed < 2**32:
        raise InputError(f"The seed must be from 0 to {2**32 - 1}, not {seed}.")
    if device != "cpu":
        from berthdata.models.loop import usable_device

        usable_device(device)


def settings_of(task: Task, model: str, changes: Mapping[str, Any] | None, epochs: int | None) -> dict[str, Any]:
    recipe = task.models[model]
    limit = {"epochs": epochs} if epochs is not None and "epochs" in recipe.settings else {}
    return recipe.settings_with({**(changes or {}), **limit}, model)


def fit(
    task: Task,
    model: str,
    samples: pa.Table,
    validation: pa.Table,
    settings: Mapping[str, Any],
    seed: int,
    device: str = "cpu",
    checkpoint: Path | None = None,
) -> tuple[Model, list[dict[str, float | None]]]:
    """The model and its history, from tables in memory."""
    training = Training(
        seed=seed,
        settings=settings,
        score=primary_scorer(task, validation),
        metric=task.metrics.primary,
        higher_is_better=task.metrics.higher_is_better,
        device=device,
        checkpoint=checkpoint,
    )
    return task.models[model].model_class.fit(samples, validation, training), training.history
