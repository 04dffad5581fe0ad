"""Exports that import their module on first use, so that `--help` loads neither Arrow nor torch."""

from collections.abc import Callable
from importlib import import_module
from typing import Any


def lazy_exports(
    package: str, names_by_module: dict[str, list[str]]
) -> tuple[list[str], Callable[[str], Any], Callable[[], list[str]]]:
    """Return a package's `__all__`, `__getattr__` and `__dir__`."""
    module_of = {name: module for module, names in names_by_module.items() for name in names}

    def load(name: str) -> Any:
        if name not in module_of:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f"{package}.{module_of[name]}"), name)

    return sorted(module_of), load, lambda: sorted(module_of)
