"""A real HTTP server on loopback that answers as Zenodo and the AIS providers do, faults included."""

import hashlib
import json
import re
import signal
import subprocess
import threading
import time
from collections import deque
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

from tests.support.data import COMMAND


@dataclass
class Request:
    path: str
    headers: dict
    time: float
    sent: int = 0


class Server(ThreadingHTTPServer):
    """`faults` holds what goes wrong with the next requests for file content, in order.

    A fault is a status code, "ignore-range", "corrupt", ("drop", bytes), ("stall", bytes), or None for none.
    """

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files, self.records, self.redirects = {}, {}, {}
        self.faults, self.record_faults = deque(), deque()
        self.headers = {"Retry-After": "60"}  # Zenodo sends this with every answer
        self.retry_after = "0"
        self.requests = []
        #: Requests allowed in each second; more get 429.
        self.rate_limit, self.refused = None, 0
        self.stalled, self.closing = threading.Event(), threading.Event()

    def publish(self, record, files, checksums=None):
        entries = [
            {"key": key, "size": len(data), "checksum": f"md5:{(checksums or {}).get(key) or md5(data)}"}
            for key, data in files.items()
        ]
        self.records[f"/api/records/{record}"] = {"id": int(record), "files": entries}
        for key, data in files.items():
            self.files[f"/api/records/{record}/files/{key}/content"] = data
            self.files[f"/records/{record}/files/{key}"] = data

    @property
    def content_requests(self):
        return [request for request in self.requests if request.path in self.files]

    @property
    def bytes_sent(self):
        return sum(request.sent for request in self.content_requests)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        pass  # clients hang up on purpose


def md5(data):
    return hashlib.md5(data).hexdigest()


def interrupt_when_stalled(server, arguments, size, stop):
    """Run `berthdata download`, and signal it once the server has stalled and a partial file has `size` bytes."""
    # A shell's background jobs ignore Ctrl-C, and pass that on to their children.
    process = subprocess.Popen(
        [*COMMAND, "download", *map(str, arguments)], preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    assert server.stalled.wait(60)
    deadline = time.time() + 20
    while not any(path.stat().st_size == size for path in Path().rglob("*.part*")) and time.time() < deadline:
        time.sleep(0.01)
    process.send_signal(stop)
    assert process.wait(20) != 0


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        server, path = self.server, unquote(self.path)
        self.record = Request(path, dict(self.headers), time.time())
        server.requests.append(self.record)
        faults = server.faults if path in server.files else server.record_faults
        fault = faults.popleft() if faults else None
        if not self.headers.get("User-Agent", "").startswith("berthdata/"):
            self._fail(403)
        elif self._over_the_limit():
            server.refused += 1
            self._fail(429)
        elif isinstance(fault, int):
            self._fail(fault)
        elif path in server.redirects:
            self._answer(302, b"", {"Location": server.redirects[path]})
        elif path in server.records:
            self._answer(200, json.dumps(server.records[path]).encode())
        elif path in server.files:
            self._content(memoryview(server.files[path]), fault)
        else:
            self._fail(404)

    def _over_the_limit(self):
        server, second = self.server, int(self.record.time)
        if server.rate_limit is None:
            return False
        left = server.rate_limit - sum(int(request.time) == second for request in server.requests)
        server.headers |= {"X-RateLimit-Remaining": max(left, 0), "X-RateLimit-Reset": second + 1}
        return left < 0

    def _fail(self, status):
        if status in (404, 410):
            self._answer(status, json.dumps({"status": status, "message": "The record is not here."}).encode())
        else:
            self._answer(status, b"<html><h1>Sorry</h1></html>", {"Retry-After": self.server.retry_after})

    def _content(self, data, fault):
        if fault == "corrupt":
            data = bytes(data[:-1]) + bytes([data[-1] ^ 1])
        span = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
        if not span or fault == "ignore-range":
            return self._answer(200, data, fault=fault)
        start, stop = int(span[1]), min(int(span[2] or len(data)) + 1, len(data))
        if start >= len(data):
            return self._answer(416, b"", {"Content-Range": f"bytes */{len(data)}"})
        self._answer(206, data[start:stop], {"Content-Range": f"bytes {start}-{stop - 1}/{len(data)}"}, fault)

    def _answer(self, status, body, headers=None, fault=None):
        headers = self.server.headers | {"Content-Length": len(body)} | (headers or {})
        if isinstance(fault, tuple):
            body, self.close_connection = body[: fault[1]], True
        self.record.sent = len(body)
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)
        if isinstance(fault, tuple) and fault[0] == "stall":
            self.server.stalled.set()
            self.server.closing.wait(30)
