"""Writing a trained run's submission for one subset."""

from pathlib import Path

import pyarrow as pa
import pyarrow.csv as arrow_csv
import pyarrow.parquet as pq

from berthdata.arrays import group_codes
from berthdata.errors import InputError
from berthdata.models.runs import load_model
from berthdata.splits.files import read_subset_file, subset_name, subset_path
from berthdata.store.atomic import atomic_file
from berthdata.store.folder import StrPath, info
from berthdata.text import some

_WRITERS = {".csv": arrow_csv.write_csv, ".parquet": pq.write_table}


def predict(
    run: StrPath, root: StrPath, *, out: StrPath | None = None, scheme: str | None = None, split: str = "test"
) -> pa.Table:
    """Predict a subset, and write the submission to `out` (.csv or .parquet) if that is given.

    The scheme defaults to the one that the run was trained on, if the data set has it.
    """
    store, subset = info(root), subset_name(split)
    target = None if out is None else Path(out).expanduser()
    if target and (target.suffix.lower() not in _WRITERS or target.is_dir()):
        raise InputError(f"{target} cannot hold a submission. Give a file that ends in .csv or .parquet.")
    if target and target.resolve() in {(store.root / name).resolve() for name in store.manifest.files}:
        raise InputError(f"{target} is part of the data set. Give another --out.")
    trained = load_model(run)
    if trained.record.source != store.manifest.source:
        raise InputError(
            f"{run} was trained on {trained.record.source} data, and {store.root} holds "
            f"{store.manifest.source} data. Give a run and a data set of the same source."
        )
    if scheme is None and trained.record.scheme in store.manifest.splits:
        scheme = trained.record.scheme
    scheme, record = store.find_split(scheme)
    samples = read_subset_file(subset_path(store, scheme, subset))
    if subset != "train" and not record.leak:
        seen = set(trained.record.trained_on[record.group]).intersection(group_codes(samples[record.group])[0])
        if seen:
            raise InputError(
                f"{run} was trained on the {record.group} {some(sorted(seen))}, which {scheme} holds out in "
                f"{subset}, so its score would leak. Train a run with --scheme {scheme}."
            )
    submission = trained.predict(samples)
    if target:
        with atomic_file(target) as temporary:
            _WRITERS[target.suffix.lower()](submission, temporary)
    return submission
