"""Writing what the radars send as a logged recording, which `build` and a replay read."""

import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from io import FileIO
from pathlib import Path

from berthdata.errors import InputError
from rbad_tools.naming import stamped
from rbad_tools.onboard.boards import Chunk, Radar


class Recorder:
    def __init__(self, folder: Path, radars: Sequence[Radar], say: Callable[[str], object]) -> None:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise InputError(f"{folder} is not an empty folder. Record each run into a new one.")
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._radars, self._say = folder, radars, say
        self._files: dict[int, FileIO] = {}
        #: What stopped the recording, if something did.
        self.fault: OSError | None = None

    def write(self, chunk: Chunk) -> None:
        """Unbuffered, so that a crash loses nothing. A full disk ends the recording, and not the aid."""
        if self.fault or not chunk.data:
            return
        try:
            if chunk.board not in self._files:
                subfolder = self._folder / stamped(f"radar{chunk.board + 1}", chunk.time_ns)
                subfolder.mkdir()
                shutil.copyfile(Path(self._radars[chunk.board].cfg).expanduser(), subfolder / "radar.cfg")
                self._files[chunk.board] = FileIO(subfolder / "radar.bin", "x")
            rest = memoryview(chunk.data)
            while rest:
                rest = rest[self._files[chunk.board].write(rest) :]
        except OSError as error:
            self.fault = error
            self._say(f"The recording in {self._folder} has stopped ({error.strerror}). Tracking goes on.")

    def close(self) -> None:
        for file in self._files.values():
            with suppress(OSError):
                file.close()
