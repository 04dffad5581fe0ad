"""A data set's Croissant 1.0 metadata (https://mlcommons.org/croissant/)."""

import json
from collections.abc import Callable
from typing import Any

import pyarrow as pa

from berthdata.publishing.cards import description_of, title_of
from berthdata.store.manifest import SUBSETS, Manifest, split_file

_PARQUET = "application/x-parquet"
_TERMS = (
    "citeAs column extract field fileProperty fileObject fileSet format includes isLiveDataset jsonPath key md5 "
    "parentField path recordSet references regex repeated replace separator source subField transform"
)
_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    **{term: f"cr:{term}" for term in _TERMS.split()},
}


def croissant(manifest: Manifest, schema_of: Callable[[str], pa.Schema]) -> str:
    """A record set for each subset in Parquet, and for each table."""
    files, record_sets = [], []
    for name, record in manifest.splits.items():
        for format in record.formats:
            for subset in SUBSETS:
                path = split_file(name, subset, format)
                size, sha256 = f"{manifest.files[path]['size']} B", manifest.files[path]["sha256"]
                encoding = _PARQUET if format == "parquet" else "application/x-hdf5"
                files.append(
                    _node(
                        "cr:FileObject", path, contentUrl=path, encodingFormat=encoding, contentSize=size, sha256=sha256
                    )
                )
                if format == "parquet":
                    record_sets.append(_record_set(f"{name}-{subset}", {"fileObject": {"@id": path}}, schema_of(path)))
    for name in manifest.tables:
        files.append(
            _node("cr:FileSet", f"tables/{name}", encodingFormat=_PARQUET, includes=f"tables/{name}/*.parquet")
        )
        schema = schema_of(manifest.table_files(name)[0])
        record_sets.append(_record_set(f"table-{name}", {"fileSet": {"@id": f"tables/{name}"}}, schema))
    content = {
        "@context": _CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": title_of(manifest).replace(" ", "-").lower(),
        "description": description_of(manifest),
        "license": manifest.licence or "unknown",
        "citeAs": manifest.citation or title_of(manifest),
        "version": f"{manifest.format_version}.0.0",
        "distribution": files,
        "recordSet": record_sets,
    }
    return json.dumps(content) + "\n"


def _node(kind: str, name: str, **properties: Any) -> dict[str, Any]:
    return {"@type": kind, "@id": name, "name": name, **properties}


def _record_set(name: str, origin: dict[str, Any], schema: pa.Schema) -> dict[str, Any]:
    fields = []
    for column in schema:
        kind, is_list = column.type, pa.types.is_list(column.type)
        while pa.types.is_nested(kind):
            kind = kind.value_type
        source = origin | {"extract": {"column": column.name}}
        fields.append(_node("cr:Field", f"{name}/{column.name}", dataType=_data_type(kind), source=source))
        fields[-1] |= {"repeated": True} if is_list else {}
    return _node("cr:RecordSet", name, field=fields)


def _data_type(kind: pa.DataType) -> str:
    types = pa.types
    names = {
        types.is_boolean: "Boolean",
        types.is_integer: "Integer",
        types.is_floating: "Float",
        types.is_timestamp: "DateTime",
    }
    return next((f"sc:{name}" for is_kind, name in names.items() if is_kind(kind)), "sc:Text")
