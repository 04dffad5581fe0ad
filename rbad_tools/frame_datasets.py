"""R-BAD's raw frames for PyTorch, with their video."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from berthdata.arrays import Array, compiled, run_starts
from berthdata.dataset import BatchDataset, Sample
from berthdata.errors import InputError, NotFoundError
from berthdata.splits.files import subset_name
from berthdata.store.folder import Store, StrPath
from berthdata.text import id_prefix, match_key, some
from rbad_tools.frame_store import NO_PTS, FrameStore
from rbad_tools.naming import port_named
from rbad_tools.published import POINT_FIELDS, STAGES
from rbad_tools.selection import Selection

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class RBADFrames(BatchDataset):
    """Multi-Radar Frames (MRFs): all radars' detections of one 50 ms frame, filtered, from a ferry's stern.

    Y points along the boresight, X up and Z across the ship. R-BAD's recordings are under CC BY 4.0; cite
    https://doi.org/10.3390/electronics14204065.

    A sample has:

    - `id`: the recording and the frame, as in `Kos_11_05_06-11_05_f59`.
    - `points`: float32 `(max_points, 5)` of x, y, z (m), Doppler (m/s) and SNR (dB; 0 if unknown), then zeros.
    - `mask`: bool `(max_points,)`, true for real points.
    - `radar`: int64 `(max_points,)`, each point's place in `dataset.radars`; -1 for padding.
    - `recording`, `frame`, `stage`: int64. Codes are places in `dataset.recordings` and `rbad_tools.STAGES`;
      the stage is -1 where none is known.
    - `time`: float64 POSIX seconds.
    - With `video`, `image`: uint8 `(3, height, width)` RGB, and `has_image`: false, with a black image, where the
      video is missing or stopped early.

    Args:
        root: The data set's folder; by default `rbad` under `BERTHDATA_HOME`.
        split: `train`, `val` or `test` take the ports of that subset, and `all` takes every port.
        scheme: A stored split; by default the data set's own, which for R-BAD is `split1`.
        transform: Applied to each sample.
        download: Download and build what is missing, for these ports and stages.
        ports: Only these; by default all.
        stages: Only these; by default all.
        radars: Only these radars' points; by default all.
        video: Add the matching video frame.
        image_size: A height and width to scale frames to; by default those of the first video.
        max_points: Larger samples are thinned evenly to this size; by default, none is.
        record: Another Zenodo record to download, as in `rbad_tools.download`.
    """

    source = "rbad"
    how_to_get = "Pass download=True, or as root the folder that `berthdata build rbad` wrote."
    _is_sequence: ClassVar[bool] = False

    def __init__(
        self,
        root: StrPath | None = None,
        split: str = "train",
        scheme: str | None = None,
        transform: Callable[[Sample], Sample] | None = None,
        download: bool = False,
        *,
        ports: Sequence[str] = (),
        stages: Sequence[str] = (),
        radars: Sequence[str] = (),
        video: bool = False,
        image_size: tuple[int, int] | None = None,
        max_points: int | None = None,
        record: str | int | None = None,
    ) -> None:
        if (max_points is not None and max_points < 1) or (image_size is not None and min(image_size) < 1):
            raise InputError(f"max_points and image_size must be 1 or more, not {max_points} and {image_size}.")
        super().__init__(root, "all" if split.lower() == "all" else subset_name(split), transform)
        self._selection = Selection.parse(["radar", "video"] if video else ["radar"], ports or (), stages or ())
        self._record = record
        store = self.open(scheme, False) if not download else self._complete(scheme)
        self._store = data = FrameStore(store)
        #: The names behind the codes `recording` and `radar`.
        self.recordings, self.radars = [row["recording"] for row in data.recordings], data.radars
        self._prefixes = list(map(id_prefix, self.recordings))
        self._wanted_radars = self._pick_radars(radars or ())
        self._mrs_frames = int(store.manifest.settings["mrs_frames"]) if self._is_sequence else 1
        self._index(self._pick_recordings(store, scheme))
        self.max_points = max_points or self._most_points()
        self.image_size = self._image_size(image_size) if video else None

    def prepare(self) -> None:
        from rbad_tools import build, download

        chosen = self._selection
        download(self.root, parts=chosen.parts, ports=chosen.ports, stages=chosen.stages, record=self._record)
        build(out=self.root)

    def ids_at(self, indices: Array) -> list[str]:
        rows = self._store.frames.rows[self._last[indices]]
        pairs = zip(rows["recording"].tolist(), self._frame_numbers(indices, rows).tolist(), strict=True)
        return [f"{self._prefixes[recording]}_f{frame}" for recording, frame in pairs]

    def fetch(self, indices: Array) -> dict[str, Array]:
        frames, last = self._store.frames.rows, self._last[indices]
        shape = (len(indices), self.max_points)
        points, radar, step = np.zeros((*shape, len(POINT_FIELDS)), np.float32), np.full(shape, -1), np.full(shape, -1)
        first = self._first[indices]
        _gather(
            frames, self._store.detections.rows, first, last, self._wanted_radars, self._mrs_frames, points, radar, step
        )
        rows = frames[last]
        batch = {
            "points": points,
            "mask": radar >= 0,
            "radar": radar,
            **({"step": step} if self._is_sequence else {}),
            "recording": rows["recording"].astype(np.int64),
            "frame": self._frame_numbers(indices, rows),
            "stage": rows["stage"].astype(np.int64),
            "time": rows["time"] / 1e6,
        }
        return batch | (self._images(first, last, self.image_size) if self.image_size else {})

    def plot(self, sample: Sample) -> Figure:
        """The points from the side and from above, by radar, beside the video frame."""
        from rbad_tools.plots import plot_views

        mask = sample["mask"].numpy()
        groups = [self.radars[code] for code in sample["radar"].numpy()[mask]]
        image = sample["image"].numpy().transpose(1, 2, 0) if sample.get("has_image") else None
        stage = f": {STAGES[sample['stage']]}" if sample["stage"] >= 0 else ""
        return plot_views(
            sample["points"].numpy()[mask], f"{sample['id']}{stage}{' (simulated)' * self.simulated}", groups, image
        )

    def __len__(self) -> int:
        return len(self._last)

    def _complete(self, scheme: str | None) -> Store:
        """Download unless the data set has frames, and videos if wanted, for every port and stage asked for."""
        store = self.open(None, True)
        rows = FrameStore(store).recordings if "frames" in store.manifest.tables else []
        rows = [row for row in rows if row["video" if "video" in self._selection.parts else "frames"]]
        have = {match_key(row["port"]) for row in rows} | {row["stage"] for row in rows}
        if not rows or not have >= {*map(match_key, self._selection.ports), *self._selection.stages}:
            raw = [path.name for path in (self.root / "raw").rglob("*")]
            if foreign := [entry["name"] for entry in store.manifest.inputs if entry["name"] not in raw]:
                raise InputError(
                    f"{self.root} lacks what was asked for, and was built from other files ({some(foreign)}), which "
                    "a new build would leave out. Download into another root, or leave out download=True."
                )
            self.prepare()
        return self.open(scheme, True)

    def _pick_radars(self, typed: Sequence[str]) -> Array:
        names = [typed] if isinstance(typed, str) else typed
        keys = list(map(match_key, self.radars))
        if unknown := [name for name in names if match_key(name) not in keys]:
            raise InputError(f"The data has no radar {unknown[0]!r}. It has {', '.join(self.radars)}.")
        return np.array([not names or key in map(match_key, names) for key in keys])

    def _pick_recordings(self, store: Store, scheme: str | None) -> Array:
        ports = [row["port"] if row["frames"] else None for row in self._store.recordings]
        known = {match_key(port): port for port in ports if port}
        if unknown := [port for port in self._selection.ports if match_key(port_named(port)) not in known]:
            raise InputError(
                f"The data has no raw frames of the port {unknown[0]!r}. It has {some(known.values(), shown=20)}."
            )
        chosen = {known[match_key(port)] for port in self._selection.ports} or set(known.values())
        self.scheme = None
        if self.split != "all":
            try:
                self.scheme, record = store.find_split(scheme)
            except NotFoundError as error:
                raise NotFoundError(f"{error} For every port, pass split='all'.") from error
            if homeless := sorted(chosen.difference(*record.placement.values())):
                warnings.warn(
                    f"{self.scheme} has no place for the port {some(homeless)}; use the scheme ports.", stacklevel=3
                )
            if not chosen.intersection(record.placement[self.split]):
                raise InputError(
                    f"None of the ports {some(sorted(chosen))} is in {self.split} of {self.scheme}, which has "
                    f"{some(record.placement[self.split], shown=20)}. Pass another split, or split='all'."
                )
            chosen &= set(record.placement[self.split])
        return np.array([port in chosen for port in ports])

    def _index(self, is_chosen: Array) -> None:
        """Each sample's first and last row of the frames. A sequence has the stage of its last frame."""
        frames = self._store.frames.rows
        recording = np.ascontiguousarray(frames["recording"])
        starts = run_starts(recording, frames["frame"] // self._mrs_frames) if self._is_sequence else None
        wanted = is_chosen[recording]
        if stages := self._selection.stages:
            wanted &= np.isin(frames["stage"], [STAGES.index(stage) for stage in stages])
        if starts is None:
            self._first = self._last = np.flatnonzero(wanted)
        else:
            first = np.flatnonzero(starts)
            last = np.append(first[1:], len(frames)) - 1
            self._first, self._last = first[wanted[last]], last[wanted[last]]
            self._ends_recording = np.append(recording[1:] != recording[:-1], True)[self._last]
        if not len(self._last):
            raise InputError(
                f"No frame of these ports is in the stage {some(stages)}. `berthdata info` lists the stages."
            )

    def _frame_numbers(self, indices: Array, rows: Array) -> Array:
        """As in the table `clusters`: the MRS's last frame, even if that was lost, unless the recording ends sooner."""
        frame = rows["frame"].copy()
        if not self._is_sequence:
            return frame
        return np.where(self._ends_recording[indices], frame, (frame // self._mrs_frames + 1) * self._mrs_frames - 1)

    def _most_points(self) -> int:
        frames = self._store.frames.rows
        sizes = frames["first"][self._last] + frames["count"][self._last] - frames["first"][self._first]
        return max(int(sizes.max()), 1)

    def _image_size(self, asked: tuple[int, int] | None) -> tuple[int, int]:
        rows: list[dict[str, Any]] = [
            self._store.recordings[code] for code in np.unique(self._store.frames.rows["recording"][self._last])
        ]
        filmed = [row for row in rows if row["video"]]
        if not filmed:
            raise NotFoundError(
                f"None of these recordings in {self.root} has a video. Leave out video=True, or run "
                "`berthdata download rbad --part video` and build again."
            )
        height, width = asked or (filmed[0]["video_height"], filmed[0]["video_width"])
        return height, width

    def _images(self, first: Array, last: Array, size: tuple[int, int]) -> dict[str, Array]:
        frames = self._store.frames.rows
        images, has_image = np.zeros((len(last), 3, *size), np.uint8), np.zeros(len(last), np.bool_)
        # In order of time, so that a batch decodes each stretch of video once.
        for sample in np.argsort(last, kind="stable"):
            rows = frames[first[sample] : last[sample] + 1]
            if len(filmed := rows[rows["video_pts"] != NO_PTS]):
                image = self._store.image(int(filmed["recording"][-1]), int(filmed["video_pts"][-1]), size)
                images[sample], has_image[sample] = image.transpose(2, 0, 1), True
        return {"image": images, "has_image": has_image}


class RBADSequences(RBADFrames):
    """Multi-Radar Sequences (MRSs): the detections of 20 frames, one second, which is what DBSCAN clusters.

    Arguments and samples are those of `RBADFrames`. `frame`, `time`, `stage` and `image` are those of the
    sequence's last frame, and `step`, int64 `(max_points,)`, gives each point's frame within the sequence.
    """

    _is_sequence = True


@compiled
def _gather(
    frames: Array,
    detections: Array,
    first: Array,
    last: Array,
    is_wanted: Array,
    mrs_frames: int,
    points: Array,
    radar: Array,
    step: Array,
) -> None:
    for sample in range(len(first)):
        total = 0
        for at in range(frames[first[sample]].first, frames[last[sample]].first + frames[last[sample]].count):
            total += is_wanted[detections[at].radar]
        size, seen, taken = min(total, points.shape[1]), 0, 0
        for frame in frames[first[sample] : last[sample] + 1]:
            for detection in detections[frame.first : frame.first + frame.count]:
                if is_wanted[detection.radar]:
                    if taken < size and seen == taken * total // size:
                        for field in range(points.shape[2]):
                            points[sample, taken, field] = detection.values[field]
                        radar[sample, taken], step[sample, taken] = detection.radar, frame.frame % mrs_frames
                        taken += 1
                    seen += 1
