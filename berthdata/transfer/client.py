"""HTTP with patience: retries, resumed streams and the server's rate limit."""

import json
import os
import re
import time
from collections.abc import Iterator, Sequence
from typing import Any

import requests
import urllib3

from berthdata import __version__
from berthdata.errors import DownloadError, InputError

ATTEMPTS = 6
_BLOCK_BYTES = 1 << 20
_LONGEST_WAIT_S = 3700
_NETWORK_FAULTS = (requests.RequestException, urllib3.exceptions.HTTPError)


class GoneError(DownloadError):
    """The server has no such file."""


class RangeIgnoredError(DownloadError):
    """The server keeps answering a request for part of a file with the whole file."""


class _PassingError(Exception):
    """A failure that another attempt may not meet."""

    def __init__(self, cause: str, wait_s: float = 0, range_ignored: bool = False) -> None:
        super().__init__(cause)
        self.wait_s = wait_s
        self.range_ignored = range_ignored


class Client:
    """`BERTHDATA_TIMEOUT` and `BERTHDATA_RETRY_WAIT` set, in seconds, a stall's length and the first pause."""

    def __init__(self) -> None:
        self._timeout_s = _seconds("BERTHDATA_TIMEOUT", 30)
        self._first_pause_s = _seconds("BERTHDATA_RETRY_WAIT", 0.5)
        self._resume_at = 0.0
        self._session = requests.Session()
        # Servers refuse default agents, and offsets must count the file's own bytes.
        self._session.headers.update({"User-Agent": f"berthdata/{__version__}", "Accept-Encoding": "identity"})

    def close(self) -> None:
        self._session.close()

    def json(self, url: str) -> Any:
        for attempt in range(1, ATTEMPTS + 1):
            try:
                with self._request(url, {"Accept": "application/json"}) as response:
                    return json.loads(response.content)
            except (_PassingError, ValueError, *_NETWORK_FAULTS) as error:
                self._pause_or_give_up(url, error, attempt)

    def stream(self, urls: Sequence[str], start: int, size: int) -> Iterator[bytes]:
        """The bytes from `start` of a file of `size` bytes, which each of `urls` serves.

        Attempts are counted since the last byte that arrived, so a slow, flaky link still gets there.
        """
        position, failures, turn, gone = start, 0, 0, 0
        while position < size:
            url = urls[turn % len(urls)]
            try:
                with self._request(url, {"Range": f"bytes={position}-"} if position else {}) as response:
                    _check_answer(response, position, size)
                    while position < size:
                        if not (block := response.raw.read1(min(_BLOCK_BYTES, size - position))):
                            raise _PassingError("the connection closed early")
                        position, failures = position + len(block), 0
                        yield block
            except GoneError:
                turn, gone = turn + 1, gone + 1
                if gone >= len(urls):
                    raise
            except (_PassingError, *_NETWORK_FAULTS) as error:
                turn, failures = turn + 1, failures + 1
                self._pause_or_give_up(url, error, failures)

    def _request(self, url: str, headers: dict[str, str]) -> requests.Response:
        time.sleep(min(max(self._resume_at - time.time(), 0), _LONGEST_WAIT_S))
        response = self._session.get(url, headers=headers, stream=True, timeout=self._timeout_s)
        if response.headers.get("X-RateLimit-Remaining") == "0":
            self._resume_at = _number(response.headers.get("X-RateLimit-Reset"))
        if response.status_code in (200, 206):
            return response
        with response:
            status = f"HTTP {response.status_code} {response.reason}{_server_message(response)}"
            if response.status_code in (429, 503):
                raise _PassingError(status, _number(response.headers.get("Retry-After")))
            if response.status_code >= 500 or response.status_code == 408:
                raise _PassingError(status)
            if response.status_code in (404, 410):
                raise GoneError(f"{url} is not on the server ({status}). Check the record or the date.")
            raise DownloadError(
                f"{url} was refused ({status}). Try again later or from another network, or fetch the file "
                "in a browser and put it in the data set's raw folder."
            )

    def _pause_or_give_up(self, url: str, error: Exception, failures: int) -> None:
        if failures < ATTEMPTS:
            asked = min(getattr(error, "wait_s", 0), _LONGEST_WAIT_S)
            time.sleep(max(asked, self._first_pause_s * 2 ** (failures - 1)))
            return
        kind = RangeIgnoredError if getattr(error, "range_ignored", False) else DownloadError
        raise kind(
            f"{url} failed {ATTEMPTS} times in a row: {self._cause(error)}. Check the connection and run "
            "the command again; it resumes where it stopped."
        ) from error

    def _cause(self, error: Exception) -> str:
        if isinstance(error, requests.Timeout | urllib3.exceptions.TimeoutError):
            return f"the server stalled for {self._timeout_s:g} s"
        if isinstance(error, requests.ConnectionError) and not isinstance(error, requests.exceptions.SSLError):
            return "the server cannot be reached"
        return "the answer is not JSON" if isinstance(error, json.JSONDecodeError) else str(error)


def _check_answer(response: requests.Response, position: int, size: int) -> None:
    """Make sure, before reading it, that the body is the wanted file from the wanted place."""
    span = re.match(r"bytes (\d+)-\d+/(\d+)", response.headers.get("Content-Range", ""))
    start = int(span[1]) if span and response.status_code == 206 else 0
    total = int(span[2]) if span else int(_number(response.headers.get("Content-Length"))) or size
    if start != position:
        raise _PassingError("the server ignores Range requests", range_ignored=True)
    if total != size:
        raise _PassingError(f"the server offers {total:,} bytes, not the expected {size:,}")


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
