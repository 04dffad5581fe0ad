"""The review page's server. It answers only its own page, on loopback."""

import json
import re
import threading
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from pathlib import Path
from typing import Any, Self
from urllib.parse import parse_qsl, urlsplit

from berthdata.errors import BerthdataError, InputError, NotFoundError
from berthdata.review.session import Session
from berthdata.store.folder import StrPath, info

_TYPES = {".html": "text/html; charset=utf-8", ".js": "text/javascript", ".css": "text/css"}
# Any port, so that it works through an SSH tunnel. Another name is another site's, rebound to this address.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_LARGEST_UPLOAD = 1 << 30
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Viewer(ThreadingHTTPServer):
    """Serves at `url` until `close`, or the end of a `with` block."""

    def __init__(self, session: Session, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.session, self.url = session, f"http://127.0.0.1:{self.server_address[1]}/"
        self.pages = {f"/{page.name}": page for page in files("berthdata_cli").joinpath("page").iterdir()}
        self._thread = threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True)
        self._thread.start()

    def wait(self) -> None:
        """Until Ctrl-C."""
        with suppress(KeyboardInterrupt):
            while self._thread.is_alive():
                self._thread.join(1)

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def view(root: StrPath, *, port: int = 0, submission: StrPath | None = None) -> Viewer:
    """Start the review page for a data set, by default on a free port, and return at once."""
    session = Session(info(root))
    if submission is not None:
        session.load_submission(Path(submission).expanduser())
    try:
        return Viewer(session, port)
    except (OSError, OverflowError) as error:
        raise InputError(f"The port {port} cannot be used ({error}). Give another --port, or none.") from error


class _Handler(BaseHTTPRequestHandler):
    server: Viewer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        try:
            status, (kind, content) = HTTPStatus.OK, self._content()
        except _Refused as refusal:
            status, kind, content = _failure(refusal.args[0], refusal.args[0].phrase)
        except (BerthdataError, OSError) as error:
            status = HTTPStatus.NOT_FOUND if isinstance(error, NotFoundError) else HTTPStatus.CONFLICT
            status, kind, content = _failure(status, str(error))
        except (KeyError, IndexError, ValueError, TypeError, OverflowError) as error:
            status, kind, content = _failure(HTTPStatus.BAD_REQUEST, f"The request makes no sense: {error!r}")
        self.send_response(status)
        closing = {} if status == HTTPStatus.OK else {"Connection": "close"}  # its body may be unread
        for name, value in (_HEADERS | closing | {"Content-Type": kind, "Content-Length": str(len(content))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET

    def handle(self) -> None:
        with suppress(ConnectionError):  # a browser drops requests that it no longer needs
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        """Errors are shown on the page."""

    def _content(self) -> tuple[str, bytes]:
        host, headers, url = self.headers.get("Host", ""), self.headers, urlsplit(self.path)
        if (
            not _OWN_HOST.fullmatch(host)
            or headers.get("Origin", f"http://{host}") != f"http://{host}"
            or headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
            # No other site can send this type without asking first.
            or (
                self.command == "POST"
                and headers.get_content_type() not in ("application/json", "application/octet-stream")
            )
        ):
            raise _Refused(HTTPStatus.FORBIDDEN)
        if not 0 <= (size := int(headers.get("Content-Length", 0))) <= _LARGEST_UPLOAD:
            raise _Refused(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        body = self.rfile.read(size)
        if url.path.startswith("/api/"):
            return self.server.session.answer(self.command, url.path[5:], dict(parse_qsl(url.query)), body)
        if not (page := self.server.pages.get("/index.html" if url.path == "/" else url.path)):
            raise _Refused(HTTPStatus.NOT_FOUND)
        return _TYPES[Path(page.name).suffix], page.read_bytes()


class _Refused(Exception):
    pass


def _failure(status: HTTPStatus, message: str) -> tuple[HTTPStatus, str, bytes]:
    return status, "application/json", json.dumps({"error": message}).encode()
