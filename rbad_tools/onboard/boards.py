"""Starting a radar through its command port, and reading its data port."""

import queue
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import serial

from berthdata.errors import InputError
from berthdata.inputs import InputFile
from berthdata.store.folder import StrPath
from rbad_tools.captures.config import RadarConfig

COMMAND_BAUD, DATA_BAUD = 115_200, 921_600
_ANSWER_SECONDS = 3
_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Radar:
    """A board's two serial ports, and the `.cfg` to start it with."""

    command_port: str
    data_port: str
    cfg: StrPath


@dataclass(frozen=True)
class Chunk:
    """Bytes from a board, or the end of them."""

    board: int
    data: bytes
    time_ns: int
    #: Why no more will come, if none will.
    end: Exception | None = None


class Board(threading.Thread):
    """Each board has a thread, since the system keeps only a few kilobytes of what a port receives."""

    def __init__(self, number: int, radar: Radar, bauds: tuple[int, int], chunks: "queue.SimpleQueue[Chunk]") -> None:
        super().__init__(daemon=True)
        self.radar = radar
        self.config = RadarConfig.read(InputFile(Path(radar.cfg).expanduser()))
        self._number, self._chunks = number, chunks
        self._closing = threading.Event()
        self._command = _open(radar.command_port, bauds[0])
        try:
            self._data = _open(radar.data_port, bauds[1])
        except InputError:
            self._command.close()
            raise

    def configure(self) -> None:
        """Send all but the last line, which starts the radar."""
        for command in self.config.commands[:-1]:
            self._send(command)

    def run(self) -> None:
        starter = threading.Thread(target=self._start_radar, daemon=True)
        try:
            self._data.reset_input_buffer()  # what an earlier run left
            starter.start()
            while not self._closing.is_set():
                if data := self._data.read(self._data.in_waiting or 1):
                    self._chunks.put(Chunk(self._number, data, time.time_ns()))
        except OSError as error:
            self._chunks.put(Chunk(self._number, b"", time.time_ns(), error))

    def close(self) -> None:
        self._closing.set()
        if self.is_alive():
            self.join()
        with suppress(OSError):
            self._command.write(b"sensorStop\n")
        self._command.close()
        self._data.close()

    def _start_radar(self) -> None:
        try:
            self._send(self.config.commands[-1])
        except InputError as error:
            if not self._closing.is_set():
                self._chunks.put(Chunk(self._number, b"", time.time_ns(), error))

    def _send(self, command: str) -> None:
        answer, deadline = "", time.monotonic() + _ANSWER_SECONDS
        try:
            self._command.write(f"{command}\n".encode())
            while time.monotonic() < deadline and not self._closing.is_set():
                answer += self._command.read(self._command.in_waiting or 1).decode(errors="replace")
                if "Done" in answer:
                    return
                if ("Error" in answer or "not recognized" in answer) and answer.endswith(("\n", "\r", ">")):
                    break
        except (OSError, TypeError) as error:  # pyserial raises TypeError on a port that another thread closed
            raise InputError(f"{self.radar.command_port} failed ({error}). Check the cable.") from error
        said = " ".join(answer.replace(command, "").split())[:200]
        raise InputError(
            f"The radar on {self.radar.command_port} answered {command!r} with {said!r}. Check that "
            f"{self.radar.cfg} suits its chip and firmware."
            if said
            else f"The radar on {self.radar.command_port} did not answer {command!r}. Check its power, the baud "
            "rate, and that the command port is named before the data port."
        )


def _open(port: str, baud: int) -> serial.Serial:
    try:
        return serial.Serial(port, baud, timeout=_POLL_SECONDS, write_timeout=_ANSWER_SECONDS, exclusive=True)
    except (OSError, ValueError) as error:
        raise InputError(
            f"The serial port {port} cannot be opened ({error}). Check its name and permissions."
        ) from error
