"""The forecasting task's test windows, and its images, in a kit."""

import shutil
import zlib
from collections.abc import Callable, Sequence

import h5py
import numpy as np
import pyarrow as pa

from berthdata.arrays import as_micros, as_rows, group_codes, run_starts, time_column, with_columns
from berthdata.publishing.hiding import Aliases, hidden
from berthdata.splits.files import read_split
from berthdata.store.atomic import Transaction, inside
from berthdata.store.folder import MANIFEST, Store
from berthdata.store.tables import load_table, reading, write_parquet
from lidar_berth.models.timing import timing_of
from lidar_berth.settings import LidarSettings


def kit_rows(test: pa.Table, read_train: Callable[[Sequence[str]], pa.Table], aliases: Aliases) -> pa.Table:
    """Its time, and its place in the berthing, would tell how soon the berthing ends."""
    windows = _chosen(test, aliases)
    zeros = np.zeros(windows.num_rows, np.int64)
    blank = {"time": time_column(zeros), "elapsed": zeros, "is_first": zeros > 0, "path_digest": aliases(windows["id"])}
    return hidden(with_columns(windows, blank), "berthing", aliases)


def kit_images(store: Store, scheme: str, aliases: Aliases, change: Transaction) -> dict[str, int]:
    """All of training and validation, and of a test berthing only those that its window shows."""
    from lidar_berth.images import write_images  # loads numba, which scoring does without

    paths = dict(zip(*load_table(store.root, "berthings", ["berthing", "images"]).to_pydict().values(), strict=True))
    listed = {}
    for subset in ("train", "val"):
        for name in filter(paths.get, group_codes(read_split(store.root, subset, scheme, ["berthing"])["berthing"])[0]):
            listed[name] = paths[name]
            shutil.copyfile(inside(store.root, paths[name], MANIFEST), change.path(paths[name]))
    windows = _chosen(read_split(store.root, "test", scheme), aliases)
    timing = timing_of(windows)
    seconds = np.arange(1 - timing["history_steps"], 1) * timing["step_seconds"]
    names = windows["berthing"].to_pylist(), aliases(windows["berthing"]).to_pylist()
    for name, alias, time in zip(*names, as_micros(windows["time"]), strict=True):
        if paths.get(name):
            with reading(path := inside(store.root, paths[name], MANIFEST)), h5py.File(path, locking=False) as file:
                shown = file["images"][np.searchsorted(file["time"][:], time) + seconds]
                settings = LidarSettings(image_pixels=shown.shape[1], image_metres=float(file.attrs["metres"]))
            listed[alias] = f"tables/images/{alias}.h5"
            packed = (zlib.compress(image.astype("<f2").tobytes()) for image in shown)
            write_images(change.path(listed[alias]), seconds * 10**6, packed, settings)
    table = pa.table(
        [pa.array(own, pa.string()) for own in (list(listed), list(listed.values()))], ["berthing", "images"]
    )
    write_parquet(table.sort_by("berthing"), change.path("tables/berthings/part-00000.parquet"))
    return {"berthings": table.num_rows}


def _chosen(test: pa.Table, aliases: Aliases) -> pa.Table:
    """One window of each berthing, by lot among those with the longest future.

    A second one would give the first away even with no overlap, since the path between them is easy to fill in.
    """
    codes, lots = group_codes(test["berthing"])[1], group_codes(aliases(test["id"]))[1]
    order = np.lexsort((lots, -as_rows(test["mask"]).sum(axis=1), codes))
    return test.take(order[run_starts(codes[order])])
