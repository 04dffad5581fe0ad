"""The frame of every source's build: lock, reuse finished work, write tables and splits, commit."""

import os
import secrets
import shutil
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import CancelledError, Executor, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from berthdata.cluster import cluster_executor, on_worker
from berthdata.errors import InputError
from berthdata.parallel import core_count, map_jobs
from berthdata.splits.mapped import map_in_advance
from berthdata.splits.population import Population
from berthdata.splits.rebuilding import rebuild_splits
from berthdata.store.atomic import WORK, Transaction, inside, transaction
from berthdata.store.cache import Piece, cached_piece, new_piece, prune
from berthdata.store.fingerprints import FileRecord, code_digest, digest, file_fault, file_record
from berthdata.store.folder import BUILT_FOLDERS, MANIFEST, Store, commit_manifest, read_manifest, refuse_foreign
from berthdata.store.known_inputs import input_records
from berthdata.store.manifest import Manifest
from berthdata.store.tables import write_parquet
from berthdata.task import Task

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")


class Build:
    """What a source writes its tables through. It fills in the rest of `manifest` itself."""

    def __init__(
        self,
        change: Transaction,
        task: Task,
        jobs: int | None,
        executor: Executor | None,
        inputs: Sequence[Path],
        background: Executor,
    ):
        self.manifest = Manifest(source=task.source)
        self.jobs = jobs
        self.code = {name: code_digest(name) for name in ("berthdata", task.samples.__module__.partition(".")[0])}
        self.cache = change.root.absolute() / WORK / "cache"
        self.used: list[Piece] = []
        self._change, self._executor = change, executor
        self.has_ended = threading.Event()
        self._is_first = not executor and not any(self.cache.glob("*.json"))
        # With nothing cached to look up, work need not wait for the inputs' fingerprints.
        self._inputs = background.submit(input_records, change.root, inputs, self._fingerprints)
        self._parts: dict[str, list[Path]] = {}

    @property
    def inputs(self) -> Mapping[Path, FileRecord]:
        return self._inputs.result()

    def threads_for_each(self, total: int) -> int:
        """How many threads each of `total` jobs may use. A cluster's workers set their own load."""
        return 1 if self._executor else max((self.jobs or core_count()) // max(total, 1), 1)

    def run(self, function: Callable[[_Job], _Result], work: Sequence[_Job], label: str) -> list[_Result]:
        """Here or on the cluster, so `function` and `work` must pickle."""
        if self._executor:
            self.cache.mkdir(exist_ok=True)
            (token := self.cache / secrets.token_hex(8)).touch()
            function = partial(on_worker, function, self.code, token)
        return map_jobs(function, work, self.jobs, label, self._executor)

    def pieces(
        self,
        make: Callable[[_Job, Path], dict[str, Any]],
        work: Sequence[_Job],
        key: Callable[[_Job], Any],
        label: str,
    ) -> list[Piece]:
        """Run `make` on each job that is not done yet, with a folder to write to. It returns a report as JSON.

        `key` gives, as JSON, all that a job's result depends on.
        """

        def key_of(job: _Job) -> str:
            return digest([self.code, label, key(job)])

        if self._is_first:
            made = self.run(lambda job: new_piece(self.cache, partial(key_of, job), partial(make, job)), work, label)
            self.used += made
            return made
        keys = list(map(key_of, work))
        distinct = dict(zip(keys, work, strict=True))

        pieces = self.run(partial(_piece, self.cache, make), list(distinct.items()), label)
        done = dict(zip(distinct, pieces, strict=True))
        self.used += done.values()
        return [done[name] for name in keys]

    def add_table(self, name: str, table: pa.Table) -> None:
        write_parquet(table, self._next_part(name, table.num_rows))

    def add_piece(self, name: str, piece: Piece) -> None:
        """Add the piece's table of this name, if it wrote one."""
        if (path := piece.table(name)).name in piece.files:
            part = self._next_part(name, pq.read_metadata(path).num_rows)
            self.add_file(part.relative_to(self._change.staging).as_posix(), piece, path.name)

    def add_file(self, relative: str, piece: Piece, name: str) -> None:
        try:
            os.link(piece.folder / name, self._change.path(relative))  # so that the cache takes no room
        except OSError:
            shutil.copyfile(piece.folder / name, self._change.path(relative))
        self.manifest.files[relative] = piece.files[name]

    def table_paths(self, name: str) -> list[Path]:
        return self._parts[name]

    def _fingerprints(self, paths: list[Path]) -> list[FileRecord]:
        def unless_ended(path: Path) -> FileRecord:
            if self.has_ended.is_set():
                raise CancelledError
            return file_record(path)

        return self.run(file_record if self._executor else unless_ended, paths, "Fingerprinting")

    def _next_part(self, name: str, rows: int) -> Path:
        self.manifest.tables[name] = self.manifest.tables.get(name, 0) + rows
        parts = self._parts.setdefault(name, [])
        parts.append(self._change.path(f"tables/{name}/part-{len(parts):05d}.parquet"))
        return parts[-1]


def build_data_set(
    task: Task,
    root: Path,
    write_tables: Callable[[Build], None],
    *,
    inputs: Iterable[Path],
    settings: dict[str, Any],
    context: Any = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Store:
    """Replace the data set in `root`, or leave it whole if anything goes wrong.

    `context` is JSON for whatever shapes the result besides the inputs' bytes and the settings.
    """
    refuse_foreign(root, MANIFEST, BUILT_FOLDERS)
    with cluster_executor(scheduler) as executor, transaction(root) as change, ThreadPoolExecutor(1) as background:
        earlier = read_manifest(root) if (root / MANIFEST).exists() else Manifest(source=task.source)
        Store(root, earlier).refuse_kit()
        if earlier.source != task.source:
            raise InputError(f"{root} holds a data set of the source {earlier.source}. Give another --out.")
        build = Build(change, task, jobs, executor, sorted(set(inputs)), background)
        manifest = build.manifest
        manifest.settings = settings

        def key() -> str:
            entries = ({"name": path.name, **record} for path, record in build.inputs.items())
            manifest.inputs = sorted(entries, key=lambda entry: (entry["name"], entry["sha256"]))
            return digest([build.code, manifest.inputs, settings, context])

        if earlier.build_key and key() == earlier.build_key and _is_whole(root, earlier):
            return Store(root, earlier, ["The data set was already up to date."])
        try:
            write_tables(build)
            manifest.build_key = key()
        finally:
            build.has_ended.set()
        population = Population(task, manifest, build.table_paths)
        remarks = rebuild_splits(change, task, population, manifest, earlier)
        commit_manifest(change, manifest, earlier.files)
        prune(build.cache, build.used)
    store = Store(root, manifest, remarks)
    if manifest.default_split:
        map_in_advance(store, manifest.default_split)
    return store


def _piece(cache: Path, make: Callable[[_Job, Path], dict[str, Any]], keyed: tuple[str, _Job]) -> Piece:
    return cached_piece(cache, keyed[0], partial(make, keyed[1]))


def _is_whole(root: Path, manifest: Manifest) -> bool:
    return not any(file_fault(inside(root, name, MANIFEST), file) for name, file in manifest.files.items())
