"""Which files make up each raw recording."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import tzinfo
from functools import cache
from pathlib import Path, PurePosixPath

from berthdata.inputs import InputFile
from rbad_tools.captures.reading import configs_near
from rbad_tools.naming import CAPTURE_SUFFIXES, VIDEO_SUFFIXES, Recording, Stamp, recording_at, split_stamp
from rbad_tools.recordings.sources import RadarFile, Source

SUFFIXES = (".csv", ".cfg", *CAPTURE_SUFFIXES, *VIDEO_SUFFIXES)
# A radar that starts again in the same folder, this much later, begins another recording.
_RESTART_NS = 60 * 10**9


def is_table(file: InputFile) -> bool:
    return file.suffix not in SUFFIXES[1:]


def find_sources(tables: Sequence[InputFile], files: Sequence[InputFile], zone: tzinfo) -> list[Source]:
    """`tables` are raw frames. Captures, videos and `.cfg` files are picked out of `files`."""
    finder = _Finder(files, zone)
    sources = [Source(recording_at(table.location), table, video=finder.namesake_video(table)) for table in tables]
    folders: defaultdict[PurePosixPath, list[tuple[Stamp, InputFile]]] = defaultdict(list)
    for file in files:
        if file.suffix in CAPTURE_SUFFIXES:
            if logged := finder.logged_in(file):
                folders[logged[0]].append((logged[1], file))
            else:
                sources.append(finder.single(file))
    for folder, radars in folders.items():
        sources += finder.logged(folder, radars)
    used = {video.location.with_suffix("") for s in sources for video in (s.video, *s.spare_videos) if video}
    lone = [file for file in files if file.suffix in VIDEO_SUFFIXES and file.location.with_suffix("") not in used]
    return [*sources, *(Source(recording_at(video.location), video=video) for video in lone)]


class _Finder:
    def __init__(self, files: Sequence[InputFile], zone: tzinfo) -> None:
        self._zone = zone
        self._named = {file.location: file for file in files}
        self._members: defaultdict[PurePosixPath, list[InputFile]] = defaultdict(list)
        for file in files:
            if file.member:
                self._members[file.location.parent].append(file)
        self._listing = cache(self._list)

    def namesake_video(self, file: InputFile) -> InputFile | None:
        stem = file.location.stem.casefold()
        return next((v for v in self._videos([file.location.parent]) if v.location.stem.casefold() == stem), None)

    def logged_in(self, capture: InputFile) -> tuple[PurePosixPath, Stamp] | None:
        """The recording's folder and the radar's start, for a capture that a logger wrote."""
        folder = capture.location.parent
        is_alone = sum(file.suffix in CAPTURE_SUFFIXES for file in self._listing(folder)) <= 1
        if is_alone and (stamp := split_stamp(folder.name)):
            return folder.parent, stamp
        stamp = split_stamp(capture.location.stem)
        return (folder, stamp) if stamp and capture.suffix == ".bin" else None

    def single(self, capture: InputFile) -> Source:
        radar = self._radar(capture, split_stamp(capture.location.stem))
        return Source(recording_at(capture.location), radars=(radar,), video=self.namesake_video(capture))

    def logged(self, folder: PurePosixPath, captures: list[tuple[Stamp, InputFile]]) -> list[Source]:
        groups: list[list[tuple[Stamp, InputFile]]] = []
        for stamp, file in sorted(captures, key=lambda entry: (entry[0].epoch_ns(), entry[1].location)):
            earlier = [other.epoch_ns() for other, _ in groups[-1] if other.label == stamp.label] if groups else []
            if not groups or (earlier and stamp.epoch_ns() - earlier[-1] > _RESTART_NS):
                groups.append([])
            groups[-1].append((stamp, file))
        starts = [group[0][0].epoch_ns(self._zone) for group in groups]
        # A camera's subfolder is stamped like a radar's. Any other may be a recording of its own.
        subfolders = [path for path in self._subfolders(folder) if self._is_for_video(path)]
        videos: defaultdict[int, list[tuple[int | None, InputFile]]] = defaultdict(list)
        for video in sorted(self._videos([folder, *subfolders]), key=lambda file: file.suffix == ".mp4"):
            own = split_stamp(video.location.stem) or split_stamp(video.location.parent.name)
            start = own.epoch_ns(self._zone) if own else None
            videos[min(range(len(starts)), key=lambda n: abs(starts[n] - (start or 0)))].append((start, video))
        sources = []
        for number, group in enumerate(groups):
            name = f"{folder.name}_{group[0][0].second:%Y%m%d_%H%M%S}" if number else folder.name
            radars = tuple(self._radar(file, stamp) for stamp, file in sorted(group, key=lambda e: e[1].location))
            start, chosen = videos[number][0] if videos[number] else (None, None)
            spare = tuple(v for _, v in videos[number][1:] if chosen and v.location.stem != chosen.location.stem)
            sources.append(Source(_recording_of(folder, name), None, radars, chosen, start, spare))
        return sources

    def _is_for_video(self, subfolder: PurePosixPath) -> bool:
        has_own_radar = any(file.suffix == ".csv" for file in self._listing(subfolder))
        return bool(split_stamp(subfolder.name)) or not (has_own_radar or self._subfolders(subfolder))

    def _radar(self, capture: InputFile, stamp: Stamp | None) -> RadarFile:
        around = [file for folder in capture.location.parents[:2] for file in self._members[folder]]
        return RadarFile(capture, stamp.epoch_ns(self._zone) if stamp else None, tuple(configs_near(capture, around)))

    def _videos(self, folders: Iterable[PurePosixPath]) -> list[InputFile]:
        videos = [file for folder in folders for file in self._listing(folder) if file.suffix in VIDEO_SUFFIXES]
        return sorted(videos, key=lambda file: (VIDEO_SUFFIXES.index(file.suffix), file.location))

    def _subfolders(self, folder: PurePosixPath) -> list[PurePosixPath]:
        if Path(folder).is_dir():
            return sorted(folder / path.name for path in Path(folder).iterdir() if path.is_dir())
        return sorted(path for path, files in self._members.items() if files and path.parent == folder)

    def _list(self, folder: PurePosixPath) -> list[InputFile]:
        """All of a folder's files, named or not, since a video or a `.cfg` belongs to the file beside it."""
        if not Path(folder).is_dir():
            return self._members[folder]
        files = [InputFile(path) for path in sorted(Path(folder).iterdir()) if not path.name.startswith(".")]
        return [
            self._named.get(file.location, file) for file in files if file.suffix in SUFFIXES and file.path.is_file()
        ]


def _recording_of(folder: PurePosixPath, name: str) -> Recording:
    return recording_at(folder.parent / f"{name}.folder")
