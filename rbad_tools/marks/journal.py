"""Marks on disk: `labels/<recording>/<number>.json`, a file for each change, which no build touches."""

import base64
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from filelock import FileLock

from berthdata.arrays import Array
from berthdata.store.atomic import WORK, inside, write_json
from berthdata.store.fingerprints import digest
from berthdata.store.manifest import FORMAT_VERSION, read_versioned
from rbad_tools.published import STAGES

FOLDER = "labels"
_CHANGES = "[0-9]" * 6 + ".json"
UNMARKED = -1


@dataclass(frozen=True)
class TrackMark:
    """Names the detections that were marked, since track ids change with the clustering."""

    label: int
    #: For each cluster its first and last frame and its number of points; and a hash of each point.
    clusters: Array
    points: Array

    def to_dict(self) -> dict[str, Any]:
        points = base64.b64encode(self.points.astype("<u8").tobytes()).decode()
        return {"label": self.label, "clusters": self.clusters.tolist(), "points": points}


@dataclass(frozen=True)
class Marks:
    """One recording's, oldest first."""

    tracks: tuple[TrackMark, ...] = ()
    #: The stage that starts at each frame.
    stages: tuple[tuple[int, str], ...] = ()
    #: The raw recording whose frames those are, which a labelled file may call by another name.
    raw_recording: str = ""
    changes: int = 0
    digest: str = ""

    @classmethod
    def read(cls, root: Path, recording: str) -> Self:
        tracks, stages, contents = [], {}, []

        def apply(change: dict[str, Any]) -> None:
            contents.append(change)
            if "label" in change:
                clusters = np.array(change["clusters"], np.int64).reshape(-1, 3)
                points = np.frombuffer(base64.b64decode(change["points"]), "<u8")
                if clusters[:, 2].sum() != len(points) or change["label"] not in (UNMARKED, 0, 1):
                    raise ValueError("its label or its points are wrong")
                tracks.append(TrackMark(change["label"], clusters, points))
            else:
                stages[int(change["frame"])] = change["stage"] and STAGES[STAGES.index(change["stage"])]

        for path in _files(root, recording):
            read_versioned(path, apply)
        starts = tuple(sorted((frame, stage) for frame, stage in stages.items() if stage))
        raw = next((str(own["raw_recording"]) for own in contents[::-1] if "raw_recording" in own), recording)
        return cls(tuple(tracks), starts, raw, len(contents), digest(contents))


def all_marks(root: Path) -> dict[str, Marks]:
    names = sorted({path.parent.name for path in (root / FOLDER).glob(f"*/{_CHANGES}")})
    return {name: Marks.read(root, name) for name in names}


def add_change(root: Path, recording: str, change: dict[str, Any]) -> None:
    """On disk, whole, before this returns."""
    with _lock(root):
        number = max((int(path.name[:6]) for path in _folder(root, recording).glob(f"{_CHANGES}*")), default=0) + 1
        write_json(_folder(root, recording) / f"{number:06d}.json", {"format_version": FORMAT_VERSION, **change})


def undo_change(root: Path, recording: str) -> None:
    with _lock(root):
        for path in _files(root, recording)[-1:]:
            path.rename(path.with_suffix(".json.undone"))


def _folder(root: Path, recording: str) -> Path:
    return inside(root / FOLDER, recording, root)


def _files(root: Path, recording: str) -> list[Path]:
    return sorted(_folder(root, recording).glob(_CHANGES))


def _lock(root: Path) -> FileLock:
    """Not the build's, so that marking never waits for one."""
    (root / WORK).mkdir(exist_ok=True)
    return FileLock(root / WORK / "labels-lock")
