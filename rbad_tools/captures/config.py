"""A radar's `.cfg`: the commands that start it, and the frame period and Doppler step that follow from them."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from berthdata.errors import InputError, NotFoundError
from berthdata.inputs import InputFile

_LIGHT_M_S = 299_792_458
_LARGEST_FILE = 1 << 20
_CHIP_NUMBER = re.compile(r"(?<!\d)(14|16|18|68)(?:4[23]|xx)", re.IGNORECASE)


@dataclass(frozen=True)
class RadarConfig:
    """By default, R-BAD's values."""

    period_ns: int = 50_000_000
    doppler_step: float = 0.13
    commands: tuple[str, ...] = ()

    @classmethod
    def read(cls, file: InputFile) -> Self:
        if not file.path.is_file():
            raise NotFoundError(f"{file} is not a file. Give the radar's .cfg.")
        text = next(file.blocks(_LARGEST_FILE), b"").decode("utf-8-sig", errors="replace")
        commands = tuple(filter(None, (line.partition("%")[0].strip() for line in text.splitlines())))
        _, gigahertz, idle_us, _, ramp_end_us = _arguments(file, commands, "profileCfg")
        first_chirp, last_chirp, loops, _, period_ms = _arguments(file, commands, "frameCfg")
        loop_seconds = (idle_us + ramp_end_us) * 1e-6 * (last_chirp - first_chirp + 1)
        if not (gigahertz >= 1 and loop_seconds >= 1e-9 and loops >= 1 and 0.1 <= period_ms <= 60_000):
            raise InputError(f"{file}: profileCfg and frameCfg describe no possible radar. Check their arguments.")
        bins = 2 ** math.ceil(math.log2(loops))
        return cls(round(period_ms * 1e6), _LIGHT_M_S / (2 * gigahertz * 1e9 * loop_seconds * bins), commands)


NO_CONFIG = "no .cfg, so R-BAD's 50 ms frames and 0.13 m/s Doppler steps are assumed"


def config_for(capture: InputFile, chip: str | None, candidates: Sequence[InputFile]) -> InputFile | None:
    """The `.cfg` with the capture's name; else the only one nearest to it that is not named for another chip."""
    here = capture.location

    def rank(file: InputFile) -> tuple[bool, ...]:
        there = file.location
        is_beside = there.parent == here.parent
        is_namesake = there.stem.casefold() == here.stem.casefold()
        return not (is_beside and is_namesake), not is_beside, not is_namesake, not _CHIP_NUMBER.search(there.stem)

    def suits(file: InputFile) -> bool:
        named = _CHIP_NUMBER.search(file.location.stem)
        return not named or not rank(file)[0] or named[1] == (chip or "")[3:5]

    ranked = sorted(filter(suits, candidates), key=rank)
    return ranked[0] if ranked and (len(ranked) == 1 or rank(ranked[0]) != rank(ranked[1])) else None


def _arguments(file: InputFile, commands: Sequence[str], name: str) -> list[float]:
    """The first five."""
    for command in commands:
        word, *arguments = command.split()
        if word.casefold() == name.casefold():
            try:
                numbers = [float(argument) for argument in arguments[:5]]
                if len(numbers) == 5 and all(abs(number) < 1e9 for number in numbers):
                    return numbers
            except ValueError:
                pass
            raise InputError(f"{file}: {command[:80]!r} does not start with five numbers. Check that line.")
    raise InputError(f"{file} has no {name} line. Give the .cfg that the radar ran with.")
