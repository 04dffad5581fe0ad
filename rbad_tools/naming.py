"""A recording's name, port and stage, from where its file lies."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from pathlib import PurePosixPath
from typing import Self

from berthdata.text import id_prefix, match_key, numbered, slug
from rbad_tools.published import ARRIVALS, PORT_ALIASES, STAGES

CAPTURE_SUFFIXES = (".bin", ".dat")
VIDEO_SUFFIXES = (".mp4", ".h264", ".264")

_PORTS = {match_key(port): port for port in ARRIVALS} | {match_key(a): p for a, p in PORT_ALIASES.items()}
# Between a stage's words may stand a dash, or the up to three characters that a wrong code page makes of it.
_STAGES = {stage: re.compile(r".{0,3}".join(stage.split()) + "s?", re.IGNORECASE) for stage in STAGES}
_DECORATION = re.compile(r"^log[_ -]|[_ -]labell?ed(?![a-z])", re.IGNORECASE)
_PUBLISHED_NAME = re.compile(r"(.+?)_(\d{1,6})_\d+_\d+-\d+_\d+")
_LOGGER_STAMP = re.compile(r"(?:(.*)_)?(\d{8})_(\d{6})_(\d{1,19})", re.ASCII)
_VISUALIZER_STAMP = re.compile(r"(.*)_(\d{4}_\d\d_\d\d)T(\d\d_\d\d_\d\d)_(\d{3})", re.ASCII)


@dataclass(frozen=True, order=True)
class Recording:
    name: str
    port: str
    stage: str | None
    #: What the file or folder is called.
    stem: str = field(default="", compare=False)

    @classmethod
    def named(cls, stem: str, port: str, stage: str | None) -> Self:
        """Ports and stages may reuse a file name, so a recording's name holds both."""
        names_port = stem.casefold().startswith(f"{slug(port)}_".casefold())
        parts = [] if names_port or _PORTS.get(match_key(stem.partition("_")[0])) == port else [slug(port)]
        parts += [stem, slug(stage)] if stage not in (None, "arrival") else [stem]
        return cls("_".join(parts), port, stage, stem)

    @property
    def attempt(self) -> int | None:
        """The call's number, if the name has the published form."""
        published = _PUBLISHED_NAME.match(self.stem)
        return int(published[2]) if published else None


@dataclass(frozen=True)
class Stamp:
    """A name that ends in the time at which a radar or a camera started."""

    label: str
    second: datetime
    nanoseconds: int

    def epoch_ns(self, zone: tzinfo = UTC) -> int:
        return round(self.second.replace(tzinfo=zone).timestamp()) * 10**9 + self.nanoseconds


def split_stamp(name: str) -> Stamp | None:
    """From `<label>_YYYYMMDD_HHMMSS_<nanoseconds>`, or from the name that TI's Visualizer gives."""
    for pattern, unit in ((_LOGGER_STAMP, 1), (_VISUALIZER_STAMP, 10**6)):
        if match := pattern.fullmatch(name):
            try:
                second = datetime.strptime((match[2] + match[3]).replace("_", ""), "%Y%m%d%H%M%S")
            except ValueError:
                return None
            # Some loggers write all the nanoseconds since 1970.
            return Stamp(match[1] or "", second, int(match[4]) * unit % 10**9) if 1970 <= second.year < 2200 else None
    return None


def stamped(label: str, epoch_ns: int) -> str:
    return f"{label}_{datetime.fromtimestamp(epoch_ns // 10**9, UTC):%Y%m%d_%H%M%S}_{epoch_ns % 10**9:09d}"


def cluster_ids(recording: str, frames: Iterable[int], tracks: Iterable[int]) -> list[str]:
    prefix = id_prefix(recording)
    return numbered(f"{prefix}_f{frame}_t{track}" for frame, track in zip(frames, tracks, strict=True))


def stage_named(folder: str) -> str | None:
    return next((stage for stage, pattern in _STAGES.items() if pattern.fullmatch(folder.strip())), None)


def port_named(name: str) -> str:
    """R-BAD's own spelling of one of its ports; any other name as it is."""
    return _PORTS.get(match_key(name), unicodedata.normalize("NFC", name))


def recording_at(location: PurePosixPath) -> Recording:
    """`<Stage>/<Port>/log_Kos_11_05_06-11_05_labeled.csv` is the recording `Kos_11_05_06-11_05`.

    Outside that layout the port comes from a name of the published form, or else from the folder.
    """
    stem = slug(_DECORATION.sub("", location.stem))
    folder = unicodedata.normalize("NFC", location.parent.name).strip()
    stage = stage_named(location.parent.parent.name)
    prefix = stem.partition("_")[0]
    if stage or match_key(folder) in _PORTS:
        port = folder
    elif published := _PUBLISHED_NAME.match(stem):
        port = published[1]
    else:
        port = prefix if match_key(prefix) in _PORTS else folder
    return Recording.named(stem, port_named(port), stage or stage_named(folder))
