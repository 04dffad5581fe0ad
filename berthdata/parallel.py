"""Work spread over cores, with progress on a terminal."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from berthdata.errors import InputError

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def progress_bar(label: str | None, total: int | None, **style: Any) -> Any:
    """A bar on stderr that shows only on a terminal, and only with a label."""
    from tqdm import tqdm

    return tqdm(desc=label, total=total, disable=None if label else True, leave=False, delay=0.3, **style)


def map_jobs(
    function: Callable[[_Item], _Result], items: Sequence[_Item], jobs: int | None = None, label: str | None = None
) -> list[_Result]:
    """Results in the order of `items`. Threads suffice: Arrow and the compiled loops release the GIL."""
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be 1 or more, not {jobs}.")
    if len(items) == 1:
        return [function(items[0])]
    results = []
    with ThreadPoolExecutor(jobs or core_count()) as pool, progress_bar(label, len(items)) as bar:
        for result in pool.map(function, items):
            results.append(result)
            bar.update()
    return results
