"""Running a build's jobs on a Dask cluster whose workers share this machine's files."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from berthdata.errors import InputError
from berthdata.store.fingerprints import code_digest

_Result = TypeVar("_Result")
_PATIENCE_S = 30


@contextmanager
def cluster_executor(address: str | None) -> Iterator[Executor | None]:
    """None without an address. Dask gives a dead worker's jobs to another."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise InputError(
            "--scheduler needs Dask. Run `pip install 'berthdata[dask]'`, here and on the workers."
        ) from error
    try:
        client = Client(address, timeout=_PATIENCE_S / 3, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"There is no Dask scheduler at {address} ({error}). Give it as tcp://HOST:PORT.") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_PATIENCE_S)
        except TimeoutError as error:
            raise InputError(
                f"The scheduler at {address} has no workers. Start some with `dask worker {address}`."
            ) from error
        try:
            yield client.get_executor(pure=False)
        except KilledWorker as error:
            raise InputError(
                "One job killed every worker that tried it, perhaps for want of memory. See the workers' logs, then "
                "run the command again; finished work is kept."
            ) from error


def on_worker(function: Callable[[Any], _Result], code: Mapping[str, str], token: Path, item: Any) -> _Result:
    """Run a job only on a worker that has the same code, and sees the file `token` that the build has just written."""
    if not token.exists():
        raise InputError(
            f"A worker cannot see {token.parents[2]}. Inputs and --out must lie on storage that all machines share, "
            "under the same paths."
        )
    if stale := [package for package, digest in code.items() if code_digest(package) != digest]:
        raise InputError(f"A worker has another version of {stale[0]}. Install the same one on every machine.")
    try:
        return function(item)
    except FileNotFoundError as error:
        raise InputError(
            f"A worker cannot see {error.filename or error}. Put it on storage that all machines share."
        ) from error
