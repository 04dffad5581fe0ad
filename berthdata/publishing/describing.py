"""Staging a data set's card and metadata beside its manifest."""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.parquet as pq

from berthdata.publishing.cards import data_card
from berthdata.publishing.croissant import croissant
from berthdata.store.atomic import Transaction
from berthdata.store.fingerprints import FileRecord, file_fault, file_record
from berthdata.store.manifest import Manifest
from berthdata.store.tables import reading


def stage_descriptions(change: Transaction, manifest: Manifest, earlier: Mapping[str, FileRecord]) -> None:
    """A file that the user wrote or edited stays, and ours takes another name."""

    def schema_of(name: str) -> pa.Schema:
        with reading(path := change.staging / name if (change.staging / name).exists() else change.root / name):
            return pq.read_schema(path)

    manifest.descriptions = {}
    for usual, text in {"README.md": data_card(manifest), "croissant.json": croissant(manifest, schema_of)}.items():
        for name in (usual, f"berthdata-{usual}"):
            path = change.root / name
            if not path.exists() or (name in earlier and not file_fault(path, earlier[name])):
                change.path(name).write_text(text, encoding="utf-8")
                manifest.descriptions[name] = file_record(change.staging / name)
                break
