"""Thresholds, declared once for the Python function, the command line and the manifest."""

import math
from dataclasses import dataclass, field, fields
from typing import Any

from berthdata.errors import InputError


def setting(default: float, description: str, positive: bool = False) -> Any:
    return field(default=default, metadata={"help": description, "positive": positive})


@dataclass(frozen=True)
class Settings:
    """Base of a source's thresholds: numbers that are finite and not negative, and switches."""

    def __post_init__(self) -> None:
        for entry in fields(self):
            value = getattr(self, entry.name)
            if not isinstance(value, int | float) or not 0 <= value < math.inf:
                raise InputError(f"{entry.name} must be a finite number, 0 or more, not {value!r}.")
            if type(entry.default) is int and value != int(value):
                raise InputError(f"{entry.name} must be a whole number, not {value!r}.")
            if value == 0 and entry.metadata["positive"]:
                raise InputError(f"{entry.name} must be more than 0.")
            # 20 and 20.0 must give one manifest, and one compiled loop.
            kind: Any = type(entry.default)
            object.__setattr__(self, entry.name, kind(value))
