"""What all simulators share: they say that their files are simulated, and overwrite only their own."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from berthdata.archives import list_members
from berthdata.errors import InputError
from berthdata.inputs import InputFile
from berthdata.store.atomic import Transaction
from berthdata.store.folder import own_files

SIMULATED_LICENCE = "CC0 1.0 (simulated by berthdata)"
#: A file of this name says that those in its folder and below are simulated.
SIMULATED_MARKER = "SIMULATED.txt"


@contextmanager
def simulation(out: Path, source: str, seed: int, names: Sequence[str]) -> Iterator[Transaction]:
    """Stage files under the top-level `names`. They replace an earlier simulation's, and nothing else."""
    if seed < 0:
        raise InputError(f"The seed must be 0 or more, not {seed}.")
    with own_files(out, f"simulated-{source}.json", names, simulated=True, seed=seed) as change:
        yield change


def is_simulated(file: InputFile) -> bool:
    if file.member:
        members = list_members(file.path)
        return any(str(folder / SIMULATED_MARKER) in members for folder in PurePosixPath(file.member).parents)
    return any((folder / SIMULATED_MARKER).exists() for folder in file.path.resolve().parents[:4])
