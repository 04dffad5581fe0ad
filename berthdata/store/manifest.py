"""What `manifest.json` holds."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self, TypeVar

from berthdata import __version__
from berthdata.errors import InputError
from berthdata.store.fingerprints import FileRecord, digest

FORMAT_VERSION = 1
SUBSETS = ("train", "val", "test")

_Record = TypeVar("_Record")


@dataclass
class Step:
    """What one step of a build did with its rows: `rows_in` is `kept` plus all of `dropped`."""

    name: str
    rows_in: int
    kept: int
    dropped: dict[str, int]

    @classmethod
    def counted(cls, name: str, rows_in: int, kept: int, dropped: Mapping[str, int]) -> Self:
        reasons = {reason: int(rows) for reason, rows in sorted(dropped.items()) if rows}
        if rows_in != kept + sum(reasons.values()):
            raise AssertionError(f"step {name!r} lost count: {rows_in} in, {kept} kept, {reasons} dropped")
        return cls(name, int(rows_in), int(kept), reasons)


def sum_steps(steps: Iterable[Step]) -> list[Step]:
    """One step for each name, in order of first appearance."""
    totals: dict[str, Step] = {}
    for step in steps:
        total = totals.get(step.name, Step(step.name, 0, 0, {}))
        dropped = Counter(total.dropped) + Counter(step.dropped)
        totals[step.name] = Step.counted(step.name, total.rows_in + step.rows_in, total.kept + step.kept, dropped)
    return list(totals.values())


@dataclass(kw_only=True)
class SplitRecord:
    scheme: str
    #: The column whose values are never in two subsets.
    group: str
    seed: int
    val: list[str]
    test: list[str]
    #: The one asked for last comes first, and is the one read. None in a split that only places groups.
    formats: list[str]
    rows: dict[str, int]
    groups: dict[str, int]
    #: Samples in no subset, by reason.
    left_out: dict[str, int]
    #: Why scores on this split flatter a model, if they do.
    leak: str | None
    #: Of each subset's ids and answers.
    fingerprints: dict[str, str]
    #: What the scheme needs to keep every group in its subset when data is added.
    placement: dict[str, Any]
    #: True for an earlier version of a split, which rebuilds leave as it is.
    frozen: bool = False
    #: Why the split only places groups, if it does.
    no_samples: str | None = None
    #: Groups with no samples that the scheme does not know.
    unplaced: list[str] = field(default_factory=list)

    @property
    def fingerprint(self) -> str:
        return digest(self.fingerprints)

    def files(self, name: str) -> list[str]:
        return [split_file(name, subset, format) for format in self.formats for subset in SUBSETS]


def split_file(name: str, subset: str, format: str) -> str:
    return f"splits/{name}/{subset}.{'h5' if format == 'hdf5' else format}"


@dataclass(kw_only=True)
class Manifest:
    format_version: int = FORMAT_VERSION
    berthdata_version: str = __version__
    source: str
    simulated: bool = False
    licence: str = ""
    citation: str = ""
    settings: dict[str, Any] = field(default_factory=dict)
    inputs: list[dict[str, Any]] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    #: Facts particular to the source.
    details: dict[str, Any] = field(default_factory=dict)
    #: Small tables that `info` prints, by title. The first row of each is its header.
    summaries: dict[str, list[list[str]]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    #: Inputs that could not be used, each with its reason.
    excluded: dict[str, str] = field(default_factory=dict)
    #: Rows in each table.
    tables: dict[str, int] = field(default_factory=dict)
    default_split: str | None = None
    #: Why there is no default split, if there is none.
    no_split: str | None = None
    splits: dict[str, SplitRecord] = field(default_factory=dict)
    files: dict[str, FileRecord] = field(default_factory=dict)
    #: The card and the Croissant metadata. Users may edit them, so they are not among `files`.
    descriptions: dict[str, FileRecord] = field(default_factory=dict)
    #: The fingerprints of the splits that were exported as kits. A rebuild keeps these, even if they only grew.
    exported: list[str] = field(default_factory=list)
    #: True for a public kit: one split, whose test subset has no answers.
    kit: bool = False
    #: Of the inputs, settings and code. A build with the same key has nothing to do.
    build_key: str = ""

    @property
    def fingerprint(self) -> str:
        """Of the inputs and settings."""
        return digest([self.source, sorted(entry["sha256"] for entry in self.inputs), self.settings])

    def add_problems(self, file: str, problems: Iterable[str]) -> None:
        """Note what could not be read in an input file."""
        self.notes += [f"{file}: {problem}." for problem in problems]

    def table_files(self, table: str) -> list[str]:
        return sorted(name for name in self.files if name.startswith(f"tables/{table}/"))

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, content: dict[str, Any]) -> Self:
        steps = [Step(**step) for step in content["steps"]]
        splits = {name: SplitRecord(**record) for name, record in content["splits"].items()}
        return cls(**{**content, "steps": steps, "splits": splits})


def read_versioned(path: Path, parse: Callable[[dict[str, Any]], _Record]) -> _Record:
    """Read one of our JSON files, refusing one that is damaged, foreign or from a newer release."""
    try:
        content = json.loads(path.read_text(encoding="utf-8-sig"))
        if content["format_version"] <= FORMAT_VERSION:
            return parse(content)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path} is damaged or was not written by berthdata ({type(error).__name__}: {error}). "
            "Restore it, or use another folder."
        ) from error
    raise InputError(
        f"{path} has format version {content['format_version']}, newer than the version {FORMAT_VERSION} "
        f"that berthdata {__version__} reads. Upgrade berthdata."
    )
