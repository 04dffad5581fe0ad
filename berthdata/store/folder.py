"""Finding and opening a data set's folder."""

import json
import os
import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from berthdata.errors import InputError, NotFoundError
from berthdata.store.atomic import Transaction, recover, transaction, write_json
from berthdata.store.fingerprints import file_record
from berthdata.store.manifest import SUBSETS, Manifest, SplitRecord, read_versioned
from berthdata.task import source_names
from berthdata.text import aligned, count, some

StrPath: TypeAlias = str | os.PathLike[str]

MANIFEST = "manifest.json"
BUILT_FOLDERS = ("tables", "splits", "media")
_NOTES_SHOWN = 12
_EXCLUDED_SHOWN = 20


def home() -> Path:
    from platformdirs import user_data_path

    return Path(os.environ.get("BERTHDATA_HOME") or user_data_path("berthdata", False)).expanduser()


def locate(root: StrPath) -> Path:
    """A source's bare name, as a string, means that folder under `BERTHDATA_HOME`."""
    if isinstance(root, str) and root.isidentifier() and root in source_names():
        return home() / root
    return Path(root).expanduser()


def shell_word(path: Path) -> str:
    """A folder as it must be typed in a command that we suggest."""
    if path.parent == home() and path.name in source_names():
        return path.name
    return f"./{path}" if str(path) in source_names() else shlex.quote(str(path))


def refuse_foreign(root: Path, marker: str, owned: Iterable[str]) -> None:
    """Refuse to write where, without our `marker` file, the names in `owned` are someone else's."""
    if root.exists() and not root.is_dir():
        raise InputError(f"{root} is a file. Give a folder as --out.")
    recover(root)
    taken = [name for name in owned if (root / name).exists()]
    if taken and not (root / marker).exists():
        raise InputError(f"{root} holds {some(taken)}, which berthdata did not write. Give another --out.")


@contextmanager
def own_files(out: Path, receipt: str, names: Iterable[str], **facts: Any) -> Iterator[Transaction]:
    """Stage files under the top-level `names`. They replace those that the file `receipt` lists, and nothing else."""
    refuse_foreign(out, receipt, names)
    with transaction(out) as change:
        earlier = json.loads((out / receipt).read_bytes())["files"] if (out / receipt).exists() else []
        yield change
        files = change.staged()
        write_json(change.path(receipt), {**facts, "files": files})
        change.commit(remove=set(earlier) - set(files))


@dataclass
class Store:
    """A built data set. Printing it gives the summary that `berthdata info` shows."""

    root: Path
    manifest: Manifest = field(repr=False)
    #: What the call that returned this did beyond the obvious.
    remarks: list[str] = field(default_factory=list)

    def find_split(self, name: str | None) -> tuple[str, SplitRecord]:
        """A stored split by its name in any letter case, or the default one."""
        name = name or self.manifest.default_split
        if name is None:
            raise NotFoundError(f"{self.root} has no default split. {self.manifest.no_split}")
        for stored, record in self.manifest.splits.items():
            if stored.casefold() == name.casefold():
                return stored, record
        raise NotFoundError(
            f"{self.root} has no split named {name!r}; it has {some(self.manifest.splits, shown=20) or 'none'}. "
            f"Give one of these as the scheme, or run `berthdata split {shell_word(self.root)} --scheme NAME`."
        )

    def refuse_kit(self) -> None:
        if self.manifest.kit:
            raise InputError(f"{self.root} is a kit, which has one split and no recordings. Give a built data set.")

    def to_dict(self) -> dict[str, Any]:
        return {"root": str(self.root), **self.manifest.to_dict()}

    def describe_splits(self, names: Iterable[str]) -> str:
        rows, caveats = [["split", *SUBSETS, "group", "format"]], []
        for name in names:
            record = self.manifest.splits[name]
            sizes = [f"{record.rows[subset]:,} in {record.groups[subset]:,}" for subset in SUBSETS]
            if not record.formats:
                sizes = [count(record.groups[subset], record.group) for subset in SUBSETS]
                caveats.append(
                    f"{name} only places each {record.group}, and has no samples to score. {record.no_samples}"
                )
            title = f"{name} (default)" if name == self.manifest.default_split else name
            rows.append([title, *sizes, record.group, ", ".join(record.formats)])
            caveats += [f"{name} leaves out {size:,} samples: {why}." for why, size in record.left_out.items()]
            caveats += [f"{name} has no place for the unlabelled {record.group} {some(record.unplaced)}."] * bool(
                record.unplaced
            )
            caveats += [f"{name} leaks: {record.leak}."] if record.leak else []
        return "\n".join(["Splits (samples in groups)", aligned(rows, "  "), *caveats])

    def __str__(self) -> str:
        manifest = self.manifest
        steps = [["step", "in", "kept", "dropped"]]
        for step in manifest.steps:
            first, *others = [f"{rows:,} {reason}" for reason, rows in step.dropped.items()] or [""]
            steps.append([step.name, f"{step.rows_in:,}", f"{step.kept:,}", first])
            steps += [["", "", "", reason] for reason in others]
        kind = "kit" if manifest.kit else "data set"
        lines = [
            f"{self.root}: {'simulated ' * manifest.simulated}{manifest.source} {kind}, "
            f"format version {manifest.format_version}",
            f"Inputs: {some(entry['name'] for entry in manifest.inputs)}" * bool(manifest.inputs),
            f"Licence: {manifest.licence}",
            ("Tables: " + ", ".join(f"{rows:,} {name}" for name, rows in manifest.tables.items())) * (not manifest.kit),
            f"Rows\n{aligned(steps, '  ')}" * bool(manifest.steps),
            *(f"{title}\n{aligned(rows, '  ')}" for title, rows in manifest.summaries.items()),
            self.describe_splits(manifest.splits) if manifest.splits else "",
            f"No default split. {manifest.no_split}" if manifest.no_split else "",
            *(f"Note: {note}" for note in manifest.notes[:_NOTES_SHOWN]),
            f"There are more notes in {MANIFEST}." if len(manifest.notes) > _NOTES_SHOWN else "",
            *self.remarks,
            *(f"Excluded: {name}: {why}" for name, why in list(manifest.excluded.items())[:_EXCLUDED_SHOWN]),
            f"Also excluded: {', '.join(list(manifest.excluded)[_EXCLUDED_SHOWN:])}."
            * (len(manifest.excluded) > _EXCLUDED_SHOWN),
        ]
        return "\n".join(filter(None, lines))


def read_manifest(root: Path) -> Manifest:
    return read_versioned(root / MANIFEST, Manifest.from_dict)


def info(root: StrPath) -> Store:
    """Open the data set at `root`: its manifest tells its tables, its splits and where its rows went."""
    folder = locate(root)
    recover(folder)
    if not (folder / MANIFEST).is_file():
        here = folder != Path(root) and Path(root, MANIFEST).is_file()
        raise NotFoundError(
            f"There is no data set in {folder}: it has no {MANIFEST}. "
            + (f"For the folder here, write ./{root}." if here else "Check the path, or run `berthdata build`.")
        )
    return Store(folder, read_manifest(folder))


def commit_manifest(change: Transaction, manifest: Manifest, earlier_files: Iterable[str]) -> None:
    """Add the staged files to the manifest, and put them and it in place of the earlier ones."""
    from berthdata.publishing.describing import stage_descriptions

    manifest.files |= {
        name: file_record(change.staging / name) for name in change.staged() if name not in manifest.files
    }
    manifest.files = dict(sorted(manifest.files.items()))
    stage_descriptions(
        change, manifest, read_manifest(change.root).descriptions if (change.root / MANIFEST).exists() else {}
    )
    write_json(change.path(MANIFEST), manifest.to_dict())
    change.commit(remove=set(earlier_files) - set(manifest.files))
