"""What a model must do, what it is given to train with, and how a source lists it."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Protocol, Self

from berthdata.errors import InputError
from berthdata.text import some

if TYPE_CHECKING:
    import pyarrow as pa

    from berthdata.arrays import Array


@dataclass(frozen=True, kw_only=True)
class Training:
    """All that a model gets besides its samples."""

    seed: int
    settings: Mapping[str, Any]
    #: The primary metric of predictions for the validation samples, with its name and its direction.
    score: Callable[[Mapping[str, Array]], float]
    metric: str
    higher_is_better: bool
    device: str = "cpu"
    #: A file in which to keep unfinished work.
    checkpoint: Path | None = None
    #: The model adds a row for each epoch.
    history: list[dict[str, float | None]] = field(default_factory=list)


class Model(Protocol):
    """What `train`, `predict` and `load_model` need of a model."""

    @classmethod
    def fit(cls, train: pa.Table, val: pa.Table, training: Training) -> Self: ...

    def predict(self, samples: pa.Table) -> dict[str, Array]:
        """The submission's columns, from samples that hold no targets."""

    def save(self, folder: Path) -> None: ...

    @classmethod
    def load(cls, folder: Path) -> Self: ...


class Unlearned:
    """Base of a model that has no state."""

    @classmethod
    def fit(cls, train: pa.Table, val: pa.Table, training: Training) -> Self:
        return cls()

    def save(self, folder: Path) -> None:
        """There is nothing to save."""

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls()


@dataclass(frozen=True)
class Recipe:
    """A model as a source lists it."""

    #: As "module:Class", so that only the one in use is imported.
    path: str
    #: Those that users may change, with their defaults. A value keeps its default's type.
    settings: Mapping[str, int | float | str] = field(default_factory=dict)
    #: The values that a hyperparameter search tries.
    search: Mapping[str, Sequence[int | float]] = field(default_factory=dict)
    #: The columns whose importance can be measured.
    inputs: Sequence[str] = ()

    @property
    def model_class(self) -> type[Model]:
        chosen: type[Model] = resolve_name(self.path)
        return chosen

    def settings_with(self, changes: Mapping[str, Any], model: str) -> dict[str, Any]:
        """The defaults with the user's changes, which may be text."""
        settings = dict(self.settings)
        for typed, value in changes.items():
            if (name := typed.strip().lower().replace("-", "_")) not in settings:
                raise InputError(f"{model} has no setting {typed!r}. It has {some(settings, shown=20) or 'none'}.")
            settings[name] = _like(settings[name], value, name)
        return settings


def _like(default: int | float | str, value: Any, name: str) -> int | float | str:
    if isinstance(default, str):
        return str(value).lower()
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    if isinstance(default, int):
        most = max(1000, 32 * default)  # beyond this a model would not fit in memory
        if not (1 <= number <= most and number.is_integer()):
            raise InputError(f"{name} must be a whole number from 1 to {most:,}, not {value!r}.")
        return int(number)
    highest = 1 if name == "dropout" else math.inf
    if not 0 <= number < highest:
        raise InputError(f"{name} must be a number from 0{' to 1' * (highest == 1)}, not {value!r}.")
    return number
