"""HTTP with patience: retries, resumed streams and the server's rate limit."""

import json
import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import requests
import urllib3

from berthdata import __version__
from berthdata.errors import DownloadError, InputError
from berthdata.parallel import progress_bar

ATTEMPTS = 6
_BLOCK_BYTES = 1 << 20
# Zenodo's longest window is an hour.
_LONGEST_WAIT_S = 3700
_NETWORK_FAULTS = (requests.RequestException, urllib3.exceptions.HTTPError)

_Answer = TypeVar("_Answer")


@dataclass(frozen=True)
class RemoteFile:
    name: str
    #: Addresses that serve the same bytes.
    urls: tuple[str, ...]
    size: int
    md5: str | None = None
    #: Tells one edition of the file from another, where the server publishes no checksum.
    edition: str = ""


class UnavailableError(DownloadError):
    """The server has no such file, or will not give it. Asking again does not help."""


class RangeIgnoredError(DownloadError):
    """The server keeps answering a request for part of a file with the whole file."""


class _PassingError(Exception):
    """A failure that another attempt may not meet."""

    def __init__(self, cause: str, wait_s: float = 0) -> None:
        super().__init__(cause)
        self.wait_s = wait_s


class _WrongRangeError(_PassingError):
    pass


class Client:
    """`BERTHDATA_TIMEOUT` and `BERTHDATA_RETRY_WAIT` set, in seconds, a stall's length and the first pause."""

    def __init__(self) -> None:
        self._timeout_s = _seconds("BERTHDATA_TIMEOUT", 30)
        self._first_pause_s = _seconds("BERTHDATA_RETRY_WAIT", 0.5)
        self._resume_at = 0.0
        # Which of a file's addresses to ask. One that failed is not asked first for the next member.
        self._turn = 0
        self._session = requests.Session()
        # Servers refuse default agents, and offsets must count the file's own bytes.
        self._session.headers.update({"User-Agent": f"berthdata/{__version__}", "Accept-Encoding": "identity"})

    def close(self) -> None:
        self._session.close()

    def json(self, url: str) -> Any:
        return self._ask(url, {"Accept": "application/json"}, lambda response: json.loads(response.content))

    def find(self, urls: Sequence[str]) -> RemoteFile:
        """The file at the first of `urls` that has one. Costs a byte, since answers to HEAD cannot be trusted."""

        def describe(response: requests.Response) -> tuple[int, str]:
            edition = response.headers.get("ETag") or response.headers.get("Last-Modified", "")
            return _span(response)[1], edition

        failures = []
        for url in urls:
            try:
                size, edition = self._ask(url, {"Range": "bytes=0-0"}, describe)
                if not size:
                    raise UnavailableError(f"{url} is empty or of unknown length, so it cannot be checked.")
                return RemoteFile(url.rpartition("/")[2], (url,), size, edition=edition)
            except DownloadError as error:
                failures.append(error)
        # A file is missing only if every address says so.
        raise min(failures, key=lambda error: isinstance(error, UnavailableError))

    def stream(self, remote: RemoteFile, start: int, stop: int, whole: bool = False) -> Iterator[bytes]:
        """A file's bytes from `start` to `stop`. Attempts are counted since the last new byte.

        If the user asked for the `whole` file, a server that never honours Range is read past what we have.
        """
        position, failures, refusals, may_skip = start, 0, 0, False
        while position < stop:
            url = remote.urls[self._turn % len(remote.urls)]
            span = {"Range": f"bytes={position}-{stop - 1}"} if (position, stop) != (0, remote.size) else {}
            try:
                with self._request(url, span) as response:
                    at, size = _span(response)
                    if size not in (0, remote.size):
                        raise _PassingError(f"the server offers {size:,} bytes, not the expected {remote.size:,}")
                    if (at != position or (span and response.status_code == 200)) and not (may_skip and at == 0):
                        raise _WrongRangeError("the server ignores Range requests")
                    while at < stop:
                        block = response.raw.read1(min(_BLOCK_BYTES, (position if at < position else stop) - at))
                        if not block:
                            raise _PassingError("the connection closed early")
                        at += len(block)
                        if at > position:
                            position, failures = at, 0
                            yield block
            except UnavailableError:
                self._turn, refusals = self._turn + 1, refusals + 1
                if refusals >= len(remote.urls):
                    raise
            except (_PassingError, *_NETWORK_FAULTS) as error:
                self._turn, failures = self._turn + 1, failures + 1
                if failures == ATTEMPTS and whole and not may_skip and isinstance(error, _WrongRangeError):
                    failures, may_skip = 0, True
                else:
                    self._pause_or_give_up(url, error, failures)

    def _ask(self, url: str, headers: dict[str, str], read: Callable[[requests.Response], _Answer]) -> _Answer:
        failures = 0
        while True:
            try:
                with self._request(url, headers) as response:
                    return read(response)
            except (_PassingError, ValueError, *_NETWORK_FAULTS) as error:
                failures += 1
                self._pause_or_give_up(url, error, failures)

    def _request(self, url: str, headers: dict[str, str]) -> requests.Response:
        _wait(self._resume_at - time.time())
        response = self._session.get(url, headers=headers, stream=True, timeout=self._timeout_s)
        if response.headers.get("X-RateLimit-Remaining") == "0":
            # The reset is rounded to a second.
            self._resume_at = _number(response.headers.get("X-RateLimit-Reset")) + 1
        if response.status_code in (200, 206):
            return response
        with response:
            status = f"HTTP {response.status_code} {response.reason}{_server_message(response)}"
            # Zenodo sends Retry-After with every answer; only with these does it mean anything.
            if response.status_code in (429, 503):
                raise _PassingError(status, _number(response.headers.get("Retry-After")))
            if response.status_code >= 500 or response.status_code == 408:
                raise _PassingError(status)
            if response.status_code in (404, 410):
                raise UnavailableError(f"{url} is not on the server ({status}). Check the record or the date.")
            raise UnavailableError(
                f"{url} was refused ({status}). Try again later or from another network, or fetch the file "
                "in a browser and put it in the data set's raw folder."
            )

    def _pause_or_give_up(self, url: str, error: Exception, failures: int) -> None:
        if failures < ATTEMPTS:
            _wait(max(getattr(error, "wait_s", 0), self._first_pause_s * 2 ** (failures - 1)))
        elif isinstance(error, _WrongRangeError):
            raise RangeIgnoredError(f"{url} ignored {ATTEMPTS} Range requests in a row.") from error
        else:
            raise DownloadError(
                f"{url} failed {ATTEMPTS} times in a row: {self._cause(error)}. Check the connection and run "
                "the command again; it resumes where it stopped."
            ) from error

    def _cause(self, error: Exception) -> str:
        if isinstance(error, requests.Timeout | urllib3.exceptions.TimeoutError):
            return f"the server stalled for {self._timeout_s:g} s"
        if isinstance(error, requests.ConnectionError) and not isinstance(error, requests.exceptions.SSLError):
            return "the server cannot be reached"
        if isinstance(error, urllib3.exceptions.ProtocolError):
            return "the connection dropped"
        return "the answer is not JSON" if isinstance(error, json.JSONDecodeError) else str(error)


def _wait(seconds: float) -> None:
    end = time.monotonic() + min(seconds, _LONGEST_WAIT_S)
    if seconds > 0:
        with progress_bar("Waiting for the server", None, bar_format="{desc}: {postfix}") as bar:
            while (left := end - time.monotonic()) > 0:
                bar.set_postfix_str(f"{left:.0f} s", refresh=False)
                bar.update()
                time.sleep(min(left, 1))


def _span(response: requests.Response) -> tuple[int, int]:
    """Where in the file the body starts, and the file's size; -1 and 0 if the server does not say."""
    if response.status_code == 200:
        return 0, int(_number(response.headers.get("Content-Length")))
    span = re.match(r"bytes (\d+)-\d+/(\d*)", response.headers.get("Content-Range", ""))
    return (int(span[1]), int(span[2] or 0)) if span else (-1, 0)


def _server_message(response: requests.Response) -> str:
    try:
        return f": {json.loads(response.raw.read(4096))['message']}"
    except (ValueError, KeyError, TypeError):
        return ""


def _number(header: str | None) -> float:
    return float(header) if header and re.fullmatch(r"\d+(\.\d+)?", header) else 0


def _seconds(variable: str, default: float) -> float:
    text = os.environ.get(variable)
    if text and not _number(text):
        raise InputError(f"{variable} is {text!r}. Set it to a number of seconds above 0.")
    return _number(text) or default
