"""Fingerprints of a build's inputs, remembered so that a rebuild does not read the unchanged ones."""

import json
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from berthdata.store.atomic import WORK, write_json
from berthdata.store.fingerprints import FileRecord, digest

# File times are this coarse on FAT, so a younger file could change again and keep its times.
_SETTLED_NS = 2 * 10**9


def input_records(
    root: Path, paths: Sequence[Path], fingerprint: Callable[[list[Path]], list[FileRecord]]
) -> dict[Path, FileRecord]:
    memory = root / WORK / "inputs.json"
    try:
        known = dict(json.loads(memory.read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        known = {}
    now, states = time.time_ns(), {path: path.stat() for path in paths}
    # No program can set a file's change time, so an edit that restores the modification time still shows.
    keys = {
        path: digest([str(path.resolve()), state.st_ino, state.st_size, state.st_mtime_ns, state.st_ctime_ns])
        for path, state in states.items()
    }
    new = [path for path in paths if keys[path] not in known]
    known |= dict(zip(map(keys.get, new), fingerprint([path.absolute() for path in new]), strict=True))
    settled = [
        keys[path] for path in paths if now - max(states[path].st_ctime_ns, states[path].st_mtime_ns) > _SETTLED_NS
    ]
    write_json(memory, {key: known[key] for key in settled})
    return {path: known[keys[path]] for path in paths}
