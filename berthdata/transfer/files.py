"""Remote bytes to a partial file that a later run can continue."""

import os
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from berthdata.errors import DownloadError
from berthdata.parallel import progress_bar
from berthdata.store.fingerprints import new_md5
from berthdata.transfer.client import RemoteFile
from berthdata.transfer.folder import RawFolder, size_on_disk


def byte_bar(label: str, total: int, done: int = 0) -> Any:
    return progress_bar(label, total, initial=done, unit="B", unit_scale=True)


def fetch_span(raw: RawFolder, remote: RemoteFile, span: range, partial: Path, label: str, whole: bool = False) -> None:
    """Append to `partial` until it holds the bytes in `span`."""
    with partial.open("ab") as file, byte_bar(label, len(span), file.tell()) as bar:
        for block in raw.client.stream(remote, span.start + file.tell(), span.stop, whole):
            file.write(block)
            file.flush()  # whatever has arrived survives `kill -9`
            raw.transferred += len(block)
            bar.update(len(block))
        if whole:
            os.fsync(file.fileno())


def partial_path(raw: RawFolder, remote: RemoteFile) -> Path:
    # With the file's own suffixes, so that it can be read before it gets its name.
    return raw.scratch(remote, "whole", "".join(Path(remote.name).suffixes))


def fetch_whole(raw: RawFolder, remote: RemoteFile) -> Path:
    """Download a file, check it against its MD5 if it has one, and return its hidden path."""
    partial = partial_path(raw, remote)
    resumed = size_on_disk(partial) > 0
    with _hashed_as_it_grows(partial) if remote.md5 else nullcontext() as md5:
        fetch_span(raw, remote, range(remote.size), partial, remote.name, whole=True)
    if md5 is None or md5.hexdigest() == remote.md5:
        return partial
    partial.unlink()
    if resumed:  # the kept part may have been damaged on disk
        return fetch_whole(raw, remote)
    raise DownloadError(
        f"{remote.name} arrived with the md5 checksum {md5.hexdigest()}, not {remote.md5}, and was discarded. "
        "Run the command again; if that fails too, the server's copy is damaged."
    )


@contextmanager
def _hashed_as_it_grows(path: Path) -> Iterator[Any]:
    """Hash on another core, so that a download takes the longer of the two jobs and not their sum."""
    md5, complete, abandoned = new_md5(), threading.Event(), threading.Event()

    def follow() -> None:
        block = memoryview(bytearray(1 << 20))
        with path.open("rb", buffering=0) as file:
            while not abandoned.is_set():
                was_complete = complete.is_set()
                if length := file.readinto(block):
                    md5.update(block[:length])
                elif was_complete:
                    return
                else:
                    complete.wait(0.01)

    path.touch()
    with ThreadPoolExecutor(1) as pool:
        follower = pool.submit(follow)
        try:
            yield md5
            complete.set()
            follower.result()
        finally:
            abandoned.set()
