"""A capture file, as TI's Visualizer (`.dat`) or a logger (`.bin`) saves it."""

import json
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from berthdata.arrays import as_column
from berthdata.errors import InputError, NotFoundError
from berthdata.inputs import InputFile
from berthdata.store.folder import StrPath
from rbad_tools.captures.config import NO_CONFIG, RadarConfig, config_for
from rbad_tools.captures.packets import CHIPS
from rbad_tools.captures.stream import PacketStream, RadarFrames
from rbad_tools.findings import Finding, dropped_frames
from rbad_tools.naming import CAPTURE_SUFFIXES, split_stamp
from rbad_tools.published import POINT_FIELDS


@dataclass(frozen=True)
class Capture:
    file: InputFile
    stream: PacketStream
    frames: RadarFrames
    config: RadarConfig

    @property
    def fault(self) -> str | None:
        """Why there are no frames, if there are none."""
        if self.stream.packets:
            return None
        if self.stream.unsupported:
            platform, sdk = self.stream.unsupported
            known = f"{', '.join(CHIPS.values())} on SDK 1 to 3"
            return f"its packets are of platform {platform:#x} on SDK {sdk}, and only {known} are read"
        if self.stream.dropped.total():
            return "every packet is damaged; check the data port's baud rate"
        return "it holds no TI mmWave packet" if self.stream.stray_bytes else "it is empty"

    def findings(self, part: str) -> list[Finding]:
        stream = self.stream
        found = [Finding(part, "trimmed", reason, total) for reason, total in sorted(stream.dropped.items()) if total]
        found += [Finding(part, "trimmed", "bytes outside any packet", stream.stray_bytes)] * bool(stream.stray_bytes)
        in_time = self.frames.tick < (stream.first_restart or np.inf)
        found += dropped_frames(part, self.frames.tick[in_time], self.frames.counter[in_time], "counter")
        if stream.restarts:
            found.append(Finding(part, "noted", "restart of the frame counter", stream.restarts))
        return found if self.config.commands else [*found, Finding(part, "noted", NO_CONFIG)]


def read_capture(path: StrPath, cfg: StrPath | None = None) -> pa.Table:
    """Every detection, unfiltered: `frame` (the radar's counter), `x, y, z` (m), `velocity` (m/s), `snr` (dB).

    `cfg` defaults to the `.cfg` beside the capture. A warning tells of damaged or lost packets, and of a Doppler
    step that had to be assumed. The table's metadata has the same under `findings`, with `radar` and `period_ms`.
    """
    file = InputFile(Path(path).expanduser())
    if not file.path.is_file():
        raise NotFoundError(f"{file} is not a file. Give one .bin or .dat capture.")
    capture = load_capture(file, configs_near(file), InputFile(Path(cfg).expanduser()) if cfg else None)
    if capture.fault:
        raise InputError(f"{file} has no frames: {capture.fault}.")
    frames, chip = capture.frames, str(capture.stream.chip)
    findings = list(map(str, capture.findings(chip)))
    # Without a .cfg, only the period is unknown on SDK 3, and this table has no times.
    if said := [line for line in findings if NO_CONFIG not in line or frames.in_steps.any()]:
        warnings.warn(f"{file}: {'; '.join(said)}", stacklevel=2)
    x, y, z, velocity, snr = np.ascontiguousarray(frames.points(capture.config.doppler_step).T)
    return pa.table(
        [np.repeat(frames.counter, frames.counts), x, y, z, velocity, as_column(snr)],
        names=["frame", *POINT_FIELDS],
        metadata={"radar": chip, "period_ms": f"{capture.config.period_ns / 1e6:g}", "findings": json.dumps(findings)},
    )


def load_capture(file: InputFile, configs: Sequence[InputFile], chosen: InputFile | None) -> Capture:
    stream = PacketStream()
    frames = RadarFrames.joined([*map(stream.feed, file.blocks()), stream.feed(b"", is_last=True)])
    chosen = chosen or config_for(file, stream.chip, configs)
    return Capture(file, stream, frames, RadarConfig.read(chosen) if chosen else RadarConfig())


def configs_near(capture: InputFile, others: Sequence[InputFile] = ()) -> list[InputFile]:
    """The `.cfg` files in a capture's folder and, if that is a radar's subfolder, in the recording's.

    `others` are the files around a capture that lies in a zip.
    """
    here = capture.location
    folders = [here.parent, here.parent.parent] if split_stamp(here.parent.name) else [here.parent]
    if not capture.member:
        others = [InputFile(path) for folder in folders for path in sorted(Path(folder).iterdir()) if path.is_file()]
    near = [file for file in others if file.location.parent in folders and not file.location.name.startswith(".")]
    taken = {file.location.with_suffix("") for file in near if file.suffix in CAPTURE_SUFFIXES} - {here.with_suffix("")}
    return [file for file in near if file.suffix == ".cfg" and file.location.with_suffix("") not in taken]
