"""A recording's name, port and stage, from where its file lies."""

import re
import unicodedata
from dataclasses import dataclass
from pathlib import PurePosixPath

from berthdata.text import match_key, slug
from rbad_tools.published import ARRIVALS, PORT_ALIASES, STAGES

_PORTS = {match_key(port): port for port in ARRIVALS} | {match_key(a): p for a, p in PORT_ALIASES.items()}
# Between a stage's words may stand a dash, or the up to three characters that a wrong code page makes of it.
_STAGES = {stage: re.compile(r".{0,3}".join(stage.split()) + "s?", re.IGNORECASE) for stage in STAGES}
_DECORATION = re.compile(r"^log[_ -]|[_ -]labell?ed(?![a-z])", re.IGNORECASE)
_PUBLISHED_NAME = re.compile(r"(.+?)_\d+_\d+_\d+-\d+_\d+")


@dataclass(frozen=True, order=True)
class Recording:
    name: str
    port: str
    stage: str | None


def stage_named(folder: str) -> str | None:
    return next((stage for stage, pattern in _STAGES.items() if pattern.fullmatch(folder.strip())), None)


def port_named(name: str) -> str:
    """R-BAD's own spelling of one of its ports; any other name as it is."""
    return _PORTS.get(match_key(name), name)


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
    port = port_named(port)
    stage = stage or stage_named(folder)

    # Ports and stages may reuse a file name, so the recording's name holds both.
    names_port = stem.casefold().startswith(f"{slug(port)}_".casefold()) or _PORTS.get(match_key(prefix)) == port
    parts = [] if names_port else [slug(port)]
    parts += [stem, slug(stage)] if stage not in (None, "arrival") else [stem]
    return Recording("_".join(parts), port, stage)
