"""What all simulators share: they say that their files are simulated, and overwrite only their own."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from berthdata.archives import list_members
from berthdata.errors import InputError
from berthdata.inputs import InputFile
from berthdata.store.atomic import Transaction, transaction, write_json
from berthdata.store.folder import refuse_foreign

SIMULATED_LICENCE = "CC0 1.0 (simulated by berthdata)"
#: A file of this name says that those in its folder and below are simulated.
SIMULATED_MARKER = "SIMULATED.txt"


@contextmanager
def simulation(out: Path, source: str, seed: int, names: Sequence[str]) -> Iterator[Transaction]:
    """Stage files under the top-level `names`. They replace an earlier simulation's, and nothing else."""
    if seed < 0:
        raise InputError(f"The seed must be 0 or more, not {seed}.")
    receipt = f"simulated-{source}.json"
    refuse_foreign(out, receipt, names)
    with transaction(out) as change:
        earlier = json.loads((out / receipt).read_bytes())["files"] if (out / receipt).exists() else []
        yield change
        files = change.staged()
        write_json(change.path(receipt), {"simulated": True, "seed": seed, "files": files})
        change.commit(remove=set(earlier) - set(files))


def is_simulated(file: InputFile) -> bool:
    if file.member:
        members = list_members(file.path)
        return any(str(folder / SIMULATED_MARKER) in members for folder in PurePosixPath(file.member).parents)
    return any((folder / SIMULATED_MARKER).exists() for folder in file.path.resolve().parents[:4])
