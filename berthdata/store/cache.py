"""Finished pieces of a build, kept so that a rerun does only the unfinished work."""

import json
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from berthdata.store.atomic import atomic_file, write_json
from berthdata.store.fingerprints import file_fault, file_record
from berthdata.store.tables import write_parquet


@dataclass(frozen=True)
class Piece:
    """A table on disk, and whatever JSON its maker reported with it."""

    path: Path
    rows: int
    report: dict[str, Any]


def cached_piece(folder: Path, key: str, make: Callable[[], tuple[pa.Table, dict[str, Any]]]) -> Piece:
    path, receipt_path = folder / f"{key}.parquet", folder / f"{key}.json"
    receipt = json.loads(receipt_path.read_bytes()) if receipt_path.exists() else None
    if receipt is None or file_fault(path, receipt["file"]):
        table, report = make()
        with atomic_file(path) as temporary:
            write_parquet(table, temporary)
        receipt = {"file": file_record(path), "rows": table.num_rows, "report": report}
        write_json(receipt_path, receipt)
    return Piece(path, receipt["rows"], receipt["report"])


def prune(folder: Path, keys: Collection[str]) -> None:
    for path in folder.glob("*"):
        if path.stem not in keys:
            path.unlink()
