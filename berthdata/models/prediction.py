"""Writing a trained run's submission for one subset, or for all of a data set."""

from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from berthdata.arrays import group_codes
from berthdata.errors import InputError
from berthdata.models.runs import TrainedModel, load_model
from berthdata.splits.files import read_split, subset_name
from berthdata.store.folder import Store, StrPath, info
from berthdata.store.manifest import SUBSETS
from berthdata.store.outputs import table_target, write_table
from berthdata.store.tables import load_table
from berthdata.task import task_of
from berthdata.text import some

EVERYTHING = "all"


def predict(
    run: StrPath, root: StrPath, *, out: StrPath | None = None, scheme: str | None = None, split: str | None = None
) -> pa.Table:
    """Predict a subset, and write the submission to `out` (.csv or .parquet) if that is given.

    Args:
        scheme: By default the one that the run was trained on, if the data set has it.
        split: `train`, `val`, `test` or `all`, which includes what has no answers, such as unlabelled recordings.
            By default `test`, or `all` if the data set has no split to score.
    """
    store = info(root)
    target = table_target(out, store)
    trained = load_model(run)
    return write_table(trained.predict(samples_for(trained, store, scheme, split)), target)


def samples_for(trained: TrainedModel, store: Store, scheme: str | None, split: str | None) -> pa.Table:
    """The samples to predict, unless a score on them would leak."""
    run, manifest = trained.record, store.manifest
    if run.source != manifest.source:
        raise InputError(
            f"{trained.folder} was trained on {run.source} data, and {store.root} holds "
            f"{manifest.source} data. Give a run and a data set of the same source."
        )
    scored = [name for name, record in manifest.splits.items() if record.formats]
    if (split or "").lower() == EVERYTHING or not (split or scheme or scored):
        return questions(store)
    if not scheme and not manifest.splits:
        raise InputError(f"{store.root} has no split. Give --split {EVERYTHING} to predict all of it.")
    subset = subset_name(split or "test")
    scheme, record = store.find_split(scheme or (run.scheme if run.scheme in scored else None))
    if record.formats:
        samples = read_split(store.root, subset, scheme)
    else:
        samples = questions(store)
        samples = samples.filter(pc.is_in(samples[record.group], pa.array(record.placement[subset], pa.string())))
    uses = {"trained": run.trained_on} | ({"validated": run.validated_on} if subset == "test" else {})
    for use, groups in uses.items() if subset != "train" and not record.leak else ():
        if seen := set(groups.get(record.group, ())).intersection(group_codes(samples[record.group])[0]):
            raise InputError(
                f"{trained.folder} was {use} on the {record.group} {some(sorted(seen))}, which {scheme} holds out in "
                f"{subset}, so its score would leak. Train a run with --scheme {scheme}."
            )
    return samples


def questions(store: Store) -> pa.Table:
    """All that can be predicted, with answers or without."""
    task, load = task_of(store.manifest.source), partial(load_table, store.root)
    if store.manifest.kit:
        subsets = [read_split(store.root, subset) for subset in SUBSETS]
        return pa.concat_tables(map(task.blind, subsets), promote_options="permissive")
    return task.questions(load, store.manifest.tables) if task.questions else task.samples(load)
