"""What the review page can ask, apart from HTTP."""

import io
import json
import threading
from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from typing import Any

from PIL import Image

from berthdata.arrays import Array
from berthdata.errors import InputError, NotFoundError
from berthdata.review.base import Reviewer
from berthdata.store.folder import MANIFEST, Store, info
from berthdata.task import task_of
from berthdata.text import slug

_WIDEST_IMAGE = 1280


class Session:
    """Follows the data set through rebuilds."""

    def __init__(self, store: Store) -> None:
        store.refuse_kit()
        if not (path := task_of(store.manifest.source).reviewer):
            raise InputError(f"The source {store.manifest.source} has no review page.")
        self._root, self._reviewer_class = store.root.absolute(), resolve_name(path)
        self._lock, self._stamp = threading.Lock(), (0, 0)
        self._follow()

    def load_submission(self, path: Path) -> None:
        self._mistakes = self._reviewer.load_submission(path)
        self._submission = path.name

    def answer(self, method: str, action: str, query: Mapping[str, str], body: bytes) -> tuple[str, bytes]:
        """The content's type, and the content."""
        with self._lock:
            self._follow()
            result = self._answer(method, action, query, body)
        if isinstance(result, dict):
            return "application/json", json.dumps(result, allow_nan=False, separators=(",", ":")).encode()
        return _encoded(result)

    def _answer(self, method: str, action: str, query: Mapping[str, str], body: bytes) -> dict[str, Any] | Array | None:
        reviewer, manifest = self._reviewer, self._reviewer.store.manifest
        if (method, action) == ("POST", "submission"):
            with TemporaryDirectory() as folder:
                (
                    path := Path(folder, ".".join(map(slug, query["file"][-100:].split("."))).lstrip(".") or "file")
                ).write_bytes(body)
                try:
                    self.load_submission(path)
                except InputError as error:
                    raise InputError(str(error).replace(str(path), path.name)) from error
        if (method, action) in (("GET", "index"), ("POST", "submission")):
            about = {"source": manifest.source, "title": self._root.name, "simulated": manifest.simulated}
            loaded = {"submission": self._submission, "mistakes": self._mistakes}
            return about | loaded | {"groups": list(self._groups.items())}
        if (method, action) == ("GET", "overview"):
            return reviewer.overview()
        if (name := query.get("name", "")) not in self._groups:
            raise NotFoundError(f"The data set has no {name!r}.")
        if (method, action) == ("GET", "open"):
            return reviewer.open(name) | {"build": manifest.build_key}
        # A track's number means another track after a rebuild.
        if query.get("build") != manifest.build_key:
            raise InputError("The data set was built again, so this was not saved. Reload the page.")
        if (method, action) == ("POST", "change"):
            return reviewer.change(name, dict(json.loads(body)))
        if method == "GET" and action in ("step", "image"):
            return (reviewer.step if action == "step" else reviewer.image)(name, int(query["index"]))
        raise NotFoundError(f"There is no {action!r}.")

    def _follow(self) -> None:
        status = (self._root / MANIFEST).stat()
        if (stamp := (status.st_ino, status.st_mtime_ns)) != self._stamp:
            self._reviewer: Reviewer = self._reviewer_class(info(self._root))
            self._groups, self._stamp, self._submission, self._mistakes = self._reviewer.groups(), stamp, "", []


def _encoded(pixels: Array | None) -> tuple[str, bytes]:
    if pixels is None:
        return "text/plain", b""
    image, kind = Image.fromarray(pixels), "png" if pixels.shape[2] == 4 else "jpeg"
    image.reduce(-(-image.width // _WIDEST_IMAGE)).save(content := io.BytesIO(), kind, quality=85)
    return f"image/{kind}", content.getvalue()
