"""A model's state as named arrays and JSON in one safetensors file, which runs no code when it is loaded."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any, Self

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from berthdata.arrays import Array
from berthdata.errors import InputError

WEIGHTS_FILE = "weights.safetensors"


def write_arrays(path: Path, arrays: Mapping[str, Array], notes: Any = None) -> None:
    packed = {name: np.asarray(values, order="C") for name, values in arrays.items()}
    path.write_bytes(save(packed, {"notes": json.dumps(notes)}))


@contextmanager
def stored_arrays(path: Path) -> Iterator[tuple[dict[str, Array], Any]]:
    """The arrays and the notes. A block that finds them unfit for its model fails as a damaged file does."""
    try:
        with safe_open(path, "numpy") as file:
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            notes = json.loads((file.metadata() or {}).get("notes", "null"))
        yield arrays, notes
    except (OSError, KeyError, TypeError, ValueError, RuntimeError, SafetensorError) as error:
        raise InputError(f"{path} is missing or damaged. Train the model again.") from error


class ArrayModel:
    """Base of a dataclass whose fields are arrays, or other such dataclasses."""

    def arrays(self) -> dict[str, Array]:
        flat: dict[str, Array] = {}
        for entry in fields(self):  # type: ignore[arg-type]
            value = getattr(self, entry.name)
            if isinstance(value, ArrayModel):
                flat |= {f"{entry.name}.{name}": array for name, array in value.arrays().items()}
            else:
                flat[entry.name] = value
        return flat

    @classmethod
    def of_arrays(cls, arrays: Mapping[str, Array], prefix: str = "") -> Self:
        return cls(
            **{
                entry.name: entry.type.of_arrays(arrays, f"{prefix}{entry.name}.")
                if isinstance(entry.type, type) and issubclass(entry.type, ArrayModel)
                else arrays[prefix + entry.name]
                for entry in fields(cls)  # type: ignore[arg-type]
            }
        )

    def save(self, folder: Path) -> None:
        write_arrays(folder / WEIGHTS_FILE, self.arrays())

    @classmethod
    def load(cls, folder: Path) -> Self:
        with stored_arrays(folder / WEIGHTS_FILE) as (arrays, _):
            return cls.of_arrays(arrays)
