"""A build's job for one berthing of point clouds."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from berthdata.arrays import Array, as_micros
from berthdata.errors import InputError
from berthdata.inputs import InputFile
from berthdata.parallel import map_jobs
from berthdata.store.manifest import Step
from berthdata.store.tables import write_parquet
from berthdata.text import count, some
from lidar_berth.clouds.cutting import OutOfOrderError, cut_frames, in_time_order
from lidar_berth.clouds.frame_times import FIRST_DATE_S, frame_times, point_time
from lidar_berth.clouds.las import las_pieces
from lidar_berth.clouds.reading import load_cloud
from lidar_berth.clouds.records import Cloud, DamagedCloudError
from lidar_berth.discovery import Recording
from lidar_berth.extraction import extract, spooling
from lidar_berth.filters import Filters
from lidar_berth.images import write_images
from lidar_berth.scans import Slot, Spool
from lidar_berth.settings import LidarSettings
from lidar_berth.site import Site

IMAGES = "images.h5"


@dataclass(frozen=True)
class _Frames:
    seconds: Array
    slots: list[Slot]
    origin: str
    #: Each file that could not be read, with the cause.
    damaged: list[str]


@dataclass(frozen=True)
class CloudJob:
    """Everything but the recording that the result depends on."""

    site: Site
    settings: LidarSettings
    #: Threads for one berthing's frames.
    jobs: int | None = 1

    def __call__(self, recording: Recording, folder: Path) -> dict[str, Any]:
        try:
            return self._write(recording, folder, is_in_order=True)
        except OutOfOrderError:
            return self._write(recording, folder, is_in_order=False)

    def _write(self, recording: Recording, folder: Path, is_in_order: bool) -> dict[str, Any]:
        with spooling(Filters(self.site, self.settings), folder) as spool:
            if recording.is_long_file:
                pieces = las_pieces(recording.files[0])
                frames = self._cut(pieces if is_in_order else in_time_order(pieces, folder), spool)
            else:
                frames = self._read(recording.files, spool)
            result = extract(recording.name, recording.ship, frames.seconds, frames.slots, spool)
            if result.track:
                write_parquet(result.states, folder / "states.parquet")
                write_images(
                    folder / IMAGES, as_micros(result.states["time"]), map(spool.image, result.slots), self.settings
                )
        total, dropped = (
            len(frames.slots) + len(frames.damaged),
            result.dropped + Counter({"damaged": len(frames.damaged)}),
        )
        steps = [
            Step.counted("filter points", spool.kept + spool.dropped.total(), spool.kept, spool.dropped),
            Step.counted("find the ship in frames", total, total - dropped.total(), dropped),
        ]
        problems = [f"{count(len(frames.damaged), 'damaged frame')} skipped: {some(frames.damaged, shown=3)}"] * bool(
            frames.damaged
        )
        report: dict[str, Any] = {
            "steps": list(map(asdict, steps)),
            "problems": problems,
            "row": {"frames": total, "times_from": frames.origin},
        }
        if not result.track:
            return report | {"excluded": _why_no_ship(frames, spool)}
        hull = result.track.hull
        sizes = {"length": hull.length, "beam": hull.beam, "length_error": hull.length_error}
        report["row"] |= {
            name: float(size) if np.isfinite(sizes["length" if name == "length_error" else name]) else None
            for name, size in sizes.items()
        }
        if not result.track.has_moved:
            problems.append("the ship never moves; if it is a structure, give the site a background scan or a region")
        if np.isnan([hull.bow, hull.stern]).any():
            problems.append(
                "an end of the ship never shows, so its key points there are empty and it has no windows; "
                "give its length in the site file"
                if not np.isnan([hull.bow, hull.stern]).all()
                else "neither end of the ship ever shows, so it has an angle and a clearance, but no key points"
            )
        return report

    def _read(self, files: tuple[InputFile, ...], spool: Spool) -> _Frames:
        def add(file: InputFile) -> tuple[Slot, float] | str:
            try:
                cloud = load_cloud(file, self.site.bin_layout)
            except (InputError, PermissionError) as error:
                cause = error.cause if isinstance(error, DamagedCloudError) else str(error).replace(str(file), "it")
                return f"{file.location.name} ({cause[:150].rstrip('.')})"
            return spool.add(cloud), point_time(cloud)

        results = map_jobs(add, files, self.jobs, "Reading frames" if self.jobs != 1 else None)
        whole = np.flatnonzero([not isinstance(result, str) for result in results])
        read = [result for result in results if not isinstance(result, str)]
        stems, times = [files[row].location.stem for row in whole], np.array([time for _, time in read])
        seconds, origin = frame_times(stems, times, whole, self.settings.frame_rate) if read else (times, "")
        return _Frames(seconds, [slot for slot, _ in read], origin, [r for r in results if isinstance(r, str)])

    def _cut(self, pieces: Iterable[Cloud], spool: Spool) -> _Frames:
        """A file that is cut short gives the frames before the damage."""
        added, damaged = [], []
        try:
            for cloud in cut_frames(pieces, 1 / self.settings.frame_rate):
                added.append((point_time(cloud), spool.add(cloud)))
        except DamagedCloudError as error:
            damaged.append(f"the rest of the file ({error.cause})")
        seconds = np.array([time for time, _ in added])
        origin = "points" if (seconds > FIRST_DATE_S).all() else "points, with no date"
        return _Frames(seconds, [slot for _, slot in added], origin, damaged)


def _why_no_ship(frames: _Frames, spool: Spool) -> str:
    if not frames.slots:
        return f"No frame can be read: {some(frames.damaged, shown=3)}."
    total = max(spool.kept + spool.dropped.total(), 1)
    gone = ", ".join(f"{points / total:.0%} {reason}" for reason, points in spool.dropped.most_common(3) if points)
    return (
        f"There is no ship in its {count(len(frames.slots), 'frame')}. The filters kept {spool.kept / total:.0%} of "
        f"the points{f' ({gone})' * bool(gone)}. If there is one, check the site's position, yaw and water level, "
        "or --min-length-m."
    )
