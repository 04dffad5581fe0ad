"""Thresholds, declared once for the Python function, the command line and the manifest."""

import math
from dataclasses import dataclass, field, fields
from typing import Any

from berthdata.errors import InputError


def setting(default: float, description: str) -> Any:
    return field(default=default, metadata={"help": description})


@dataclass(frozen=True)
class Settings:
    """Base of a source's thresholds: numbers that are finite and not negative, and switches."""

    def __post_init__(self) -> None:
        for entry in fields(self):
            value = getattr(self, entry.name)
            if not isinstance(value, int | float) or not 0 <= value < math.inf:
                raise InputError(f"{entry.name} must be a finite number, 0 or more, not {value!r}.")
            # 20 and 20.0 must give one manifest, and one compiled loop.
            if isinstance(entry.default, float):
                object.__setattr__(self, entry.name, float(value))
