"""A radar board on a pair of pseudo-terminals."""

import os
import select
import threading
import time
import tty

import numpy as np


class FakeBoard(threading.Thread):
    """Answers each command, and after `sensorStart` sends `data` in uneven chunks."""

    def __init__(self, data, seed=0, answer="Done", pause=0.0002):
        super().__init__(daemon=True)
        self.commands, self.sent = [], threading.Event()
        self._data, self._answer, self._pause, self._random = data, answer, pause, np.random.default_rng(seed)
        self._pairs = [os.openpty() for _ in range(2)]
        for _, end in self._pairs:
            tty.setraw(end)
        self.ports = [os.ttyname(end) for _, end in self._pairs]
        self.start()

    def run(self):
        command, pending = self._pairs[0][0], b""
        while select.select([command], [], [], 60)[0]:
            *lines, pending = (pending + os.read(command, 999)).split(b"\n")
            for line in lines:
                self.commands.append(line.decode())
                os.write(command, b"%s\r\n%s\r\nmmwDemo:/>" % (line, self._answer.encode()))
                if line == b"sensorStart":
                    self._send()

    def unplug(self):
        os.close(self._pairs[1][0])

    def _send(self):
        at = 0
        while at < len(self._data):
            at += os.write(self._pairs[1][0], self._data[at : at + self._random.choice([1, 7, 33, 250, 900])])
            time.sleep(self._pause)
        while select.select([self._pairs[1][1]], [], [], 0.05)[0]:  # until it has all been read
            time.sleep(0.01)
        self.sent.set()
